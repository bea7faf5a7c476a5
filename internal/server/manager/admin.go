package manager

import (
	"context"
	"iter"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// AuthorizeAdmin refuses a caller who does not administer root.
func (m *Manager) AuthorizeAdmin(ctx context.Context, caller model.Caller) error {
	_, err := query(allowance.Exempt(ctx), m, func() (struct{}, error) { return struct{}{}, m.core.AuthorizeAdmin(caller) })
	return err
}

// Reload applies a config whole, or refuses it. What record returns is stored in the same commit
// as the apps that the reload moves. It runs on the loop.
func (m *Manager) Reload(ctx context.Context, cfg *config.Config, record func(warnings []string) []store.Change) (warnings []string, err error) {
	return command(ctx, m, func() ([]string, error) {
		warnings, err := m.core.Reload(cfg)
		if err == nil && record != nil {
			m.recorder.Add(record(warnings)...)
		}
		return warnings, err
	})
}

// Audit recounts the totals from the containers.
func (m *Manager) Audit(ctx context.Context, caller model.Caller) (model.AuditReport, error) {
	report, err := read(ctx, m, allowance.Audit, atOnce, func() (model.AuditReport, error) {
		if err := m.core.AuthorizeAdmin(caller); err != nil {
			return model.AuditReport{}, err
		}
		return m.core.Audit(), nil
	})
	if err != nil {
		return report, err
	}
	m.options.Metrics.Audit(len(report.Problems))
	for _, problem := range report.Problems {
		m.log.Error("the totals differ from their recount", "problem", problem)
	}
	return report, nil
}

// Node returns a node's status.
func (m *Manager) Node(ctx context.Context, id model.NodeID) (model.NodeStatus, error) {
	return query(ctx, m, func() (model.NodeStatus, error) { return m.nodeStatus(id) })
}

func (m *Manager) nodeStatus(id model.NodeID) (model.NodeStatus, error) {
	if lost := m.lost.byID[id]; lost != nil {
		return m.lostStatus(lost), nil
	}
	status, ok := m.core.Node(id)
	if !ok {
		return status, model.Refuse(model.NotFound, "node", "there is no node %.253q", id)
	}
	return status, nil
}

// Nodes yields the nodes whose names come after one. It reads a few at a time.
func (m *Manager) Nodes(ctx context.Context, after model.NodeID) iter.Seq2[model.NodeStatus, error] {
	return stepwise(ctx, m, after, func(after model.NodeID) (s step[model.NodeStatus, model.NodeID]) {
		s.items = m.nodesAfter(after, copiesPerStep)
		s.more = len(s.items) == copiesPerStep
		if s.more {
			s.last = s.items[len(s.items)-1].ID
		}
		return s
	})
}

// Drain stops new grants on a node, now or from a planned time.
func (m *Manager) Drain(ctx context.Context, caller model.Caller, id model.NodeID, drain model.Drain) (model.NodeStatus, error) {
	return m.changeNode(ctx, caller, id, func() error {
		if m.lost.byID[id] != nil {
			return model.Refuse(model.NotFound, "node", "%s is lost, and can be drained once it is back", id)
		}
		return m.core.Drain(id, drain)
	})
}

// Undrain lets a node take work again.
func (m *Manager) Undrain(ctx context.Context, caller model.Caller, id model.NodeID) (model.NodeStatus, error) {
	return m.changeNode(ctx, caller, id, func() error {
		if _, known := m.core.NodeRecord(id); !known && m.lost.byID[id] != nil {
			return nil
		}
		return m.core.Undrain(id)
	})
}

func (m *Manager) changeNode(ctx context.Context, caller model.Caller, id model.NodeID, change func() error) (model.NodeStatus, error) {
	return command(ctx, m, func() (model.NodeStatus, error) {
		if err := m.core.AuthorizeAdmin(caller); err != nil {
			return model.NodeStatus{}, err
		}
		before, _ := m.core.NodeRecord(id)
		if err := change(); err != nil {
			return model.NodeStatus{}, err
		}
		if after, _ := m.core.NodeRecord(id); after.Draining != before.Draining || after.DrainAt != before.DrainAt {
			m.announceDrain(id)
		}
		return m.nodeStatus(id)
	})
}

// Reserve moves idle capacity between stacks of owners, and returns the node's slices.
func (m *Manager) Reserve(ctx context.Context, caller model.Caller, r model.Reservation) ([]model.SliceStatus, error) {
	return command(ctx, m, func() (slices []model.SliceStatus, err error) {
		if err := m.core.Reserve(caller, r); err != nil {
			return nil, err
		}
		if node, present := m.core.Node(r.Node); present {
			return node.Slices, nil
		}
		for _, slice := range m.core.Reservations() {
			if slice.Node == r.Node {
				slices = append(slices, slice)
			}
		}
		return slices, nil
	})
}

// Reservations returns every reserved slice.
func (m *Manager) Reservations(ctx context.Context) ([]model.SliceStatus, error) {
	return read(ctx, m, allowance.List, atOnce, func() ([]model.SliceStatus, error) { return m.core.Reservations(), nil })
}
