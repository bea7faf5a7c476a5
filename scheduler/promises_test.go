package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The tests in this file hold the core to what users are promised, on random clusters with no faults.
// They see only its commands and events, and take shares and entitlements from the reference.

// steadyCluster runs each task for as long as its job was submitted with.
type steadyCluster struct {
	*dice
	t       *testing.T
	s       *Scheduler
	story   []string
	nodes   []model.NodeSpec
	leaves  []string
	lengths map[model.AppID]time.Duration
	started map[model.AppID]model.Time
	ends    []plannedEnd
}

type plannedEnd struct {
	at model.Time
	model.Container
}

const endless = 10_000 * time.Hour

// forEachSeed runs a test on as many clusters as -seeds says. The test reports whether its case came up.
func forEachSeed(t *testing.T, test func(c *steadyCluster) (checked bool)) {
	t.Parallel()
	checked := uint64(0)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := &steadyCluster{dice: newDice(seed), t: t, lengths: map[model.AppID]time.Duration{}, started: map[model.AppID]model.Time{}}
			if test(c) {
				checked++
			}
		})
	}
	if checked < *seeds/4 {
		t.Errorf("only %d of %d clusters had a case to check", checked, *seeds)
	}
}

// start makes a tree of two levels and some nodes. Each leaf also gets one of the given settings.
func (c *steadyCluster) start(global string, leafSettings ...string) {
	var tree func(path string, depth int) string
	tree = func(path string, depth int) string {
		var keys []string
		if depth > 0 {
			keys = append(keys, oneOf(c.dice, "weight: 1", "weight: 2", "weight: 3", "guarantee: 20%", "guarantee: 30%"))
		}
		if depth == 2 || depth == 1 && c.IntN(3) > 0 {
			c.leaves = append(c.leaves, path)
			return "{" + strings.Join(append(keys, oneOf(c.dice, leafSettings...)), ", ") + "}"
		}
		var children []string
		for _, name := range []string{"a", "b", "c"}[:2+c.IntN(2)] {
			children = append(children, name+": "+tree(path+"."+name, depth+1))
		}
		keys = append(keys, "policy: "+oneOf(c.dice, "fair", "capacity"), "queues: {"+strings.Join(children, ", ")+"}")
		return "{" + strings.Join(keys, ", ") + "}"
	}
	text := "root: " + tree("root", 0) + "\n" + global
	cfg, err := config.Parse([]byte(text))
	c.must(err)
	c.s, err = New(cfg, Options{Epoch: 1}, 0)
	c.must(err)
	c.story = append(c.story, text)
	for i := range 2 + c.IntN(5) {
		spec := c.node()
		spec.ID = model.NodeID(fmt.Sprint("n", i))
		c.nodes, c.story = append(c.nodes, spec), append(c.story, fmt.Sprint(spec))
		c.must(c.s.AddNode(spec))
	}
}

func (c *steadyCluster) must(err error) {
	if err != nil {
		c.failf("%v", err)
	}
}

func (c *steadyCluster) failf(format string, args ...any) {
	c.t.Helper()
	if *seeds == 1 {
		c.t.Log("\n" + strings.Join(c.story, "\n"))
	}
	c.t.Fatalf(format, args...)
}

func (c *steadyCluster) submit(user config.User, job *model.Job, length time.Duration) model.AppID {
	admitted, err := c.s.Submit(model.Caller{User: user}, job)
	c.must(err)
	c.lengths[admitted.ID] = length
	group := &job.Tasks[0]
	c.story = append(c.story, fmt.Sprintf("%8s  %s of %s in %s: gang %t, %d x {%s} %v, for %s of %s",
		c.s.now.Sub(0), admitted.ID, user, job.Queue, job.Gang, group.Count, group.Resources, group.Selector, length, group.Timeout))
	c.pass(0)
	return admitted.ID
}

func (c *steadyCluster) pass(d time.Duration) {
	for until := c.s.now.Add(d); ; {
		for more := true; more; {
			more = c.s.Schedule(1000)
			c.collect()
		}
		next, ok := c.s.NextDeadline()
		if !ok {
			next = model.Never
		}
		if len(c.ends) > 0 {
			next = min(next, c.ends[0].at)
		}
		c.s.Advance(min(next, until))
		if next > until {
			return
		}
		for ; len(c.ends) > 0 && c.ends[0].at <= next; c.ends = c.ends[1:] {
			c.s.Complete(c.ends[0].Node, c.ends[0].ID, model.Exit{Outcome: model.Succeeded})
		}
	}
}

