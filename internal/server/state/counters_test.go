package state_test

import (
	"context"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/usage"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// countersOf returns every counter that a scrape would show, for the accounts that have any.
func countersOf(core *scheduler.Scheduler) map[metrics.Key]model.QueueStatus {
	all, totals := map[metrics.Key]model.QueueStatus{}, core.Totals()
	for _, q := range totals.Queues {
		all[metrics.Key{Queue: q.Path}] = model.QueueStatus{
			Usage: model.Usage{Counters: q.Counters}, Grants: q.Grants, UsedSeconds: q.UsedSeconds, LostSeconds: q.LostSeconds, StarvedSeconds: q.StarvedSeconds,
		}
	}
	for _, u := range totals.Users {
		all[metrics.Key{Queue: u.Queue, User: u.User}] = model.QueueStatus{Usage: model.Usage{Counters: u.Counters}}
	}
	maps.DeleteFunc(all, func(_ metrics.Key, q model.QueueStatus) bool { return q == model.QueueStatus{} })
	return all
}

func (w *world) show() {
	w.Recorder.ShowCounters()
	w.commit()
}

func (w *world) history() *usage.History {
	return usage.New(usage.Options{
		Store: w.store, Age: usage.DefaultAge, Now: func() time.Time { return time.Unix(0, int64(w.now)) },
		Flush: func(context.Context) error { w.show(); return nil },
	})
}

func (w *world) checkReportAgainstRoot(query usage.Query) {
	w.t.Helper()
	report, err := w.history().Report(w.t.Context(), query)
	w.must(err)
	var got [5]float64
	for row := range report.Rows() {
		got[0] += row.GetUsedSeconds().GetCpuCores()
		got[1] += row.GetUsedSeconds().GetMemoryBytes()
		got[2] += row.GetLostSeconds().GetCpuCores()
		got[3] += row.GetMeasuredSeconds().GetCpuCores()
		got[4] += float64(row.GetAppsSucceeded() + row.GetAppsFailed() + row.GetAppsKilled())
	}
	root := w.Core.Totals().Queues[0]
	want := [5]float64{
		root.UsedSeconds[vec.CPU], root.UsedSeconds[vec.Memory], root.LostSeconds[vec.CPU], root.MeasuredCPU.Seconds(),
		float64(root.AppsSucceeded + root.AppsFailed + root.AppsKilled),
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		w.t.Fatalf("cpu, memory, lost, measured and apps for %+v (-root +report):\n%s", query, diff)
	}
}

func TestCountersOpenExactlyAsTheyWereShownAndReportsAgree(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(t, seed)
		for step := range 300 {
			w.now = w.now.Add(time.Duration(w.Int64N(int64(time.Second))))
			if w.IntN(20) == 0 {
				w.now = w.now.Add(pick(w, 25*time.Minute, 3*time.Hour, 50*time.Hour))
			}
			w.Core.Advance(w.now)
			w.note()
			w.act()
			if len(w.live) > 0 {
				c := pick(w, w.live...)
				w.Core.Measure(c.Node, c.ID, &model.Measurement{CPUTime: time.Duration(step) * time.Second / 3, Memory: resource.GiB})
			}
			if w.IntN(3) == 0 {
				w.commit()
			}
			if step%10 != 9 {
				continue
			}
			if w.IntN(3) == 0 {
				w.must(w.history().Compact(t.Context()))
			}
			w.checkReportAgainstRoot(usage.Query{ByQueue: true, ByUser: w.IntN(2) == 0, ByDay: w.IntN(2) == 0})
			shown, now := countersOf(w.Core), w.now
			w.now = now.Add(pick(w, 0, time.Hour, -time.Hour)) // The next leader has a clock of its own.
			reopened, err := w.open(w.store)
			w.must(err)
			if diff := cmp.Diff(shown, countersOf(reopened.Core)); diff != "" {
				t.Fatalf("seed %d, step %d (-shown +opened):\n%s", seed, step, diff)
			}
			w.now = max(w.now, now)
			if w.IntN(2) == 0 {
				w.restart()
			}
		}
	}
}

// startTasks has a new world run tasks of one core on the node n.
func startTasks(t *testing.T, count int) (*world, model.NodeSpec) {
	w, node := newWorld(t, 0), model.NodeSpec{ID: "n", Resources: size(64, 64), Workload: model.AnyWorkload}
	w.must(w.Core.AddNode(node))
	admission, err := w.Core.Submit(operator, &model.Job{Queue: "b", Tasks: []model.TaskGroup{{Count: count, Shape: model.Shape{Resources: size(1, 1)}}}})
	w.must(err)
	w.apps = append(w.apps, w.Recorder.Admitted(admission.ID, state.EncodedJob{}, nil))
	for w.Core.Schedule(100) {
	}
	w.note()
	for _, c := range w.live {
		w.Core.Started(c.Node, c.ID)
	}
	w.note()
	return w, node
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.Core.Advance(w.now)
}

