//go:build linux

package service

import (
	"testing"
	"time"
)

// noHeartbeats leaves the server with nothing but its own timers and the pings of connections.
var noHeartbeats = []string{"--heartbeat-interval", "6h", "--node-expiry", "24h", "--app-expiry", "24h", "--grant-expiry", "24h"}

// idle measures the server's CPU while the cluster is full, as much again waits, and no task
// starts or ends. Heartbeats and scrapes go on, unless the setup turns them off.
func idle(with setup) measure {
	return func(tb testing.TB, s scale) figures {
		c, full := startCluster(tb, s, with), s.nodes*slotsPerNode
		c.load(2*full, 0)
		c.simulate(s.nodes, slotsPerNode)
		c.awaitRunning(full)
		c.awaitStored()
		time.Sleep(s.warmUp)

		finishProfile := c.profile(s.window)
		began, cpu := time.Now(), c.server.cpu()
		time.Sleep(s.window)
		found := figures{"server-%-of-a-core": 100 * (c.server.cpu() - cpu) / time.Since(began).Seconds()}
		finishProfile()

		usage := c.usage()
		expect(tb, "containers ever granted", int(usage.ContainersAllocated), full)
		expect(tb, "containers waiting", usage.PendingContainers, full)
		expect(tb, "containers in the audit", c.audit(s.nodes).Containers, full)
		return found
	}
}
