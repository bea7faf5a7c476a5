package state_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const preempting = "\npreemption: {enabled: true, after: 1s, grace: 2s}\n"

// Between them, these rename, move, drain and create queues, and change the rounding.
var queueFiles = []string{
	`root:
  queues:
    a: {guarantee: 50%, max: {cpu: 90%, memory: 40Gi}, maxRunningApps: 9, maxLifetime: 1h, maxContainer: {cpu: 8}, maxMasterShare: 70%,
        users: {minShare: 20%, weights: {ann: 2}, max: {cpu: 30}, maxRunningApps: 7}, acl: {admin: {users: [bob], groups: [ops]}}}
    p: {max: 95%, policy: fair, history: {halfLife: 1h}, queues: {b: {policy: fair, order: shortest, weight: 2, users: {max: 9x}}, c: {policy: fifo, strict: true,
        preemption: {protected: true, byPriority: true, threshold: 90%, minRuntime: 1s}}}}
    made: {autoCreate: {idle: 10s}}` + preempting,
	"root: {policy: fair, history: {halfLife: 1m}, queues: {z: {formerly: root.a}, made: {autoCreate: {idle: 10s}}}}\nallocation: {step: {memory: 768Mi}}" + preempting,
	"root: {queues: {a: {formerly: root.z}, b: {formerly: root.p.b, guarantee: 60%}}}" + preempting,
}

var operator = model.Caller{User: "operator", ClusterAdmin: true}

// world drives a core at random, as a manager would, and records it.
type world struct {
	*rand.Rand
	*state.Opened
	t      *testing.T
	store  *statetest.Memory
	config *config.Config
	now    model.Time
	apps   []*state.App
	live   []model.Container
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, store: &statetest.Memory{}, now: 1e18}
	w.config = w.parse(queueFiles[0])
	w.restart()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) parse(text string) *config.Config {
	cfg, err := config.Parse([]byte(text))
	w.must(err)
	return cfg
}

func (w *world) open(source state.Source) (*state.Opened, error) {
	return state.Open(w.t.Context(), source, w.config, scheduler.Options{GrantExpiry: time.Minute}, w.now)
}

func (w *world) restart() {
	var err error
	w.Opened, err = w.open(w.store)
	w.must(err)
	w.apps = w.Apps
	w.note()
	w.commit()
}

func (w *world) commit() { w.must(w.store.Commit(w.t.Context(), w.Recorder.Take())) }

