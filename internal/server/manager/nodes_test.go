package manager

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const taskTimeout = 10 * time.Second

// leaveWithATask has a node start c-1-1, which has a timeout, and then lose its stream.
func leaveWithATask(t *testing.T, m *Manager) model.AppID {
	node := connect(t, m)
	admitted, err := submitAs(t, m, "ann", jobOf(1, func(_ int, g *model.TaskGroup) { g.Timeout = taskTimeout }), "")
	must(t, err)
	must(t, node.Receive(t.Context(), &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{
		Heartbeat: &heddlev1.Heartbeat{Started: []string{"c-1-1"}},
	}}))
	node.Close()
	synctest.Wait()
	return admitted.ID
}

func comeBack(t *testing.T, m *Manager, with *heddlev1.Register) *NodeSession {
	with.Instance = "i"
	with.Node = &heddlev1.NodeSpec{Name: "n1", Resources: &heddlev1.Resources{CpuMillis: 1000}, Workload: heddlev1.Workload_WORKLOAD_ANY}
	node, err := m.ConnectNode(t.Context(), &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: with}})
	must(t, err)
	synctest.Wait()
	return node
}

func stillRunning() *heddlev1.Register {
	return &heddlev1.Register{Running: []*heddlev1.RunningContainer{{ContainerId: "c-1-1"}}}
}

func TestANodeHearsOfATimeoutThatChangedWhileItWasAway(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		_, err := m.Update(t.Context(), model.Caller{User: "ann"}, leaveWithATask(t, m), model.AppUpdate{Timeout: new(time.Hour)})
		must(t, err)
		commands, err := comeBack(t, m, stillRunning()).Next(t.Context())
		must(t, err)
		if !slices.ContainsFunc(commands, func(c *heddlev1.NodeCommand) bool { return c.GetSetTimeout().GetTimeout().AsDuration() == time.Hour }) {
			t.Errorf("it is told %v", commands)
		}
	})
}

func TestATaskThatEndsInTimeWhileItsNodeIsAwayHasSucceeded(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		id := leaveWithATask(t, m)
		time.Sleep(time.Minute)
		comeBack(t, m, &heddlev1.Register{Completed: []*heddlev1.Completion{{
			ContainerId: "c-1-1", Outcome: heddlev1.Outcome_OUTCOME_SUCCEEDED, EndedAgo: durationpb.New(time.Minute - time.Second),
		}}})
		attempts, err := query(t.Context(), m, func() ([]model.Attempt, error) { return m.apps.byID[id].Attempts().Decode() })
		must(t, err)
		if len(attempts) != 1 || attempts[0].State != model.TaskSucceeded || attempts[0].Ended.Sub(attempts[0].Started) != time.Second {
			t.Errorf("got %+v, want a success after 1s", attempts)
		}
	})
}

func TestATaskThatIsPastItsTimeoutWhenItsNodeReturnsIsKilled(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		id := leaveWithATask(t, m)
		time.Sleep(time.Minute)
		comeBack(t, m, stillRunning())
		status, err := m.App(t.Context(), id)
		if must(t, err); status.State != model.AppFailed {
			t.Errorf("the app is %s", status.State)
		}
	})
}
