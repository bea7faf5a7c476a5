package manager

import (
	"context"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Attempt is one run of a task.
type Attempt struct {
	App       model.AppID
	Container model.ContainerID
	// Number is how often the task had run before.
	Number int32
}

// AttemptState is how an attempt stands. With neither field set, it has ended and no other is known.
type AttemptState struct {
	Live bool
	// Restarted is how it ended, or what ended its gang, if another attempt takes its place.
	Restarted model.Outcome
}

// ForbidRequeue has an attempt's task, and its gang, fail if it is preempted or lost from now on,
// and returns once that is stored. The caller has checked that the app's owner asks for it.
func (m *Manager) ForbidRequeue(ctx context.Context, attempt Attempt) (AttemptState, error) {
	return command(ctx, m, func() (AttemptState, error) {
		a, err := m.apps.find(attempt.App)
		if err != nil {
			return AttemptState{}, err
		}
		if c, _, live := m.core.TaskRecord(attempt.Container); live && c.App == a.ID {
			return AttemptState{Live: true}, m.core.ForbidRequeue(c.ID)
		}
		if outcome := a.restartOf(attempt); outcome != "" || a.gangSize == 0 {
			return AttemptState{Restarted: outcome}, nil
		}
		// A member that has succeeded would still run again with the others.
		if others := m.core.SomeContainers(a.ID, 1); len(others) > 0 {
			return AttemptState{}, m.core.ForbidRequeue(others[0].ID)
		}
		return AttemptState{}, nil
	})
}

func (a *app) restartOf(attempt Attempt) model.Outcome {
	restarts, gang := a.Restarts, a.gangSize > 0
	if a.Final != nil {
		restarts, gang = a.Final.Restarts, a.Final.Gang
	}
	// A gang restarts whole, and the first to be listed is the member that caused it.
	if i := slices.IndexFunc(restarts, func(r model.Restart) bool {
		return r.Container == attempt.Container || gang && r.Attempt >= attempt.Number
	}); i >= 0 {
		return restarts[i].Outcome
	}
	return ""
}
