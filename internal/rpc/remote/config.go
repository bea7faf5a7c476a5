package remote

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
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

// History returns the versions of the config that are kept, newest first.
func (m *Manager) History(ctx context.Context) ([]*heddlev1.ConfigVersion, error) {
	return collect(0, func(token string) ([]*heddlev1.ConfigVersion, string, error) {
		page, err := m.ListConfigVersions(ctx, &heddlev1.ListConfigVersionsRequest{PageSize: pageSize, PageToken: token})
		return page.GetVersions(), page.GetNextPageToken(), err
	})
}
