package manager

import (
	"context"

	"github.com/heddle-sched/heddle/scheduler"
)

// Snapshot copies the core's state, for scheduler.Restore to make another core of, off the loop.
func (m *Manager) Snapshot(ctx context.Context) (*scheduler.Snapshot, error) {
	return query(ctx, m, func() (*scheduler.Snapshot, error) { return m.core.Snapshot(), nil })
}
