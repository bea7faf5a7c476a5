package manager

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/testing/statetest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// gate holds up each commit until it is given that commit's result.
func gate(records *statetest.Memory) chan<- error {
	results := make(chan error)
	records.Before(func() error { return <-results })
	return results
}

// submitAll submits side by side, and counts the answers as they come.
func submitAll(t *testing.T, m *Manager, count int, command ...string) (admitted, refused *atomic.Int32) {
	admitted, refused = new(atomic.Int32), new(atomic.Int32)
	for range count {
		go func() {
			group := model.TaskGroup{Count: 1, Shape: model.Shape{Resources: resource.List{resource.CPU: 1}}}
			group.Command = command
			if _, err := m.Submit(t.Context(), Submission{Owner: model.Caller{User: "ann"}, Job: &model.Job{Tasks: []model.TaskGroup{group}}}); err == nil {
				admitted.Add(1)
			} else {
				refused.Add(1)
			}
		}()
	}
	synctest.Wait()
	return admitted, refused
}

func unread(s *NodeSession) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.items)
}

func TestNothingLeavesBeforeItIsStoredAndCommitsAreGrouped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := &statetest.Memory{}
		m, ended := startOn(t, t.Context(), records)
		t.Cleanup(func() { must(t, <-ended) })
		node := connect(t, m)
		welcome, commits := unread(node), gate(records)
		first, _ := submitAll(t, m, 1)
		rest, _ := submitAll(t, m, 50)
		must(t, m.Ping(t.Context()))
		for commit, want := range [][3]int{{0, 0, 0}, {1, 0, 1}, {1, 50, 51}} {
			if commit > 0 {
				commits <- nil
				synctest.Wait()
			}
			if got := [3]int{int(first.Load()), int(rest.Load()), unread(node) - welcome}; got != want {
				t.Fatalf("after %d commits, the answers to the first and the rest, and the launches, are %v; want %v", commit, got, want)
			}
		}
	})
}

func TestAFailedWriteAcknowledgesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records, full := &statetest.Memory{}, errors.New("no space left on device")
		m, ended := startOn(t, t.Context(), records)
		node := connect(t, m)
		welcome, commits := unread(node), gate(records)
		admitted, refused := submitAll(t, m, 5)
		commits <- full
		synctest.Wait()
		if err := <-ended; !errors.Is(err, full) || admitted.Load() != 0 || refused.Load() != 5 || unread(node) != welcome {
			t.Errorf("the loop ended with %v, %d were admitted, %d refused and %d launched", err, admitted.Load(), refused.Load(), unread(node)-welcome)
		}
	})
}

func TestAStoreThatIsStuckHoldsCallersBackAndExpiresNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := &statetest.Memory{}
		m, ended := startOn(t, t.Context(), records)
		t.Cleanup(func() { must(t, <-ended) })
		connect(t, m)
		commits := gate(records)
		const size, count = 512 << 10, 2 * maxUnstored / (512 << 10)
		var answers []*atomic.Int32
		for range count {
			admitted, _ := submitAll(t, m, 1, slices.Repeat([]string{strings.Repeat("x", size/8)}, 8)...)
			answers = append(answers, admitted)
		}
		if waiting := len(m.submissions); waiting < count/3 {
			t.Errorf("only %d of %d submissions were held back", waiting, count)
		}
		time.Sleep(2 * expiry)
		close(commits)
		synctest.Wait()
		for i, admitted := range answers {
			if admitted.Load() != 1 {
				t.Fatalf("submission %d was not admitted in the end", i)
			}
		}
		_, err := m.Node(t.Context(), "n1")
		must(t, err)
	})
}

func TestANodeThatWaitsForRoomInTheQueueIsNotSilent(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		node := connect(t, m)
		// Each command takes a turn of its own, and none is long enough to count as a stall.
		for range 2 * queueLength {
			go func() { _ = m.enqueue(t.Context(), m.reports, request{run: func() { time.Sleep(time.Second) }}) }() // It fails only as the test ends.
		}
		synctest.Wait()
		began := time.Now()
		must(t, node.Receive(t.Context(), &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{
			Heartbeat: &heddlev1.Heartbeat{Health: &heddlev1.Health{}},
		}}))
		if _, err := m.Node(t.Context(), "n1"); err != nil || time.Since(began) < expiry {
			t.Errorf("after a wait of %s: %v", time.Since(began), err)
		}
	})
}
