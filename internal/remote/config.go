package remote

import (
	"context"

	"github.com/heddle-sched/heddle/internal/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Reload has the manager read its queue file. If it refuses the file, the error is a
// config.Problems.
func (m *Manager) Reload(ctx context.Context) (*heddlev1.ReloadConfigResponse, error) {
	reply, err := m.ReloadConfig(ctx, &heddlev1.ReloadConfigRequest{})
	first := wire.ReadReloadError(err)
	if len(first) == 0 {
		return reply, err
	}
	// An error has room for only the first few problems; the status has them all.
	if file, err := m.GetConfigStatus(ctx, &heddlev1.GetConfigStatusRequest{}); err == nil && file.GetStatus().GetRefused() {
		return nil, wire.ReadProblems(file.GetStatus().GetLastRefusal().GetProblems())
	}
	return nil, first
}
