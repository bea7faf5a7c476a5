package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

var faultCount = flag.Int("faults", 6, "how many faults each of the fault tests makes")

// A faultyCluster is real servers, agents and etcd members, each on a machine of its own.
type faultyCluster struct {
	*network
	manager              *remote.Manager
	etcd, servers, nodes []*machine
	// lastEpoch is the highest that was scraped.
	lastEpoch uint64
}

func TestFaultsOnEtcd(t *testing.T) {
	t.Parallel()
	startFaultyCluster(t, 3, 2).injectFaults()
}

func TestFaultsOnBolt(t *testing.T) {
	t.Parallel()
	startFaultyCluster(t, 0, 1).injectFaults()
}

func startFaultyCluster(t *testing.T, members, servers int) *faultyCluster {
	c := &faultyCluster{network: newNetwork(t)}
	add := func(count int, kind string, diskMiB int) (machines []*machine) {
		for i := range count {
			machines = append(machines, c.add(fmt.Sprint(kind, i), diskMiB))
		}
		return machines
	}
	c.etcd, c.servers, c.nodes = add(members, "etcd", 256), add(servers, "server", 64), add(3, "node", 128)
	list := func(machines []*machine, format string) string {
		var items []string
		for _, m := range machines {
			items = append(items, strings.NewReplacer("NAME", m.name, "IP", m.address).Replace(format))
		}
		return strings.Join(items, ",")
	}
	for _, m := range c.etcd {
		program, err := etcdtest.Program()
		must(t, err)
		peer, client := "http://"+m.address+":2380", "http://"+m.address+":2379"
		m.program = []string{
			program, "--name", m.name, "--data-dir", filepath.Join(m.disk, "data"), "--log-level", "error",
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--listen-client-urls", client, "--advertise-client-urls", client,
			"--initial-cluster", list(c.etcd, "NAME=http://IP:2380"),
		}
	}
	for _, m := range c.servers {
		m.program = []string{
			heddlePath, "server", "--insecure", "--allow-remote-insecure", "--state-dir", m.disk, nodeExpiryFlag,
			"--listen", m.address + ":8032", "--http", m.address + ":8088",
		}
		if members > 0 {
			m.program = append(m.program, "--etcd", list(c.etcd, "IP:2379"))
		}
	}
	addresses := list(c.servers, "IP:8032")
	for _, m := range c.nodes {
		m.program = []string{
			heddlePath, "node", "--insecure", "--server", addresses, "--name", m.name, "--state-dir", m.disk,
			"--resources", "cpu=3,memory=3Gi", "--cgroup", "off", "--allow-root",
		}
	}
	conn, err := dial.New(dial.Options{Server: addresses, Insecure: true}, grpc.WithContextDialer(c.dial))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	c.manager = remote.New(conn)
	return c
}

// injectFaults goes in rounds: up to three faults that overlap, their repair, and then proof that work
// flows again. The seed draws the faults and their lengths. Nothing depends on what happens in a sleep.
func (c *faultyCluster) injectFaults() {
	t, random := c.t, rand.New(rand.NewPCG(*seed, uint64(len(c.etcd))))
	work := startRecordedWork(t, c.manager)
	counters := watchCountersOf(t, 200*time.Millisecond, c.scrapeLeader)
	c.awaitRecovery(work)
	made := map[string]int{}
	for left := *faultCount; left > 0 && !t.Failed(); {
		var repairs []func()
		leader := c.leader()
		for range min(1+random.IntN(3), left) {
			kind, victim, repair := c.drawFault(random, leader)
			t.Logf("%s %s: %s", time.Now().Format("15:04:05.000"), kind, victim.name)
			repairs, left = append(repairs, repair), left-1
			made[kind]++
			time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		}
		// One round in five outlasts the nodes' leases, so that tasks are paused and run again.
		outage := time.Duration(random.Int64N(int64(3 * time.Second)))
		if random.IntN(5) == 0 {
			outage += nodeExpiry
		}
		time.Sleep(outage)
		for _, repair := range repairs {
			repair()
		}
		c.awaitRecovery(work)
	}
	work.finish(c.keepAllRunning)
	counters.mu.Lock()
	defer counters.mu.Unlock()
	if len(counters.highest) == 0 {
		t.Error("no counter was scraped")
	}
	t.Logf("%d scrapes, and these faults: %v", counters.scrapes, made)
}

func (c *faultyCluster) drawFault(random *rand.Rand, leader *machine) (kind string, victim *machine, repair func()) {
	groups := slices.DeleteFunc([][]*machine{{leader}, c.servers, c.nodes, c.nodes, c.etcd, c.etcd}, func(g []*machine) bool { return len(g) == 0 })
	group := groups[random.IntN(len(groups))]
	victim = group[random.IntN(len(group))]
	switch random.IntN(7) {
	case 0, 1:
		victim.kill()
		return "kill", victim, func() {}
	case 2:
		return "freeze", victim, victim.freeze()
	case 3:
		return "full disk", victim, victim.fillDisk()
	case 4:
		return "isolation", victim, c.cut(victim, func() bool { return true })
	default:
		return "partial partition", victim, c.cut(victim, func() bool { return random.IntN(2) == 0 })
	}
}

// cut drops the traffic on some of the paths to and from a machine, each way by itself.
func (c *faultyCluster) cut(victim *machine, chosen func() bool) (repair func()) {
	var heals []func()
	for _, other := range c.machines {
		for _, path := range [][2]*machine{{victim, other}, {other, victim}} {
			if chosen() && other != victim {
				heals = append(heals, c.drop(path[0], path[1]))
			}
		}
	}
	return func() {
		for _, heal := range heals {
			heal()
		}
	}
}

func (c *faultyCluster) keepAllRunning() {
	for _, m := range c.machines {
		m.keepRunning()
	}
}

// awaitRecovery waits until every node is ready, an app has finished, and the audit is clean.
func (c *faultyCluster) awaitRecovery(work *recordedWork) {
	finished := work.finished.Load()
	eventually(c.t, "the cluster's recovery", func() bool {
		c.keepAllRunning()
		if work.finished.Load() == finished {
			return c.t.Failed()
		}
		time.Sleep(100 * time.Millisecond) // Within a caller's allowance of reads.
		nodes, err := c.manager.Nodes(c.t.Context(), "ready")
		if err != nil || len(nodes) < len(c.nodes) {
			return false
		}
		audit, err := c.manager.Audit(c.t.Context(), &heddlev1.AuditRequest{})
		if len(audit.GetProblems()) > 0 {
			c.t.Errorf("the audit found: %q", audit.GetProblems())
		}
		return err == nil
	})
}

func (c *faultyCluster) leader() (leader *machine) {
	eventually(c.t, "a leader", func() bool {
		c.keepAllRunning()
		info, _ := c.manager.GetServerInfo(c.t.Context(), &heddlev1.GetServerInfoRequest{})
		for _, leader = range c.servers {
			if strings.HasPrefix(info.GetHttpAddress(), leader.address+":") {
				return true
			}
		}
		return false
	})
	return leader
}

// scrapeLeader passes over a server that has been replaced and has yet to learn of it.
func (c *faultyCluster) scrapeLeader(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	info, err := c.manager.GetServerInfo(ctx, &heddlev1.GetServerInfoRequest{})
	if err != nil || info.GetEpoch() < c.lastEpoch {
		return ""
	}
	c.lastEpoch = info.GetEpoch()
	return queueMetrics(ctx, &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return c.dial(ctx, address) },
	}}, info.GetHttpAddress())
}
