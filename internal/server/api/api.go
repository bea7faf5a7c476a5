// Package api serves Heddle's gRPC services. It says who is calling, reads requests and writes
// replies; the manager decides everything.
package api

import (
	"context"
	"crypto/tls"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/yarn"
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

// Options are all required, but for those that --insecure leaves out.
type Options struct {
	LeaderState *LeaderState
	// State is read for backups.
	State *store.Store
	// Stopping is closed when the server shuts down.
	Stopping <-chan struct{}
	// Authority and TLS are nil for a server that believes callers about who they are.
	Authority *auth.Authority
	TLS       *tls.Config
	Audit     *auditlog.Log
	// Yarn is nil unless the server speaks YARN's protocols.
	Yarn *yarn.Gateway
	// Servers returns the addresses to write in a credential file.
	Servers func(context.Context) []string
	// OtherServers returns those that share the state, without waiting for the store.
	OtherServers func() []string
	// DashboardURL is where sign-in links lead.
	DashboardURL string
	// AdminUsers pass every access list, if there is no Authority.
	AdminUsers []config.User
	// Version and HTTPAddress are for GetServerInfo.
	Version, HTTPAddress string
	Logger               *slog.Logger
	Metrics              *exporter.Service
}

// Services are what the gRPC port and the calls within the process share.
type Services struct {
	options *Options
	admin   *admin
}

// NewServices returns the services, which no server has yet.
func NewServices(options Options) *Services {
	return &Services{&options, &admin{Options: options, planning: make(chan struct{}, plansAtOnce)}}
}

// NewServer returns the server for the gRPC port, and the health service in it.
func (s *Services) NewServer() (*grpc.Server, *health.Server) {
	transport := insecure.NewCredentials()
	if s.options.Authority != nil {
		transport = credentials.NewTLS(s.options.TLS)
	}
	server := s.newServer(transport, &gate{Options: s.options, rules: accessRules(), peerOf: directPeer})
	checks := health.NewServer()
	healthv1.RegisterHealthServer(server, checks)
	reflection.Register(server)
	return server, checks
}

func (s *Services) newServer(transport credentials.TransportCredentials, gate *gate) *grpc.Server {
	options := s.options
	server := grpc.NewServer(
		grpc.Creds(transport),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(protocol.MaxRequestBytes),
		grpc.MaxHeaderListSize(maxMetadataBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minClientPing, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(gate.unary),
		grpc.StreamInterceptor(gate.stream),
		grpc.WaitForHandlers(true),
	)
	heddlev1.RegisterApplicationServiceServer(server, &applications{metrics: options.Metrics})
	heddlev1.RegisterNodeServiceServer(server, &nodes{otherServers: options.OtherServers, log: options.Logger})
	heddlev1.RegisterAdminServiceServer(server, s.admin)
	heddlev1.RegisterCredentialServiceServer(server, &creds{servers: options.Servers, authority: options.Authority, dashboardURL: options.DashboardURL})
	heddlev1.RegisterYarnServiceServer(server, &yarnService{gateway: options.Yarn})
	return server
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
		heddlev1.CredentialService_ServiceDesc.ServiceName, heddlev1.YarnService_ServiceDesc.ServiceName,
	} {
		checks.SetServingStatus(service, verdict)
	}
}

func (g *gate) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	began := time.Now()
	reply, err := g.serve(ctx, info.FullMethod, request, func(ctx context.Context, c *call) (any, error) {
		if err := c.inspect(ctx, request); err != nil {
			return nil, err
		}
		return handle(ctx, request)
	})
	g.Metrics.Call(strings.TrimPrefix(info.FullMethod, "/"), status.Code(err), time.Since(began))
	return reply, err
}

func (g *gate) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	method := strings.TrimPrefix(info.FullMethod, "/")
	g.Metrics.StreamOpened(method)
	_, err := g.serve(stream.Context(), info.FullMethod, nil, func(ctx context.Context, c *call) (any, error) {
		return nil, c.guard(ctx, stream, func(stream grpc.ServerStream) error { return handle(service, stream) })
	})
	g.Metrics.StreamEnded(method, status.Code(err))
	return err
}

// serve runs a handler with the term and the caller in its context, and gives its error a status.
func (g *gate) serve(ctx context.Context, method string, request any, handle func(context.Context, *call) (any, error)) (reply any, err error) {
	c := &call{gate: g, method: method, rule: g.rules[method], request: request, peer: g.peerOf(ctx)}
	defer func() {
		if fault := recover(); fault != nil {
			g.Metrics.InternalError()
			g.Logger.Error("a call panicked", "method", method, "panic", fault, "stack", string(debug.Stack()))
			err = manager.ErrInternal
		}
		err = statusOf(c.term.explain(err))
		c.recordEnd(reply, err)
	}()
	ctx, err = c.admit(ctx)
	if err != nil {
		return nil, err
	}
	return handle(ctx, c)
}
