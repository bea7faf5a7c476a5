package server_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const anyPort = "127.0.0.1:0"

func TestAFirstStartNeedsNoSetUp(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	path := filepath.Join(state, "heddle", "queues.yaml")
	for _, queue := range []string{"root.default", "root.edited"} {
		running, err := server.Start(t.Context(), server.Options{Insecure: true, Listen: anyPort, HTTP: anyPort})
		ok(t, err)
		equal(t, "the queue file", path, running.ConfigPath())
		equal(t, "its warnings", nil, running.ConfigStatus().GetCurrent().GetWarnings())
		conn, err := dial.Connect(t.Context(), dial.Options{Server: running.Addr(), Insecure: true})
		ok(t, err)
		info, err := pb.NewAdminServiceClient(conn).GetServerInfo(t.Context(), &pb.GetServerInfoRequest{})
		ok(t, err)
		equal(t, "whoever started it is an admin", true, info.GetClusterAdmin())
		equal(t, "the HTTP address", running.HTTPAddr(), info.GetHttpAddress())
		ok(t, errorOf(pb.NewApplicationServiceClient(conn).SubmitApp(t.Context(), &pb.SubmitAppRequest{Job: job(queue, 1)})))
		ok(t, conn.Close(), running.Close(), os.WriteFile(path, []byte("root: {queues: {edited: {}}}"), 0o644))
	}
}

// Container ids are unique only if epochs are: a node ignores the launch of an id that it has.
func TestAQuickRestartHasALaterEpoch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var last uint64
		for range 2 {
			c := startCluster(t, oneQueue, server.Options{NoWatch: true})
			info, err := c.admin.GetServerInfo(c.ctx, &pb.GetServerInfoRequest{})
			ok(t, err)
			if info.GetEpoch() <= last {
				t.Errorf("epoch %d follows %d", info.GetEpoch(), last)
			}
			last = info.GetEpoch()
			pass(time.Millisecond)
		}
	})
}

// addressed is a listener that only claims an address. Nothing is bound.
type addressed struct {
	net.Listener
	address net.Addr
}

func (a addressed) Addr() net.Addr { return a.address }
func (a addressed) Close() error   { return nil }

func TestStartRefuses(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort)
	ok(t, err)
	defer taken.Close()
	invalid := filepath.Join(t.TempDir(), "invalid.yaml")
	ok(t, os.WriteFile(invalid, []byte("root:\n  polcy: fair\n"), 0o644))
	// The state is opened before any port is bound, so with this directory none is, whatever a guard does.
	unusable := filepath.Join(invalid, "state")
	missing := filepath.Join(t.TempDir(), "missing.yaml")
	everywhere := addressed{address: &net.TCPAddr{IP: net.IPv6unspecified, Port: 1}}

	for _, test := range []struct {
		says   string
		change func(*server.Options)
	}{
		{"no.pem", func(o *server.Options) { o.Insecure, o.TLSCert, o.TLSKey = false, missing+"no.pem", missing }},
		{"open the audit log", func(o *server.Options) { o.AuditLog = filepath.Join(missing, "audit.log") }},
		{"--listen 0.0.0.0:0 is not a loopback", func(o *server.Options) { o.StateDir, o.Listen = unusable, "0.0.0.0:0" }},
		{"--http :0 is not a loopback", func(o *server.Options) { o.StateDir, o.HTTP = unusable, ":0" }},
		{"--allow-remote-insecure", func(o *server.Options) { o.StateDir, o.Listener = unusable, everywhere }},
		{"missing.yaml: cannot be read", func(o *server.Options) { o.ConfigPath, o.Listener, o.AllowRemoteInsecure = missing, everywhere, true }},
		{"write HOST:PORT", func(o *server.Options) { o.Listen = "8032" }},
		{"invalid.yaml: line 2", func(o *server.Options) { o.ConfigPath = invalid }},
		{"--http: listen", func(o *server.Options) { o.HTTP = taken.Addr().String() }},
		{"--heartbeat-interval", func(o *server.Options) { o.HeartbeatInterval, o.NodeExpiry = time.Minute, time.Minute }},
		{"must be positive", func(o *server.Options) { o.GrantExpiry = -1 }},
	} {
		options := server.Options{Insecure: true, StateDir: t.TempDir(), Listen: anyPort, HTTP: anyPort}
		test.change(&options)
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), test.says) {
			t.Errorf("got %v, want %q", err, test.says)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("a queue file that was named, and missing, was written")
	}
}

func TestHealthAndReflection(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		equal(t, "the probes", []string{"ok\n", "ok\n"}, []string{c.get("/healthz"), c.get("/readyz")})
		mirror, err := reflectionv1.NewServerReflectionClient(c.conn).ServerReflectionInfo(c.ctx)
		ok(t, err)
		for _, service := range []string{"heddle.v1.ApplicationService", "heddle.v1.NodeService", "heddle.v1.AdminService"} {
			health, err := healthv1.NewHealthClient(c.conn).Check(c.ctx, &healthv1.HealthCheckRequest{Service: service})
			ok(t, err)
			equal(t, "health", healthv1.HealthCheckResponse_SERVING, health.GetStatus())
			ok(t, mirror.Send(&reflectionv1.ServerReflectionRequest{
				MessageRequest: &reflectionv1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service},
			}))
			reflection, err := mirror.Recv()
			ok(t, err)
			equal(t, "described", true, len(reflection.GetFileDescriptorResponse().GetFileDescriptorProto()) > 0)
		}
		refused(t, errorOf(c.apps.GetApp(c.ctx, &pb.GetAppRequest{AppId: "1"})), codes.NotFound, "")
		c.join("n1", 1)
		c.expectMetrics(map[string]float64{
			`heddle_rpc_requests_total{code="NotFound",method="heddle.v1.ApplicationService/GetApp"}`: 1,
			`heddle_rpc_streams{method="heddle.v1.NodeService/ConnectNode"}`:                          1,
		})
	})
}

func TestShutdownEndsEveryStream(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 1)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		watch, err := c.apps.WatchApp(c.ctx, &pb.WatchAppRequest{AppId: id})
		ok(t, err, errorOf(watch.Recv()))
		mute, err := c.apps.DriveApp(c.ctx) // It never says a word, and must not hold the server up for ever.
		ok(t, err)
		pass(time.Second)

		ok(t, c.Close())
		for _, err := range []error{n.end(), d.end(), errorOf(watch.Recv())} {
			refused(t, err, codes.Unavailable, "shutting down")
		}
		refused(t, errorOf(mute.Recv()), codes.Unavailable, "")
	})
}

func TestAnIdleServerRests(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{NodeExpiry: 2 * time.Hour}, func(t *testing.T, c *cluster) {
		turnsIn := func(d time.Duration) float64 {
			const series = "heddle_loop_turn_duration_seconds_count"
			c.scrape()
			before := c.scrape()[series]
			pass(d)
			return c.scrape()[series] - before
		}
		if turns := turnsIn(time.Hour); turns > 2 {
			t.Errorf("with no peers, the loop turned %v times in an hour", turns)
		}
		c.join("n1", 1)
		c.submit(job("", 100))
		if turns := turnsIn(5 * time.Minute); turns > 310 {
			t.Errorf("with a full node and a backlog, the loop turned %v times in 300 seconds", turns)
		}
	})
}
