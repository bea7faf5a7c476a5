//go:build linux

package service

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

// An outage is what befalls a leader and its standby on three etcd members.
type outage struct{ killLeader, freezeEtcdLeader bool }

// failover times an outage under a busy cluster, up to the launch of a task that is submitted as it
// begins. Each node has room for one more task, or nothing could be granted.
func failover(o outage) measure {
	return func(tb testing.TB, s scale) figures {
		s.nodes = (s.failoverContainers + slotsPerNode - 1) / slotsPerNode
		members := etcdtest.StartCluster(tb, 3)
		c := startCluster(tb, s, setup{unscraped: true, flags: []string{"--etcd", strings.Join(members.Endpoints(), ",")}})
		leader := c.server
		c.server = startProcess(tb, slices.Concat(c.arguments, []string{"--listen", "127.0.0.1:0", "--state-dir", tb.TempDir()})...)
		standby := c.server.await("listening")
		c.dial.Server += "," + standby.GRPC
		c.Manager = remote.New(c.newConn())
		w := c.startWitness(slotsPerNode + 1)
		c.fill(w, s.failoverContainers)
		var etcdLeader *etcdtest.Server
		eventually(tb, "etcd's leader", func() bool { etcdLeader = members.Leader(tb.Context()); return etcdLeader != nil })
		// The outage may come at any point between two renewals of the lease.
		time.Sleep(rand.N(store.DefaultEtcdLease / 3))

		finishProfile := c.profile(5 * time.Second)
		began := time.Now()
		if o.freezeEtcdLeader {
			must(tb, etcdLeader.Freeze())
		}
		if o.killLeader {
			leader.kill()
		}
		request := job("first", c.leaves[0], 1, nil)
		request.IdempotencyKey = "first"
		_, err := retry.Call(tb.Context(), retry.Policy{Timeout: waitTimeout}, c.SubmitApp, request)
		must(tb, err)
		found := figures{"reply-s": time.Since(began).Seconds(), "first-launch-s": c.awaitLaunch(w, "first").Sub(began).Seconds()}
		if o.killLeader {
			leading := c.server.await("leading")
			if leading.Time.Before(began) {
				tb.Fatal("the standby took over before the outage")
			}
			found["elected-s"] = c.server.await("elected").Time.Sub(began).Seconds()
			found["leading-s"] = leading.Time.Sub(began).Seconds()
			found["roster-back-s"] = c.server.await("recovery is over").Time.Sub(began).Seconds()
		}
		finishProfile()

		time.Sleep(s.warmUp) // A kill would be on its way by now.
		expect(tb, "containers killed", int(w.kills.Load()), 0)
		expect(tb, "launches", int(w.launches.Load()), s.failoverContainers+1)
		expect(tb, "containers", c.usage().AllocatedContainers, s.failoverContainers+1)
		return found
	}
}
