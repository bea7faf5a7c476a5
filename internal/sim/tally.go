package sim

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// tally keeps what the summary needs. The core's totals will not do: they forget an app when it
// ends, and a queue when it is removed or has stood idle.
type tally struct {
	live     map[model.AppID]*appRecord
	finished []*appRecord
	// running counts live containers.
	running   int
	resizings []resizing
	// first is the first admission, and last the latest start or end of a task.
	first, last model.Time
	// changed is when an app last came or went, or a task started or ended.
	changed model.Time
}

type appRecord struct {
	queue     config.Path
	submitted model.Time
	wait      time.Duration
	// ended is when it finished, if it has.
	ended      *model.Time
	containers int
	preempted  int
	used       integral
	// executors counts the tasks that share each live executor.
	executors map[executor]int
}

type executor struct {
	group *model.TaskGroup
	node  model.NodeID
}

type resizing struct {
	at       model.Time
	from, to resource.List
}

// integral sums, for each kind, an amount that changes in steps over time.
type integral map[resource.Name]*area

type area struct {
	level   float64
	since   model.Time
	seconds float64
}

func (a *area) until(end model.Time) float64 {
	return a.seconds + a.level*end.Sub(a.since).Seconds()
}

// add raises the amounts from the given time on, or with a sign of -1 lowers them.
func (in integral) add(at model.Time, amounts resource.List, sign float64) {
	for name, quantity := range amounts {
		a := in[name]
		if a == nil {
			a = &area{}
			in[name] = a
		}
		*a = area{level: a.level + sign*float64(quantity), since: at, seconds: a.until(at)}
	}
}

// slowdownFloor keeps the shortest apps from dominating the mean slowdown.
const slowdownFloor = 10 * time.Second

// boundedSlowdown takes an app that still runs to finish at the end of the run.
func (a *appRecord) boundedSlowdown(end model.Time) float64 {
	if a.ended != nil {
		end = *a.ended
	}
	response := max(end.Sub(a.submitted), a.wait)
	return max(1, response.Seconds()/max(response-a.wait, slowdownFloor).Seconds())
}

func newTally() *tally {
	return &tally{live: map[model.AppID]*appRecord{}}
}

func (t *tally) unfinished() int { return len(t.live) }

func (t *tally) resize(now model.Time, from, to resource.List) {
	t.resizings = append(t.resizings, resizing{at: now, from: from, to: to})
}

func (t *tally) admit(now model.Time, id model.AppID) {
	if len(t.live)+len(t.finished) == 0 {
		t.first, t.last = now, now
	}
	t.changed = now
	t.live[id] = &appRecord{submitted: now, used: integral{}}
}

func (t *tally) start(now model.Time, container *model.Container) {
	app := t.live[container.App]
	if app.containers == 0 {
		app.wait = now.Sub(app.submitted)
	}
	app.containers++
	t.charge(now, container, 1)
}

func (t *tally) end(now model.Time, container *model.Container) {
	t.charge(now, container, -1)
}

func (t *tally) charge(now model.Time, container *model.Container, sign int) {
	t.running += sign
	t.last, t.changed = now, now
	app := t.live[container.App]
	app.used.add(now, container.Group.Resources, float64(sign))
	if len(container.Group.Executor) == 0 {
		return
	}
	if app.executors == nil {
		app.executors = map[executor]int{}
	}
	key := executor{group: container.Group, node: container.Node}
	before := app.executors[key]
	app.executors[key] += sign
	if before == 0 || before+sign == 0 {
		app.used.add(now, container.Group.Executor, float64(sign))
	}
}

func (t *tally) finish(now model.Time, status *model.AppStatus) {
	t.changed = now
	t.live[status.ID].ended = &now
	t.finished = append(t.finished, t.update(status))
	delete(t.live, status.ID)
}

func (t *tally) update(status *model.AppStatus) *appRecord {
	app := t.live[status.ID]
	app.queue, app.preempted = status.Queue, status.Preempted
	return app
}

// capacity returns the resource-seconds that the nodes offered between two times.
func (t *tally) capacity(from, to model.Time) integral {
	offered := integral{}
	for _, change := range t.resizings {
		at := min(max(change.at, from), to)
		offered.add(at, change.from, -1)
		offered.add(at, change.to, 1)
	}
	return offered
}
