package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// chain submits apps that each come after the one before, and returns the last.
func (r *rig) chain(length int) (last model.AppID) {
	caller, job := r.read(cpuJob("link", 1, 1))
	for range length {
		link := *job
		if last != 0 {
			link.After = []model.AppID{last}
		}
		admission, err := r.Submit(caller, &link)
		r.must(err)
		last = admission.ID
	}
	r.turn()
	return last
}

func TestEachLinkOfAChainCostsTheSame(t *testing.T) {
	allocations := func(length int) float64 {
		r := newRig(t, "root: {}", "cpu=1")
		r.chain(length)
		running := r.events[0].Container
		return testing.AllocsPerRun(50, func() {
			r.Complete(running.Node, running.ID, model.Exit{Outcome: model.Succeeded})
			r.Advance(r.now)
			if r.Schedule(10) {
				t.Fatal("one link took more than 10 units of work")
			}
			output := r.TakeOutput()
			if len(output.Changed) != 2 || len(output.Events) != 2 {
				t.Fatalf("one link gave %+v", output)
			}
			running = output.Events[1].Container
		})
	}
	if short, long := allocations(100), allocations(10_000); long > short+1 {
		t.Errorf("a link of 10,000 takes %v allocations, and one of 100 takes %v", long, short)
	}
}

func TestABrokenChainEndsOverManyTurnsAndThroughARestart(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=1")
	last := r.chain(10_000)
	r.must(r.Kill(operator, 1, ""))
	r.Schedule(1000)
	if ended := len(r.TakeOutput().Finished); ended < 2 || ended > 1000 {
		t.Errorf("one turn ended %d apps", ended)
	}
	var err error
	r.Scheduler, err = scheduler.Restore(r.Snapshot(), scheduler.Options{Epoch: 2})
	r.do(err)
	r.equal("containers granted", len(r.events), 1)
	r.equal("the last message", r.finished[last].Message, "its dependency app-9999 failed")
}

func TestADependencyMustBeKnown(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=1")
	_, err := r.Submit(r.read(cpuJob("first, after: [app-1]", 1, 1))) // That would be its own id.
	r.refused(err, model.NotFound, "after", "there is no app-1")
}

func TestAPlannedStartFollowsANewTimeout(t *testing.T) {
	r := newRig(t, "root: {policy: fifo}\nholds: {after: 1s, max: 100%}", "cpu=4")
	r.submit("first, tasks: [{count: 3, resources: {cpu: 1}, timeout: 1h}]", "big, tasks: [{resources: {cpu: 4}, timeout: 1h}]")
	r.wait(time.Minute)
	for _, timeout := range []time.Duration{time.Hour, 3 * time.Hour, 10 * time.Minute} {
		r.do(r.Update(operator, r.ids["first"], model.AppUpdate{Timeout: &timeout}))
		r.wait(time.Second)
		r.equal("the planned start", r.app("big").Start, &model.StartEstimate{At: model.Time(timeout), Bound: true, WaitsFor: r.ids["first"]})
	}
	r.refused(r.Update(model.Caller{User: "eve"}, r.ids["first"], model.AppUpdate{Paused: new(true)}), model.Denied, "")
}
