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
		progress := m.core.AppProgress(id)
		if a.Final != nil {
			progress.Queue = a.Final.Queue
		}
		if caller.User != a.user && !m.core.Administers(caller, progress.Queue) {
			return LogSources{}, model.Refuse(model.Denied, "", "%s belongs to %s, and %s is not an admin of %s", id, a.user, caller.User, progress.Queue)
		}
		return LogSources{Nodes: slices.Clone(a.Hosts), Finished: a.Final != nil}, nil
	})
}
