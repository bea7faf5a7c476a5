package client_test

import (
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/testing/clustertest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestAnnotationsOutliveARestartAndTheApp(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Driven: true, Annotations: map[string]string{"kept": "1", "dropped": "2"}})
		driver := r.drive(id)
		r.must(driver.Annotate(r.ctx, map[string]string{"progress": "0.5", "dropped": ""}))
		r.wantError(driver.Annotate(r.ctx, map[string]string{"long": strings.Repeat("x", 32<<10)}), client.ErrInvalid)
		want := map[string]string{"kept": "1", "progress": "0.5"}
		for _, step := range []func(){func() {}, r.restart, func() { r.must(driver.Finish(r.ctx, client.StateSucceeded, "")) }, r.restart} {
			step()
			if got := r.get(id).Annotations; !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestASilentMarkKeepsItsGraceAndNoReplaceAsksForNothing(t *testing.T) {
	onRig(t, 2, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Driven: true, SilentMarks: true})
		driver, ask := r.drive(id), workers(2)
		ask.NoReplace = true
		r.must(driver.SetAsks(r.ctx, ask))
		for range 2 {
			r.must(driver.Launch(r.ctx, next[client.Grant](r, driver).Container, client.Process{}))
		}
		r.restart()
		r.submit(sleepers("prod", 1, time.Minute))
		mark := next[client.Mark](r, driver)
		r.wantQuiet(driver, time.Until(mark.Deadline)-time.Second)
		if _, told := r.marked.Load(string(mark.Container)); told {
			t.Error("the node was told of the mark before its deadline")
		}
		if end := next[client.Completion](r, driver); end.Outcome != client.OutcomePreempted || driver.Spent("worker") != 1 {
			t.Errorf("got %+v, with %d spent", end, driver.Spent("worker"))
		}
		r.restart()
		r.wantQuiet(driver, 5*time.Minute)
		ask.Total++
		r.must(driver.SetAsks(r.ctx, ask))
		next[client.Grant](r, driver)
		r.wantError(driver.SetAsks(r.ctx, workers(3)), client.ErrConflict)
	})
}

func TestAResultWaitsForTheMasterAndEndsItsRetries(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Master: &client.TaskGroup{Resources: oneCore, Timeout: 5 * time.Minute, Retries: 9}})
		driver := r.drive(id)
		first := next[client.MasterAttempt](r, driver)
		if end := next[client.MasterAttempt](r, driver); first.End != nil || end.Container != first.Container || end.End.Outcome != "timed-out" {
			t.Errorf("got %+v after %+v", end, first)
		}
		if second := next[client.MasterAttempt](r, driver); second.Attempt != 1 || second.End != nil {
			t.Errorf("got %+v", second)
		}
		r.must(driver.FinishWithMaster(r.ctx, client.StateSucceeded, "all done"))
		r.restart()
		r.wantQuiet(driver, 4*time.Minute)
		if app := r.get(id); app.State != client.StateRunning {
			t.Errorf("the app is %s while its master runs", app.State)
		}
		time.Sleep(2 * time.Minute)
		if app := r.get(id); app.State != client.StateSucceeded || app.Message != "all done" || app.ExitCode != 0 || len(app.Restarts) != 1 {
			t.Errorf("got %+v", app)
		}
	})
}

func TestEachDrainIsToldOnce(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		driver, whileAway := r.leashed(r.submit(client.Job{Driven: true}))
		r.must(driver.SetAsks(r.ctx, workers(1)))
		node := next[client.Grant](r, driver).Node
		admin := r.Client(clustertest.Admin)
		drain := func() {
			_, err := admin.DrainNode(r.ctx, &heddlev1.DrainNodeRequest{Node: node, Deadline: durationpb.New(time.Hour)})
			r.must(err)
			synctest.Wait()
			if got := next[client.Drain](r, driver); got.Node != node || !got.Draining || time.Until(got.Deadline) != time.Hour {
				t.Errorf("got %+v", got)
			}
		}
		undrain := func() {
			_, err := admin.UndrainNode(r.ctx, &heddlev1.UndrainNodeRequest{Node: node})
			r.must(err)
		}
		for _, happen := range []func(func()){whileAway, func(change func()) { change() }} {
			drain()
			whileAway(func() {})
			r.wantQuiet(driver, time.Minute)
			happen(undrain)
			if got := next[client.Drain](r, driver); got != (client.Drain{Node: node}) {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestAGrantComesWithThePlannedDrainOfItsNode(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		admin, at := r.Client(clustertest.Admin), time.Now().Add(48*time.Hour)
		nodes, err := admin.Nodes(r.ctx)
		r.must(err)
		node := string(nodes[0].ID)
		_, err = admin.DrainNode(r.ctx, &heddlev1.DrainNodeRequest{Node: node, DrainTime: timestamppb.New(at)})
		r.must(err)

		driver, _ := r.leashed(r.submit(client.Job{Driven: true}))
		r.must(driver.SetAsks(r.ctx, workers(1)))
		next[client.Grant](r, driver)
		if got := next[client.Drain](r, driver); got.Node != node || !got.Draining || !got.Deadline.Equal(at) {
			t.Errorf("got %+v", got)
		}
		_, err = admin.UndrainNode(r.ctx, &heddlev1.UndrainNodeRequest{Node: node})
		r.must(err)
		if got := next[client.Drain](r, driver); got != (client.Drain{Node: node}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAnAskChangesWhereItPrefersAndAvoids(t *testing.T) {
	onRig(t, 2, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Driven: true})
		driver, ask := r.drive(id), workers(1)
		r.must(driver.SetAsks(r.ctx, ask))
		first := next[client.Grant](r, driver)
		r.must(driver.Release(r.ctx, first.Container))
		next[client.Completion](r, driver)

		ask.Total, ask.Avoid = 3, []string{first.Node}
		r.must(driver.SetAsks(r.ctx, ask))
		second := next[client.Grant](r, driver)
		r.must(driver.Launch(r.ctx, second.Container, client.Process{}))
		r.must(driver.SetAsks(r.ctx, client.Ask{Name: ask.Name, Total: 3}))
		r.restart()
		r.wantQuiet(driver, time.Minute)
		if app := r.get(id); second.Node == first.Node || !strings.Contains(app.Message, "it has asked to avoid the nodes that have room") {
			t.Errorf("it was granted %s after %s, and is %+v", second.Node, first.Node, app)
		}

		ask.Avoid, ask.Prefer.Nodes = nil, []string{first.Node}
		r.must(driver.SetAsks(r.ctx, ask))
		if third := next[client.Grant](r, driver); third.Node != first.Node {
			t.Errorf("it was granted %s", third.Node)
		}
	})
}
