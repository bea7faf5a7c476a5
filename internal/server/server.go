// Package server puts a whole manager together: the store, the loop, the queue file's watcher, and
// the gRPC and HTTP ports. The store and the ports last as long as the process. The rest belongs to
// a term, which is one period of leadership.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/queuefile/watch"
	"github.com/heddle-sched/heddle/internal/rpc/position"
	"github.com/heddle-sched/heddle/internal/server/api"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// shutdownGrace is how long peers have to take what they were being sent.
const shutdownGrace = 2 * time.Second

// Server is a running manager.
type Server struct {
	options     Options
	registry    *prometheus.Registry
	metrics     *exporter.Service
	file        *watch.File
	store       *store.Store
	leaderState *api.LeaderState
	health      *health.Server
	// queueFile is what each term makes its reloader from.
	queueFile reload.Options
	// lastSeen has the latest position of the state that this server has seen.
	lastSeen *position.File
	security
	yarn yarnGateway
	// first is the term that began before the ports were served, if one did, until lead takes it.
	first *term
	// ownsQueueFile says that none was named, so that the server writes one.
	ownsQueueFile bool
	// fileChanged is signalled when the queue file may have changed.
	fileChanged chan struct{}

	stop context.CancelFunc
	// done is closed when everything has stopped, and err is then why.
	done chan struct{}
	err  error
}

// Start returns once both ports are bound. The server runs until ctx ends or Close is called.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options, registry: prometheus.NewRegistry(), done: make(chan struct{}), fileChanged: make(chan struct{}, 1)}
	if err := s.prepare(ctx); err != nil {
		s.abandon()
		return nil, err
	}
	s.options.Logger.Info("listening", "grpc", s.Addr(), "http", s.HTTPAddr(), "version", s.options.Version)
	s.announceSecurity()
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		s.err = errors.Join(s.run(ctx), s.store.Close(), s.lastSeen.Close(), s.closeSecurity())
	}()
	return s, nil
}

// Addr returns the address of the gRPC port.
func (s *Server) Addr() string { return s.options.Listener.Addr().String() }

// HTTPAddr returns the address of the HTTP port.
func (s *Server) HTTPAddr() string { return s.options.HTTPListener.Addr().String() }

// ConfigStatus says which config is in force, and what was last refused. It must not be changed,
// and is nil unless the server leads.
func (s *Server) ConfigStatus() *heddlev1.ConfigStatus {
	if leadership, _ := s.leaderState.Get(); leadership.Term != nil {
		return leadership.Term.Reloader.Status()
	}
	return nil
}

// Wait returns once the server has stopped, with nil if it was asked to.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

// Close stops the server, and waits for it.
func (s *Server) Close() error {
	s.stop()
	return s.Wait()
}

// prepare does all that can fail before the server is reachable.
func (s *Server) prepare(ctx context.Context) (err error) {
	o := &s.options
	if err := o.checkSecurity(); err != nil {
		return err
	}
	if err := o.complete(); err != nil {
		return err
	}
	if err := cmp.Or(o.checkExposure(), o.Yarn.check()); err != nil {
		return err
	}
	s.ownsQueueFile = o.ConfigPath == ""
	if err := o.locateConfig(); err != nil {
		return err
	}
	s.metrics = exporter.NewService(s.registry, o.Version, o.Commit)
	s.file = watch.New(o.ConfigPath)
	host, _ := os.Hostname() // Without one, the path alone tells this server's file from others'.
	s.queueFile = reload.Options{
		Host: host, Path: o.ConfigPath, File: s.file, Shared: len(o.Etcd.Endpoints) > 0, Placeholder: []byte(defaultQueueFile),
		Logger: o.Logger, Metrics: s.metrics,
	}
	if s.ownsQueueFile {
		s.queueFile.Rewrite = s.rewriteQueueFile
	}
	s.leaderState = api.NewLeaderState()
	s.store, err = store.Open(ctx, store.Options{Dir: o.StateDir, Etcd: o.Etcd, Program: o.Program, Logger: o.Logger})
	if err != nil {
		return err
	}
	// After the store's lock, which says better than a busy port that a server is here already.
	if err := o.listen(); err != nil {
		return err
	}
	// Before anything is written to a state that may be the wrong one.
	if err := s.checkHistory(ctx); err != nil {
		return err
	}
	if err := s.openSecurity(ctx); err != nil {
		return err
	}
	if err := s.openYarn(ctx); err != nil {
		return err
	}
	if len(o.Etcd.Endpoints) > 0 {
		err = s.prepareToStandBy(ctx)
	} else {
		// With a store of its own there is nobody to wait for, so what is wrong is said at once.
		s.first, err = s.campaign(ctx)
	}
	if err != nil {
		return err
	}
	return s.securePorts(ctx)
}

