package client_test

import (
	"iter"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

func all[Item any](r *rig, items iter.Seq2[Item, error]) (list []Item) {
	for item, err := range items {
		r.must(err)
		list = append(list, item)
	}
	return list
}

func TestAppsAreListedAndMoved(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		const overAPage = 501
		var last client.AppID
		for range overAPage {
			last = r.submit(sleepers("prod", 1, 0))
		}
		queue, err := r.heddle.Move(r.ctx, last, "default")
		r.must(err)
		moved := all(r, r.heddle.List(r.ctx, client.Filter{Queue: "default", States: []client.State{client.StatePending, client.StateRunning}}))
		if count := len(all(r, r.heddle.List(r.ctx, client.Filter{}))); count != overAPage || queue != "root.default" || len(moved) != 1 || moved[0].ID != last {
			t.Errorf("%d apps are listed, and in %s %+v", count, queue, moved)
		}
		for _, err := range r.heddle.List(r.ctx, client.Filter{Queue: "nowhere"}) {
			r.wantError(err, client.ErrNotFound)
		}
	})
}

func TestFailedTasksAreListedAndRetried(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		size := resource.List{resource.CPU: resource.Core}
		slow := client.TaskGroup{Name: "slow", Count: 1, Indexes: "17", Resources: size, Duration: time.Hour, Timeout: time.Minute}
		id := r.submit(client.Job{Queue: "prod", Tasks: []client.TaskGroup{{Resources: size, Duration: time.Second}, slow}})
		_, err := r.heddle.Wait(r.ctx, id)
		r.must(err)
		failed := all(r, r.heddle.Tasks(r.ctx, id, client.TaskFilter{States: []client.TaskState{client.TaskFailed}}))
		if len(failed) != 1 || failed[0].Group != "slow" || failed[0].Index != 17 || failed[0].Ended.Sub(failed[0].Started) < time.Minute {
			t.Errorf("the failed tasks are %+v", failed)
		}

		again, err := r.heddle.Retry(r.ctx, id, client.RetryOptions{FailedOnly: true})
		r.must(err)
		spec, err := r.heddle.Spec(r.ctx, again.ID)
		r.must(err)
		zero := cmpopts.IgnoreMapEntries(func(_ resource.Name, amount resource.Quantity) bool { return amount == 0 })
		if diff := cmp.Diff(client.Job{Queue: "prod", Tasks: []client.TaskGroup{slow}}, spec, cmpopts.EquateEmpty(), zero); diff != "" {
			t.Errorf("the retry's job (-want +got):\n%s", diff)
		}
		_, err = r.connect("bob").Retry(r.ctx, id, client.RetryOptions{})
		r.wantError(err, client.ErrDenied)
	})
}

func TestAPipelineIsPausedChangedAndCutShort(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		first := r.submit(sleepers("prod", 1, time.Minute))
		job := sleepers("prod", 3, time.Minute)
		job.After, job.Tasks[0].MaxParallel = []client.AppID{first}, 1
		id := r.submit(job)
		r.must(r.heddle.Pause(r.ctx, id))
		r.must(r.heddle.Update(r.ctx, id, client.Update{Priority: new(int32(4))}))
		r.must(r.heddle.KillTasks(r.ctx, id, "", "1", "not needed"))
		_, err := r.heddle.Wait(r.ctx, first)
		r.must(err)
		app, err := r.heddle.Get(r.ctx, id)
		if r.must(err); !app.Paused || app.Priority != 4 || app.Reason != "paused" || app.State != client.StatePending {
			t.Errorf("while it is paused: %+v", app)
		}
		r.must(r.heddle.Resume(r.ctx, id))
		app, err = r.heddle.Wait(r.ctx, id)
		if r.must(err); app.Tasks != (client.TaskCounts{Succeeded: 2, Failed: 1}) || app.Ended.Sub(app.Started) < 2*time.Minute {
			t.Errorf("in the end: %+v", app)
		}
	})
}