func (c *steadyCluster) collect() {
	for _, e := range c.s.TakeOutput().Events {
		c.story = append(c.story, fmt.Sprintf("%8s    %s %s of %s on %s", c.s.now.Sub(0), []string{Launched: "grant", Marked: "mark", Unmarked: "unmark", Ended: "end"}[e.Kind], e.ID, e.App, e.Node))
		if e.Kind != Launched {
			continue
		}
		c.s.Started(e.Node, e.ID)
		if _, known := c.started[e.App]; !known {
			c.started[e.App] = c.s.now
		}
		end := plannedEnd{c.s.now.Add(c.lengths[e.App]), e.Container}
		at, _ := slices.BinarySearchFunc(c.ends, end, func(x, y plannedEnd) int { return cmp.Compare(x.at, y.at) })
		c.ends = slices.Insert(c.ends, at, end)
	}
}

func (c *steadyCluster) someJob(queue string, count, cpu int) *model.Job {
	shape := model.Shape{Resources: amounts(cpu, oneOf(c.dice, 0, 1, 1, 2, 4))}
	if c.uses("selector", 30) {
		shape.Selector = oneOf(c.dice, c.nodes...).Labels
	}
	return &model.Job{Queue: queue, Tasks: []model.TaskGroup{{Count: count, Shape: shape}}}
}

func TestWorkWithinItsShareStartsInTime(t *testing.T) {
	const after, grace = 30 * time.Second, 15 * time.Second
	forEachSeed(t, func(c *steadyCluster) bool {
		c.start(fmt.Sprintf("preemption: {enabled: true, after: %s, grace: %s}", after, grace), "policy: fair", "policy: fifo")
		c.Shuffle(len(c.leaves), func(i, j int) { c.leaves[i], c.leaves[j] = c.leaves[j], c.leaves[i] })
		for range 2 + c.IntN(6) {
			job := c.someJob(oneOf(c.dice, c.leaves[1:]...), oneOf(c.dice, 2, 4, 30), oneOf(c.dice, 1, 2, 4))
			c.submit("borrower", job, endless)
		}
		c.pass(time.Hour)
		id := c.submit("claimant", c.someJob(c.leaves[0], 1, oneOf(c.dice, 1, 1, 2, 4)), endless)
		c.pass(after - time.Millisecond)
		if _, started := c.started[id]; started || !c.s.tree.root.Marked().IsZero() || !newReference(c.s).hasLegalPlan(c.s.apps.byID[id].asks[0]) {
			return false
		}
		c.pass(grace + time.Second)
		if _, started := c.started[id]; !started {
			c.failf("%s is within its share and has a legal plan, and has not started", id)
		}
		return true
	})
}

// hasLegalPlan reports whether the ask is within its leaf's share, and some node would have room for it if
// tasks were taken, one by one, only from leaves that are over their entitlement to what is lacking.
func (r *reference) hasLegalPlan(k *ask) bool {
	const slack = 1 + 1e-9
	entitled := r.entitlements()
	for kind, wanted := range k.size {
		if float64(wanted)*slack > min(r.share[k.app.leaf][kind], entitled[k.app.leaf][kind]*slack*slack) {
			return false
		}
	}
	var makesRoom func(room vector, left, taken []*container) bool
	makesRoom = func(room vector, left, taken []*container) bool {
		if k.size.Fits(&room) || len(left) == 0 {
			return k.size.Fits(&room)
		}
		victim := left[0]
		leaf := victim.ask.app.leaf
		kept, _, _ := r.total(under(leaf), func(c *container) bool { return !slices.Contains(taken, c) })
		for kind := range kept {
			if k.size[kind] > room[kind] && victim.ask.size[kind] > 0 && float64(kept[kind]) > entitled[leaf][kind]*slack &&
				makesRoom(plus(room, &victim.ask.size), left[1:], append(taken, victim)) {
				return true
			}
		}
		return makesRoom(room, left[1:], taken)
	}
	return slices.ContainsFunc(r.nodes, func(n *node) bool { return r.suits(k, n) && makesRoom(r.free(n), n.containers, nil) })
}