func (w *world) note() {
	output := w.Core.TakeOutput()
	w.Recorder.NoteAttempts(output.Events, w.now)
	w.Recorder.Note(&output)
	w.live = nil
	for _, a := range w.apps {
		for _, c := range w.Core.AppContainers(a.ID) {
			w.live = append(w.live, c.Container)
		}
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func size(cpu, memory int) resource.List {
	return resource.List{resource.CPU: resource.Quantity(cpu) * resource.Core, resource.Memory: resource.Quantity(memory) * resource.GiB}
}

func (w *world) shape() model.Shape {
	return model.Shape{Resources: size(1+w.IntN(2), 1+w.IntN(2)), Executor: pick(w, nil, nil, size(1, 1))}
}

func (w *world) queue() string { return pick(w, "a", "b", "c", "z", "made.x", "made.y") }

// act does one thing. The core refuses many of them, which is as it should be.
func (w *world) act() {
	core, node := w.Core, model.NodeID(fmt.Sprint("n/", w.IntN(3)))
	switch roll := w.IntN(100); {
	case roll < 15:
		_ = core.AddNode(model.NodeSpec{ID: node, Resources: size(pick(w, 6, 6, 8), 16), Workload: model.AnyWorkload, Rack: "r"})
		w.Recorder.NoteNode(node, nil) // It is no longer lost.
	case roll < 16:
		_ = core.RemoveNode(node)
	case roll < 18:
		_ = core.Drain(node, pick(w, model.Drain{}, model.Drain{Deadline: new(9 * time.Second)}, model.Drain{At: w.now.Add(20 * time.Second), Reason: "new disks"}))
	case roll < 22:
		_ = core.Undrain(node)
	case roll < 25:
		stacks := [][]config.Path{nil, {pick[config.Path](w, "a", "z", "made.x")}}
		from := w.IntN(2)
		_ = core.Reserve(operator, model.Reservation{Node: node, Resources: size(2, 1), From: stacks[from], To: stacks[1-from]})
	case roll < 29:
		cfg := w.parse(pick(w, queueFiles...))
		if _, err := core.Reload(cfg); err == nil {
			w.config = cfg
		}
	case roll < 45:
		w.submit()
	case roll < 65 && len(w.apps) > 0:
		w.manage(w.IntN(len(w.apps)))
	case len(w.live) > 0:
		w.report(pick(w, w.live...))
	}
	w.note()
	w.now = w.now.Add(pick(w, 0, time.Second, 2*time.Second))
	core.Advance(w.now)
	for more := true; more; {
		more = core.Schedule(100)
	}
	w.note()
}

func (w *world) submit() {
	job := &model.Job{Name: "job", Queue: w.queue(), Priority: w.Int32N(2)}
	group := func() model.TaskGroup {
		return model.TaskGroup{
			Count: 1 + w.IntN(4), Shape: w.shape(), Retries: w.IntN(2), Timeout: pick(w, 0, 20*time.Second),
			Process: pick(w, model.Process{}, model.Process{Command: []string{"true"}, Env: map[string]string{"K": "v"}}),
		}
	}
	switch w.IntN(5) {
	case 0:
		job.Driven = true
	case 1:
		job.Driven, job.Master = true, &model.TaskGroup{Shape: w.shape(), Retries: 1}
	default:
		job.Gang, job.Tasks = w.IntN(3) == 0, []model.TaskGroup{group(), group()}[w.IntN(2):]
	}
	if len(job.Tasks) == 2 && !job.Gang {
		job.Tasks[0].Name, job.Tasks[1].After, job.Tasks[0].MaxParallel = "first", pick(w, nil, []string{"first"}), w.IntN(3)
	}
	if len(w.apps) > 0 && w.IntN(4) == 0 {
		*pick(w, &job.After, &job.AfterAny) = []model.AppID{pick(w, w.apps...).ID}
	}
	encoded, err := state.EncodeJob(job)
	w.must(err)
	if admission, err := w.Core.Submit(model.Caller{User: pick[config.User](w, "ann", "bob")}, job); err == nil {
		w.apps = append(w.apps, w.Recorder.Admitted(admission.ID, encoded, pick(w, nil, &state.Ticket{Key: "k", Digest: [32]byte{7}, Admission: admission})))
	}
}

func (w *world) manage(i int) {
	switch a, roll := w.apps[i], w.IntN(10); {
	case a.Final != nil:
		w.Recorder.Forget(a)
		w.apps = append(w.apps[:i:i], w.apps[i+1:]...)
	case roll == 0:
		_ = w.Core.Kill(operator, a.ID, "")
	case roll == 1:
		_, _ = w.Core.Move(operator, a.ID, w.queue())
	case roll == 2:
		for id := range a.Unacknowledged {
			w.Recorder.Acknowledged(a, id)
		}
	case roll == 3:
		update := model.AppUpdate{Priority: pick(w, nil, new(w.Int32N(3))), Timeout: pick(w, nil, new(time.Duration(w.IntN(3))*time.Minute)), Paused: new(w.IntN(3) == 0)}
		_ = w.Core.Update(operator, a.ID, update)
		w.Recorder.Updated(a)
	case roll == 4:
		_, _ = w.Core.KillTasks(operator, a.ID, pick(w, "", "first"), model.NewIndexes(model.IndexRange{First: w.Int32N(2), Last: 1}), "")
	default:
		_, _ = w.Core.SetAsks(a.ID, []model.Ask{{Name: pick(w, "p", "q"), Total: w.IntN(6), Shape: model.Shape{Resources: size(1, 1)}}})
	}
}

func (w *world) report(c model.Container) {
	process := &model.Process{Command: []string{"work"}}
	if _, err := w.Core.Launch(c.App, c.ID, process); err == nil {
		w.Recorder.Launched(&c, wire.Process(process))
	} else if w.IntN(2) == 0 {
		w.Core.Started(c.Node, c.ID)
	} else {
		w.Core.Complete(c.Node, c.ID, model.Exit{Outcome: pick(w, model.Succeeded, model.Succeeded, model.Failed, model.Lost), Code: 3})
	}
}