func (w *world) expectCoreHours(when string, want float64) {
	w.t.Helper()
	if got := w.Core.Totals().Queues[0].UsedSeconds[vec.CPU] / 3600; math.Abs(got-want) > 1e-9 {
		w.t.Errorf("%s, %g core-hours are counted; want %g", when, got, want)
	}
	w.checkReportAgainstRoot(usage.Query{ByDay: true})
}

func TestDowntimeCountsOnceAndOnlyWhileTasksRan(t *testing.T) {
	w, node := startTasks(t, 3)
	runs, ends := w.live[0].ID, w.live[1].ID // The node comes back without the third.
	w.pass(time.Hour)
	w.expectCoreHours("before the crash", 3)
	for range 2 {
		w.now = w.now.Add(24 * time.Hour)
		w.restart()
		w.expectCoreHours("before the node is back", 3)
	}
	w.Core.CountDowntime(node.ID, func(id model.ContainerID) (time.Duration, bool) {
		ago, reported := map[model.ContainerID]time.Duration{runs: 0, ends: 46 * time.Hour}[id]
		return ago, reported
	})
	w.must(w.Core.AddNode(node))
	w.note()
	w.expectCoreHours("once it is", 3+48+2)
	w.restart()
	w.must(w.Core.AddNode(node))
	w.expectCoreHours("after another restart", 3+48+2)
	w.pass(time.Hour)
	w.expectCoreHours("an hour on", 3+48+2+3)
}

func TestANodeThatNeverReturnsAddsNoDowntime(t *testing.T) {
	w, node := startTasks(t, 2)
	w.pass(time.Hour)
	w.show()
	w.now = w.now.Add(24 * time.Hour)
	w.restart()
	w.must(w.Core.RemoveNode(node.ID))
	w.note()
	w.expectCoreHours("once it is given up", 2)
}

func TestGrantsShareOneRecordOfTheirUser(t *testing.T) {
	w, _ := startTasks(t, 50)
	var keys []string
	for _, change := range w.Recorder.Take() {
		if key := string(change.Key); strings.HasPrefix(key, "usage/") || strings.HasPrefix(key, "counters/") {
			keys = append(keys, key)
		}
	}
	if diff := cmp.Diff([]string{"usage/open/root.p.b/operator"}, keys); diff != "" || len(w.live) != 50 {
		t.Errorf("%d grants wrote (-want +got):\n%s", len(w.live), diff)
	}
}

func decayedOf(core *scheduler.Scheduler) map[metrics.Key]float64 {
	all := map[metrics.Key]float64{}
	snapshot := core.Snapshot()
	for _, h := range snapshot.History {
		h.Advance(snapshot.Now)
		if seconds := h.Seconds.Resources[vec.CPU]; seconds > 0 {
			all[h.Key] = seconds
		}
	}
	return all
}

func TestDecayedUsageOpensAsItWas(t *testing.T) {
	compared := 0
	for seed := range *seeds {
		w := newWorld(t, seed)
		for step := range 200 {
			w.act()
			if step%20 != 19 {
				continue
			}
			w.pass(time.Second) // It is saved after that long.
			w.note()
			w.show()
			reopened, err := w.open(w.store)
			w.must(err)
			before, after := decayedOf(w.Core), decayedOf(reopened.Core)
			if diff := cmp.Diff(before, after, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
				t.Fatalf("seed %d, step %d (-recorded +opened):\n%s", seed, step, diff)
			}
			compared += len(before)
			if w.IntN(2) == 0 {
				w.restart()
				w.Core.Schedule(100)
				w.note()
			}
		}
	}
	if compared == 0 {
		t.Error("nobody had any history")
	}
}

func TestANewHalfLifeIsStoredWhileNothingIsHeld(t *testing.T) {
	w, node := startTasks(t, 65) // The last one waits, so the app stays.
	w.pass(time.Minute)
	w.must(w.Core.Drain(node.ID, model.Drain{}))
	for _, c := range w.live {
		w.Core.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
	}
	for _, halfLife := range []string{"1h", "1m"} {
		w.config = w.parse(strings.Replace(queueFiles[0], "halfLife: 1h", "halfLife: "+halfLife, 1))
		_, err := w.Core.Reload(w.config)
		w.must(err)
		w.pass(time.Minute)
		w.note()
		w.show()
	}
	reopened, err := w.open(w.store)
	w.must(err)
	before := decayedOf(w.Core)
	if diff := cmp.Diff(before, decayedOf(reopened.Core), cmpopts.EquateApprox(1e-9, 0)); diff != "" || len(before) == 0 {
		t.Errorf("of %d histories (-recorded +opened):\n%s", len(before), diff)
	}
}
