package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const twoTeams = "root: {queues: {a: {}, b: {}}}\npreemption: {enabled: true, after: 10s, grace: 20s}"

func cores(cpu float64) model.Amounts { return model.Amounts{"cpu": cpu, "memory": 0} }

func (r *rig) marked() (marked []model.ContainerStatus) {
	for _, c := range r.NodeContainers("n-1") {
		if c.Marked {
			marked = append(marked, c)
		}
	}
	return marked
}

func (r *rig) eventCount(kind scheduler.EventKind) (count int) {
	for _, e := range r.events {
		if e.Kind == kind {
			count++
		}
	}
	return count
}

// contested returns a node of 8 cpu, full of hog's 12 tasks, of which 4 have just been marked, at
// 15s, for one task of owner.
func contested(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, twoTeams, "cpu=8")
	r.submit(cpuJob("hog, queue: a, user: ana", 12, 1))
	r.wait(5 * time.Second)
	r.submit(cpuJob("owner, queue: b, user: bo", 1, 4))
	r.wait(10 * time.Second)
	r.counts("hog", model.TaskCounts{Running: 8, Marked: 4, Pending: 4})
	return r
}

func TestFreedSpaceIsHeldForTheClaimantAsVictimsEndOneByOne(t *testing.T) {
	r := contested(t)
	for i, c := range r.marked() {
		r.equal("held for b", r.queue("b").Held, model.Figures{float64(i)})
		r.Signalled(c.Node, c.ID)
		r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Preempted})
		r.turn()
		r.counts("hog", model.TaskCounts{Running: 7 - i, Marked: 3 - i, Pending: 5 + i, Preempted: 1 + i})
		r.wait(time.Second)
	}
	r.counts("owner", model.TaskCounts{Running: 1})
}

func TestPreemptedAndReportedStoppedIsOneRelease(t *testing.T) {
	r := contested(t)
	victims := r.marked()
	r.wait(20 * time.Second)
	before := r.Totals()
	for _, c := range victims {
		r.equal("report is taken", r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Failed, Code: 137}), false)
	}
	r.turn()
	r.equal("totals", r.Totals(), before)
	a := r.queue("a")
	r.equal("allocated, released, preempted", []any{a.AllocatedContainers, a.ContainersReleased, a.ContainersPreempted}, []any{4, uint64(4), uint64(4)})
	r.counts("hog", model.TaskCounts{Running: 4, Pending: 8, Preempted: 4})
}

func TestMarkedTaskThatFinishesUntoldHasSucceeded(t *testing.T) {
	r := contested(t)
	c := r.marked()[0]
	r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
	r.wait(time.Hour)
	r.counts("hog", model.TaskCounts{Running: 4, Pending: 7, Succeeded: 1, Preempted: 3})
}

func TestRoomThatComesFreeLiftsAMark(t *testing.T) {
	r := contested(t)
	r.complete("hog", 1, model.Succeeded)
	r.wait(time.Hour)
	r.counts("hog", model.TaskCounts{Running: 4, Pending: 7, Succeeded: 1, Preempted: 3})
	r.counts("owner", model.TaskCounts{Running: 1})
}

func TestSignalledMarkStandsAndCountsAsPreempted(t *testing.T) {
	for _, outcome := range []model.Outcome{model.Succeeded, model.Failed} {
		r := contested(t)
		told := r.marked()[:2]
		for _, c := range told {
			r.Signalled(c.Node, c.ID)
		}
		r.do(r.Kill(operator, r.ids["owner"], ""))
		r.wait(time.Second)
		r.equal("marks that stand", r.marked(), told)
		r.equal("marks lifted", r.eventCount(scheduler.Unmarked), 2)
		r.Complete(told[0].Node, told[0].ID, model.Exit{Outcome: outcome})
		r.wait(time.Hour)
		r.counts("hog", model.TaskCounts{Running: 8, Pending: 4, Preempted: 2})
	}
}

func TestReceiptsGiveTheNumbersThatWereCompared(t *testing.T) {
	r := contested(t)
	r.wait(time.Minute)
	const second = model.Time(time.Second)
	var want []model.Receipt
	for i := range 4 {
		want = append(want, model.Receipt{
			Container: model.ContainerID{Epoch: 1, Serial: uint64(8 - i)}, Node: "n-1", Rule: model.ByEntitlement,
			Victim:    model.Party{App: 1, User: "ana", Queue: "root.a", Held: cores(float64(8 - i)), Entitled: cores(4)},
			Claimant:  model.Party{App: 2, User: "bo", Queue: "root.b", Held: cores(0), Entitled: cores(4)},
			Resources: cores(1), Marked: 15 * second, Killed: 35 * second, LostSeconds: cores(35),
		})
	}
	r.equal("receipts", r.app("hog").Receipts, want)
}

