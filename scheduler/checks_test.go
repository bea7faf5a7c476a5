package scheduler_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A job with every fault is refused for each in turn, as they are mended. The faults that come
// first are in the later group, so that the order is not that of the groups.
func TestSubmissionChecksComeInOrder(t *testing.T) {
	r := newRig(t, "{root: {queues: {dev: {maxContainer: {cpu: 4}}}}, allocation: {max: {memory: 1Gi}}}", "cpu=8,memory=8Gi")
	job := &model.Job{Name: "nul\x00", Queue: "nowhere", Tasks: []model.TaskGroup{
		{Name: "map", Count: 1, Shape: model.Shape{Resources: resource.List{"cpu": -1}}},
		{Name: "map", Shape: model.Shape{
			Resources: resource.List{"gpus": 1}, Executor: resource.List{"memory": -1}, Selector: model.Labels{"": "ssd"},
		}},
	}}
	first, second := &job.Tasks[0], &job.Tasks[1]
	for _, fault := range []struct {
		field, text string
		mend        func()
	}{
		{"name", "not text", func() { job.Name = "etl" }},
		{"tasks[1].selector", "empty", func() { second.Selector = nil }},
		{"tasks[1].name", "already", func() { second.Name = "reduce" }},
		{"tasks[1].count", "at least 1", func() { second.Count = 2 }},
		{"tasks[1].executor.memory", "negative", func() { second.Executor = nil }},
		{"tasks[0].resources.cpu", "negative", func() { first.Resources = nil }},
		{"tasks[1].resources", "gpus", func() { second.Resources = resource.List{"gpu": math.MaxInt64} }},
		{"tasks[1].resources.gpu", "overflow", func() { second.Resources = r.list("cpu=5,memory=2Gi") }},
		{"queue", "nowhere", func() { job.Queue = "dev" }},
		{"tasks[0].resources", "nothing", func() { first.Resources = r.list("cpu=1") }},
		{"tasks[1].resources.cpu", "maxContainer", func() { second.Resources = r.list("cpu=4,memory=2Gi") }},
		{"tasks[1].resources.memory", "allocation.max", func() { second.Resources = r.list("cpu=4,memory=1Gi") }},
	} {
		_, err := r.Submit(operator, job)
		code := model.Invalid
		if fault.field == "queue" {
			code = model.NotFound
		}
		r.refused(err, code, fault.field, fault.text)
		fault.mend()
	}
	r.equal("id after the refusals", r.admit(operator, job).ID, model.AppID(1))
}

func TestTwoHugeAsksAreRefusedNamingTheField(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=8")
	huge := model.Shape{Resources: resource.List{"memory": math.MaxInt64/2 + 1}}
	_, err := r.Submit(operator, &model.Job{Tasks: []model.TaskGroup{{Count: 1, Shape: huge}, {Count: 1, Shape: huge}}})
	r.refused(err, model.Invalid, "tasks[0].resources.memory", "overflow")

	id := r.admit(operator, &model.Job{Driven: true}).ID
	_, err = r.SetAsks(id, []model.Ask{{Name: "w", Total: 2, Shape: huge}})
	r.refused(err, model.Invalid, "asks[0].resources.memory", "overflow")
	r.equal("pending", r.queue("root").Pending, model.Figures{})
}

func TestJobPastALimitIsRefused(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=8")
	group := func(count int) string { return fmt.Sprintf("{count: %d, resources: {cpu: 1}},", count) }
	for _, c := range []struct {
		field string
		most  int
		job   func(int) string
	}{
		{"name", 253, func(n int) string { return cpuJob(strings.Repeat("x", n), 1, 1) }},
		{"tasks", 1000, func(n int) string { return "a, tasks: [" + strings.Repeat(group(1), n) + "]" }},
		{"tasks[1].count", 1_000_000, func(n int) string { return "a, tasks: [" + group(n-1) + group(1) + "]" }},
		{"gang", 100_000, func(n int) string { return cpuJob("a, gang: true", n, 1) }},
	} {
		r.admit(r.read(c.job(c.most)))
		_, err := r.Submit(r.read(c.job(c.most + 1)))
		r.refused(err, model.Invalid, c.field, fmt.Sprint(c.most))
	}
}

