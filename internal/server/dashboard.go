package server

import (
	"net/http"
	"path/filepath"

	"github.com/heddle-sched/heddle/internal/server/api"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/web"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const chartFileName = "charts"

func (s *Server) newDashboard(local *api.Local) *web.Dashboard {
	return web.New(web.Options{
		Version: s.options.Version, ServerState: s.dashboardState, ViewerOf: s.viewerOf, Apps: heddlev1.NewApplicationServiceClient(local),
		ChartFile: filepath.Join(s.options.StateDir, chartFileName), Logger: s.options.Logger,
	})
}

func (s *Server) dashboardState() web.ServerState {
	switch leadership, _ := s.leaderState.Get(); {
	case leadership.Term != nil:
		term := leadership.Term
		return web.ServerState{Role: web.Leading, Term: web.Term{Manager: term.Manager, Configs: term.Reloader, Usage: term.Usage}}
	case leadership.Loading:
		return web.ServerState{Role: web.Recovering}
	default:
		return web.ServerState{Role: web.Standby, Leader: leadership.Leader}
	}
}

// viewerOf returns nil for a reader, and for everyone with --insecure.
func (s *Server) viewerOf(r *http.Request) *web.Viewer {
	session := auth.CredentialOf(r.Context())
	if session == nil || session.Kind != auth.User {
		return nil
	}
	user, token := s.authority.Restore(session)
	return &web.Viewer{Caller: user.Caller(), Credential: string(user.ID), Metadata: callerWithToken(r, token)}
}
