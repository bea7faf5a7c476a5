package server_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	oneQueue  = "root: {}\n"
	twoQueues = "root:\n  queues:\n    prod: {guarantee: 50%}\n    dev: {guarantee: 50%}\n"
)

// cluster is a whole server, reached over gRPC and HTTP through memory.
type cluster struct {
	*server.Server
	t     *testing.T
	conn  *grpc.ClientConn
	apps  pb.ApplicationServiceClient
	admin pb.AdminServiceClient
	web   *http.Client
	// ctx calls as ann, and ops as a cluster admin.
	ctx, ops context.Context
	options  server.Options
	// endsWith is the error that the server should stop with, if any.
	endsWith error
}

// inVirtualTime runs a test against a server whose clock moves only when everyone is waiting.
func inVirtualTime(t *testing.T, queues string, options server.Options, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		options.NoWatch = true
		test(t, startCluster(t, queues, options))
	})
}

// startCluster ends the test with an audit.
func startCluster(t *testing.T, queues string, options server.Options) *cluster {
	rpc, web := bufconn.Listen(64<<10), bufconn.Listen(64<<10)
	options.Listener, options.HTTPListener, options.Insecure = rpc, web, true
	options.AdminUsers = []config.User{"ops"}
	if options.StateDir == "" {
		options.StateDir = t.TempDir()
	}
	options.ConfigPath = filepath.Join(t.TempDir(), "queues.yaml")
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	ok(t, os.WriteFile(options.ConfigPath, []byte(queues), 0o644))

	c := &cluster{t: t, options: options, ctx: dial.As(t.Context(), "ann"), ops: dial.As(context.Background(), "ops")}
	var err error
	c.Server, err = server.Start(context.Background(), options)
	ok(t, err)
	c.conn, err = grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(64<<10),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return rpc.DialContext(ctx) }))
	ok(t, err)
	c.apps, c.admin = pb.NewApplicationServiceClient(c.conn), pb.NewAdminServiceClient(c.conn)
	c.web = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return web.DialContext(ctx) },
	}}
	t.Cleanup(func() {
		defer func() {
			ok(t, c.conn.Close())
			if err := c.Close(); !errors.Is(err, c.endsWith) {
				t.Errorf("the server stopped with %v", err)
			}
		}()
		if audit, err := c.admin.Audit(c.ops, &pb.AuditRequest{}); status.Code(err) != codes.Unavailable {
			ok(t, err)
			equal(t, "the audit's problems", nil, audit.GetProblems())
			c.expectMetrics(map[string]float64{"heddle_internal_errors_total": 0})
		}
	})
	return c
}

func ok(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform(), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, code codes.Code, says string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), says) {
		t.Fatalf("got %v, want %s with %q", err, code, says)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// pass moves virtual time on.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func cpus(n int64) *pb.Resources { return &pb.Resources{CpuMillis: 1000 * n, MemoryBytes: n << 30} }

// job has tasks of one cpu, which run until they are killed.
func job(queue string, tasks int32) *pb.Job {
	return &pb.Job{Name: "job", Queue: queue, Tasks: []*pb.TaskGroup{{Name: "work", Count: &tasks, Shape: &pb.Shape{Resources: cpus(1)}}}}
}

func (c *cluster) as(user config.User, groups ...config.Group) context.Context {
	return dial.As(c.t.Context(), string(user), wire.Strings[string](groups)...)
}

func (c *cluster) submit(job *pb.Job) string { return c.submitAs(c.ctx, job) }

func (c *cluster) submitAs(ctx context.Context, job *pb.Job) string {
	c.t.Helper()
	response, err := c.apps.SubmitApp(ctx, &pb.SubmitAppRequest{Job: job})
	ok(c.t, err)
	return response.GetAppId()
}

func (c *cluster) kill(id string) {
	c.t.Helper()
	ok(c.t, errorOf(c.apps.KillApp(c.ops, &pb.KillAppRequest{AppId: id})))
}

func (c *cluster) app(id string) *pb.App {
	c.t.Helper()
	response, err := c.apps.GetApp(c.ctx, &pb.GetAppRequest{AppId: id})
	ok(c.t, err)
	return response.GetApp()
}

func (c *cluster) expectTasks(id string, want *pb.TaskCounts) {
	c.t.Helper()
	synctest.Wait()
	equal(c.t, "the tasks of "+id, want, c.app(id).GetTasks())
}

func (c *cluster) nodeState(name string) pb.NodeState {
	c.t.Helper()
	synctest.Wait()
	response, err := c.admin.GetNode(c.ctx, &pb.GetNodeRequest{Node: name})
	if status.Code(err) != codes.NotFound {
		ok(c.t, err)
	}
	return response.GetNode().GetState()
}

func (c *cluster) queues() map[string]*pb.Queue {
	c.t.Helper()
	response, err := c.admin.ListQueues(c.ctx, &pb.ListQueuesRequest{})
	ok(c.t, err)
	queues := map[string]*pb.Queue{}
	for _, queue := range response.GetQueues() {
		queues[queue.GetPath()] = queue
	}
	return queues
}

func (c *cluster) write(queues string) { ok(c.t, os.WriteFile(c.ConfigPath(), []byte(queues), 0o644)) }

func (c *cluster) reload(queues string) (*pb.ReloadConfigResponse, error) {
	c.write(queues)
	return c.admin.ReloadConfig(c.ops, &pb.ReloadConfigRequest{})
}

func (c *cluster) get(path string) string {
	c.t.Helper()
	response, err := c.web.Get("http://memory" + path)
	ok(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ok(c.t, err)
	equal(c.t, "the status of "+path, http.StatusOK, response.StatusCode)
	return string(body)
}

func (c *cluster) scrape() map[string]float64 {
	c.t.Helper()
	samples := map[string]float64{}
	for line := range strings.Lines(c.get("/metrics")) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			ok(c.t, err)
			samples[line[:space]] = value
		}
	}
	return samples
}

func (c *cluster) expectMetrics(want map[string]float64) {
	c.t.Helper()
	got := map[string]float64{}
	for series, value := range c.scrape() {
		if _, wanted := want[series]; wanted {
			got[series] = value
		}
	}
	equal(c.t, "metrics", want, got)
}