func TestTinyExecutorDrawsAWarning(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=8,memory=8Gi")
	for executor, warnings := range map[string]int{"memory: 31Mi": 1, "cpu: 9m": 1, "cpu: 10m, memory: 32Mi": 0} {
		admission := r.admit(r.read("a, tasks: [{resources: {cpu: 1}, executor: {" + executor + "}}]"))
		r.equal("warnings for "+executor, len(admission.Warnings), warnings)
	}
}

func TestKindsComeOnlyFromNodesAndTheQueueFile(t *testing.T) {
	r := newRig(t, "root: {max: {licence: 2}}", "cpu=8,fpga=1")
	for i := range 10 {
		_, err := r.Submit(r.read(fmt.Sprintf("typo, tasks: [{resources: {fpga%d: 1}}]", i)))
		r.refused(err, model.Invalid, "tasks[0].resources", "fpga")
	}
	// With cpu, memory and gpu, these make eight.
	r.do(r.addNode("n-2", "a=1,b=1,c=1,licence=5"))
	r.refused(r.addNode("n-3", "cpu=1,d=1"), model.Exhausted, "resources", "8")
	r.submit("fpga, tasks: [{count: 2, resources: {cpu: 1, fpga: 1}}]", "licence, tasks: [{count: 5, resources: {licence: 1}}]")
	r.counts("fpga", model.TaskCounts{Running: 1, Pending: 1})
	r.counts("licence", model.TaskCounts{Running: 2, Pending: 3})
}

func TestWhatANodeCouldNotPassOnIsRefused(t *testing.T) {
	r := newRig(t, "root: {}")
	submit := func(process model.Process, master bool) error {
		group := model.TaskGroup{Count: 1, Shape: model.Shape{Resources: r.list("cpu=1")}, Process: process}
		job := &model.Job{Tasks: []model.TaskGroup{group}}
		if master {
			job = &model.Job{Driven: true, Master: &group}
		}
		_, err := r.Submit(operator, job)
		return err
	}
	env := func(name, value string) model.Process { return model.Process{Env: map[string]string{name: value}} }
	longest := strings.Repeat("x", 128<<10-1)

	r.refused(submit(env("HEDDLE_TASK_INDEX", "17"), false), model.Invalid, "tasks[0].env", "HEDDLE_TASK_INDEX")
	r.refused(submit(env("CUDA_VISIBLE_DEVICES", "0"), false), model.Invalid, "tasks[0].env", "CUDA_VISIBLE_DEVICES")
	r.refused(submit(env("HEDDLE_SERVER", "rm:1"), true), model.Invalid, "master.env", "HEDDLE_SERVER")
	r.must(submit(env("HEDDLE_SERVER", "rm:1"), false))

	r.must(submit(model.Process{Command: []string{"echo", longest}}, false))
	r.refused(submit(model.Process{Command: []string{"echo", longest + "x"}}, false), model.Invalid, "tasks[0].command", "argument 1", "131072")
	r.must(submit(env("A", longest[2:]), false))
	r.refused(submit(env("A", longest[1:]), false), model.Invalid, "tasks[0].env", `"A"`, "131072")

	// An empty argument takes 9 bytes.
	empties := func(n int) model.Process { return model.Process{Command: append([]string{"x"}, make([]string, n)...)} }
	r.must(submit(empties(203_888), false))
	r.refused(submit(empties(203_889), false), model.Invalid, "tasks[0].command", "203890 arguments", "1835008")
}

func TestMaxPriorityBindsSubmissionsAndMoves(t *testing.T) {
	r := newRig(t, "root: {maxPriority: 5, queues: {dev: {}, prod: {maxPriority: 10}}}")
	_, err := r.Submit(r.read(cpuJob("it, queue: dev, priority: 6", 1, 1)))
	r.refused(err, model.Invalid, "priority", "maxPriority of root.dev", "5")
	r.submit(cpuJob("low, queue: dev, priority: 5", 1, 1), cpuJob("high, queue: prod, priority: 10", 1, 1))
	_, err = r.Move(operator, r.ids["high"], "dev")
	r.refused(err, model.Invalid, "priority", "maxPriority of root.dev")
}