func TestLostUsedAndStarvedSecondsRollUp(t *testing.T) {
	r := contested(t)
	r.wait(85 * time.Second)
	// The kills come at 35s, and it is now 100s.
	for name, want := range map[string][3]float64{
		"a":    {4 * 35, 8*35 + 4*65, 0},
		"b":    {0, 4 * 65, 20},
		"root": {4 * 35, 8 * 100, 20},
	} {
		q := r.queue(name)
		r.equal("lost, used and starved seconds of "+name, [3]float64{q.LostSeconds[0], q.UsedSeconds[0], q.StarvedSeconds}, want)
	}
}

func TestObserveOnlyReportsEachVictimOnceAndTakesNone(t *testing.T) {
	const file = "root: {queues: {a: {}, b: {}}}\npreemption: {enabled: true, after: 10s"
	r := newRig(t, file+", observeOnly: true}", "cpu=8")
	r.submit(cpuJob("hog, queue: a", 8, 1), cpuJob("owner, queue: b", 3, 1))
	r.wait(time.Hour)
	r.equal("marks", r.eventCount(scheduler.Marked), 0)
	r.equal("victims observed", len(r.observed), 3)
	r.equal("starved seconds", r.queue("b").StarvedSeconds, 3590.0)

	r.do(r.reload(file + "}"))
	r.wait(time.Hour)
	r.counts("hog", model.TaskCounts{Running: 5, Pending: 3, Preempted: 3})
	for i, receipt := range r.app("hog").Receipts {
		r.equal("victim", receipt.Container, r.observed[i].Container)
	}
}

func TestMastersAreTakenLast(t *testing.T) {
	// The master is both the youngest and of the lowest priority.
	r := newRig(t, "root: {queues: {a: {}, b: {guarantee: 100%}}}\npreemption: {enabled: true}", "cpu=4")
	r.submit(cpuJob("tasks, queue: a", 3, 1), "driven, queue: a, priority: -1, master: {resources: {cpu: 1}}", cpuJob("first, queue: b", 3, 1))
	r.wait(time.Hour)
	r.counts("tasks", model.TaskCounts{Pending: 3, Preempted: 3})
	r.counts("driven", model.TaskCounts{Running: 1})
	r.submit(cpuJob("second, queue: b", 1, 1))
	r.wait(time.Hour)
	r.counts("driven", model.TaskCounts{Pending: 1, Preempted: 1})
}

func TestGangThatCannotBeSeatedMarksNothingEvenBriefly(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {}, b: {guarantee: 100%}}}\npreemption: {enabled: true}", "cpu=4", "cpu=2", "cpu=2", "cpu=3")
	r.do(r.SetHealth("n-4", "disk full"))
	r.submit(cpuJob("hog, queue: a", 8, 1))
	r.submit(cpuJob("gang, queue: b, gang: true", 2, 3))
	r.wait(time.Hour)
	r.equal("marks", r.eventCount(scheduler.Marked), 0)

	r.do(r.SetHealth("n-4", ""))
	r.wait(time.Hour)
	r.counts("gang", model.TaskCounts{Running: 2})
	r.equal("marks once the plan works", r.eventCount(scheduler.Marked), 3)
}

// These would take turns for ever if an app that is under on memory could go over on cpu.
func TestKillsStopWhenAppsLackDifferentResources(t *testing.T) {
	jobs := map[rune]string{
		'a': "a, tasks: [{count: 3, resources: {cpu: 2, memory: 2Gi}}]",
		'b': "b, tasks: [{count: 2, resources: {cpu: 2, memory: 4Gi}}]",
		'c': "c, tasks: [{count: 3, resources: {cpu: 2, memory: 1Gi}}]",
	}
	for _, order := range []string{"abc", "acb", "bac", "bca", "cab", "cba"} {
		t.Run(order, func(t *testing.T) {
			r := newRig(t, "root: {policy: fair}\npreemption: {enabled: true, after: 1s, grace: 1s}", "cpu=6,memory=7Gi", "cpu=6,memory=7Gi")
			for _, name := range order {
				r.submit(jobs[name])
			}
			r.wait(time.Minute)
			marks := r.eventCount(scheduler.Marked)
			r.wait(time.Hour)
			r.equal("marks", r.eventCount(scheduler.Marked), marks)
			for _, name := range order {
				r.equal("state of "+string(name), r.app(string(name)).State, model.AppRunning)
			}
		})
	}
}
