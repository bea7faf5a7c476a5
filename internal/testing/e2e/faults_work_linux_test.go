package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// recordRun adds lines to its task's file for as long as it runs. All attempts share the file, so the
	// order of the lines is the order in which they ran.
	recordRun = `note() { echo $HEDDLE_CONTAINER_ID $1 >> $RECORD; }
		note start; while [ $((TICKS -= 1)) -ge 0 ]; do sleep 0.25; note tick; done; note end`
	// acknowledgedLine is what the test adds to that file once a server has told it of the task's success.
	acknowledgedLine = "acknowledged"
	// longTicks outlast the loss of a node, so a copy that was not paused would be seen beside the next.
	longTicks = int(2 * nodeExpiry / (250 * time.Millisecond))
)

// recordedWork keeps a cluster busy with real tasks, which record their own runs.
type recordedWork struct {
	t       *testing.T
	manager *remote.Manager
	dir     string

	stopping         atomic.Bool
	active, finished atomic.Int32
	// admitted holds the job of every app whose submission was acknowledged.
	admitted sync.Map
}

func startRecordedWork(t *testing.T, manager *remote.Manager) *recordedWork {
	w := &recordedWork{t: t, manager: manager, dir: t.TempDir()}
	for submitter, ticks := range []int{1, 2, 4, longTicks} {
		w.active.Add(1)
		background(t, func(ctx context.Context) {
			defer w.active.Add(-1)
			random := rand.New(rand.NewPCG(*seed, uint64(submitter)))
			for n := 0; !w.stopping.Load(); n++ {
				job := w.draw(random, fmt.Sprintf("s%d-%d", submitter, n), ticks)
				if err := w.runApp(ctx, job); err != nil {
					if ctx.Err() == nil {
						t.Errorf("%s: %v", job.Name, err)
					}
					return
				}
				w.finished.Add(1)
			}
		})
	}
	return w
}

// draw gives each task a group of its own, so that an app's status tells which have succeeded.
func (w *recordedWork) draw(random *rand.Rand, name string, ticks int) *model.Job {
	job, tasks := &model.Job{Name: name}, 1+random.IntN(2)
	if ticks == longTicks {
		tasks = 4
	}
	for i := range tasks {
		job.Tasks = append(job.Tasks, model.TaskGroup{
			Name: fmt.Sprint("t", i), Count: 1, Shape: model.Shape{Resources: resource.List{resource.CPU: resource.Core, resource.Memory: resource.GiB}},
			// An agent whose disk is full fails to start a task.
			Retries: 100,
			Process: model.Process{
				Command: []string{"/bin/sh", "-c", recordRun},
				Env:     map[string]string{"RECORD": w.record(job, i), "TICKS": fmt.Sprint(ticks)},
			},
		})
	}
	return job
}

func (w *recordedWork) record(job *model.Job, task int) string {
	return filepath.Join(w.dir, fmt.Sprint(job.Name, ".", task))
}

func (w *recordedWork) runApp(ctx context.Context, job *model.Job) error {
	policy := retry.Policy{Timeout: waitTimeout}
	admission, err := retry.Call(ctx, policy, w.manager.SubmitApp, &heddlev1.SubmitAppRequest{Job: wire.Job(job), IdempotencyKey: job.Name})
	if err != nil {
		return err
	}
	if other, taken := w.admitted.LoadOrStore(admission.GetAppId(), job); taken {
		return fmt.Errorf("%s was the id of %s already", admission.GetAppId(), other.(*model.Job).Name)
	}
	acknowledged := make([]bool, len(job.Tasks))
	for sleep.For(ctx, 200*time.Millisecond) {
		reply, err := retry.Call(ctx, policy, w.manager.GetApp, &heddlev1.GetAppRequest{AppId: admission.GetAppId()})
		if err != nil {
			return err
		}
		app := wire.ReadApp(reply.GetApp())
		for i, group := range app.Groups {
			if group.Succeeded > 0 && !acknowledged[i] {
				acknowledged[i] = true
				err = errors.Join(err, appendLine(w.record(job, i), acknowledgedLine))
			}
		}
		if err != nil || app.State.Finished() {
			return err
		}
	}
	return ctx.Err()
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// finish lets the apps end, and compares what was acknowledged with what the cluster remembers and what ran.
func (w *recordedWork) finish(keepRunning func()) {
	t := w.t
	w.stopping.Store(true)
	var apps []model.AppStatus
	eventually(t, "the end of every app", func() bool {
		if keepRunning(); w.active.Load() > 0 {
			return false
		}
		var err error
		apps, err = w.manager.Apps(t.Context(), remote.AppFilter{})
		return err == nil
	})
	tasks, runs := 0, 0
	for _, app := range apps {
		admitted, _ := w.admitted.LoadAndDelete(app.ID.String())
		job, _ := admitted.(*model.Job)
		if job == nil || job.Name != app.Name || app.Succeeded != len(job.Tasks) {
			t.Errorf("the cluster has %+v, and acknowledged %+v", app, job)
			continue
		}
		for i := range job.Tasks {
			text, err := os.ReadFile(w.record(job, i))
			must(t, err)
			count, err := countRuns(string(text))
			if err != nil {
				t.Errorf("task %d of %s: %v:\n%s", i, app.ID, err, text)
			}
			tasks, runs = tasks+1, runs+count
		}
	}
	for id := range w.admitted.Range {
		t.Errorf("%s was acknowledged, and is lost", id)
	}
	t.Logf("%d apps, whose %d tasks ran %d times", len(apps), tasks, runs)
}

// countRuns checks a task's record: one run after another, the last to its end, and none after the acknowledgement.
func countRuns(record string) (int, error) {
	before, after, found := strings.Cut(record, acknowledgedLine+"\n")
	if after != "" {
		return 0, errors.New("it ran after its success was acknowledged")
	}
	started := map[string]bool{}
	var running, event string
	for line := range strings.Lines(before) {
		var container string
		container, event, _ = strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case event == "start" && started[container]:
			return 0, fmt.Errorf("%s started twice", container)
		case event == "start":
			running, started[container] = container, true
		case container != running:
			return 0, fmt.Errorf("%s ran beside %s", container, running)
		}
	}
	if !found || event != "end" {
		return 0, errors.New("it counts as a success, and did not run to its end")
	}
	return len(started), nil
}

func TestARecordShowsEachBrokenPromise(t *testing.T) {
	for record, want := range map[string]string{
		"a start,a tick,b start,b end,acknowledged,": "<nil>",
		"a start,b start,a tick,b end,acknowledged,": "a ran beside b",
		"a start,a end,a start,a end,acknowledged,":  "a started twice",
		"a start,a end,acknowledged,b start,":        "after its success",
		"a start,a end,b start,b tick,acknowledged,": "did not run to its end",
	} {
		if _, err := countRuns(strings.ReplaceAll(record, ",", "\n")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", record, err, want)
		}
	}
}
