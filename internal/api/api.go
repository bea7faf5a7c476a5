// Package api serves Heddle's gRPC services. It says who is calling, reads requests and writes
// replies; the manager decides everything.
package api

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/manager"
	"github.com/heddle-sched/heddle/internal/store"
	"github.com/heddle-sched/heddle/internal/wire"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	// A connection whose other end has vanished is closed after both of these.
	pingAfter   = 30 * time.Second
	pingTimeout = 30 * time.Second
	// minClientPing is as often as gRPC's clients can be set to ping.
	minClientPing = 5 * time.Second

	maxMetadataBytes = 256 << 10
)

// Options are all required.
type Options struct {
	Office *Office
	// State is read for backups.
	State *store.Store
	// Stopping is closed when the server shuts down.
	Stopping <-chan struct{}
	// AdminUsers pass every access list.
	AdminUsers []config.User
	// Version and HTTPAddress are for GetServerInfo.
	Version, HTTPAddress string
	Logger               *slog.Logger
	Metrics              *exporter.Service
}

// NewServer returns a server with no TLS, which believes callers about who they are, and the
// health service in it.
func NewServer(options Options) (*grpc.Server, *health.Server) {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(wire.MaxRequestBytes),
		grpc.MaxHeaderListSize(maxMetadataBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minClientPing, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(options.unary),
		grpc.StreamInterceptor(options.stream),
		grpc.WaitForHandlers(true),
	)
	heddlev1.RegisterApplicationServiceServer(server, &applications{metrics: options.Metrics})
	heddlev1.RegisterNodeServiceServer(server, &nodes{})
	heddlev1.RegisterAdminServiceServer(server, &admin{Options: options, planning: make(chan struct{}, plansAtOnce)})
	checks := health.NewServer()
	healthv1.RegisterHealthServer(server, checks)
	reflection.Register(server)
	return server, checks
}

// SetHealth has the health service say whether the server leads.
func SetHealth(checks *health.Server, leading bool) {
	verdict := healthv1.HealthCheckResponse_NOT_SERVING
	if leading {
		verdict = healthv1.HealthCheckResponse_SERVING
	}
	for _, service := range []string{
		"", heddlev1.ApplicationService_ServiceDesc.ServiceName,
		heddlev1.NodeService_ServiceDesc.ServiceName, heddlev1.AdminService_ServiceDesc.ServiceName,
	} {
		checks.SetServingStatus(service, verdict)
	}
}

func (o *Options) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	began := time.Now()
	err = o.serve(ctx, info.FullMethod, func(ctx context.Context) (err error) {
		reply, err = handle(ctx, request)
		return err
	})
	o.Metrics.Call(strings.TrimPrefix(info.FullMethod, "/"), status.Code(err), time.Since(began))
	return reply, err
}

func (o *Options) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	method := strings.TrimPrefix(info.FullMethod, "/")
	o.Metrics.StreamOpened(method)
	err := o.serve(stream.Context(), info.FullMethod, func(ctx context.Context) error {
		return handle(service, identifiedStream{ServerStream: stream, ctx: ctx})
	})
	o.Metrics.StreamEnded(method, status.Code(err))
	return err
}

// serve runs a handler with the caller in its context, and gives its error a status.
func (o *Options) serve(ctx context.Context, method string, handle func(context.Context) error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			o.Metrics.InternalError()
			o.Logger.Error("a call panicked", "method", method, "panic", fault, "stack", string(debug.Stack()))
			err = manager.ErrInternal
		}
		err = statusOf(err)
	}()
	if ctx, err = o.Office.enter(ctx, method); err != nil {
		return err
	}
	if ctx, err = identify(ctx, o.AdminUsers); err != nil {
		return err
	}
	return handle(ctx)
}

type identifiedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s identifiedStream) Context() context.Context { return s.ctx }
