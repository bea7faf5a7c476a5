package remote

import (
	"context"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/wire"
	"github.com/heddle-sched/heddle/internal/yamldoc"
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
		return nil, Problems(file.GetStatus().GetLastRefusal())
	}
	return nil, config.Problems(each(first, problem))
}

// Problems returns what a manager found wrong with a queue file.
func Problems(refusal *heddlev1.ConfigRefusal) config.Problems {
	return each(wire.ReadProblems(refusal.GetProblems()), problem)
}

func problem(p yamldoc.Problem) config.Problem {
	return config.Problem{File: p.File, Line: p.Line, Queue: config.Path(p.Subject), Field: p.Field, Message: p.Message, Remedy: p.Remedy}
}
