package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// dice makes up configs, nodes and jobs. Each run switches some features off, since a run that has
// everything in it seldom goes deep into anything.
type dice struct {
	*rand.Rand
	off map[string]bool
}

func newDice(seed uint64) *dice { return &dice{rand.New(rand.NewPCG(seed, 1)), map[string]bool{}} }

// uses reports, with the given chance, that a feature is to be used here.
func (d *dice) uses(feature string, percent int) bool {
	off, decided := d.off[feature]
	if !decided {
		off = d.IntN(2) == 0
		d.off[feature] = off
	}
	return !off && d.IntN(100) < percent
}

func oneOf[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *dice) config() (*config.Config, string) {
	for {
		text := fmt.Sprintf("root: %s\npreemption: {enabled: %t, observeOnly: %t, after: %ds, grace: %ds, maxKills: %d}\n"+
			"holds: {after: %ds, max: %d%%}\nallocation: {strategy: %s}\nmetrics: {userIdle: 40s, maxUsers: 8}\n",
			d.queue(0, "capacity", "capacity"), d.IntN(5) > 0, d.uses("observe", 10), oneOf(d, 0, 2, 10), oneOf(d, 0, 1, 15), oneOf(d, 0, 0, 2),
			oneOf(d, 1, 10, 60), oneOf(d, 25, 60), oneOf(d, "pack", "spread"))
		if cfg, err := config.Parse([]byte(text)); err == nil {
			return cfg, text
		}
	}
}

func (d *dice) queue(depth int, inherited, parents string) string {
	var keys []string
	add := func(feature string, percent int, choices ...string) {
		if d.uses(feature, percent) {
			keys = append(keys, oneOf(d, choices...))
		}
	}
	policy := inherited
	if depth == 0 || d.IntN(3) == 0 {
		policy = oneOf(d, "capacity", "fair", "fifo", "fair", "capacity")
	}
	keys = append(keys, "policy: "+policy)
	if depth > 0 && parents != "fifo" {
		if d.IntN(2) == 0 {
			keys = append(keys, "guarantee: "+oneOf(d, "10%", "30%", "33%", "{cpu: 4}", "{cpu: 30%, memory: 8Gi}", "{gpu: 1}"))
		}
		add("weight", 50, "weight: 2", "weight: 3", "weight: 0.5", "weight: 0")
	}
	add("max", 30, "max: 50%", "max: 75%", "max: {cpu: 6}", "max: {memory: 12Gi, gpu: 1}")
	add("running", 25, "maxRunningApps: 1", "maxRunningApps: 3")
	add("users", 40, "users: {minShare: 25%}", "users: {minShare: 50%, weights: {u1: 2}}", "users: {max: 1.5x}",
		"users: {max: {cpu: 5}}", "users: {maxRunningApps: 1, minShare: 10%}")
	add("strict", 20, "strict: true")
	add("order", 40, "order: shortest")
	add("lifetime", 10, "maxLifetime: 90s")
	add("preemption", 50, "preemption: {byPriority: true}", "preemption: {byPriority: true}", "preemption: {protected: true}",
		"preemption: {threshold: 60%}", "preemption: {minRuntime: 20s}")
	if depth > 0 {
		add("formerly", 15, "formerly: root.a", "formerly: root.c", "formerly: root.b.a", "formerly: root.a.b")
	}
	if depth == 0 && d.IntN(8) > 0 || depth == 1 && d.IntN(3) == 0 {
		var children []string
		for _, name := range []string{"a", "b", "c"} {
			if d.IntN(5) > 0 {
				children = append(children, name+": "+d.queue(depth+1, policy, policy))
			}
		}
		keys = append(keys, "queues: {"+strings.Join(children, ", ")+"}")
		add("autoCreate", 40, "autoCreate: {idle: 20s}", "autoCreate: {template: {max: {cpu: 4}}, idle: 5s}")
	}
	return "{" + strings.Join(keys, ", ") + "}"
}

func amounts(cpu, memory int) resource.List {
	return resource.List{
		resource.CPU: resource.Quantity(cpu) * resource.Core, resource.Memory: resource.Quantity(memory) * resource.GiB,
	}
}

func (d *dice) nodeID() model.NodeID { return model.NodeID(fmt.Sprintf("n%d", d.IntN(6))) }

func (d *dice) node() model.NodeSpec {
	spec := model.NodeSpec{
		ID: d.nodeID(), Resources: amounts(oneOf(d, 4, 6, 8), oneOf(d, 7, 8, 16)), Workload: model.AnyWorkload,
		Rack: oneOf[model.Rack](d, "r1", "r2"), Labels: model.Labels{"disk": oneOf(d, "ssd", "hdd")},
	}
	if d.uses("gpu", 40) {
		spec.Resources[resource.GPU] = 2
	}
	return spec
}

func (d *dice) shape() model.Shape {
	shape := model.Shape{Resources: amounts(oneOf(d, 1, 1, 2, 2, 4), oneOf(d, 0, 1, 1, 2, 4))}
	if d.uses("gpu", 25) {
		shape.Resources[resource.GPU] = 1
	}
	if d.uses("selector", 25) {
		shape.Selector = model.Labels{"disk": oneOf(d, "ssd", "hdd")}
	}
	if d.uses("executor", 35) {
		shape.Executor = amounts(d.IntN(2), 1)
	}
	if d.uses("locality", 30) {
		shape.Prefer = oneOf(d, model.Preference{Nodes: []model.NodeID{d.nodeID()}}, model.Preference{Racks: []model.Rack{"r1"}})
	}
	return shape
}

func (d *dice) job(queue string) *model.Job {
	job := &model.Job{Queue: queue, Gang: d.uses("gang", 35)}
	if d.uses("priority", 50) {
		job.Priority = d.Int32N(3)
	}
	if !job.Gang && d.uses("driven", 25) {
		if job.Driven = true; d.IntN(2) == 0 {
			job.Master = &model.TaskGroup{Shape: d.shape(), Retries: 1}
		}
		return job
	}
	for range oneOf(d, 1, 1, 1, 2, 3) {
		group := model.TaskGroup{Count: oneOf(d, 1, 2, 3, 8), Shape: d.shape(), Retries: d.IntN(2)}
		if job.Gang {
			group.Count = 1 + d.IntN(3)
		}
		if d.uses("timeout", 50) {
			group.Timeout = oneOf(d, 10*time.Second, 30*time.Second, 2*time.Minute)
		}
		job.Tasks = append(job.Tasks, group)
	}
	return job
}

func (d *dice) stack(queues []*queue) (paths []config.Path) {
	for q := oneOf(d, queues...); q.parent != nil; q = q.parent {
		if d.IntN(3) > 0 {
			paths = append([]config.Path{q.path()}, paths...)
		}
	}
	return paths
}
