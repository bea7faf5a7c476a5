//go:build linux

package service

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// These neighbours do nothing but wait.

// earlyHolds saves the minute for which work waits, by default, before nodes are held for it.
const earlyHolds = "holds: {after: 1s}\n"

// nthSize is 1 cpu, with an amount of memory that no other has.
func nthSize(i int) resource.List {
	return resource.List{resource.CPU: resource.Core, resource.Memory: resource.GiB + resource.Quantity(i)*resource.MiB}
}

func gpuSizes(sizes int) measure {
	return func(tb testing.TB, s scale) figures {
		n := startNeighbourhood(tb, s, "", earlyHolds)
		n.addNodes("plain", s.of(fullNodes-10), "cpu=32,memory=128Gi")
		n.addNodes("gpu", 10, "cpu=32,memory=128Gi,gpu=8")
		gpuTask := func(i int) model.Shape {
			shape := model.Shape{Resources: nthSize(i)}
			shape.Resources[resource.GPU] = 1
			return shape
		}
		n.submitOne(noisyJob(group(80, gpuTask(0))))
		n.awaitRunning(80)
		n.backlog(s.of(sizes), func(i int) *heddlev1.SubmitAppRequest { return noisyJob(group(1, gpuTask(i))) })
		return n.probeBeside(nil)
	}
}

func fairApps(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "policy: fair", "preemption: {enabled: true, after: 1s, grace: 1s}\n")
	slots := n.addPlainNodes()
	n.backlog(s.of(100_000), func(int) *heddlev1.SubmitAppRequest { return noisyJob(plainTasks(4)) })
	eventually(tb, "a full cluster", func() bool { return n.usage().AllocatedContainers >= min(slots, 4*s.of(100_000))*9/10 })
	return n.probeBeside(nil)
}

// shortTasks keep the queue that they wait in changing.
func shortTasks(count int) model.TaskGroup {
	tasks := plainTasks(count)
	tasks.Duration = new(time.Second)
	return tasks
}

func manyGroups() *heddlev1.SubmitAppRequest {
	return noisyJob(repeated(model.MaxGroupsPerApp, func(int) model.TaskGroup { return shortTasks(1) })...)
}

func groupsUnderMax(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "max: {cpu: 100}", "")
	n.addPlainNodes()
	n.backlog(s.of(1000), func(int) *heddlev1.SubmitAppRequest { return manyGroups() })
	return n.probeBeside(nil)
}

func appsUnderUsersMax(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "users: {max: {cpu: 1}}", "")
	n.addPlainNodes()
	n.backlog(s.of(100_000), func(int) *heddlev1.SubmitAppRequest { return noisyJob(shortTasks(1)) })
	return n.probeBeside(nil)
}

func gangsWhileNodesFlap(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "", earlyHolds)
	slots := n.addPlainNodes()
	n.submitOne(noisyJob(plainTasks(slots)))
	n.awaitRunning(slots)
	n.addNodes("flapping", s.of(50), "cpu=4,memory=16Gi", "--node-uptime", "2s", "--node-downtime", "1s")
	n.backlog(s.of(50), func(int) *heddlev1.SubmitAppRequest {
		gang := noisyJob(repeated(s.of(1000), func(i int) model.TaskGroup { return group(1, model.Shape{Resources: nthSize(i)}) })...)
		gang.Job.Gang = true
		return gang
	})
	return n.probeBeside(nil)
}

// simulatedSizes runs as many apps in few sizes, and then in many.
func simulatedSizes(tb testing.TB, s scale) figures {
	inSizes := func(sizes int) []string {
		return repeated(s.of(5000), func(i int) string {
			return fmt.Sprintf("tasks: [{count: 4, resources: {cpu: %d, memory: %dMi}, duration: %ds}]", 1+i%sizes%8, 1024+i%sizes, 60+i%97)
		})
	}
	return compareSimulations(tb, inSizes(100), inSizes(2000))
}

// simulatedGangs runs gangs of two sizes of task, and then ten times as many.
func simulatedGangs(tb testing.TB, s scale) figures {
	gangs := repeated(s.of(5000), func(i int) string {
		return fmt.Sprintf("gang: true, tasks: [{count: 1, resources: {cpu: %d, memory: 8Gi}, duration: %ds}, {count: %d, resources: {cpu: 2, memory: %dGi}, duration: %[2]ds}]",
			1+i%7, 60+i%97, 2+i%31, 1+i%11)
	})
	return compareSimulations(tb, gangs[:s.of(500)], gangs)
}

func compareSimulations(tb testing.TB, small, large []string) figures {
	first, second := simulationSeconds(tb, small), simulationSeconds(tb, large)
	return figures{"small-cpu-s": first, "large-cpu-s": second, "ratio": second / first}
}

// simulationSeconds returns the CPU time that heddle sim takes to run the jobs to their end on 100 nodes.
func simulationSeconds(tb testing.TB, jobs []string) float64 {
	var scenario strings.Builder
	scenario.WriteString("config: {root: {queues: {noisy: {}}}}\nnodes: [{name: node, count: 100, resources: {cpu: 32, memory: 128Gi}}]\nsteps:\n- at: 0s\n  submit:\n")
	for i, job := range jobs {
		fmt.Fprintf(&scenario, "  - {name: job-%d, queue: noisy, %s}\n", i, job)
	}
	fmt.Fprintf(&scenario, "- at: 1000h\n  expect: {apps: {job-%d: {state: succeeded}}}\n", len(jobs)-1)
	path := filepath.Join(tb.TempDir(), "scenario.yaml")
	must(tb, os.WriteFile(path, []byte(scenario.String()), 0o600))
	sim := exec.CommandContext(tb.Context(), heddlePath, "sim", path)
	if output, err := sim.CombinedOutput(); err != nil {
		tb.Fatalf("heddle sim: %v\n%s", err, output[max(len(output)-2000, 0):])
	}
	return (sim.ProcessState.UserTime() + sim.ProcessState.SystemTime()).Seconds()
}
