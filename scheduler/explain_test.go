package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestExplainCountsEveryNodeOnce(t *testing.T) {
	r := newRig(t, "root: {queues: {dev: {}, prod: {}}}")
	ssd := model.Labels{"disk": "ssd"}
	add := func(name model.NodeID, size string, labels model.Labels, workload model.Workload) {
		r.do(r.AddNode(model.NodeSpec{ID: name, Resources: r.list(size), Labels: labels, Workload: workload}))
	}
	const ample = "cpu=4,memory=4Gi"
	for _, name := range []model.NodeID{"full-1", "full-2", "full-3"} {
		add(name, ample, ssd, model.Simulated)
	}
	r.submit(cpuJob("filler, queue: prod", 3, 3))
	add("hdd-1", ample, nil, model.Simulated)
	add("hdd-2", ample, model.Labels{"disk": "hdd"}, model.Simulated)
	add("kept", ample, ssd, model.Simulated)
	add("real", ample, ssd, model.Commands)
	add("sick", ample, ssd, model.Simulated)
	add("small", "cpu=4,memory=1Gi", ssd, model.Simulated)
	r.do(r.reserve(operator, "kept", "cpu=3", "", "prod"))
	r.do(r.SetHealth("sick", "disk full"))

	r.submit("it, queue: dev, tasks: [{name: map, count: 5, resources: {cpu: 2, memory: 2Gi}, selector: {disk: ssd}}]")
	r.wait(7 * time.Second)
	e := r.explain("it")
	r.equal("nodes", e.Nodes, []model.NodeCount{
		{Verdict: model.TooFull, Resource: "cpu", Count: 3, Example: "full-1"},
		{Verdict: model.WrongLabels, Count: 2, Example: "hdd-1"},
		{Verdict: model.ReservedAway, Count: 1, Example: "kept"},
		{Verdict: model.WrongWorkload, Count: 1, Example: "real"},
		{Verdict: model.Unavailable, Count: 1, Example: "sick"},
		{Verdict: model.TooSmall, Resource: "memory", Count: 1, Example: "small"},
	})
	r.equal("subject", []any{e.Group, e.Need, e.Waited}, []any{"map", r.list("cpu=2,memory=2Gi"), 7 * time.Second})
}

func TestExplainListsWhoIsAheadInOrderOfService(t *testing.T) {
	r := newRig(t, "root: {queues: {dev: {}, prod: {}, capped: {max: {cpu: 0}}}}", "cpu=4")
	r.submit(cpuJob("running, queue: dev", 4, 1), cpuJob("blocked, queue: capped", 1, 1))
	for i := range 4 {
		r.submit(cpuJob(fmt.Sprintf("older-%d, queue: dev", i), 1, 1))
	}
	r.submit(cpuJob("it, queue: dev", 1, 1), cpuJob("younger, queue: dev", 1, 1),
		cpuJob("urgent, queue: dev, priority: 1", 1, 1), cpuJob("underserved, queue: prod, user: bo", 3, 1))
	e := r.explain("it")
	var names []string
	for _, rival := range e.Ahead {
		names = append(names, rival.Name)
	}
	r.equal("reason", e.Reason, model.NoRoom)
	r.equal("count", e.AheadCount, 6)
	r.equal("first five", names, []string{"underserved", "urgent", "older-0", "older-1", "older-2"})
	r.equal("first", e.Ahead[0], model.Rival{App: r.ids["underserved"], Name: "underserved", User: "bo", Queue: "root.prod", Pending: 3})
}

func TestWorkThatCanNeverFitWarnsAtOnce(t *testing.T) {
	for _, c := range []struct {
		name, job string
		reason    model.Reason
		mentions  []string
	}{
		{"too large, and over a max too", cpuJob("it", 1, 9), model.NeverFits, []string{"9 cpu", "8 cpu"}},
		{"each kind on another node", "it, tasks: [{resources: {cpu: 5, memory: 5Gi}}]", model.NeverFits, []string{"5 cpu", "5Gi"}},
		{"no gpu", "it, tasks: [{resources: {gpu: 1}}]", model.NeverFits, []string{"1 gpu"}},
		{"with its executor", "it, tasks: [{resources: {cpu: 6}, executor: {cpu: 3}}]", model.NeverFits, []string{"9 cpu"}},
		{"no such label", "it, tasks: [{resources: {cpu: 1}, selector: {disk: ssd}}]", model.NeverFits, []string{"disk=ssd"}},
		{"no real node", "it, tasks: [{resources: {cpu: 1}, command: [date]}]", model.NeverFits, []string{"commands"}},
		{"gang larger than the cluster", cpuJob("it, gang: true", 13, 1), model.NeverFits, []string{"13 cpu", "12 cpu"}},
		{"gang that does not pack", cpuJob("it, gang: true", 4, 3), model.NeverFits, []string{"4 tasks"}},
		{"larger than the max", cpuJob("it", 1, 7), model.QueueMax, []string{"7 cpu", "6 cpu"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, "root: {max: {cpu: 6}}", "cpu=8,memory=4Gi", "cpu=4,memory=8Gi")
			dry, err := r.DryRun(r.read(c.job))
			r.must(err)
			warnings := r.admit(r.read(c.job)).Warnings
			r.turn()
			r.mentions(strings.Join(warnings, "\n"), c.mentions...)
			r.equal("warnings of the dry run", dry.Warnings, warnings)
			r.equal("reason", r.app("it").Reason, c.reason)
			r.mentions(r.app("it").Message, c.mentions...)
		})
	}
}

