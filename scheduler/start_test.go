package scheduler_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func (r *rig) start(name string, after time.Duration, bound bool, waitsFor string) {
	r.t.Helper()
	want := &model.StartEstimate{At: model.Time(0).Add(after), Bound: bound, WaitsFor: r.ids[waitsFor]}
	r.equal("start of "+name, r.explain(name).Start, want)
}

func TestAStartIsABoundOnlyWhereTimeLimitsFixIt(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit("short, tasks: [{count: 2, resources: {cpu: 1}, timeout: 10m}]", "long, tasks: [{count: 2, resources: {cpu: 1}, timeout: 30m}]")
	dry, err := r.DryRun(r.read("wide, tasks: [{resources: {cpu: 4}, timeout: 1h}]"))
	r.must(err)
	r.submit("wide, tasks: [{resources: {cpu: 4}, timeout: 1h}]", "next, tasks: [{resources: {cpu: 4}, timeout: 1h}]")
	r.start("wide", 30*time.Minute, true, "long")
	r.equal("start in a dry run", dry.Start, r.app("wide").Start)
	r.start("next", 90*time.Minute, false, "wide")

	r = newRig(t, "root: {}", "cpu=4")
	r.submit(cpuJob("untimed", 4, 1), cpuJob("wide", 1, 4))
	r.start("wide", time.Hour, false, "untimed")
	r.wait(90 * time.Minute)
	r.start("wide", 2*time.Hour, false, "untimed")
}

func TestNoStartIsGivenWhereWaitingCannotHelp(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {}, b: {}}}", "cpu=8,gpu=2")
	r.do(r.reserve(operator, "n-1", "gpu=2", "", "a"))
	r.submit("gpus, queue: b, tasks: [{resources: {gpu: 1}}]")
	e := r.explain("gpus")
	r.equal("reason and start", []any{e.Reason, e.Start == nil}, []any{model.Reserved, true})

	r = newRig(t, "root: {}", "cpu=5", "cpu=5")
	r.submit("gang, gang: true, tasks: [{count: 1, resources: {cpu: 4}}, {count: 3, resources: {cpu: 2}}]")
	e = r.explain("gang")
	r.equal("reason and start", []any{e.Reason, e.Start == nil}, []any{model.NeverFits, true})
}

func TestOneBadNodeFailsNoJob(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4", "cpu=4")
	r.submit("sweep, tasks: [{count: 40, resources: {cpu: 1}, retries: 3}]")
	wasAvoided := false
	for len(r.containers("sweep")) > 0 {
		// Tasks fail at once on n-1, and take a minute on n-2.
		for _, c := range r.containers("sweep") {
			if c.Node == "n-1" {
				r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Failed})
			} else if r.now.Sub(c.Granted) >= time.Minute {
				r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
			}
		}
		r.turn()
		bad, _ := r.Node("n-1")
		wasAvoided = wasAvoided || bad.AvoidedBy == 1 && r.app("sweep").Reason == model.AvoidingNodes && r.Totals().AvoidedNodes == 1
		r.wait(time.Second)
	}
	r.counts("sweep", model.TaskCounts{Succeeded: 40})
	r.equal("shown as avoided", wasAvoided, true)
	r.equal("avoided nodes at the end", r.Totals().AvoidedNodes, 0)
}

func TestAJobThatFailsEverywhereIsNotKeptWaiting(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=2", "cpu=2")
	r.submit("broken, tasks: [{count: 12, resources: {cpu: 1}, retries: 1}]")
	for len(r.containers("broken")) > 0 {
		r.complete("broken", 1, model.Failed)
	}
	r.equal("state", r.app("broken").State, model.AppFailed)
}

func TestTasksThatFailForTheirOwnReasonsCostNoNodes(t *testing.T) {
	r := newRig(t, "root: {}", slices.Repeat([]string{"cpu=1"}, 10)...)
	r.submit(cpuJob("sweep", 5000, 1))
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		for _, c := range r.containers("sweep") {
			outcome := model.Succeeded
			if random.IntN(5) == 0 {
				outcome = model.Failed
			}
			r.Complete(c.Node, c.ID, model.Exit{Outcome: outcome})
		}
		r.turn()
	}
	if running := r.app("sweep").Running; running < 9 {
		t.Errorf("it runs on %d of 10 nodes", running)
	}
}

func TestAGangThatCannotStartKeepsNobodyFromAHold(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4", "cpu=4")
	r.do(r.Drain("n-2", model.Drain{}))
	r.submit("running, tasks: [{count: 4, resources: {cpu: 1}, timeout: 1h}]", cpuJob("gang, gang: true", 2, 4), cpuJob("wide", 1, 4))
	r.wait(2 * time.Minute)
	node, _ := r.Node("n-1")
	r.equal("holder", node.HeldFor, r.ids["wide"])
}

func TestAnEstimateAllowsForPreemption(t *testing.T) {
	r := newRig(t, "{root: {queues: {a: {}, b: {}}}, preemption: {enabled: true, after: 30s, grace: 15s}}", "cpu=4")
	r.submit(cpuJob("borrower, queue: a", 4, 1), cpuJob("owed, queue: b", 1, 1))
	r.wait(10 * time.Second)
	r.start("owed", 45*time.Second, false, "")
}
