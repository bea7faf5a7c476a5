package manager

import (
	"context"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler"
)

// Snapshot copies the core's state, for scheduler.Restore to make another core of, off the loop.
func (m *Manager) Snapshot(ctx context.Context) (*scheduler.Snapshot, error) {
	return read(ctx, m, allowance.Report, atOnce, func() (*scheduler.Snapshot, error) { return m.core.Snapshot(), nil })
}
