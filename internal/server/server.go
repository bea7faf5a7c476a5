// Package server puts a whole manager together: the loop, the queue file's watcher, and the gRPC
// and HTTP ports.
package server

import (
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

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/api"
	"github.com/heddle-sched/heddle/internal/manager"
	"github.com/heddle-sched/heddle/internal/reload"
	"github.com/heddle-sched/heddle/internal/watch"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// shutdownGrace is how long peers have to take what they were being sent.
const shutdownGrace = 2 * time.Second

// Server is a running manager.
type Server struct {
	options  Options
	registry *prometheus.Registry
	metrics  *exporter.Service
	file     *watch.File
	manager  *manager.Manager
	reloader *reload.Reloader

	stop context.CancelFunc
	// done is closed when everything has stopped, and err is then why.
	done chan struct{}
	err  error
}

// Start returns once both ports are bound. The server runs until ctx ends or Close is called.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options, registry: prometheus.NewRegistry(), done: make(chan struct{})}
	if err := s.prepare(ctx); err != nil {
		for _, listener := range []net.Listener{s.options.Listener, s.options.HTTPListener} {
			if listener != nil {
				_ = listener.Close() // It has served nobody.
			}
		}
		return nil, err
	}
	s.options.Logger.Info("listening", "grpc", s.Addr(), "http", s.HTTPAddr(), "epoch", s.options.Epoch, "version", s.options.Version)
	s.options.Logger.Warn("running without TLS or authentication: callers are whoever they say they are", "admins", s.options.AdminUsers)
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		s.err = s.run(ctx)
	}()
	return s, nil
}

// Addr returns the address of the gRPC port.
func (s *Server) Addr() string { return s.options.Listener.Addr().String() }

// HTTPAddr returns the address of the HTTP port.
func (s *Server) HTTPAddr() string { return s.options.HTTPListener.Addr().String() }

// ConfigPath returns the queue file's absolute path.
func (s *Server) ConfigPath() string { return s.options.ConfigPath }

// ConfigStatus says which config is in force, and what was last refused. It must not be changed.
func (s *Server) ConfigStatus() *heddlev1.ConfigStatus { return s.reloader.Status() }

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

// prepare does all that can fail, and starts no goroutine.
func (s *Server) prepare(ctx context.Context) (err error) {
	o := &s.options
	if err := o.complete(); err != nil {
		return err
	}
	if err := o.checkExposure(); err != nil {
		return err
	}
	if err := o.locateConfig(); err != nil {
		return err
	}
	s.metrics = exporter.NewService(s.registry, o.Version, o.Commit)
	s.file = watch.New(o.ConfigPath)
	s.reloader, err = reload.Start(ctx, reload.Options{Path: o.ConfigPath, File: s.file, Logger: o.Logger, Metrics: s.metrics}, s.newManager)
	if err != nil {
		return err
	}
	return o.listen()
}

func (s *Server) newManager(cfg *config.Config) (target reload.Target, err error) {
	o := &s.options
	s.manager, err = manager.New(cfg, manager.Options{
		Epoch:             o.Epoch,
		HeartbeatInterval: o.HeartbeatInterval,
		NodeExpiry:        o.NodeExpiry,
		AppExpiry:         o.AppExpiry,
		GrantExpiry:       o.GrantExpiry,
		FinishedAge:       o.FinishedAge,
		FinishedApps:      o.FinishedApps,
		Logger:            o.Logger,
		Metrics:           s.metrics,
	})
	return s.manager, err
}

func (s *Server) run(ctx context.Context) error {
	o := &s.options
	defer s.file.Close()
	group, ctx := errgroup.WithContext(ctx)
	spawn := func(run func()) { group.Go(func() error { run(); return nil }) }

	rpc, health := api.NewServer(api.Options{
		Manager:     s.manager,
		Reloader:    s.reloader,
		AdminUsers:  o.AdminUsers,
		Version:     o.Version,
		HTTPAddress: s.HTTPAddr(),
		Logger:      o.Logger,
		Metrics:     s.metrics,
	})
	web := s.newWebServer(ctx)

	group.Go(func() error { return s.manager.Run(ctx) })
	spawn(func() { s.reloadOnHangup(ctx, o.Hangups) })
	if !o.NoWatch {
		changed := make(chan struct{}, 1)
		spawn(func() { s.reloader.Follow(ctx, changed) })
		spawn(func() {
			s.file.Run(ctx, changed, func(err error) { o.Logger.Warn("polling the queue file, which cannot be watched", "error", err) })
		})
	}
	group.Go(func() error {
		if err := rpc.Serve(o.Listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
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
	health.Shutdown()
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	spawn(func() {
		if web.Shutdown(grace) != nil {
			_ = web.Close() // It fails only for listeners, which Shutdown has closed.
		}
	})
	// Streams end as the manager stops. Only a peer that does not read can hold this up.
	defer context.AfterFunc(grace, rpc.Stop)()
	rpc.GracefulStop()
	return group.Wait()
}

func (s *Server) reloadOnHangup(ctx context.Context, hangups <-chan os.Signal) {
	for {
		select {
		case <-hangups:
			_, _, err := s.reloader.Reload(ctx, heddlev1.ConfigSource_CONFIG_SOURCE_SIGNAL)
			if _, logged := errors.AsType[*reload.RefusedError](err); err != nil && !logged && ctx.Err() == nil {
				s.options.Logger.Error("the queue file could not be applied", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}