func TestWorkThatOnlyWaitsDrawsNoWarning(t *testing.T) {
	r := newRig(t, "root: {max: {cpu: 8}}", "cpu=8")
	r.submit(cpuJob("a", 1, 8))
	r.equal("warnings", r.admit(r.read(cpuJob("it", 100, 8))).Warnings, []string(nil))
}

func TestExplainNamesTheNodeThatIsUnavailable(t *testing.T) {
	for _, c := range []struct {
		advice          string
		disable, enable func(*rig) error
	}{
		{"undo the drain of n-1", func(r *rig) error { return r.Drain("n-1", model.Drain{}) }, func(r *rig) error { return r.Undrain("n-1") }},
		{"repair n-1: disk full", func(r *rig) error { return r.SetHealth("n-1", "disk full") }, func(r *rig) error { return r.SetHealth("n-1", "") }},
		{"bring n-1 back", func(r *rig) error { return r.Disconnect("n-1") }, func(r *rig) error { return r.addNode("n-1", "cpu=4") }},
	} {
		t.Run(c.advice, func(t *testing.T) {
			r := newRig(t, "root: {}", "cpu=4", "cpu=1")
			r.do(c.disable(r))
			r.submit(cpuJob("it", 1, 2))
			e := r.explain("it")
			r.equal("reason", e.Reason, model.NodesUnavailable)
			r.equal("remedies", e.Remedies, []model.Remedy{{Text: c.advice}})
			r.do(c.enable(r))
			r.counts("it", model.TaskCounts{Running: 1})
		})
	}
}

func TestExplainFollowsAPreemption(t *testing.T) {
	r := newRig(t, "{root: {queues: {a: {}, b: {}}}, preemption: {enabled: true, after: 30s, grace: 15s}}", "cpu=4")
	r.submit(cpuJob("hog, queue: a", 4, 1))
	r.wait(time.Second)
	r.submit(cpuJob("it, queue: b", 1, 2))
	r.wait(10 * time.Second)
	e := r.explain("it")
	r.equal("reason", e.Reason, model.NoRoom)
	r.mentions(e.Remedies[0].Text, "may preempt in 20s")
	r.wait(25 * time.Second)
	e = r.explain("it")
	r.equal("reason", e.Reason, model.Preempting)
	r.mentions(e.Message, "n-1", "2 containers", "10s")
	r.wait(10 * time.Second)
	r.equal("explanation", r.explain("it"), model.Explanation{App: r.ids["it"], Queue: "root.b"})
}

func TestDryRunAnswersAsSubmittingWould(t *testing.T) {
	fits := blockage{name: "fits", file: "root: {}", nodes: []string{"cpu=4"}, it: cpuJob("it", 4, 1)}
	partly := blockage{name: "fits in part", file: "root: {}", nodes: []string{"cpu=4"}, it: cpuJob("it", 5, 1)}
	created := blockage{
		name: "in a queue yet to be made", nodes: []string{"cpu=4"}, it: cpuJob("it, user: ana", 3, 1),
		file: `{root: {queues: {home: {autoCreate: {template: {max: {cpu: 2}}}}}}, placement: [{queue: "home.{user}"}]}`,
	}
	for _, b := range append([]blockage{fits, partly, created}, blockages...) {
		t.Run(b.name, func(t *testing.T) {
			r := b.stage(t)
			dry, err := r.DryRun(r.read(b.it))
			r.must(err)
			warnings := r.admit(r.read(b.it)).Warnings
			r.turn()
			want := r.explain("it")
			want.App, want.Warnings = 0, warnings
			r.equal("dry run", dry, want)
		})
	}
}

func TestDryRunRefusesAsSubmittingWould(t *testing.T) {
	r := newRig(t, "root: {maxContainer: {cpu: 2}}", "cpu=4")
	_, dry := r.DryRun(r.read(cpuJob("it", 1, 3)))
	_, submitted := r.Submit(r.read(cpuJob("it", 1, 3)))
	r.refused(dry, model.Invalid, "tasks[0].resources.cpu", "maxContainer")
	r.equal("refusal", dry, submitted)
}

