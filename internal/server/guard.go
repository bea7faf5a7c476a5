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
	"github.com/heddle-sched/heddle/internal/server/yarn"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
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
		path := r.URL.Path
		isPage := path == "/" || path == "/"+auth.SignInPath
		if !isPage && !strings.HasPrefix(path, web.Prefix) {
			r = auth.WithoutCookies(r) // Only the dashboard has the key that goes with one.
		}
		switch {
		case isPage:
			page.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.EscapedPath(), httpapi.Prefix): // It has its own check.
			routes.ServeHTTP(w, r)
		case path == metricsPath:
			metrics.ServeHTTP(w, r)
		case strings.HasPrefix(path, yarn.RESTPrefix):
			guard.Metrics(routes).ServeHTTP(w, r)
		// The sign-in page needs the first. The second only leads to a port that has its own guard.
		case strings.HasPrefix(path, web.StaticPrefix), strings.HasPrefix(path, launch.ProxyPrefix):
			routes.ServeHTTP(w, r)
		default:
			data.ServeHTTP(w, r)
		}
	})
}

// DashboardURL returns the dashboard's address.
func (s *Server) DashboardURL() string {
	address := url.URL{Scheme: "http", Host: s.publicAddress(s.options.HTTPListener), Path: "/"}
	if s.servesHTTPS() {
		address.Scheme = "https"
	}
	return address.String()
}

// publicAddress gives a port that is bound to every address the advertised host, or else the machine's name.
func (s *Server) publicAddress(listener net.Listener) string {
	bound, ok := listener.Addr().(*net.TCPAddr)
	if !ok || !bound.IP.IsUnspecified() {
		return listener.Addr().String()
	}
	host, _, err := net.SplitHostPort(s.options.Advertise)
	if err != nil {
		host, err = os.Hostname()
	}
	if err != nil {
		host = "localhost"
	}
	return net.JoinHostPort(host, strconv.Itoa(bound.Port))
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
