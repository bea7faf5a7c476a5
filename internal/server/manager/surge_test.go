package manager

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestALargeAppStartsAndEndsAtAPaceAndOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tasks, rate = 10_000, 100_000
		m, ended := startOn(t, t.Context(), &statetest.Memory{}, func(o *Options) { o.SurgeRate = rate })
		t.Cleanup(func() { must(t, <-ended) })
		connectWith(t, m, "n1", tasks)
		wantRunningAfter := func(wait time.Duration, least, most int) {
			t.Helper()
			time.Sleep(wait)
			running, err := command(t.Context(), m, func() (int, error) { return m.core.Totals().Queues[0].AllocatedContainers, nil })
			if must(t, err); running < least || running > most {
				t.Errorf("%d tasks run, want %d to %d", running, least, most)
			}
		}
		const half = tasks / 2 * time.Second / rate
		app := submitTinyTasks(t, m, tasks)
		wantRunningAfter(half, tasks/2, tasks/2+2*surgeBurst)
		wantRunningAfter(half, tasks, tasks)

		time.Sleep(time.Second)
		go func() { _, _ = m.Kill(t.Context(), model.Caller{User: "ann"}, app, "") }() // The counts below tell.
		wantRunningAfter(half, tasks/2-3*surgeBurst, tasks/2)
		began := time.Now()
		if submitDriven(t, m); time.Since(began) > 0 {
			t.Errorf("a submission waited for %s", time.Since(began))
		}
		wantRunningAfter(half, 0, 0)
	})
}

func TestStartsThatFollowEndsAreNotPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSurge(1000)
		for _, kind := range []scheduler.EventKind{scheduler.Ended, scheduler.Launched} {
			for range 10 * surgeBurst {
				s.note([]scheduler.Event{{Kind: kind}})
			}
		}
		if s.rest() > 0 {
			t.Errorf("the core rests for %s", s.rest())
		}
	})
}
