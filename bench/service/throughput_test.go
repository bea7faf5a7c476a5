//go:build linux

package service

import (
	"maps"
	"runtime/debug"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// reading is the work that was on disk at an instant, and the CPU seconds that it had taken.
type reading struct {
	model.Usage
	at                time.Time
	serverCPU, simCPU float64
}

func (c *cluster) read(sim *process) reading {
	usage := c.usage()
	c.awaitStored()
	return reading{usage, time.Now(), c.server.cpu(), sim.cpu()}
}

// readAfter returns a reading in which more containers have ended.
func (c *cluster) readAfter(earlier reading, sim *process) (later reading) {
	eventually(c.tb, "a completion", func() bool {
		later = c.read(sim)
		return later.ContainersReleased > earlier.ContainersReleased
	})
	if later.PendingContainers == 0 {
		c.tb.Fatal("the backlog ran out")
	}
	return later
}

// checkSucceeded wants every container that had ended to have run its task to the end.
func (c *cluster) checkSucceeded(r reading) {
	if succeeded := c.succeeded(); succeeded < int(r.ContainersReleased) {
		c.tb.Fatalf("%d containers were counted, but only %d tasks have succeeded", r.ContainersReleased, succeeded)
	}
}

func turnover(from, to reading) figures {
	containers, seconds := float64(to.ContainersReleased-from.ContainersReleased), to.at.Sub(from.at).Seconds()
	return figures{
		"containers/s":            containers / seconds,
		"server-cpu-µs/container": (to.serverCPU - from.serverCPU) * 1e6 / containers,
		"nm-sim-cpu-µs/container": (to.simCPU - from.simCPU) * 1e6 / containers,
		"server-cores":            (to.serverCPU - from.serverCPU) / seconds,
	}
}

// throughput counts containers that are placed, launched, completed and stored, on a cluster that
// is kept full from a backlog. With tasks of a second, 160,000 slots allow 160,000 a second.
func throughput(with setup) measure {
	return func(tb testing.TB, s scale) figures {
		bare := bareRoundTrips(tb, s)
		debug.FreeOSMemory() // Or this process would tidy up during the window.

		c := startCluster(tb, s, with)
		c.loadBacklog(s.nodes*slotsPerNode, s.shortTask, s.warmUp+s.window)
		sim := c.simulate(s.nodes, slotsPerNode)
		time.Sleep(s.warmUp)
		from := c.read(sim)
		finishProfile := c.profile(s.window)
		time.Sleep(s.window)
		to := c.readAfter(from, sim)
		finishProfile()

		found := turnover(from, to)
		maps.Copy(found, figures{
			"bare-round-trips/s": bare,
			"ratio":              found["containers/s"] / bare,
			"server-peak-MiB":    c.server.peakResidentMiB(),
			"dropped-streams":    c.readMetrics().value("heddle_slow_streams_dropped_total"),
		})
		c.audit(s.nodes)

		// All that a reading counts must be there after a crash, with no node left to report it again.
		c.scraper.stop()
		last := c.read(sim)
		c.crash()
		sim.kill()
		c.launch()
		c.connect()
		c.checkSucceeded(last)
		c.audit(s.nodes)
		return found
	}
}

// large keeps a very large cluster full while its tasks end and are replaced. No node falls silent,
// so any that expires does so wrongly.
func large(tb testing.TB, s scale) figures {
	const samples = 20
	slots := max(s.largeContainers/s.largeNodes, 1)
	c := startCluster(tb, s, setup{flags: []string{"--node-expiry", s.largeExpiry.String()}})
	c.loadBacklog(s.largeNodes*slots, s.largeTask, s.largeTask+s.largeWindow)
	sim := c.simulate(s.largeNodes, slots)
	joined := time.Since(sim.began)
	c.awaitRunning(s.largeNodes * slots)
	time.Sleep(s.largeTask / 2) // No task ends sooner.

	from := c.read(sim)
	finishProfile := c.profile(s.largeWindow)
	resident, goal, fewest := make([]float64, samples), make([]float64, samples), from.AllocatedContainers
	for i := range resident {
		time.Sleep(time.Until(from.at.Add(s.largeWindow * time.Duration(i+1) / samples)))
		resident[i], fewest = c.server.residentMiB(), min(fewest, c.usage().AllocatedContainers)
		// Resident memory rises and falls with each collection. The heap's goal follows only what is live.
		goal[i] = c.readMetrics().value("go_memstats_next_gc_bytes") / (1 << 20)
	}
	to := c.readAfter(from, sim)
	found, metrics := turnover(from, to), c.readMetrics()
	maps.Copy(found, figures{
		"expired-nodes":      metrics.value("heddle_nodes_expired_total"),
		"dropped-streams":    metrics.value("heddle_slow_streams_dropped_total"),
		"fewest-containers":  float64(fewest),
		"join-s":             joined.Seconds(),
		"server-peak-MiB":    c.server.peakResidentMiB(),
		"nm-sim-peak-MiB":    sim.peakResidentMiB(),
		"server-growth-%":    growth(resident),
		"heap-goal-growth-%": growth(goal),
	})
	tb.Logf("the server's resident MiB, every %s: %.0f", s.largeWindow/samples, resident)
	tb.Logf("its heap's goal: %.0f", goal)
	finishProfile()
	if found["expired-nodes"] > 0 {
		tb.Fatalf("nodes were wrongly expired: %v", found)
	}
	c.checkSucceeded(to)
	c.audit(s.largeNodes)
	return found
}

// growth compares the last quarter with the second, in percent. The first is left out, since the heap
// takes some time to reach the size at which it is collected.
func growth(samples []float64) float64 {
	quarter := len(samples) / 4
	second, last := mean(samples[quarter:2*quarter]), mean(samples[3*quarter:])
	return 100 * (last - second) / second
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
