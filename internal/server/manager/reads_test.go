package manager

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// hold is a read that holds the loop for a while. In virtual time, that is what it costs.
func hold(ctx context.Context, m *Manager, kind allowance.Kind, cost time.Duration) error {
	_, err := read(ctx, m, kind, atOnce, func() (struct{}, error) {
		time.Sleep(cost)
		return struct{}{}, nil
	})
	return err
}

// shareOfLoop has each caller read without a pause, on several goroutines.
func shareOfLoop(t *testing.T, m *Manager, callers int, kind allowance.Kind, cost, window time.Duration) float64 {
	ctx, cancel := context.WithTimeout(t.Context(), window)
	defer cancel()
	var readers sync.WaitGroup
	var answered atomic.Int64
	for i := range 4 * callers {
		readers.Go(func() {
			for ctx := allowance.For(ctx, allowance.Caller(rune('a'+i%callers))); ctx.Err() == nil; {
				if hold(ctx, m, kind, cost) == nil {
					answered.Add(1)
				} else {
					time.Sleep(time.Second)
				}
			}
		})
	}
	readers.Wait()
	return float64(answered.Load()) * cost.Seconds() / window.Seconds()
}

func TestReadsGetABoundedShareOfTheLoop(t *testing.T) {
	for _, c := range []struct {
		name        string
		callers     int
		kind        allowance.Kind
		cost        time.Duration
		least, most float64
	}{
		{"one caller", 1, allowance.Status, 10 * time.Millisecond, 0.09, 0.11},
		{"many callers", 20, allowance.List, 10 * time.Millisecond, 0.2, 0.26},
		{"long reads", 1, allowance.Explanation, 200 * time.Millisecond, 0.004, 0.007},
	} {
		t.Run(c.name, func(t *testing.T) {
			withManager(t, func(t *testing.T, m *Manager) {
				if share := shareOfLoop(t, m, c.callers, c.kind, c.cost, 5*time.Minute); share < c.least || share > c.most {
					t.Errorf("reads had %.3f of the loop, want %g to %g", share, c.least, c.most)
				}
			})
		})
	}
}

func TestACostlyReadIsRefusedOnlyForItsCallerAndKind(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		ann, bob := allowance.For(t.Context(), "ann"), allowance.For(t.Context(), "bob")
		must(t, hold(ann, m, allowance.Explanation, 200*time.Millisecond))
		began := time.Now()
		must(t, m.Ping(t.Context()))
		submitDriven(t, m)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("a health check and a submission waited %s", waited)
		}
		_, err := m.DryRun(ann, model.Caller{User: "ann"}, jobOf(1, nil))
		exceeded, refused := errors.AsType[*allowance.ExceededError](err)
		if !refused || exceeded.Caller != "ann" {
			t.Fatalf("the next explanation gave %v", err)
		}
		must(t, hold(bob, m, allowance.Explanation, 0))
		must(t, hold(ann, m, allowance.Status, 0))
		if waited := time.Since(began); waited > longestRest {
			t.Errorf("other reads waited %s", waited)
		}
		time.Sleep(exceeded.Retry)
		must(t, hold(ann, m, allowance.Explanation, 0))
	})
}

func TestAListIsNotHeldUpBecauseTheServerStalledInIt(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		const steps, stall = 10, 100 * time.Millisecond
		began := time.Now()
		for _, err := range stepwise(allowance.For(t.Context(), "ann"), m, 0, func(after int) step[int, int] {
			time.Sleep(stall)
			return step[int, int]{items: []int{after}, last: after + 1, more: after+1 < steps}
		}) {
			must(t, err)
		}
		if took := time.Since(began); took > readFactor*steps*stall {
			t.Errorf("the list took %s", took)
		}
	})
}

func submitTinyTasks(t *testing.T, m *Manager, count int) model.AppID {
	t.Helper()
	admitted, err := submitAs(t, m, "ann", jobOf(1, func(_ int, g *model.TaskGroup) { g.Count = count }), "")
	must(t, err)
	synctest.Wait()
	return admitted.ID
}

func TestTheWatchersOfALargeAppShareEachStatus(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		connect(t, m)
		id := submitTinyTasks(t, m, 2000)
		var made sync.Map
		var watchers sync.WaitGroup
		for range 200 {
			watchers.Go(func() {
				for encoded, err := range m.WatchEncoded(t.Context(), id) {
					if err != nil {
						t.Error(err)
						return
					}
					made.Store(&encoded[0], true)
				}
			})
		}
		synctest.Wait()
		connectWith(t, m, "n2", 1000)
		time.Sleep(longestGap)
		synctest.Wait()
		count := 0
		for range made.Range {
			count++
		}
		if count != 2 {
			t.Errorf("%d statuses were encoded, for an app that changed once", count)
		}
		_, err := m.Kill(t.Context(), model.Caller{User: "ann"}, id, "")
		must(t, err)
		watchers.Wait()
	})
}

func TestPlacementWaitsForASlowStoreAndSubmissionsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := &statetest.Memory{}
		m, ended := startOn(t, t.Context(), records)
		t.Cleanup(func() { must(t, <-ended) })
		connectWith(t, m, "n1", 30_000)
		commits := gate(records)
		go func() {
			_, _ = submitAs(t, m, "ann", jobOf(1, func(_ int, g *model.TaskGroup) { g.Count = 30_000 }), "")
		}() // The counts below tell.
		synctest.Wait()
		submitAll(t, m, 1)
		root := func() model.Usage {
			usage, err := query(t.Context(), m, func() (model.Usage, error) { return m.core.Totals().Queues[0].Usage, nil })
			must(t, err)
			return usage
		}
		if u := root(); u.AppsSubmitted != 2 || u.AllocatedContainers > 3*maxUnstoredRecords {
			t.Errorf("with the store stuck, %d apps were admitted and %d tasks placed", u.AppsSubmitted, u.AllocatedContainers)
		}
		close(commits)
		if synctest.Wait(); root().AllocatedContainers != 30_000 {
			t.Errorf("in the end %d tasks were placed", root().AllocatedContainers)
		}
	})
}

func TestNodesShareALargeProcess(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		nodes := []*NodeSession{connectWith(t, m, "n1", 1), connectWith(t, m, "n2", 1)}
		_, err := submitAs(t, m, "ann", jobOf(1, func(i int, g *model.TaskGroup) { withEnv(1, 100_000)(i, g); g.Count = 2 }), "")
		must(t, err)
		var encodings []*byte
		for _, node := range nodes {
			commands, err := node.Next(t.Context())
			must(t, err)
			encodings = append(encodings, &commands[len(commands)-1].GetLaunch().ProtoReflect().GetUnknown()[0])
		}
		if encodings[0] != encodings[1] {
			t.Error("each node has a copy")
		}
	})
}
