package plan

import (
	"context"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// turnBudget is the manager's, so that a copy's turns end where the original's would.
	turnBudget = 4096
	mostTurns  = 200_000
	// coreWaits covers the waits that no config sets, such as a node's back-off.
	coreWaits = 10 * time.Minute
	// guessWaits lets tasks outrun the core's guesses at their length, which can move a hold.
	// Much later than that, it is idle to suppose that nothing has ended.
	guessWaits = 24 * time.Hour
	appsPage   = 1000
)

// simulation is what became of one copy of the cluster.
type simulation struct {
	// start is the usage before anything was placed, and end when all was done.
	start, end *model.Totals
	apps       map[model.AppID]appOutcome
	preempted  []preemptedContainer
	// observed counts the containers that only observe-only mode spared.
	observed  int
	lastEvent model.Time
	// cut says that it was stopped before it came to rest.
	cut bool
}

// appOutcome is the end state of one app.
type appOutcome struct {
	running        int
	started, ended bool
	startedAt      model.Time
	reason         model.Reason
	message        string
}

// preemptedContainer is a container that was preempted.
type preemptedContainer struct {
	model.Container
	at model.Time
	// receipt is nil if so many of the app's went at once that it has not kept them all.
	receipt *model.Receipt
}

// simulate runs a core until nothing more would happen, with nodes that start every container at
// once and never finish one.
func simulate(ctx context.Context, core *scheduler.Scheduler, r *Request, until model.Time) (*simulation, error) {
	f := &simulation{start: core.Totals(), apps: map[model.AppID]appOutcome{}}
	now, began := f.start.At, time.Now()
	// A hold behind tasks that never end here is looked at again for ever, so it takes a long silence to
	// show the end.
	silence := append(longestWaits(core.Config(), r.Snapshot), guessWaits)
	f.lastEvent = now
	for turn := 0; ; turn++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		more := core.Schedule(turnBudget)
		f.absorb(core, now)
		if !more {
			next, due := core.NextDeadline()
			if !due || next > min(until, pastAll(f.lastEvent, silence)) {
				break
			}
			now = next
		}
		f.cut = turn == mostTurns || r.Timeout > 0 && time.Since(began) > r.Timeout
		if f.cut {
			break
		}
		core.Advance(now)
		f.absorb(core, now)
	}
	f.end = core.Totals()
	for page := core.Apps(0, appsPage); len(page) > 0; page = core.Apps(page[len(page)-1].ID, appsPage) {
		for i := range page {
			f.note(&page[i])
		}
	}
	return f, nil
}

// longestWaits returns the longest of each kind of wait. They may follow one another with no event
// between them. A queue that drains keeps the waits that it had.
func longestWaits(cfg *config.Config, snapshot *scheduler.Snapshot) []time.Duration {
	var after, minRuntime, idle time.Duration
	note := func(q *config.Queue) {
		after, minRuntime = max(after, q.Preemption.After), max(minRuntime, q.Preemption.MinRuntime)
	}
	for _, file := range []*config.Config{cfg, snapshot.Config} {
		for q := range file.Queues() {
			note(q)
			if q.AutoCreate != nil {
				note(q.AutoCreate.Template)
				idle = max(idle, q.AutoCreate.Idle)
			}
		}
	}
	for _, q := range snapshot.Queues {
		note(q.Spec)
	}
	return []time.Duration{
		after, minRuntime, idle, cfg.Preemption.Grace, cfg.Preemption.Interval, cfg.Holds.After,
		cfg.Locality.NodeWait, cfg.Locality.RackWait, coreWaits,
	}
}

func pastAll(t model.Time, waits []time.Duration) model.Time {
	for _, wait := range waits {
		t = t.Add(wait)
	}
	return t
}

func (f *simulation) absorb(core *scheduler.Scheduler, now model.Time) {
	output := core.TakeOutput()
	f.observed += len(output.Observed)
	for i := range output.Finished {
		f.note(&output.Finished[i])
	}
	receipts, asked := map[model.ContainerID]*model.Receipt{}, map[model.AppID]bool{}
	for _, event := range output.Events {
		f.lastEvent = now
		switch {
		case event.Kind == scheduler.Launched:
			core.Started(event.Node, event.ID)
		case event.Kind == scheduler.Ended && event.Exit.Outcome == model.Preempted:
			if !asked[event.App] {
				asked[event.App] = true
				for _, receipt := range core.LatestReceipts(event.App) {
					receipts[receipt.Container] = &receipt
				}
			}
			f.preempted = append(f.preempted, preemptedContainer{event.Container, now, receipts[event.ID]})
		}
	}
}

func (f *simulation) note(app *model.AppStatus) {
	f.apps[app.ID] = appOutcome{
		running: app.Running, started: app.HasStarted, ended: app.State.Finished(), startedAt: app.Started,
		reason: app.Reason, message: app.Message,
	}
}
