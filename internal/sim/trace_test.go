package sim_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/internal/testing/publicdata"
	"github.com/heddle-sched/heddle/internal/testing/tracetest"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const strictFIFO = "root: {queues: {batch: {policy: fifo, strict: true}}}"

func runTrace(t testing.TB, queues, queue string, log *trace.Log, cpus int) *sim.Result {
	t.Helper()
	cfg, err := config.Parse([]byte(queues))
	if err != nil {
		t.Fatal(err)
	}
	nodes := sim.Numbered(model.NodeSpec{ID: "n", Resources: resource.List{resource.CPU: resource.Core}}, cpus)
	result, err := (&sim.Trace{Config: cfg, Nodes: nodes, Log: log, Queue: queue}).Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// firstComeFirstServed starts each job when enough cpus are free, and not before the job ahead.
func firstComeFirstServed(log *trace.Log, cpus int) (totals sim.Totals, makespan float64) {
	free := make([]time.Duration, cpus)
	var start time.Duration
	var waits []float64
	for _, job := range log.Jobs {
		start = max(start, job.Submit, free[job.Tasks-1])
		for i := range job.Tasks {
			free[i] = start + job.Runtime
		}
		slices.Sort(free)
		waits = append(waits, (start - job.Submit).Seconds())
		totals.MeanWait += (start - job.Submit).Seconds() / float64(len(log.Jobs))
		totals.MeanSlowdown += max(1, (start-job.Submit+job.Runtime).Seconds()/max(job.Runtime.Seconds(), 10)) / float64(len(log.Jobs))
		totals.Containers += job.Tasks
		totals.Utilization += job.Runtime.Seconds() * float64(job.Tasks) / float64(cpus)
	}
	slices.Sort(waits)
	rank := func(part float64) float64 { return waits[int(math.Ceil(part*float64(len(waits))))-1] }
	totals.Apps, totals.P50Wait, totals.P95Wait, totals.MaxWait = len(waits), rank(0.5), rank(0.95), rank(1)
	makespan = free[cpus-1].Seconds()
	totals.Utilization /= makespan
	return totals, makespan
}

func TestStrictFIFOIsFirstComeFirstServed(t *testing.T) {
	for seed := range uint64(20) {
		cpus := 3 + 2*int(seed)
		log := tracetest.Generate(seed, 201, cpus)
		totals, makespan := firstComeFirstServed(log, cpus)
		if totals.MaxWait == 0 {
			t.Fatalf("seed %d: no job waits, so the log shows nothing", seed)
		}
		want := sim.Summary{Totals: totals, Makespan: makespan, Queues: map[config.Path]sim.Totals{"root": totals, "root.batch": totals}}
		if diff := cmp.Diff(want, runTrace(t, strictFIFO, "root.batch", log, cpus).Summary, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("seed %d (-model +simulator):\n%s", seed, diff)
		}
	}
}

// The logs are from the Parallel Workloads Archive, and the figures from a separate model.
func TestArchiveLogs(t *testing.T) {
	folder := publicdata.Folder(t, "traces")
	for _, log := range []struct {
		file           string
		cpus, decimals int
		want           string
	}{
		{"NASA-iPSC-1993-3.1-cln.swf", 128, 3, "18239 jobs, 0 skipped, 309953 tasks, mean 8.005, max 23753, makespan 7949022"},
		{"KTH-SP2-1996-2.1-cln.swf", 100, 2, "28475 jobs, 1 skipped, 218053 tasks, mean 390083.03, max 1018341, makespan 28781494"},
	} {
		t.Run(log.file, func(t *testing.T) {
			t.Parallel()
			checkFigures(t, filepath.Join(folder, log.file), log.cpus, log.decimals, log.want)
		})
	}
}

func TestASmallLog(t *testing.T) {
	checkFigures(t, "trace/testdata/small.swf", 4, 1, "4 jobs, 1 skipped, 10 tasks, mean 82.5, max 130, makespan 210")
}

func checkFigures(t *testing.T, path string, cpus, decimals int, want string) {
	t.Helper()
	log, err := trace.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	s := runTrace(t, strictFIFO, "root.batch", log, cpus).Summary
	got := fmt.Sprintf("%d jobs, %d skipped, %d tasks, mean %.*f, max %.0f, makespan %.0f",
		s.Apps, s.Skipped, s.Containers, decimals, s.MeanWait, s.MaxWait, s.Makespan)
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// gangs makes a log of jobs a second apart, each of user N and group N, that run for a minute.
func gangs(sizes ...int) *trace.Log {
	log := &trace.Log{}
	for i, size := range sizes {
		n := int64(i + 1)
		log.Jobs = append(log.Jobs, trace.Job{
			Number: n, Line: 10 + i, Submit: time.Duration(i) * time.Second, Runtime: time.Minute, Tasks: size, User: n, Group: n,
		})
	}
	return log
}

func wantProblems(t *testing.T, result *sim.Result, want ...trace.Problem) {
	t.Helper()
	if diff := cmp.Diff(want, result.Problems, cmpopts.IgnoreFields(trace.Problem{}, "Message")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, problem := range result.Problems {
		if problem.Message == "" {
			t.Errorf("%s has no message", problem.Job)
		}
	}
}

func TestWithNoQueueThePlacementRulesDecide(t *testing.T) {
	result := runTrace(t, `
root: {queues: {a: {}, users: {autoCreate: {idle: 1s}}}}
placement: [{user: u1, queue: root.a}, {group: g2, queue: "root.users.{user}"}, {user: u4, queue: root.a}]`,
		"", gangs(1, 2, 1, 4), 4)
	wantProblems(t, result, trace.Problem{Job: "job-3", Line: 12, State: trace.Refused})
	// The created queue is gone before the end, and its figures are not.
	if queues := result.Summary.Queues; result.Summary.Refused != 1 || queues["root.a"].Containers != 5 || queues["root.users.u2"].Containers != 2 {
		t.Errorf("got %+v", result.Summary)
	}
}

func TestJobsThatCanNeverRunAreReported(t *testing.T) {
	result := runTrace(t, "root: {queues: {batch: {max: {cpu: 3}}}}\npreemption: {enabled: true}", "batch", gangs(5, 1, 4), 4)
	wantProblems(t, result,
		trace.Problem{Job: "job-1", Line: 10, State: model.AppPending, Reason: model.NeverFits},
		trace.Problem{Job: "job-3", Line: 12, State: model.AppPending, Reason: model.QueueMax})
	if s := result.Summary; s.Apps != 1 || s.Unfinished != 2 || s.Makespan != 61 {
		t.Errorf("got %+v", s)
	}
}

func TestATraceWaitsForATimerThatFreesTheQueue(t *testing.T) {
	log := gangs(4, 1)
	log.Jobs[1].Submit = time.Hour
	result := runTrace(t, "root: {queues: {batch: {policy: fifo, strict: true, max: {cpu: 3}, maxLifetime: 30d}}}", "batch", log, 4)
	wantProblems(t, result, trace.Problem{Job: "job-1", Line: 10, State: model.AppKilled})
	if s := result.Summary; s.Apps != 1 || s.Unfinished != 0 {
		t.Errorf("got %+v", s)
	}
}
