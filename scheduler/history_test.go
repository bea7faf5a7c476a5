package scheduler_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var historySeeds = flag.Uint64("history-seeds", 12, "how many random clusters are checked for loops of kills")

func (r *rig) submitAs(user config.User, job string) {
	r.t.Helper()
	r.submit(fmt.Sprintf("%s, user: %s", job, user))
}

// finishRound ends every running task after an hour, and counts them by user.
func (r *rig) finishRound(names []string, ran map[config.User]int) {
	r.t.Helper()
	r.wait(time.Hour)
	for _, name := range names {
		if _, finished := r.finished[r.ids[name]]; finished {
			continue
		}
		user := r.app(name).User
		for _, c := range r.containers(name) {
			ran[user]++
			r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
		}
	}
	r.turn()
}

func TestAUserWith300JobsDoesNotKeepBeatingOneWith10(t *testing.T) {
	for _, policy := range []config.Policy{config.Fair, config.Capacity, config.FIFO} {
		for _, cores := range []int{1, 40} {
			for halfLife, want := range map[string][2]float64{"0": {0, 0.26}, "7d": {0.45, 0.55}} {
				r := newRig(t, fmt.Sprintf("root: {policy: %s, history: {halfLife: %s}}", policy, halfLife), fmt.Sprint("cpu=", cores))
				var names []string
				for i := range 310 {
					user := config.User("many")
					if i >= 300 {
						user = "few"
					}
					names = append(names, fmt.Sprint("job-", i))
					r.submitAs(user, names[i]+", tasks: [{count: 500, resources: {cpu: 1}}]")
				}
				ran := map[config.User]int{}
				for range 24 {
					r.finishRound(names, ran)
				}
				if part := float64(ran["few"]) / float64(ran["few"]+ran["many"]); part < want[0] || part > want[1] {
					t.Errorf("%s, %d cores, half-life %s: the tasks that ran are %v; want a part within %v for few", policy, cores, halfLife, ran, want)
				}
			}
		}
	}
}

func TestPriorityComesBeforeHistory(t *testing.T) {
	r := newRig(t, "root: {history: {halfLife: 7d}}", "cpu=1")
	r.submitAs("ann", "first, tasks: [{resources: {cpu: 1}}]")
	r.wait(time.Hour)
	r.submitAs("ann", "urgent, priority: 1, tasks: [{resources: {cpu: 1}}]")
	r.submitAs("ann", "older, tasks: [{resources: {cpu: 1}}]")
	r.submitAs("bob", "newer, tasks: [{resources: {cpu: 1}}]")
	why, err := r.Explain(r.ids["older"])
	r.must(err)
	r.equal("why", why.History, []model.HistoryPenalty{{Queue: "root.default", User: "ann", HistoryEffect: model.HistoryEffect{Used: 1, Part: 0.5, Factor: 0.5}}})
	r.equal("apps ahead", why.AheadCount, 2)
	for _, name := range []string{"first", "urgent", "newer", "older"} {
		r.equal(name+"'s tasks", len(r.containers(name)), 1)
		r.complete(name, 1, model.Succeeded)
	}
}

func TestUsageHalvesInAHalfLifeAndOutlivesItsQueue(t *testing.T) {
	r := newRig(t, "root: {policy: fair, history: {halfLife: 1d}, autoCreate: {idle: 1m}}", "cpu=4")
	r.submit("first, queue: made, tasks: [{resources: {cpu: 2}}]")
	r.wait(24 * time.Hour)
	r.complete("first", 1, model.Succeeded)
	r.wait(24 * time.Hour)
	r.equal("queues", len(r.Totals().Queues), 1)
	var err error
	r.Scheduler, err = scheduler.Restore(r.Snapshot(), scheduler.Options{Epoch: 2})
	r.do(err)
	r.submit("second, queue: made, tasks: [{resources: {cpu: 2}}]")
	if got, want := r.queue("root.made").History.DecayedSeconds[0], 2*86400/math.Ln2/2/2; math.Abs(got-want) > 1e-3 {
		t.Errorf("a day of 2 cores, a day ago, counts as %g core-seconds; want %g", got, want)
	}
}

// No task ends and no app arrives, so every preemption after the first is history's doing.
func TestHistoryAloneStartsNoLoopOfKills(t *testing.T) {
	for seed := range *historySeeds {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := make([]string, 1+random.IntN(3))
		for i := range nodes {
			nodes[i] = fmt.Sprint("cpu=", 4+random.IntN(9))
		}
		r := newRig(t, fmt.Sprintf(`
root: {policy: fair, history: {halfLife: 6h}, queues: {a: {}, b: {weight: %d}, c: {}}}
preemption: {enabled: true, after: 1s, grace: 1s}`, 1+random.IntN(2)), nodes...)
		for i := range 2 + random.IntN(3) {
			r.submitAs(config.User(fmt.Sprint("user-", i)),
				fmt.Sprintf("job-%d, queue: %c, tasks: [{count: 100, resources: {cpu: %d}}]", i, 'a'+random.IntN(3), 1+random.IntN(4)))
			r.wait(time.Duration(random.IntN(12)) * time.Hour)
		}
		r.wait(time.Minute)
		kills := func() uint64 { return r.queue("root").ContainersPreempted }
		before, running := kills(), r.queue("root").AllocatedContainers
		r.wait(48 * time.Hour)
		evening := kills() - before
		r.wait(12 * time.Hour)
		if later := kills() - before - evening; later > 0 || evening > uint64(running) {
			t.Errorf("seed %d: of %d tasks, %d were preempted while usage evened out, and %d after that", seed, running, evening, later)
		}
	}
}
