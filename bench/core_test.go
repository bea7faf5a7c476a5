package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A workload sets a cluster up, calls timed for the parts that count, and returns the cluster.
type workload func(b *testing.B, timed func(*cluster, func())) *cluster

func BenchmarkCore(b *testing.B) {
	measure(b, "flat", fill(uniform(config.Capacity, 2), 5000, 25, 1000))
	for _, policy := range []config.Policy{config.Capacity, config.Fair, config.FIFO} {
		suffix := strings.TrimSuffix("-"+string(policy), "-capacity")
		measure(b, "tree"+suffix, fill(uniform(policy, 10, 10, 10), 5000, 10, 10))
		measure(b, "churn"+suffix, churn(policy))
	}
	measure(b, "blocked", blocked)
	measure(b, "wide", fill(uniform(config.Capacity, 10_000), 5000, 1, 10))
	measure(b, "tree10x", fill(uniform(config.Capacity, 10, 10, 100), 50_000, 10, 10))
	measure(b, "mixed", mixed)
	measure(b, "gangs", gangs)
}

func measure(b *testing.B, name string, run workload) {
	b.Run(name, func(b *testing.B) {
		b.StopTimer()
		placements := 0
		var last *cluster
		for range b.N {
			last = run(b, func(c *cluster, part func()) {
				before := c.placed
				b.StartTimer()
				part()
				b.StopTimer()
				placements += c.placed - before
			})
			last.audit()
		}
		b.ReportMetric(float64(placements)/b.Elapsed().Seconds(), "placements/s")
		var memory runtime.MemStats
		last.running = nil
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
		runtime.KeepAlive(last)
	})
}

func standardShape() model.Shape { return model.Shape{Resources: size(1, 2)} }

func (c *cluster) askEach(apps []model.AppID, total int) {
	shape := standardShape()
	for _, app := range apps {
		c.ask(app, total, shape)
	}
	c.settle()
}

func standardCluster(b *testing.B, t tree, nodes int, settings string) (*cluster, []string) {
	keys, leaves := t.render("root", 0, 0, 100)
	c := newCluster(b, "root: {"+keys+"}\n"+settings)
	c.addNodes(nodes, standardNode)
	return c, leaves
}

// fill places work on an empty cluster.
func fill(t tree, nodes, appsPerLeaf, containersPerApp int) workload {
	return func(b *testing.B, timed func(*cluster, func())) *cluster {
		c, leaves := standardCluster(b, t, nodes, "")
		apps := c.addApps(leaves, appsPerLeaf)
		c.prepare(len(apps) * containersPerApp)
		timed(c, func() { c.askEach(apps, containersPerApp) })
		c.expect("placed", c.placed, len(apps)*containersPerApp)
		return c
	}
}

// blocked is tree, beside a queue that is first in line and whose leaves are all at their max.
func blocked(b *testing.B, timed func(*cluster, func())) *cluster {
	keys, leaves := uniform(config.Capacity, 10, 10, 10).render("root", 0, 0, 50)
	capped := uniform(config.Capacity, 100)
	capped.leaf = func(int) string { return ", max: {cpu: 1}" }
	cappedKeys, cappedLeaves := capped.render("root.capped", 0, 0, 100)
	c := newCluster(b, fmt.Sprintf("root: {%s, capped: {guarantee: 50%%, %s}}}", strings.TrimSuffix(keys, "}"), cappedKeys))
	c.addNodes(5000, standardNode)
	c.askEach(c.addApps(cappedLeaves, 100), 10)
	c.expect("placed under the max", c.placed, 100)
	apps := c.addApps(leaves, 10)
	c.prepare(len(apps) * 10)
	timed(c, func() { c.askEach(apps, 10) })
	c.expect("placed", c.placed, 100+len(apps)*10)
	return c
}

// turnOver releases a random 1% of the containers and refills, ten times. The apps ask again
// between rounds, outside the time. Between runs after each turn of the loop.
func turnOver(c *cluster, timed func(*cluster, func()), totals map[model.AppID]int, between func()) {
	random := rand.New(rand.NewPCG(1, 1))
	c.prepare(len(c.running) / 100)
	for range 10 {
		released := make([]model.Container, len(c.running)/100)
		for i := range released {
			at, last := random.IntN(len(c.running)), len(c.running)-1
			released[i], c.running[at] = c.running[at], c.running[last]
			c.running = c.running[:last]
		}
		timed(c, func() {
			c.release(released)
			for more := true; more; between() {
				more = c.turn()
			}
			c.settle()
		})
		for _, container := range released {
			totals[container.App]++
			c.ask(container.App, totals[container.App], model.Shape{})
		}
		c.settle()
	}
}

func churn(policy config.Policy) workload {
	return func(b *testing.B, timed func(*cluster, func())) *cluster {
		c, leaves := standardCluster(b, uniform(policy, 10, 10, 10), 5000, "")
		apps := c.addApps(leaves, 10)
		c.askEach(apps, 16)
		c.askEach(apps, 32)
		totals := map[model.AppID]int{}
		for _, app := range apps {
			totals[app] = 32
		}
		turnOver(c, timed, totals, func() {})
		c.expect("placed", c.placed, 160_000+10*1600)
		return c
	}
}