func TestAStartThatIsGivenAsABoundIsKept(t *testing.T) {
	forEachSeed(t, func(c *steadyCluster) bool {
		c.start("", "policy: fair", "policy: fifo", "order: shortest", "max: 60%", "users: {max: {cpu: 8}}", "maxRunningApps: 2", "users: {maxRunningApps: 1}")
		bounds := map[model.AppID]model.Time{}
		for range 40 {
			job := c.someJob(oneOf(c.dice, c.leaves...), oneOf(c.dice, 1, 1, 2, 4), oneOf(c.dice, 1, 1, 2, 4))
			job.Gang, job.Tasks[0].Timeout = c.IntN(2) == 0, time.Duration(1+c.IntN(60))*time.Minute
			c.submit(oneOf[config.User](c.dice, "u1", "u2"), job, job.Tasks[0].Timeout/time.Duration(1+c.IntN(3))-time.Second)
			for _, status := range c.s.Apps(0, 100) {
				if start := c.s.EstimateStart(status.ID); start != nil && start.Bound && !status.HasStarted {
					bounds[status.ID] = min(start.At, cmp.Or(bounds[status.ID], model.Never))
					c.story = append(c.story, fmt.Sprintf("%8s    %s is to start by %s", c.s.now.Sub(0), status.ID, start.At.Sub(0)))
				}
			}
			c.pass(time.Duration(c.IntN(300)) * time.Second)
		}
		c.pass(100 * time.Hour)
		for id, bound := range bounds {
			if at, started := c.started[id]; !started || at > bound.Add(time.Second) {
				c.failf("%s was to start by %s, and did at %s", id, bound.Sub(0), at.Sub(0))
			}
		}
		return len(bounds) > 0
	})
}

func TestAnEndlessStreamOfSmallTasksStarvesNothing(t *testing.T) {
	forEachSeed(t, func(c *steadyCluster) bool {
		// With preemption, work that needs more than its share would be killed for the others' sake.
		c.start("preemption: {enabled: false}", "policy: fair", "policy: fifo", "max: 60%", "users: {max: {cpu: 8}}")
		shares := newReference(c.s).share
		if slices.ContainsFunc(c.s.tree.root.subtree(), func(q *queue) bool { return shares[q][0] < float64(resource.Core) }) {
			return false // Others' guarantees, rounded up to whole tasks, may leave such a queue nothing.
		}
		hasLimits := c.IntN(2) == 0
		stream := func() {
			for _, leaf := range c.leaves {
				for c.s.tree.queues[config.Path(leaf)].PendingContainers() < 6 {
					job := &model.Job{Queue: leaf, Tasks: []model.TaskGroup{{Count: 2, Shape: model.Shape{Resources: resource.List{resource.CPU: resource.Core}}}}}
					length := time.Duration(5+c.IntN(55)) * time.Minute
					if hasLimits {
						job.Tasks[0].Timeout = 2 * length
					}
					c.submit("u1", job, length)
				}
			}
			c.pass(10 * time.Minute)
		}
		stream()
		var waiting []model.AppID
		for range 3 {
			job := c.someJob(oneOf(c.dice, c.leaves...), 1+c.IntN(4), oneOf(c.dice, 1, 2, 4))
			job.Gang = true
			if hasLimits {
				job.Tasks[0].Timeout = time.Hour
			}
			if id := c.submit("u1", job, 10*time.Minute); c.s.apps.byID[id].couldEverStart() {
				waiting = append(waiting, id)
			}
		}
		checked := len(waiting) > 0
		for ; len(waiting) > 0; stream() {
			waiting = slices.DeleteFunc(waiting, func(id model.AppID) bool { return c.s.apps.byID[id] == nil || c.s.apps.byID[id].hasRun() })
			if c.s.now.Sub(0) > 72*time.Hour {
				c.failf("after three days of tasks that last under an hour, %v have not started", waiting)
			}
		}
		return checked
	})
}

func (a *app) couldEverStart() bool {
	return a.hasRun() || a.lead.need().feasible && !a.lead.outgrows().binds()
}
