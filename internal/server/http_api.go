package server

import (
	"context"
	"errors"
	"net/http"

	"google.golang.org/grpc/metadata"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server/api"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/httpapi"
)

// A web page cannot send the header to another site, so asking for it keeps pages from running jobs.
var errNoName = errors.New(`this server runs with --insecure: say who you are as "Authorization: Bearer NAME"`)

func (s *Server) newHTTPAPI(ctx context.Context, local *api.Local) (http.Handler, error) {
	return httpapi.New(ctx, httpapi.Options{Conn: local, Authenticate: s.httpCaller})
}

// httpCaller takes nothing but a bearer token: a browser sends cookies and passwords by itself.
func (s *Server) httpCaller(r *http.Request) (httpapi.Caller, error) {
	token := auth.BearerToken(r.Header.Get("Authorization"))
	switch {
	case !s.options.Insecure:
		return callerWithToken(r, token), auth.Guard{Authority: s.authority, Audit: s.audit}.CheckToken(r, token)
	case token == "":
		return nil, errNoName
	}
	return metadata.Pairs(api.PeerKey, r.RemoteAddr, dial.UserKey, token), nil
}

func callerWithToken(r *http.Request, token string) metadata.MD {
	return metadata.Pairs(api.PeerKey, r.RemoteAddr, dial.TokenKey, "Bearer "+token)
}
