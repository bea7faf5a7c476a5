package manager

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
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
			&heddlev1.Completion{ContainerId: "c-2-2", Outcome: wire.Outcomes.Value(model.Succeeded)},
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

func TestTheLargestProcessThatIsAcceptedCanBeLoaded(t *testing.T) {
	// A duration too long for Go is cut to one that takes more bytes.
	process := &heddlev1.Process{Duration: &durationpb.Duration{Seconds: 1 << 34}, Workdir: strings.Repeat("x", protocol.MaxProcessBytes)}
	message := &heddlev1.Job{Tasks: []*heddlev1.TaskGroup{{Shape: &heddlev1.Shape{Resources: &heddlev1.Resources{CpuMillis: 1}}, Process: process}}}
	job, err := wire.ParseJob(message)
	for ; err != nil; job, err = wire.ParseJob(message) {
		process.Workdir = process.GetWorkdir()[1:]
	}
	synctest.Test(t, func(t *testing.T) {
		records := &statetest.Memory{}
		during(t, records, func(m *Manager) {
			_, err := m.Submit(t.Context(), Submission{Owner: model.Caller{User: "ann"}, Job: job})
			must(t, err)
		})
		during(t, records, func(m *Manager) {
			if _, err := m.App(t.Context(), 1); err != nil {
				t.Errorf("with a process of %d bytes: %v", proto.Size(process), err)
			}
		})
	})
}

func TestADrainDeadlineWaitsForItsNodeToReport(t *testing.T) {
	const container = "c-1-1"
	for name, test := range map[string]struct {
		report *heddlev1.ConnectNodeRequest
		want   model.TaskCounts
	}{
		"the task ended in time": {
			returning(nil, &heddlev1.Completion{ContainerId: container, Outcome: wire.Outcomes.Value(model.Succeeded)}),
			model.TaskCounts{Succeeded: 1},
		},
		"it still runs": {returning([]*heddlev1.RunningContainer{{ContainerId: container}}), model.TaskCounts{Pending: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				records := &statetest.Memory{}
				during(t, records, func(m *Manager) {
					connect(t, m)
					submitAll(t, m, 1)
					_, err := m.Drain(t.Context(), model.Caller{ClusterAdmin: true}, "n1", model.Drain{Deadline: new(time.Minute)})
					must(t, err)
				})
				time.Sleep(time.Hour)
				during(t, records, func(m *Manager) {
					time.Sleep(5 * time.Second)
					_, err := m.ConnectNode(t.Context(), test.report)
					must(t, err)
					time.Sleep(2 * time.Second)
					app, err := m.App(t.Context(), 1)
					if must(t, err); app.TaskCounts != test.want {
						t.Errorf("got %+v, want %+v", app.TaskCounts, test.want)
					}
				})
			})
		})
	}
}
