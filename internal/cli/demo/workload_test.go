package demo

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestFilesAreClean(t *testing.T) {
	cfg, err := config.Parse(queueFile)
	if err != nil {
		t.Fatal(err)
	}
	policies := map[config.Policy]bool{}
	for queue := range cfg.Queues() {
		policies[queue.Policy] = true
	}
	if len(policies) != 3 || !cfg.Preemption.Enabled || len(cfg.Warnings()) > 0 {
		t.Errorf("policies %v, preemption %+v, warnings %v", policies, cfg.Preemption, cfg.Warnings())
	}
	if _, err := jobfile.Parse(jobFile); err != nil {
		t.Error(err)
	}
}

func offered(seed uint64) []model.Job {
	var jobs []model.Job
	w := newWorkload(seed)
	for now := time.Duration(0); now < 2*cycle; now += tick {
		for _, next := range w.due(now, nil) {
			jobs = append(jobs, *next.job)
		}
	}
	return jobs
}

func TestSeedDecidesTheWork(t *testing.T) {
	if diff := cmp.Diff(offered(1), offered(1)); diff != "" {
		t.Errorf("one seed gave two workloads:\n%s", diff)
	}
	if cmp.Equal(offered(1), offered(2)) {
		t.Error("two seeds gave one workload")
	}
}

func TestBacklogIsBoundedEvenIfNothingFinishes(t *testing.T) {
	want := 0
	for _, stream := range streams() {
		want += stream.limit
	}
	var live []model.AppStatus
	w := newWorkload(1)
	for now := time.Duration(0); now < time.Hour; now += time.Minute {
		for _, next := range w.due(now, live) {
			live = append(live, model.AppStatus{Name: next.job.Name})
		}
	}
	if len(live) != want {
		t.Errorf("%d apps are unfinished, want %d", len(live), want)
	}
}

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{
		"bin/heddle": "bin/heddle", "/My Files/job.yaml": "'/My Files/job.yaml'", "a$b'c": `'a$b'\''c'`, "[::1]:80": "'[::1]:80'",
	} {
		if got := shellWord(text); got != want {
			t.Errorf("shellWord(%q) = %s, want %s", text, got, want)
		}
	}
}
