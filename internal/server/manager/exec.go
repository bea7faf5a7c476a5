package manager

import (
	"context"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// ExecTarget is the container that a command is to run in.
type ExecTarget struct {
	model.Container
	Submitted model.Time
}

// ExecTarget returns an app's first running task that has the group and the index, where those are
// given. It answers only the owner, as whom the command would run.
func (m *Manager) ExecTarget(ctx context.Context, caller model.Caller, id model.AppID, group string, index *int32) (ExecTarget, error) {
	return storedQuery(ctx, m, func() (ExecTarget, error) {
		a, err := m.apps.find(id)
		switch {
		case err != nil:
			return ExecTarget{}, err
		case caller.User != a.user:
			return ExecTarget{}, model.Refuse(model.Denied, "", "%s belongs to %s, and only its owner may run a command in it", id, a.user)
		case a.Final != nil:
			return ExecTarget{}, model.Refuse(model.Conflict, "", "%s has finished", id)
		}
		c, found := m.core.FirstRunning(id, group, index)
		switch session := m.nodeSession(c.Node); {
		case !found && (group != "" || index != nil):
			err = model.Refuse(model.Conflict, "", "%s has no such task running: 'heddle tasks %[1]s' lists its tasks", id)
		case !found:
			err = model.Refuse(model.Conflict, "", "%s has no task running: 'heddle why %[1]s' says why", id)
		case session == nil:
			err = model.Refuse(model.Conflict, "", "the task's node, %s, is not connected", c.Node)
		case !session.has(heddlev1.NodeFeature_NODE_FEATURE_EXEC):
			err = model.Refuse(model.Conflict, "", "%s, unless it is simulated", tooOld(c.Node, "run a command in a task"))
		}
		return ExecTarget{c, a.Submitted}, err
	})
}
