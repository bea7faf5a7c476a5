package manager

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// These are the tests that need to reach inside the loop. Package server has the rest.

const expiry = 10 * time.Minute

// start returns a running manager, and a channel for what Run returns.
func start(t *testing.T) (*Manager, <-chan error) {
	return startOn(t, t.Context(), &statetest.Memory{})
}

func startOn(t *testing.T, ctx context.Context, records Store, changes ...func(*Options)) (*Manager, <-chan error) { //nolint:revive // t comes first.
	options := Options{
		Store: records,
		Epoch: 1, HeartbeatInterval: time.Second, NodeExpiry: expiry, AppExpiry: expiry, GrantExpiry: expiry,
		FinishedAge: time.Hour, FinishedApps: 10, KeyAge: time.Minute, AppMemory: 1 << 30, HistoryMemory: 1 << 30,
		Logger: slog.New(slog.DiscardHandler), Metrics: exporter.NewService(prometheus.NewRegistry(), "", ""),
	}
	for _, change := range changes {
		change(&options)
	}
	m, err := New(ctx, config.Default(), options)
	must(t, err)
	ended := make(chan error, 1)
	go func() { ended <- m.Run(ctx) }()
	return m, ended
}

func withManager(t *testing.T, test func(*testing.T, *Manager)) {
	synctest.Test(t, func(t *testing.T) {
		m, ended := start(t)
		t.Cleanup(func() { must(t, <-ended) })
		test(t, m)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, m *Manager) *NodeSession {
	t.Helper()
	return connectWith(t, m, "n1", 1000)
}

func connectWith(t *testing.T, m *Manager, name string, cpuMillis int64) *NodeSession {
	t.Helper()
	s, err := m.ConnectNode(t.Context(), &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: &heddlev1.Register{
		Instance: "i",
		Node:     &heddlev1.NodeSpec{Name: name, Resources: &heddlev1.Resources{CpuMillis: cpuMillis}, Workload: heddlev1.Workload_WORKLOAD_ANY},
	}}})
	must(t, err)
	return s
}

func submitDriven(t *testing.T, m *Manager) model.AppID {
	t.Helper()
	admitted, err := m.Submit(t.Context(), Submission{Owner: model.Caller{User: "ann"}, Job: &model.Job{Driven: true}})
	must(t, err)
	return admitted.ID
}

// attach returns the stream of a new driven app, with nothing left to read on it.
func attach(t *testing.T, m *Manager) *AppSession {
	t.Helper()
	s, err := m.AttachApp(t.Context(), model.Caller{User: "ann"}, &heddlev1.DriveAppRequest{
		Message: &heddlev1.DriveAppRequest_Attach{Attach: &heddlev1.Attach{AppId: submitDriven(t, m).String()}},
	})
	must(t, err)
	_, err = s.Next(t.Context())
	must(t, err)
	return s
}

// askForOne returns the first event that follows.
func askForOne(t *testing.T, s *AppSession) *heddlev1.DriveEvent {
	t.Helper()
	ask := &heddlev1.Ask{Name: "worker", Total: 1, Shape: &heddlev1.Shape{Resources: &heddlev1.Resources{CpuMillis: 1000}}}
	must(t, s.Receive(t.Context(), &heddlev1.DriveAppRequest{
		Message: &heddlev1.DriveAppRequest_SetAsks{SetAsks: &heddlev1.SetAsks{Asks: []*heddlev1.Ask{ask}}},
	}))
	events, err := s.Next(t.Context())
	must(t, err)
	return events[0]
}

func TestAnAppThatNeverAcknowledgesIsGrantedNoMore(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		connect(t, m)
		s := attach(t, m)
		must(t, m.post(t.Context(), func() {
			for serial := range uint64(maxUnacknowledged) {
				s.app.Unacknowledged[model.ContainerID{Epoch: 9, Serial: serial}] = nil
			}
		}))
		if event := askForOne(t, s); event.GetReply().GetRefusal().GetCode() != heddlev1.RefusalCode_REFUSAL_CODE_RESOURCE_EXHAUSTED {
			t.Fatalf("at the limit, got %v", event)
		}
		must(t, s.Receive(t.Context(), &heddlev1.DriveAppRequest{
			Message: &heddlev1.DriveAppRequest_Acknowledge{Acknowledge: &heddlev1.Acknowledge{ContainerIds: []string{"c-9-1"}}},
		}))
		if event := askForOne(t, s); event.GetGrant() == nil {
			t.Errorf("under the limit, got %v", event)
		}
	})
}

