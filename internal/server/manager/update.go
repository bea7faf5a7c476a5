package manager

import (
	"context"
	"slices"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Update changes the settings of an app that has not finished, and returns its status.
func (m *Manager) Update(ctx context.Context, caller model.Caller, id model.AppID, update model.AppUpdate) (*model.AppStatus, error) {
	return command(ctx, m, func() (*model.AppStatus, error) {
		a, err := m.findUnfinished(id)
		if err != nil {
			return nil, err
		}
		if err := m.core.Update(caller, id, update); err != nil {
			return nil, err
		}
		m.recorder.Updated(a.App)
		if update.Timeout != nil {
			for _, c := range m.core.AppContainers(id) {
				if session := m.nodeSession(c.Node); session != nil && c.Launched {
					session.setTimeout(&c.Container)
				}
			}
		}
		return m.status(a), nil
	})
}

// setTimeout tells a node, which keeps time for itself in case the manager is away.
func (s *NodeSession) setTimeout(c *model.Container) {
	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_SetTimeout{SetTimeout: &heddlev1.SetTimeout{
		ContainerId: c.ID.String(), Timeout: protocol.Duration(c.Group.Timeout),
	}}})
}

// KillTasks ends some of a job's tasks for good, and returns those that had yet to end.
func (m *Manager) KillTasks(ctx context.Context, caller model.Caller, id model.AppID, group string, indexes model.Indexes, message string) (model.Indexes, error) {
	return command(ctx, m, func() (model.Indexes, error) {
		a, err := m.apps.find(id)
		switch {
		case err != nil:
			return nil, err
		case a.Final != nil:
			return nil, m.checkManages(caller, a)
		}
		return m.core.KillTasks(caller, id, group, indexes, message)
	})
}

func (m *Manager) findUnfinished(id model.AppID) (*app, error) {
	a, err := m.apps.find(id)
	if err == nil && a.Final != nil {
		return nil, model.Refuse(model.Conflict, "", "%s has finished", id)
	}
	return a, err
}

// endedBefore returns the finished apps that a job comes after. The core has forgotten them.
func (r *registry) endedBefore(job *model.Job) (ended []model.EndedApp) {
	for _, id := range slices.Concat(job.After, job.AfterAny) {
		if a := r.byID[id]; a != nil && a.Final != nil {
			ended = append(ended, model.EndedApp{ID: id, State: a.Final.State})
		}
	}
	return ended
}
