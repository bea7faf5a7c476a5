package manager

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/testing/statetest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// stall holds the loop until the function that it returns is called.
func stall(t *testing.T, m *Manager) (resume func()) {
	t.Helper()
	proceed := make(chan struct{})
	must(t, m.post(t.Context(), func() { <-proceed }))
	synctest.Wait()
	return func() { close(proceed) }
}

func completionOf(serial int) *heddlev1.ConnectNodeRequest {
	id := model.ContainerID{Epoch: 1, Serial: uint64(serial)}
	return &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{Heartbeat: &heddlev1.Heartbeat{
		Completed: []*heddlev1.Completion{{ContainerId: id.String(), Outcome: heddlev1.Outcome_OUTCOME_SUCCEEDED}},
	}}}
}

func TestANodesReportsShareAPlaceInTheQueueAndNoneIsLost(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		const tasks = 2*entriesPerCommand + 1
		node := connectWith(t, m, "n1", tasks)
		id := submitTinyTasks(t, m, tasks)
		resume := stall(t, m)
		received := 0
		go func() {
			for received < tasks && node.Receive(t.Context(), completionOf(received+1)) == nil {
				received++
			}
		}()
		if synctest.Wait(); len(m.reports) != 1 || received != entriesPerCommand {
			t.Errorf("%d reports take %d places", received, len(m.reports))
		}
		resume()
		synctest.Wait()
		status, err := query(t.Context(), m, func() (*model.AppStatus, error) { return m.status(m.apps.byID[id]), nil })
		if must(t, err); status.Succeeded != tasks {
			t.Errorf("%d of %d tasks have succeeded", status.Succeeded, tasks)
		}
	})
}

func TestABacklogOfReportsIsStoredInFewCommitsAndDelaysNoCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost = time.Millisecond
		m, ended := startOn(t, t.Context(), &statetest.Memory{})
		t.Cleanup(func() { must(t, <-ended) })
		resume, commits := stall(t, m), map[uint64]bool{}
		for range queueLength {
			must(t, m.enqueue(t.Context(), m.reports, request{run: func() {
				m.recorder.Fence()
				commits[m.effects.serial] = true
				time.Sleep(cost) // In virtual time, this is what the report costs.
			}}))
		}
		resume()
		time.Sleep(10 * gatherTime)
		began := time.Now()
		count, err := command(t.Context(), m, func() (int, error) { return len(commits), nil })
		must(t, err)
		if waited := time.Since(began); count < 9 || count > 12 || waited > 4*commandTime {
			t.Errorf("ten times the gathering time had %d commits, and then a command waited %s", count, waited)
		}
	})
}

func TestATaskThatEndsDuringASlowCommitDoesNotTimeOut(t *testing.T) {
	// With the first, placement is done just as it would have to wait for the store.
	for _, others := range []int{maxUnstoredRecords - 70, 5 * maxUnstoredRecords} {
		endDuringASlowCommit(t, others)
	}
}

func endDuringASlowCommit(t *testing.T, others int) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 10 * time.Second
		records := &statetest.Memory{}
		m, ended := startOn(t, t.Context(), records)
		t.Cleanup(func() { must(t, <-ended) })
		node := connectWith(t, m, "n1", 100_000)
		timed, err := submitAs(t, m, "ann", jobOf(1, func(_ int, g *model.TaskGroup) { g.Timeout = timeout }), "")
		must(t, err)
		must(t, node.Receive(t.Context(), &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{
			Heartbeat: &heddlev1.Heartbeat{Started: []string{"c-1-1"}},
		}}))
		time.Sleep(timeout - time.Second)

		commits := gate(records)
		submitAll(t, m, 1)
		synctest.Wait()
		submitAll(t, m, 40)
		synctest.Wait()
		go func() {
			_, _ = submitAs(t, m, "ann", jobOf(1, func(_ int, g *model.TaskGroup) { g.Count = others }), "")
		}() // It only has to hold placement up.
		synctest.Wait()
		must(t, node.Receive(t.Context(), completionOf(1)))
		time.Sleep(2 * time.Second)
		close(commits)
		status, err := m.App(t.Context(), timed.ID)
		if must(t, err); status.State != model.AppSucceeded {
			t.Errorf("beside %d tasks, the app is %s: %s", others, status.State, status.Message)
		}
	})
}