func TestAsksCountTowardsTheSizeOfTheState(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		s := attach(t, m)
		must(t, m.post(t.Context(), func() { m.options.AppMemory = 2 * (m.recorder.LiveMemory() + 3000) }))
		for i, step := range []struct {
			name    string
			refused bool
		}{{"first", false}, {"second", true}, {"first", false}} {
			ask := &heddlev1.Ask{Name: step.name, Total: int64(i), Shape: &heddlev1.Shape{Resources: &heddlev1.Resources{CpuMillis: 1000}}}
			must(t, s.Receive(t.Context(), &heddlev1.DriveAppRequest{
				Sequence: 1, Message: &heddlev1.DriveAppRequest_SetAsks{SetAsks: &heddlev1.SetAsks{Asks: []*heddlev1.Ask{ask}}},
			}))
			events, err := s.Next(t.Context())
			must(t, err)
			if reply := events[0].GetReply(); reply == nil || (reply.GetRefusal() != nil) != step.refused {
				t.Errorf("step %d got %v; want it refused: %t", i, events[0], step.refused)
			}
		}
	})
}

func TestAStallExpiresNobody(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		time.Sleep(time.Hour) // Being idle is not a stall, and earns nobody more time.
		connect(t, m)
		id := submitDriven(t, m)
		expectAlive := func(want bool) {
			t.Helper()
			synctest.Wait()
			app, err := m.App(t.Context(), id)
			must(t, err)
			node, err := m.Node(t.Context(), "n1")
			must(t, err)
			if (node.State != model.NodeLost) != want || app.State.Finished() == want {
				t.Fatalf("the node is %s and the app is %s; want both alive: %t", node.State, app.State, want)
			}
		}
		time.Sleep(expiry / 2)
		_, err := command(t.Context(), m, func() (struct{}, error) { time.Sleep(3 * expiry); return struct{}{}, nil })
		must(t, err)
		time.Sleep(expiry/2 - 5*time.Second)
		expectAlive(true)
		time.Sleep(10 * time.Second)
		expectAlive(false)
	})
}

func TestAStallExpiresNoGrant(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		node, app := connect(t, m), attach(t, m)
		askForOne(t, app)
		expectGrants := func(after time.Duration, want int) {
			t.Helper()
			time.Sleep(after)
			must(t, node.Receive(t.Context(), &heddlev1.ConnectNodeRequest{}))
			must(t, app.Receive(t.Context(), &heddlev1.DriveAppRequest{}))
			status, err := m.App(t.Context(), app.app.ID)
			if must(t, err); status.Running != want {
				t.Fatalf("the app has %d grants, want %d", status.Running, want)
			}
		}
		expectGrants(expiry/2, 1)
		_, err := command(t.Context(), m, func() (struct{}, error) { time.Sleep(3 * expiry); return struct{}{}, nil })
		must(t, err)
		expectGrants(expiry/2-5*time.Second, 1)
		expectGrants(10*time.Second, 0)
	})
}

func TestNothingLeavesBeforeTheTurnIsReleased(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		s := connect(t, m)
		_, err := s.Next(t.Context())
		must(t, err)
		proceed := make(chan struct{})
		must(t, m.post(t.Context(), func() {
			s.kill(model.ContainerID{Epoch: 1, Serial: 1}, &model.Exit{Outcome: model.Killed})
			<-proceed
		}))
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if early, err := s.Next(impatient); err == nil {
			t.Fatalf("%v left in the middle of a turn", early)
		}
		close(proceed)
		if commands, err := s.Next(t.Context()); err != nil || commands[0].GetKill() == nil {
			t.Fatalf("got %v, %v", commands, err)
		}
	})
}

