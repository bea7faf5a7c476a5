//go:build linux

package service

import (
	"testing"
	"time"
)

// restart kills the server under a busy cluster and starts it again at once. Times count from the
// new process's start. Each node has room for one more task, or nothing could be granted.
func restart(tb testing.TB, s scale) figures {
	const profiled = 5 * time.Second
	c, running := startCluster(tb, s, setup{}), s.nodes*slotsPerNode
	w := c.startWitness(slotsPerNode + 1)
	c.fill(w, running)

	c.crash()
	registrations := w.registrations.Load()
	c.launch()
	finishProfile := c.profile(profiled)
	c.connect()
	_, err := c.SubmitApp(tb.Context(), job("first", c.leaves[0], 1, nil))
	must(tb, err)
	since := func(t time.Time) float64 { return t.Sub(c.server.began).Seconds() }
	found := figures{
		"listening-s":    since(c.server.await("listening").Time),
		"first-launch-s": since(c.awaitLaunch(w, "first")),
		"roster-back-s":  since(c.server.await("recovery is over").Time),
	}
	eventually(tb, "the nodes to register", func() bool { return int(w.registrations.Load()-registrations) >= s.nodes })
	found["server-cpu-s"], found["server-peak-MiB"] = c.server.cpu(), c.server.peakResidentMiB()
	finishProfile()

	time.Sleep(s.warmUp) // A kill would be on its way by now.
	expect(tb, "containers killed", int(w.kills.Load()), 0)
	expect(tb, "launches", int(w.launches.Load()), running+1)
	expect(tb, "containers that ended", int(c.usage().ContainersReleased), 0)
	expect(tb, "containers in the audit", c.audit(s.nodes).Containers, running+1)
	return found
}
