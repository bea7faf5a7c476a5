package manager

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCommandsKeepTheirOrderAndTheBoundOnATurn(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		proceed := make(chan struct{})
		must(t, m.post(t.Context(), func() { <-proceed }))
		synctest.Wait()
		var order []int
		perTurn := map[uint64]int{}
		for i := range 600 {
			must(t, m.postFrom(t.Context(), &heartbeat{}, func() {
				order = append(order, i)
				perTurn[m.publisher.version.Load()]++
				time.Sleep(time.Millisecond) // In virtual time, this is what the command costs.
			}))
		}
		close(proceed)
		time.Sleep(601 * time.Millisecond)
		synctest.Wait()
		if len(order) != 600 || !slices.IsSorted(order) {
			t.Errorf("of 600 commands, these have run: %v", order)
		}
		for _, commands := range perTurn {
			if time.Duration(commands)*time.Millisecond > commandTime {
				t.Errorf("a turn ran %d commands of 1 ms", commands)
			}
		}
	})
}

func TestABusyLoopCommitsInEveryTurn(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		const turns = 200
		resume, commits := stall(t, m), map[uint64]bool{}
		for range turns {
			must(t, m.post(t.Context(), func() {
				m.recorder.Fence()
				commits[m.effects.serial] = true
				time.Sleep(commandTime) // The commit of the last turn ends meanwhile.
			}))
		}
		resume()
		count, err := command(t.Context(), m, func() (int, error) { return len(commits), nil })
		if must(t, err); count < turns/2 {
			t.Errorf("%d turns had %d commits", turns, count)
		}
	})
}
