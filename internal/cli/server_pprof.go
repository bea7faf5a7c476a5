package cli

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/heddle-sched/heddle/internal/server/auth"
)

// serveProfiles serves Go's profiles until stop is called; with no address, it does nothing. They
// take no credential, so they have a port of their own, which only this machine can reach.
func serveProfiles(address string, logger *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, usagef("--pprof: %v; write HOST:PORT, as in 127.0.0.1:6060", err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, usagef("--pprof %s is not a loopback address, and profiles take no credential: use 127.0.0.1", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("--pprof: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	profiles := &http.Server{Handler: auth.LocalOnly(routes, nil), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = profiles.Serve(listener) }() // The manager does not depend on it.
	logger.Info("serving profiles", "pprof", listener.Addr().String())
	return func() { _ = profiles.Close() }, nil
}
