package manager

import (
	"context"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// LogSources says where an app's output is.
type LogSources struct {
	// Nodes are those on which the app has run commands.
	Nodes []model.NodeID
	// Finished means that there will be no more.
	Finished bool
}

// LogSources answers an app's owner, and the admins of its queue.
func (m *Manager) LogSources(ctx context.Context, caller model.Caller, id model.AppID) (LogSources, error) {
	return storedQuery(ctx, m, func() (LogSources, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return LogSources{}, err
		}
		if err := m.checkManages(caller, a); err != nil {
			return LogSources{}, err
		}
		return LogSources{Nodes: slices.Clone(a.Hosts), Finished: a.Final != nil}, nil
	})
}
