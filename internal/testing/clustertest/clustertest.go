// Package clustertest gives a test a real manager and simulated nodes, joined by gRPC in memory so
// that they can run in the virtual time of testing/synctest.
package clustertest

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/server"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Admin is the cluster admin.
const Admin config.User = "admin"

const bufferSize = 1 << 20

// Cluster is a network with room for one manager. All that it starts stops with the test.
type Cluster struct {
	t      *testing.T
	server *server.Server
	epoch  model.Epoch

	mu       sync.Mutex
	listener *bufconn.Listener
	cut      bool
	conns    []net.Conn
}

// New returns a cluster whose manager is not up yet.
func New(t *testing.T) *Cluster {
	c := &Cluster{t: t}
	t.Cleanup(c.stop)
	return c
}

// Start starts a manager on the given queue file. It replaces any earlier one, whose state is lost
// unless both have the same StateDir.
func (c *Cluster) Start(queues string, options server.Options) {
	c.t.Helper()
	c.stop()
	options.ConfigPath = filepath.Join(c.t.TempDir(), "queues.yaml")
	if err := os.WriteFile(options.ConfigPath, []byte(queues), 0o600); err != nil {
		c.t.Fatal(err)
	}
	options.StateDir = cmp.Or(options.StateDir, c.t.TempDir())
	c.epoch++
	listener := bufconn.Listen(bufferSize)
	options.Listener, options.HTTPListener = listener, bufconn.Listen(bufferSize)
	options.Insecure, options.NoWatch, options.Epoch, options.AdminUsers = true, true, c.epoch, []config.User{Admin}
	var err error
	c.server, err = server.Start(context.Background(), options)
	if err != nil {
		c.t.Fatal(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listener = listener
}

func (c *Cluster) stop() {
	if c.server != nil {
		if err := c.server.Close(); err != nil {
			c.t.Error(err)
		}
	}
}

// Cut breaks every connection and allows no more, or with false allows them again.
func (c *Cluster) Cut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = cut
	if cut {
		for _, conn := range c.conns {
			_ = conn.Close() // It may be closed already.
		}
	}
}

// Connections counts those that have been made.
func (c *Cluster) Connections() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.conns)
}

func (c *Cluster) dial(ctx context.Context, _ string) (net.Conn, error) {
	c.mu.Lock()
	listener, cut := c.listener, c.cut
	c.mu.Unlock()
	if listener == nil || cut {
		return nil, errors.New("no route to the manager")
	}
	conn, err := listener.DialContext(ctx)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func as(user config.User) dial.Options {
	return dial.Options{Server: "manager.invalid", Insecure: true, User: string(user)}
}

// Dialer leads a connection to the manager, whatever its address.
func (c *Cluster) Dialer() grpc.DialOption { return grpc.WithContextDialer(c.dial) }

// Client returns the manager as a user reaches it.
func (c *Cluster) Client(user config.User, extra ...grpc.DialOption) *remote.Manager {
	c.t.Helper()
	conn, err := dial.New(as(user), append(extra, c.Dialer())...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { conn.Close() })
	return remote.New(conn)
}

// RunNodes starts simulated nodes. The channel gets what nmsim.Run returns.
func (c *Cluster) RunNodes(options nmsim.Options) <-chan error {
	options.Server, options.DialOptions = as(Admin), append(options.DialOptions, c.Dialer())
	result := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { result <- nmsim.Run(c.t.Context(), options) })
	c.t.Cleanup(running.Wait)
	return result
}

// Root returns the totals of the whole cluster, which must pass an audit.
func (c *Cluster) Root() model.QueueStatus {
	c.t.Helper()
	manager := c.Client(Admin)
	audit, err := manager.Audit(c.t.Context(), &heddlev1.AuditRequest{})
	if err != nil || len(audit.GetProblems()) > 0 {
		c.t.Fatalf("the audit gave %v, %v", audit, err)
	}
	totals, err := manager.Queues(c.t.Context(), "")
	if err != nil {
		c.t.Fatal(err)
	}
	return totals.Queues[0]
}