// Two schedulers get the same commands, and one is also asked about everything at every step.
func TestQuestionsChangeNothing(t *testing.T) {
	const file = `
root:
  queues:
    capped: {guarantee: 25%, max: {cpu: 6}, maxRunningApps: 2}
    shared: {guarantee: 25%, users: {minShare: 25%, max: 2x}}
    line: {policy: fifo, strict: true}
    home: {policy: fair, autoCreate: {idle: 20s}}
preemption: {enabled: true, after: 10s, grace: 5s}
holds: {after: 15s}`
	queues := []string{"capped", "shared", "line", "home.x", "home.y"}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			anyJob := func(name string) string {
				return fmt.Sprintf("%s, queue: %s, user: u%d, gang: %t, tasks: [{count: %d, resources: {cpu: %d}, %s}]",
					name, queues[random.IntN(len(queues))], random.IntN(3), random.IntN(4) == 0, 1+random.IntN(5), 1+random.IntN(4),
					[]string{"", "", "prefer: {nodes: [n-2]}", "executor: {cpu: 1}"}[random.IntN(4)])
			}
			quiet, asked := newRig(t, file, "cpu=8", "cpu=8", "cpu=4"), newRig(t, file, "cpu=8", "cpu=8", "cpu=4")
			for step := 0; step < 30 && !t.Failed(); step++ {
				job, ending, pause := anyJob(fmt.Sprint("job-", step)), fmt.Sprint("job-", random.IntN(step+1)), random.IntN(8)
				for _, r := range []*rig{quiet, asked} {
					r.events = nil
					r.submit(job)
					r.complete(ending, len(r.containers(ending)), model.Succeeded)
					r.wait(time.Duration(pause) * time.Second)
				}
				for _, app := range asked.Apps(0, 100) {
					asked.explain(app.Name)
				}
				_, err := asked.DryRun(asked.read(anyJob("trial")))
				asked.must(err)
				asked.equal("events", asked.events, quiet.events)
				asked.equal("totals", asked.Totals(), quiet.Totals())
				asked.equal("audit", asked.Audit(), quiet.Audit())
				asked.equal("output", asked.TakeOutput(), quiet.TakeOutput())
			}
			asked.equal("apps", asked.Apps(0, 100), quiet.Apps(0, 100))
		})
	}
}

func TestUsersWhoAllHaveTheirShareWaitForRoom(t *testing.T) {
	r := newRig(t, "root: {users: {minShare: 25%}}", "cpu=10")
	r.admit(r.read(cpuJob("a, user: ana", 30, 1)))
	r.submit(cpuJob("b, user: bo", 30, 1))
	r.equal("reasons", []model.Reason{r.app("a").Reason, r.app("b").Reason}, []model.Reason{model.NoRoom, model.NoRoom})
}

func TestDryRunSaysThatPreemptionWillHelp(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {}, b: {}}}\npreemption: {enabled: true}", "cpu=4")
	r.submit(cpuJob("hog, queue: a", 4, 1))
	e, err := r.DryRun(r.read(cpuJob("owner, queue: b", 1, 2)))
	r.must(err)
	r.mentions(e.Remedies[0].Text, "root.b is under its entitlement, and may preempt in 30s")
}

func TestAStrictHeadThatCanNeverFitIsNamedAsSuch(t *testing.T) {
	r := newRig(t, "root: {strict: true}", "cpu=4")
	r.submit(cpuJob("huge", 1, 8), cpuJob("small", 1, 1))
	r.mentions(r.explain("small").Message, "app-1", "can never fit", "kill it or move it")
}

func TestQuestionsDoNotUseUpTheWorkOfATurn(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {guarantee: 90%, users: {max: {cpu: 1}}}, b: {guarantee: 10%}}}", "cpu=1000")
	for i := range 50 {
		r.admit(r.read(cpuJob(fmt.Sprintf("a%d, user: u%d, queue: a", i, i), 2, 1)))
	}
	r.submit(cpuJob("base, queue: b", 1, 90))

	r.admit(r.read(cpuJob("late, queue: b", 1, 1)))
	r.explain("a0")
	r.Schedule(10)
	r.counts("late", model.TaskCounts{Running: 1})
}

func TestWorkThatPlacementHasNotComeToIsNotToldToAddNodes(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=100")
	r.admit(r.read(cpuJob("many", 50, 1)))
	r.Schedule(10)
	e := r.explain("many")
	r.mentions(e.Message, "a node has room")
	r.equal("remedies", e.Remedies, []model.Remedy{{Text: "wait a moment"}})
}

func TestAQueueMaxSaysWhenPreemptionWillClearIt(t *testing.T) {
	r := newRig(t, "root: {queues: {p: {max: {cpu: 8}, queues: {x: {}, y: {}}}}}\npreemption: {enabled: true}", "cpu=32")
	r.submit(cpuJob("hog, queue: x", 8, 1), cpuJob("owed, queue: y", 1, 4))
	r.mentions(r.explain("owed").Message, "root.p.y is under its entitlement, and may preempt in 30s")
}
