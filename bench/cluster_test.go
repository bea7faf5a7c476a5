package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	users = 500
	// budget is the work that one turn of the loop may do.
	budget = 4096
)

func size(cores, gibibytes int) resource.List {
	return resource.List{resource.CPU: resource.Quantity(cores) * resource.Core, resource.Memory: resource.Quantity(gibibytes) * resource.GiB}
}

// tree describes queues as YAML: fanOut children at each level, all alike.
type tree struct {
	fanOut []int
	// policy gives the policy of the nth queue at a depth, and leaf any more keys of the nth leaf.
	policy func(depth, n int) config.Policy
	leaf   func(n int) string
}

func uniform(policy config.Policy, fanOut ...int) tree {
	return tree{fanOut: fanOut, policy: func(int, int) config.Policy { return policy }}
}

// render returns the keys of the queue at a path, and its leaves. Siblings split part percent of
// their parent equally.
func (t tree) render(path string, depth, n int, part float64) (keys string, leaves []string) {
	policy := t.policy(depth, n)
	keys = "policy: " + string(policy)
	if depth == len(t.fanOut) {
		if t.leaf != nil {
			keys += t.leaf(n)
		}
		return keys, []string{path}
	}
	var children []string
	for i := range t.fanOut[depth] {
		name := fmt.Sprint("q", i)
		child, below := t.render(path+"."+name, depth+1, n*t.fanOut[depth]+i, 100)
		if policy != config.FIFO {
			child += fmt.Sprintf(", guarantee: %g%%", part/float64(t.fanOut[depth]))
		}
		children, leaves = append(children, name+": {"+child+"}"), append(leaves, below...)
	}
	return keys + ", queues: {" + strings.Join(children, ", ") + "}", leaves
}

// cluster drives a scheduler as the server does, with nodes that start every task at once.
type cluster struct {
	*scheduler.Scheduler
	b       *testing.B
	made    time.Time
	apps    []model.AppID
	running []model.Container
	// placed, marked and ended count events.
	placed, marked, ended int
	longestTurn           time.Duration
}

func parse(b *testing.B, text string) *config.Config {
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		b.Fatal(err)
	}
	return cfg
}

func newCluster(b *testing.B, text string) *cluster {
	s, err := scheduler.New(parse(b, text), scheduler.Options{Epoch: 1, GrantExpiry: 10 * time.Minute}, 0)
	if err != nil {
		b.Fatal(err)
	}
	return &cluster{Scheduler: s, b: b, made: time.Now()}
}

func (c *cluster) must(err error) {
	if err != nil {
		c.b.Fatal(err)
	}
}

func standardNode(i int) model.NodeSpec {
	return model.NodeSpec{ID: model.NodeID(fmt.Sprint("node-", i)), Resources: size(32, 128), Workload: model.Simulated}
}

func (c *cluster) addNodes(count int, spec func(int) model.NodeSpec) {
	for i := range count {
		c.must(c.AddNode(spec(i)))
	}
}

// addApps admits driven apps that ask for nothing yet, and returns their ids.
func (c *cluster) addApps(leaves []string, perLeaf int) []model.AppID {
	first := len(c.apps)
	for _, leaf := range leaves {
		for range perLeaf {
			caller := model.Caller{User: config.User(fmt.Sprint("user-", len(c.apps)%users))}
			admission, err := c.Submit(caller, &model.Job{Queue: leaf, Driven: true})
			c.must(err)
			c.apps = append(c.apps, admission.ID)
		}
	}
	c.settle()
	return c.apps[first:]
}

func (c *cluster) ask(app model.AppID, total int, shape model.Shape) {
	_, err := c.SetAsks(app, []model.Ask{{Name: "work", Total: total, Shape: shape}})
	c.must(err)
}

func (c *cluster) release(containers []model.Container) {
	for i := range containers {
		c.must(c.Release(containers[i].App, containers[i].ID))
	}
}

// turn ends one turn of the loop, and begins the next by reading the clock. It is the real one, so
// that what the core does every so often counts for as much as it does in a server.
func (c *cluster) turn() (more bool) {
	began := time.Now()
	more = c.Schedule(budget)
	output := c.TakeOutput()
	for i := range output.Events {
		switch e := &output.Events[i]; e.Kind {
		case scheduler.Granted, scheduler.Launched:
			c.placed++
			c.running = append(c.running, e.Container)
		case scheduler.Marked:
			c.marked++
		case scheduler.Ended:
			c.ended++
		default:
		}
	}
	c.Advance(model.Time(time.Since(c.made)))
	c.longestTurn = max(c.longestTurn, time.Since(began))
	return more
}

// prepare keeps the benchmark's own memory out of the time: its list of so many more grants, and
// the garbage of its set-up.
func (c *cluster) prepare(grants int) {
	c.running = slices.Grow(c.running, grants)
	clear(c.running[len(c.running):cap(c.running)])
	runtime.GC()
}

func (c *cluster) settle() {
	for c.turn() {
	}
}

func (c *cluster) expect(what string, got, want int) {
	if got != want {
		c.b.Fatalf("%d containers were %s, want %d", got, what, want)
	}
}

func (c *cluster) audit() {
	report := c.Audit()
	if len(report.Problems) > 0 {
		c.b.Fatalf("audit: %q", report.Problems)
	}
	c.expect("found by the audit", report.Containers, c.placed-c.ended)
}
