// Package metrics is the QueueMetrics: what every queue, every user in it and every app has, and has
// had. It is not a copy made for monitoring: the scheduler decides by these very numbers.
//
// All that happens to an app is posted to its AppMetrics, which rolls it up through the app's user
// and queue at every level to the root. Nothing outside this package writes the numbers. Package
// exporter serves them to Prometheus, and a Journal has them stored.
//
// The names of the series are stable. This Go package is not an API: it may change in any release.
package metrics

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Gauges say what is so now. They can be recounted from the live apps and containers, and they
// follow an app that moves.
type Gauges struct {
	AppsPending, AppsRunning               int
	PendingContainers, AllocatedContainers int
	// Allocated is live containers and their executors. Pending is asked for and not granted.
	Allocated, Pending resource.Vector
	InUse              InUse
	Preemption
}

// Add adds other to g, or with a sign of -1 takes it away.
func (g *Gauges) Add(other *Gauges, sign int) {
	g.Pending.AddTimes(&other.Pending, sign)
	g.Allocated.AddTimes(&other.Allocated, sign)
	g.PendingContainers += sign * other.PendingContainers
	g.AllocatedContainers += sign * other.AllocatedContainers
	g.AppsPending += sign * other.AppsPending
	g.AppsRunning += sign * other.AppsRunning
	g.InUse.Add(other.InUse, sign)
	g.Preemption.Add(&other.Preemption, sign)
}

// Preemption is what preemption is about to change. Nothing else looks at it: a marked container is
// allocated, and a claim is pending, until the one ends and the other is granted.
type Preemption struct {
	Claims int
	// Starting counts the apps that have claims and have never run.
	Starting        int
	Claimed, Marked resource.Vector
}

// Add adds other to p, or with a sign of -1 takes it away.
func (p *Preemption) Add(other *Preemption, sign int) {
	p.Marked.AddTimes(&other.Marked, sign)
	p.Claimed.AddTimes(&other.Claimed, sign)
	p.Claims += sign * other.Claims
	p.Starting += sign * other.Starting
}

// Account is the gauges and counters of an app, a user or a queue, with all that is under it. The
// vectors that its methods point to must not be changed.
type Account struct {
	counters model.Counters
	gauges   Gauges
	// uncounted is the part of what is allocated that is suspended.
	uncounted resource.Vector
}

// carry adds what follows an app or a queue that moves, or with a sign of -1 takes it away.
func (a *Account) carry(moving *Account, sign int) {
	a.gauges.Add(&moving.gauges, sign)
	a.uncounted.AddTimes(&moving.uncounted, sign)
}

// Gauges returns a copy of all the gauges.
func (a *Account) Gauges() Gauges { return a.gauges }

// Counters returns a copy of all the counters.
func (a *Account) Counters() model.Counters { return a.counters }

// Allocated returns what live containers and their executors hold.
func (a *Account) Allocated() *resource.Vector { return &a.gauges.Allocated }

// Pending returns what is asked for and not granted.
func (a *Account) Pending() *resource.Vector { return &a.gauges.Pending }

// Marked returns the part of Allocated that is to be preempted.
func (a *Account) Marked() *resource.Vector { return &a.gauges.Marked }

// Claimed returns the part of Pending for which preemption is making room.
func (a *Account) Claimed() *resource.Vector { return &a.gauges.Claimed }

// Kept returns what will be left once the marked containers have gone.
func (a *Account) Kept() resource.Vector {
	kept := a.gauges.Allocated
	kept.Sub(&a.gauges.Marked)
	return kept
}

// Expected returns what will be held once the claims have been granted too.
func (a *Account) Expected() resource.Vector {
	expected := a.Kept()
	expected.Add(&a.gauges.Claimed)
	return expected
}

// AllocatedContainers counts the live containers.
func (a *Account) AllocatedContainers() int { return a.gauges.AllocatedContainers }

// PendingContainers counts the containers that wait.
func (a *Account) PendingContainers() int { return a.gauges.PendingContainers }

// Apps counts the apps that have not finished.
func (a *Account) Apps() int { return a.gauges.AppsPending + a.gauges.AppsRunning }

// AppsRunning counts those that have had a container.
func (a *Account) AppsRunning() int { return a.gauges.AppsRunning }

// AppsStarting counts those that have not, and have claims.
func (a *Account) AppsStarting() int { return a.gauges.Starting }

// Claims counts the waiting containers for which preemption is making room.
func (a *Account) Claims() int { return a.gauges.Claims }

// Report fills in a Usage. What is available is what has yet to reach the ceiling.
func (a *Account) Report(to *model.Usage, units vec.Units, ceiling *vec.Portion) {
	g := &a.gauges
	for k, unit := range units {
		allocated := float64(g.Allocated[k])
		to.Pending[k], to.Allocated[k] = float64(g.Pending[k])/unit, allocated/unit
		to.Available[k] = max(ceiling[k]-allocated, 0) / unit
	}
	to.Measured[vec.CPU], to.Measured[vec.Memory] = float64(g.InUse.CPU)/float64(resource.Core), float64(g.InUse.Memory)
	to.PendingContainers, to.AllocatedContainers = g.PendingContainers, g.AllocatedContainers
	to.AppsPending, to.AppsRunning, to.Counters = g.AppsPending, g.AppsRunning, a.counters
}