func mixedNode(i int) model.NodeSpec {
	spec := standardNode(i)
	spec.Labels = model.Labels{"disk": []string{"ssd", "hdd"}[i%2]}
	switch i % 5 {
	case 0:
		spec.Resources = size(64, 256)
		spec.Resources[resource.GPU] = 8
	case 1:
		spec.Resources = size(16, 32)
	}
	return spec
}

func mixedShape(i int) model.Shape {
	shape := model.Shape{Resources: size(1+i%3, 1+i%17)}
	if i%10 == 0 {
		shape.Resources[resource.GPU] = 1
	}
	if i%7 == 0 {
		shape.Selector = model.Labels{"disk": "ssd"}
	}
	return shape
}

// mixed is churn with every policy, 50 shapes of container and 3 of node, GPUs, selectors, limits
// on users, and a node that leaves or joins for every 1,000 placements.
func mixed(b *testing.B, timed func(*cluster, func())) *cluster {
	policies := []config.Policy{config.Capacity, config.Fair, config.FIFO}
	keys, leaves := tree{
		fanOut: []int{10, 10, 10},
		policy: func(depth, n int) config.Policy { return policies[(depth+n)%3] },
		leaf: func(n int) string {
			return []string{"", ", users: {minShare: 20%}", "", ", users: {max: {cpu: 24}}"}[n%4]
		},
	}.render("root", 0, 0, 100)
	c := newCluster(b, "root: {"+keys+"}")
	c.addNodes(5000, mixedNode)
	totals := map[model.AppID]int{}
	for i, app := range c.addApps(leaves, 10) {
		totals[app] = 32
		c.ask(app, 32, mixedShape(i%50))
	}
	c.settle()
	filled, changes := c.placed, 0
	turnOver(c, timed, totals, func() {
		for ; changes < (c.placed-filled)/1000; changes++ {
			if spec := mixedNode(changes / 2); changes%2 == 0 {
				c.must(c.RemoveNode(spec.ID))
			} else {
				c.must(c.AddNode(spec))
			}
		}
	})
	if refilled := c.placed - filled; refilled < filled/20 || changes == 0 {
		b.Fatalf("only %d containers were placed again, of %d, and %d nodes came or went", refilled, filled, changes)
	}
	return c
}

// gangs runs 1,000 gangs of two shapes with time limits through 500 mixed nodes, in virtual time. They
// come faster than they can run, so starts are planned and room is lent throughout.
func gangs(b *testing.B, timed func(*cluster, func())) *cluster {
	keys, leaves := uniform(config.Fair, 10).render("root", 0, 0, 100)
	c := newCluster(b, "root: {"+keys+"}")
	c.addNodes(500, mixedNode)
	random, tasks := rand.New(rand.NewPCG(1, 1)), 0
	runFor := func(d time.Duration) {
		c.made = c.made.Add(-d)
		for _, container := range c.running {
			c.Started(container.Node, container.ID)
		}
		c.running = c.running[:0]
		c.turn()
		c.settle()
	}
	timed(c, func() {
		for range 1000 {
			limit := time.Duration(5+random.IntN(120)) * time.Minute
			job := &model.Job{Queue: leaves[random.IntN(len(leaves))], Gang: true, Tasks: []model.TaskGroup{
				{Count: 1 + random.IntN(2), Shape: mixedShape(random.IntN(50)), Timeout: limit},
				{Count: 1 << random.IntN(7), Shape: model.Shape{Resources: size(4<<random.IntN(3), 16)}, Timeout: limit},
			}}
			_, err := c.Submit(model.Caller{User: "user"}, job)
			c.must(err)
			tasks += job.Tasks[0].Count + job.Tasks[1].Count
			runFor(35 * time.Second)
		}
		for range 100_000 {
			if c.placed < tasks {
				runFor(time.Minute)
			}
		}
	})
	c.expect("placed", c.placed, tasks)
	return c
}

// BenchmarkReload times the pause for a reload of 10,000 queues with 1,000,000 containers running.
func BenchmarkReload(b *testing.B) {
	c, leaves := standardCluster(b, uniform(config.Capacity, 10, 10, 100), 50_000, "")
	c.askEach(c.addApps(leaves, 10), 10)
	keys, _ := uniform(config.Fair, 10, 10, 100).render("root", 0, 0, 100)
	configs := []*config.Config{parse(b, "root: {"+keys+"}"), c.Config()}
	for i := 0; b.Loop(); i++ {
		_, err := c.Reload(configs[i%2])
		c.must(err)
		c.settle()
	}
	c.audit()
}

// BenchmarkPreemption times the planning of 10,000 preemptions on a full cluster of 5,000 nodes.
func BenchmarkPreemption(b *testing.B) {
	b.StopTimer()
	var longest time.Duration
	for range b.N {
		c, leaves := standardCluster(b, uniform(config.Capacity, 10, 10, 10), 5000, "preemption: {enabled: true, after: 0s}")
		c.askEach(c.addApps(leaves[100:], 10), 18)
		claimants := c.addApps(leaves[:100], 10)
		c.longestTurn = 0
		c.made = c.made.Add(-time.Second) // A cycle is then due at once.
		c.turn()
		b.StartTimer()
		c.askEach(claimants, 10)
		b.StopTimer()
		c.expect("marked", c.marked, 10_000)
		c.audit()
		longest = max(longest, c.longestTurn)
	}
	b.ReportMetric(float64(longest.Milliseconds()), "longest-turn-ms")
}
