package server

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/httpapi"
	"github.com/heddle-sched/heddle/internal/server/web"
)

// servesHTTPS reports whether the HTTP port has TLS, and needs a credential even for metrics.
func (s *Server) servesHTTPS() bool {
	address, ok := s.options.HTTPListener.Addr().(*net.TCPAddr)
	return ok && !address.IP.IsLoopback() && !s.options.Insecure
}

// guardHTTP protects every route of the HTTP port but the probes.
func (s *Server) guardHTTP(routes http.Handler) http.Handler {
	guarded := routes
	if !s.options.Insecure {
		guarded = s.requireCredentials(routes)
	}
	if address, ok := s.options.HTTPListener.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() {
		guarded = auth.LocalOnly(guarded, s.audit)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
			routes.ServeHTTP(w, r)
		} else {
			// With --insecure, viewers cannot be told apart. Otherwise the guard names the payer.
			guarded.ServeHTTP(w, r.WithContext(allowance.For(r.Context(), "the dashboard")))
		}
	})
}

func (s *Server) requireCredentials(routes http.Handler) http.Handler {
	guard := auth.Guard{Authority: s.authority, Audit: s.audit, SignInPage: web.NewSignInPage()}
	page, data, metrics := guard.Page(routes), guard.Data(routes), routes
	if s.servesHTTPS() {
		metrics = guard.Metrics(routes)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/" || path == "/"+auth.SignInPath:
			page.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.EscapedPath(), httpapi.Prefix): // It has its own check.
			routes.ServeHTTP(w, r)
		case path == metricsPath:
			metrics.ServeHTTP(w, r)
		case strings.HasPrefix(path, web.StaticPrefix): // The sign-in page needs them.
			routes.ServeHTTP(w, r)
		default:
			data.ServeHTTP(w, r)
		}
	})
}

// DashboardURL returns the dashboard's address. For a port that is bound to every address, it has
// the advertised host, or else the machine's name.
func (s *Server) DashboardURL() string {
	address := url.URL{Scheme: "http", Host: s.HTTPAddr(), Path: "/"}
	if s.servesHTTPS() {
		address.Scheme = "https"
	}
	if bound, ok := s.options.HTTPListener.Addr().(*net.TCPAddr); ok && bound.IP.IsUnspecified() {
		host, _, err := net.SplitHostPort(s.options.Advertise)
		if err != nil {
			host, err = os.Hostname()
		}
		if err != nil {
			host = "localhost"
		}
		address.Host = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	}
	return address.String()
}

// SignInLink returns a link to the dashboard, which signs in with the server's admin credential
// unless the server is insecure.
func (s *Server) SignInLink() (string, error) {
	if s.options.Insecure {
		return s.DashboardURL(), nil
	}
	file, err := credfile.Load(s.adminFile.Path)
	if err != nil {
		return "", err
	}
	admin, err := s.authority.Verify(file.Token)
	if err != nil {
		return "", err
	}
	link, _ := s.authority.SignInLink(admin)
	return s.DashboardURL() + link, nil
}
