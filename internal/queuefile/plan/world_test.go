package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// distant is a deadline that no test reaches, so that nothing finishes in a real core either.
const distant = 1000 * time.Hour

var admin = model.Caller{User: "ops", ClusterAdmin: true}

// world is a real core with a past that is made up from a seed. The same seed gives the same world.
type world struct {
	*rand.Rand
	// off has the features that this world does without: one that has them all seldom goes deep.
	off  map[string]bool
	core *scheduler.Scheduler
	now  model.Time
	live map[model.ContainerID]model.Container
	// tree is the file in force.
	tree *branch
}

func (w *world) uses(feature string, percent int) bool {
	if _, decided := w.off[feature]; !decided {
		w.off[feature] = w.IntN(2) == 0
	}
	return !w.off[feature] && w.IntN(100) < percent
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// branch is a queue of a file that is being made up.
type branch struct {
	name, keys string
	children   []*branch
}

func (b *branch) String() string {
	var children []string
	for _, child := range b.children {
		children = append(children, child.name+": "+child.String())
	}
	return "{" + b.keys + "queues: {" + strings.Join(children, ", ") + "}}"
}

func (w *world) keys(root bool) (keys string) {
	add := func(applies bool, choices ...string) {
		if applies {
			keys += oneOf(w, choices...) + ", "
		}
	}
	add(w.IntN(2) == 0, "policy: capacity", "policy: fair", "policy: capacity", "policy: fair", "policy: fifo")
	add(!root && w.IntN(2) == 0, "guarantee: 10%", "guarantee: 30%", "guarantee: 60%", "guarantee: {cpu: 4}", "guarantee: {cpu: 30%, memory: 8Gi}")
	add(!root && w.uses("weight", 50), "weight: 2", "weight: 5", "weight: 0.2")
	add(w.uses("max", 30), "max: 50%", "max: 75%", "max: {cpu: 6}", "max: {memory: 12Gi}")
	add(w.uses("running", 25), "maxRunningApps: 1", "maxRunningApps: 3")
	add(w.uses("users", 40), "users: {minShare: 25%}", "users: {minShare: 50%, weights: {u1: 2}}", "users: {max: 1.5x}", "users: {max: {cpu: 5}}")
	add(w.uses("strict", 20), "strict: true")
	add(w.uses("lifetime", 20), "maxLifetime: 1000h")
	add(w.uses("preemption", 50), "preemption: {byPriority: true}", "preemption: {protected: true}", "preemption: {threshold: 60%}", "preemption: {minRuntime: 40s}")
	add(w.uses("autoCreate", 15), "autoCreate: {idle: 20s}", "autoCreate: {template: {max: {cpu: 4}}, idle: 5m}")
	return keys
}

func (w *world) grow(name string, depth int) *branch {
	b := &branch{name: name, keys: w.keys(depth == 0)}
	if depth == 0 || depth == 1 && w.IntN(3) == 0 {
		for _, name := range []string{"a", "b", "c"}[:2+w.IntN(2)] {
			b.children = append(b.children, w.grow(name, depth+1))
		}
	}
	return b
}

// revise returns a copy of a queue with some of its subtree changed, removed, added or renamed.
func (w *world) revise(b *branch, path config.Path) *branch {
	next := &branch{name: b.name, keys: b.keys}
	if w.IntN(3) == 0 {
		next.keys = w.keys(path == config.Root)
	}
	for _, child := range b.children {
		revised := w.revise(child, path.Child(child.name))
		switch w.IntN(12) {
		case 0:
			continue
		case 1:
			revised.name, revised.keys = oneOf(w, "a", "d", "e"), revised.keys+"formerly: "+string(path.Child(child.name))+", "
		}
		next.children = append(next.children, revised)
	}
	if w.IntN(12) == 0 {
		next.children = append(next.children, &branch{name: oneOf(w, "a", "c", "d"), keys: w.keys(false)})
	}
	return next
}

// draft makes up a valid file. With fatal, it may end apps by a lifetime that they have all passed.
func (w *world) draft(fatal bool) (*branch, *config.Config, string) {
	for {
		tree := w.grow("root", 0)
		if w.tree != nil {
			tree = w.revise(w.tree, config.Root)
		}
		if fatal && len(tree.children) > 0 && w.uses("lifetime", 20) {
			tree.children[0].keys += "maxLifetime: 1ms, "
		}
		text := fmt.Sprintf("root: %s\npreemption: {enabled: %t, observeOnly: %t, after: %ds, grace: %ds, maxKills: %d}\n"+
			"holds: {after: %ds, max: %d%%}\nallocation: {strategy: %s}\n",
			tree, w.IntN(5) > 0, w.uses("observe", 10), oneOf(w, 0, 2, 10, 900), oneOf(w, 0, 5, 30), oneOf(w, 0, 0, 2),
			oneOf(w, 1, 10, 60), oneOf(w, 25, 60), oneOf(w, "pack", "pack", "spread"))
		if cfg, err := config.Parse([]byte(text)); err == nil {
			return tree, cfg, text
		}
	}
}

func size(cpu, memory int) resource.List {
	return resource.List{resource.CPU: resource.Quantity(cpu) * resource.Core, resource.Memory: resource.Quantity(memory) * resource.GiB}
}

func (w *world) nodeID() model.NodeID { return model.NodeID(fmt.Sprint("n", w.IntN(6))) }

func (w *world) addNode() {
	_ = w.core.AddNode(model.NodeSpec{
		ID: w.nodeID(), Resources: size(oneOf(w, 4, 6, 8), oneOf(w, 8, 16)), Workload: model.AnyWorkload,
		Rack: oneOf[model.Rack](w, "r1", "r2"), Labels: model.Labels{"disk": oneOf(w, "ssd", "hdd")},
	})
}

func (w *world) shape() model.Shape {
	shape := model.Shape{Resources: size(oneOf(w, 1, 1, 2, 2, 4), oneOf(w, 1, 1, 2, 4))}
	if w.uses("selector", 25) {
		shape.Selector = model.Labels{"disk": oneOf(w, "ssd", "hdd")}
	}
	if w.uses("executor", 30) {
		shape.Executor = size(w.IntN(2), 1)
	}
	if w.uses("locality", 30) {
		shape.Prefer = oneOf(w, model.Preference{Nodes: []model.NodeID{w.nodeID()}}, model.Preference{Racks: []model.Rack{"r1"}})
	}
	return shape
}

func (w *world) leaf() config.Path {
	var leaves []config.Path
	for q := range w.core.Config().Queues() {
		if q.IsLeaf() {
			leaves = append(leaves, q.Path)
		} else if q.AutoCreate != nil {
			leaves = append(leaves, q.Path.Child(oneOf(w, "x", "y")))
		}
	}
	return oneOf(w, leaves...)
}

func (w *world) submit() {
	job := &model.Job{Name: "job", Queue: string(w.leaf()), Gang: w.uses("gang", 35)}
	if w.uses("priority", 50) {
		job.Priority = w.Int32N(3)
	}
	job.Driven = !job.Gang && w.uses("driven", 25)
	if job.Driven && w.IntN(2) == 0 {
		job.Master = &model.TaskGroup{Shape: w.shape(), Retries: 1}
	}
	for i := oneOf(w, 1, 1, 2); i > 0 && !job.Driven; i-- {
		group := model.TaskGroup{Count: oneOf(w, 1, 2, 3, 8), Shape: w.shape(), Retries: 1, Timeout: oneOf(w, 0, distant)}
		if job.Gang {
			group.Count = 1 + w.IntN(3)
		}
		job.Tasks = append(job.Tasks, group)
	}
	admitted, err := w.core.Submit(model.Caller{User: oneOf[config.User](w, "u1", "u2", "u3")}, job)
	if err == nil && job.Driven {
		_, _ = w.core.SetAsks(admitted.ID, []model.Ask{{Name: "work", Total: 1 + w.IntN(6), Shape: w.shape(), Workload: model.Simulated}})
	}
}

func (w *world) containers() []model.Container {
	return slices.SortedFunc(maps.Values(w.live), func(a, b model.Container) int { return int(a.ID.Serial) - int(b.ID.Serial) })
}

// act does one thing that a user, a node or an operator might. The core may refuse it.
func (w *world) act() {
	switch roll := w.IntN(100); {
	case roll < 50:
		w.submit()
	case roll < 72 && len(w.live) > 0:
		c := oneOf(w, w.containers()...)
		w.core.Complete(c.Node, c.ID, model.Exit{Outcome: oneOf(w, model.Succeeded, model.Succeeded, model.Failed, model.Rejected)})
	case roll < 78:
		w.addNode()
	case roll < 84:
		if tree, cfg, _ := w.draft(false); w.reload(cfg) == nil {
			w.tree = tree
		}
	case roll < 88 && w.uses("faults", 100):
		_ = oneOf(w, w.core.RemoveNode, w.core.Disconnect, func(id model.NodeID) error { return w.core.Drain(id, model.Drain{Deadline: new(distant)}) })(w.nodeID())
	case roll < 92 && w.uses("reservations", 100):
		_ = w.core.Reserve(admin, model.Reservation{Node: w.nodeID(), Resources: size(2, 2), To: []config.Path{w.leaf()}})
	case roll < 96:
		_, _ = w.core.Move(admin, model.AppID(1+w.IntN(10)), string(w.leaf()))
	}
}

func (w *world) reload(cfg *config.Config) error {
	_, err := w.core.Reload(cfg)
	return err
}

// start does what a driven app and a node do with a new container.
func (w *world) start(c model.Container) {
	_, _ = w.core.Launch(c.App, c.ID, &model.Process{}) // Heddle has launched a job's already.
	w.core.Started(c.Node, c.ID)
}

// runUntil takes the turns of a manager's loop, and shows each output to see.
func (w *world) runUntil(end model.Time, see func(*scheduler.Output)) {
	for {
		for more := true; more; {
			more = w.core.Schedule(turnBudget)
			output := w.core.TakeOutput()
			for _, event := range output.Events {
				if event.Kind == scheduler.Ended {
					delete(w.live, event.ID)
				} else {
					w.live[event.ID] = event.Container
				}
			}
			see(&output)
		}
		next, due := w.core.NextDeadline()
		if w.now == end && (!due || next > end) {
			return
		}
		w.now = end
		if due {
			w.now = min(next, end)
		}
		w.core.Advance(w.now)
	}
}

// newWorld stops at any moment: grants may be unstarted, and marks, claims and holds in flight.
func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 8)), off: map[string]bool{}, live: map[model.ContainerID]model.Container{}}
	w.now = model.Time(time.Hour)
	tree, cfg, _ := w.draft(false)
	w.tree = tree
	w.core, _ = scheduler.New(cfg, scheduler.Options{Epoch: 7, GrantExpiry: 5 * time.Minute}, w.now)
	for range 4 {
		w.addNode()
	}
	for range 10 + w.IntN(40) {
		w.act()
		w.runUntil(w.now.Add(oneOf(w, 50*time.Millisecond, time.Second, time.Second, 3*time.Second, 20*time.Second)), func(output *scheduler.Output) {
			for _, event := range output.Events {
				switch {
				case event.Kind == scheduler.Marked && w.uses("signals", 50):
					w.core.Signalled(event.Node, event.ID)
				case (event.Kind == scheduler.Launched || event.Kind == scheduler.Granted) && w.IntN(10) > 0:
					w.start(event.Container)
				}
			}
		})
	}
	return w
}
