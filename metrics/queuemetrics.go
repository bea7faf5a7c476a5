// Package metrics holds QueueMetrics, the books that the scheduler keeps for every queue and for
// every user in it. They are not a copy made for monitoring: placement decides by these very
// numbers. Package exporter serves them to Prometheus.
//
// The names of the series are stable. This Go package is not an API: it may change in any release.
package metrics

import "github.com/heddle-sched/heddle/resource"

// Gauges say what is so now. They can be recounted from the live apps and containers, and they
// follow an app that moves.
type Gauges struct {
	AppsPending, AppsRunning               int
	PendingContainers, AllocatedContainers int
	// Allocated is live containers and their executors. Pending is asked for and not granted.
	Allocated, Pending resource.Vector
}

// Add adds other to g, or with a sign of -1 takes it away.
func (g *Gauges) Add(other *Gauges, sign int) {
	g.Pending.AddTimes(&other.Pending, sign)
	g.Allocated.AddTimes(&other.Allocated, sign)
	g.PendingContainers += sign * other.PendingContainers
	g.AllocatedContainers += sign * other.AllocatedContainers
	g.AppsPending += sign * other.AppsPending
	g.AppsRunning += sign * other.AppsRunning
}

// Apps counts the apps that have not finished.
func (g *Gauges) Apps() int { return g.AppsPending + g.AppsRunning }

// Counters say what has happened. They never fall, and they stay where it happened.
type Counters struct {
	AppsSubmitted, AppsSucceeded, AppsFailed, AppsKilled         uint64
	ContainersPreempted, ContainersReleased, ContainersAllocated uint64
}

// Count adds other to c.
func (c *Counters) Count(other *Counters) {
	c.ContainersAllocated += other.ContainersAllocated
	c.ContainersReleased += other.ContainersReleased
	c.ContainersPreempted += other.ContainersPreempted
	c.AppsSubmitted += other.AppsSubmitted
	c.AppsSucceeded += other.AppsSucceeded
	c.AppsFailed += other.AppsFailed
	c.AppsKilled += other.AppsKilled
}

// Since returns what has been counted since an earlier reading. A user's counters start again when
// their record expires, so one that has fallen counts from 0.
func (c Counters) Since(earlier Counters) Counters {
	since := func(now, then uint64) uint64 {
		if now < then {
			return now
		}
		return now - then
	}
	return Counters{
		ContainersAllocated: since(c.ContainersAllocated, earlier.ContainersAllocated),
		ContainersReleased:  since(c.ContainersReleased, earlier.ContainersReleased),
		ContainersPreempted: since(c.ContainersPreempted, earlier.ContainersPreempted),
		AppsSubmitted:       since(c.AppsSubmitted, earlier.AppsSubmitted),
		AppsSucceeded:       since(c.AppsSucceeded, earlier.AppsSucceeded),
		AppsFailed:          since(c.AppsFailed, earlier.AppsFailed),
		AppsKilled:          since(c.AppsKilled, earlier.AppsKilled),
	}
}

// QueueMetrics are the books of one queue, or of one user in it, its whole subtree included. The
// fields that every grant changes are next to each other.
type QueueMetrics struct {
	Counters
	Gauges
}
