package manager

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/heddle-sched/heddle/internal/state/statetest"
	"github.com/heddle-sched/heddle/internal/store"
	"github.com/heddle-sched/heddle/internal/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

// during runs one manager on the records, and stops it.
func during(t *testing.T, records Store, term func(*Manager)) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	m, ended := startOn(t, ctx, records)
	term(m)
	stop()
	must(t, <-ended)
}

// returning is the node that connect registers, with what it has to report.
func returning(running []*heddlev1.RunningContainer, completed ...*heddlev1.Completion) *heddlev1.ConnectNodeRequest {
	return &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: &heddlev1.Register{
		Instance: "i", Running: running, Completed: completed,
		Node: &heddlev1.NodeSpec{Name: "n1", Resources: &heddlev1.Resources{CpuMillis: 1000}, Workload: heddlev1.Workload_WORKLOAD_ANY},
	}}}
}

func TestADeposedManagerTellsAReturningNodeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := &statetest.Memory{}
		m, ended := startOn(t, t.Context(), records)
		connect(t, m)
		records.Before(func() error { return store.ErrDeposed })
		s, err := m.ConnectNode(t.Context(), returning(
			[]*heddlev1.RunningContainer{{ContainerId: "c-2-1"}},
			&heddlev1.Completion{ContainerId: "c-2-2", Outcome: wire.Outcomes.Value(scheduler.Succeeded)},
		))
		if err == nil {
			commands, _ := s.Next(t.Context())
			t.Fatalf("of its successor's containers, it said %v", commands)
		}
		if err := <-ended; !errors.Is(err, store.ErrDeposed) {
			t.Errorf("the loop ended with %v", err)
		}
	})
}
