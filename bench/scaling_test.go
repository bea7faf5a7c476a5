package bench

import (
	"flag"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var scale = flag.Int("scale", 500, "the size of the smaller run in BenchmarkScaling")

// backlog is work that is all submitted at once, to a cluster that is far too small for it.
type backlog struct {
	apps, groups, sizes, selectors, users, queues, nodes int
	gangs                                                bool
}

// BenchmarkScaling runs a backlog to its end in virtual time, and then one that has ten times as many of
// something, with the work and the nodes to go with them. It reports how many times the CPU that takes.
func BenchmarkScaling(b *testing.B) {
	for _, dimension := range []struct {
		name string
		with func(n int) backlog
	}{
		{"apps", func(n int) backlog { return backlog{apps: 10 * n, nodes: n / 10} }},
		{"groups", func(n int) backlog { return backlog{apps: 100, groups: n / 10, nodes: n / 10} }},
		{"sizes", func(n int) backlog { return backlog{apps: 2 * n, sizes: n, nodes: n / 10} }},
		{"selectors", func(n int) backlog { return backlog{apps: 2 * n, selectors: n / 10, nodes: n / 10} }},
		{"gangs", func(n int) backlog { return backlog{apps: n, sizes: n, gangs: true, nodes: n / 10} }},
		{"users", func(n int) backlog { return backlog{apps: 2 * n, users: n, nodes: n / 10} }},
		{"queues", func(n int) backlog { return backlog{apps: 2 * n, queues: n, nodes: n / 10} }},
		{"nodes", func(n int) backlog { return backlog{apps: 10 * n, nodes: n / 2} }},
	} {
		b.Run(dimension.name, func(b *testing.B) {
			var small, large time.Duration
			for b.Loop() {
				small, large = small+dimension.with(*scale).run(b), large+dimension.with(10**scale).run(b)
			}
			b.ReportMetric(small.Seconds()/float64(b.N), "small-s")
			b.ReportMetric(large.Seconds()/small.Seconds(), "times")
		})
	}
}

func (w backlog) job(i int, leaves []string) *model.Job {
	job := &model.Job{Queue: leaves[i%len(leaves)], Gang: w.gangs}
	for g := range max(w.groups, 1) {
		nth := (i + g) * 7919 % max(w.sizes, 1)
		shape := model.Shape{Resources: size(4+nth%8, 8)}
		shape.Resources[resource.Memory] += resource.Quantity(nth) * resource.MiB
		if w.selectors > 0 {
			shape.Selector = model.Labels{"host": fmt.Sprint(i % w.selectors)}
		}
		job.Tasks = append(job.Tasks, model.TaskGroup{Count: 4, Shape: shape})
	}
	if w.gangs {
		job.Tasks = append(job.Tasks, model.TaskGroup{Count: 1 + i%16, Shape: model.Shape{Resources: size(2, 1+i%11)}})
	}
	return job
}

func (w backlog) run(b *testing.B) time.Duration {
	keys, leaves := uniform(config.Fair, max(w.queues, 1)).render("root", 0, 0, 50)
	if w.users > 0 {
		keys += ", users: {max: {cpu: 24}}"
	}
	c := newCluster(b, "root: {"+keys+"}")
	c.addNodes(w.nodes, func(i int) model.NodeSpec {
		spec := standardNode(i)
		spec.Labels = model.Labels{"host": fmt.Sprint(i)}
		return spec
	})
	runtime.GC()
	began := cpuTime(b)
	for i := range w.apps {
		_, err := c.Submit(model.Caller{User: config.User(fmt.Sprint("user-", i%max(w.users, 1)))}, w.job(i, leaves))
		c.must(err)
	}
	// Each task lasts one to two minutes, in steps of a second.
	ending := map[int][]model.Container{}
	for second, finished := 0, 0; finished < w.apps; second++ {
		c.Advance(model.Time(time.Duration(second) * time.Second))
		for _, container := range ending[second] {
			c.Complete(container.Node, container.ID, model.Exit{Outcome: model.Succeeded})
		}
		delete(ending, second)
		for more := true; more; {
			more = c.Schedule(budget)
			output := c.TakeOutput()
			finished += len(output.Finished)
			for i := range output.Events {
				if e := &output.Events[i]; e.Kind == scheduler.Launched {
					c.Started(e.Node, e.ID)
					end := second + 60 + int(e.ID.Serial*31%61)
					ending[end] = append(ending[end], e.Container)
				}
			}
		}
		if len(ending) == 0 && finished < w.apps {
			b.Fatalf("nothing runs, and only %d of %d apps have finished", finished, w.apps)
		}
	}
	return cpuTime(b) - began
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