func TestAFullQueuePushesBack(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		proceed, ran := make(chan struct{}), 0
		must(t, m.post(t.Context(), func() { <-proceed }))
		for range queueLength {
			must(t, m.post(t.Context(), func() { ran++ }))
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := m.post(impatient, func() { ran++ }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("one command too many gave %v", err)
		}
		close(proceed)
		if synctest.Wait(); ran != queueLength {
			t.Errorf("%d commands ran, want %d", ran, queueLength)
		}
	})
}

func TestAPanicInACommandStopsTheLoopAndTellsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, ended := start(t)
		s := connect(t, m)
		_, err := s.Next(t.Context())
		must(t, err)
		_, err = command(t.Context(), m, func() (int, error) {
			s.kill(model.ContainerID{Epoch: 1, Serial: 1}, &model.Exit{Outcome: model.Killed})
			panic("fault")
		})
		if !errors.Is(err, ErrStopped) {
			t.Fatalf("the command gave %v", err)
		}
		if commands, err := s.Next(t.Context()); !errors.Is(err, ErrStopped) {
			t.Errorf("the node got %v, %v", commands, err)
		}
		if err := <-ended; !errors.Is(err, ErrBroken) {
			t.Errorf("the loop ended with %v", err)
		}
	})
}

func TestAPanicInAQueryFailsItAlone(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		if _, err := query(t.Context(), m, func() (int, error) { panic("fault") }); !errors.Is(err, ErrInternal) {
			t.Errorf("got %v", err)
		}
		submitDriven(t, m)
	})
}

func TestANodeThatDoesNotReadIsDropped(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		s := connect(t, m)
		unknown := &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{Heartbeat: &heddlev1.Heartbeat{Started: []string{"c-9-9"}}}}
		sent := 0
		for ; s.Receive(t.Context(), unknown) == nil; sent++ { // Each draws a kill.
			if sent > 2*nodeBacklog {
				t.Fatal("the backlog is not bounded")
			}
		}
		if _, err := s.Next(t.Context()); !errors.Is(err, ErrTooSlow) || sent < nodeBacklog {
			t.Errorf("after %d messages: %v", sent, err)
		}
	})
}

func TestReadersShareViews(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		read := func() *View {
			views := make([]*View, 20)
			var readers sync.WaitGroup
			for i := range views {
				readers.Go(func() { views[i], _ = m.View(t.Context()) })
			}
			readers.Wait()
			for _, view := range views {
				if view == nil || view != views[0] {
					t.Fatal("readers at one time got different views")
				}
			}
			return views[0]
		}
		first := read()
		if read() != first {
			t.Error("a view was built though nothing had changed")
		}
		submitDriven(t, m)
		second := read()
		if second.Totals.Queues[0].AppsSubmitted != 1 || second.built.Sub(first.built) < minViewGap {
			t.Errorf("the next view came after %s, with %d apps", second.built.Sub(first.built), second.Totals.Queues[0].AppsSubmitted)
		}
		if time.Sleep(maxViewAge); read() == second {
			t.Error("a view was kept though its counters run with the clock")
		}
	})
}

func TestAnAppOfManyTasksIsLookedAtLessOften(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		connect(t, m)
		ann := model.Caller{User: "ann"}
		tasks := []model.TaskGroup{{Count: 1000, Shape: model.Shape{Resources: resource.List{resource.CPU: 1}}}}
		admitted, err := m.Submit(t.Context(), Submission{Owner: ann, Job: &model.Job{Tasks: tasks}})
		must(t, err)
		synctest.Wait()
		began := time.Now()
		for _, err := range m.Watch(t.Context(), admitted.ID) {
			must(t, err)
			_, err = m.Kill(t.Context(), ann, admitted.ID, "")
			must(t, err)
		}
		if gap := time.Since(began); gap <= watchGap {
			t.Errorf("the second look came after %s, as for an app of one task", gap)
		}
	})
}
