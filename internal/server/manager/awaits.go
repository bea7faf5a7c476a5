package manager

import (
	"context"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Awaits reports whether the stored state expects a node that has yet to register in this term.
func (m *Manager) Awaits(ctx context.Context, id model.NodeID) (bool, error) {
	return query(allowance.Exempt(ctx), m, func() (bool, error) {
		n := m.nodes[id]
		return n != nil && n.instance == "", nil
	})
}