func (s *Server) checkHistory(ctx context.Context) (err error) {
	if err := os.MkdirAll(s.options.StateDir, 0o700); err != nil {
		return err
	}
	s.lastSeen, err = position.Open(s.options.StateDir, s.options.Logger)
	if err != nil {
		return err
	}
	return history.Check(ctx, s.store, s.lastSeen)
}

// prepareToStandBy makes the state directory that of a server on etcd.
func (s *Server) prepareToStandBy(ctx context.Context) error {
	if err := s.store.MarkDir(s.options.StateDir); err != nil {
		return fmt.Errorf("mark the state directory as that of a server on etcd: %w", err)
	}
	if !s.lacksQueueFile() {
		return nil
	}
	records, err := s.store.Backup(ctx)
	if err != nil {
		return err
	}
	return s.writeQueueFile(ctx, records)
}

// abandon undoes whatever part of prepare worked.
func (s *Server) abandon() {
	if s.first != nil {
		_ = s.first.end() // It has served nobody.
	}
	if s.store != nil {
		_ = s.store.Close() // The first error is the one to tell.
	}
	if s.lastSeen != nil {
		_ = s.lastSeen.Close() // Its writes report their own errors.
	}
	_ = s.closeSecurity() // Nothing was written.
	for _, listener := range []net.Listener{s.options.Listener, s.options.HTTPListener, s.yarn.listener, s.yarn.pages} {
		if listener != nil {
			_ = listener.Close() // It has served nobody.
		}
	}
}

func (s *Server) run(ctx context.Context) error {
	o := &s.options
	defer s.file.Close()
	group, ctx := errgroup.WithContext(ctx)
	spawn := func(run func()) { group.Go(func() error { run(); return nil }) }

	graceOver, endGrace := context.WithCancel(context.Background())
	defer endGrace()

	services := api.NewServices(api.Options{
		LeaderState:  s.leaderState,
		State:        s.store,
		Stopping:     ctx.Done(),
		Authority:    s.authority,
		TLS:          s.tls,
		Audit:        s.audit,
		Yarn:         s.yarn.Gateway,
		Servers:      s.servers.current,
		OtherServers: s.servers.others,
		DashboardURL: s.DashboardURL(),
		AdminUsers:   o.AdminUsers,
		Version:      o.Version,
		HTTPAddress:  s.HTTPAddr(),
		Logger:       o.Logger,
		Metrics:      s.metrics,
	})
	var rpc *grpc.Server
	rpc, s.health = services.NewServer()
	api.SetHealth(s.health, s.first != nil)
	local, err := services.NewLocal()
	if err != nil {
		return err
	}
	httpAPI, err := s.newHTTPAPI(ctx, local)
	if err != nil {
		return err
	}
	spawn(func() { local.Serve(ctx) })
	dashboard := s.newDashboard(local)
	spawn(func() { dashboard.Run(ctx) })
	web := s.newWebServer(ctx, dashboard, httpAPI)
	web.Handler = s.guardHTTP(web.Handler)

	group.Go(func() error { return s.lead(ctx) })
	spawn(func() { s.maintainSecurity(ctx) })
	if o.TuneGC {
		spawn(func() { s.tuneGC(ctx) })
	}
	s.serveYarn(ctx, group)
	if !o.NoWatch {
		spawn(func() {
			s.file.Run(ctx, s.fileChanged, func(err error) { o.Logger.Warn("polling the queue file, which cannot be watched", "error", err) })
		})
	}
	group.Go(func() error {
		if err := rpc.Serve(handshakeListener{o.Listener, graceOver}); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			return fmt.Errorf("serve gRPC: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		if err := web.Serve(o.HTTPListener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve HTTP: %w", err)
		}
		return nil
	})

	<-ctx.Done()
	o.Logger.Info("shutting down")
	s.health.Shutdown()
	defer time.AfterFunc(shutdownGrace, endGrace).Stop()
	spawn(func() {
		if web.Shutdown(graceOver) != nil {
			_ = web.Close() // It fails only for listeners, which Shutdown has closed.
		}
	})
	// Streams end as the manager stops. Only a peer that does not read can hold this up.
	defer context.AfterFunc(graceOver, rpc.Stop)()
	rpc.GracefulStop()
	return group.Wait()
}
