package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A cluster is servers that can be killed and started again on their addresses.
type cluster struct {
	t       *testing.T
	home    string
	flags   []string
	servers []*member
	// renames counts how often the queue that moves has done so.
	renames int
}

type member struct {
	*process
	cluster      *cluster
	dir, address string
	// direct reaches this server, whether or not it leads.
	direct *dial.Conn
}

func startCluster(t *testing.T, servers int, flags ...string) *cluster {
	c := &cluster{t: t, home: t.TempDir(), flags: flags}
	c.rename()
	for i := range servers {
		m := &member{cluster: c, dir: filepath.Join(c.home, fmt.Sprint("state-", i)), address: "127.0.0.1:0"}
		m.restart()
		m.direct = connectWith(t, dial.Options{Server: m.address, Insecure: true, Direct: true})
		c.servers = append(c.servers, m)
	}
	return c
}

func (c *cluster) queueFile() string { return filepath.Join(c.home, "queues.yaml") }

func (c *cluster) movingQueue() string { return fmt.Sprint("root.moving-", c.renames) }

// rename saves a queue file in which one queue has a new name.
func (c *cluster) rename() {
	was := c.movingQueue()
	c.renames++
	writeFile(c.t, c.queueFile()+".new", fmt.Sprintf(`
root:
  queues:
    batch: {policy: fair}
    gangs: {policy: fifo}
    %s: {formerly: %s}
`, strings.TrimPrefix(c.movingQueue(), "root."), was))
	must(c.t, os.Rename(c.queueFile()+".new", c.queueFile()))
}

func (c *cluster) addresses() string {
	var all []string
	for _, m := range c.servers {
		all = append(all, m.address)
	}
	return strings.Join(all, ",")
}

// leader waits for a server to answer as the leader of an epoch after the given one.
func (c *cluster) leader(after model.Epoch) (leader *member, epoch model.Epoch) {
	c.t.Helper()
	eventually(c.t, "a leader", func() bool {
		for _, leader = range c.servers {
			if epoch = leader.epoch(); epoch > after {
				return true
			}
		}
		return false
	})
	return leader, epoch
}

// epoch is 0 unless the server answers as the leader.
func (m *member) epoch() model.Epoch {
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Second)
	defer cancel()
	info, _ := remote.New(m.direct).GetServerInfo(ctx, &heddlev1.GetServerInfoRequest{})
	return model.Epoch(info.GetEpoch())
}

func (m *member) launch() {
	c := m.cluster
	m.process = start(c.t, c.home, append([]string{
		"server", "--insecure", "--config", c.queueFile(), "--state-dir", m.dir, "--listen", m.address, "--http", "127.0.0.1:0",
	}, c.flags...)...)
}

// restart returns once the server listens. While it was down, some connection may have borrowed its port.
func (m *member) restart() {
	m.cluster.t.Helper()
	eventually(m.cluster.t, "the port "+m.address, func() bool {
		m.launch()
		if said := m.expect(`grpc=(\S+) |address already in use`); said[0] != "" {
			m.address = said[0]
			return true
		}
		<-m.ended
		return false
	})
}

func (m *member) kill() {
	m.t.Helper()
	<-m.signal(syscall.SIGKILL).ended
}

func connect(t *testing.T, addresses string) *dial.Conn {
	t.Helper()
	return connectWith(t, dial.Options{Server: addresses, Insecure: true})
}

func connectWith(t *testing.T, options dial.Options) *dial.Conn {
	t.Helper()
	conn, err := dial.New(options)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// background runs work until the test ends, and waits for it.
func background(t *testing.T, work func(context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(t.Context())
	}()
	t.Cleanup(func() { <-done })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
