package model

import "github.com/heddle-sched/heddle/resource"

// Counters say what has happened. They never fall, and they stay where it happened.
type Counters struct {
	AppsSubmitted, AppsSucceeded, AppsFailed, AppsKilled         uint64
	ContainersPreempted, ContainersReleased, ContainersAllocated uint64
	// These are the cores and the bytes over time that nodes have measured.
	MeasuredCPU, MeasuredMemory Integral
}

// MeasuredSeconds returns the measured resource-seconds by kind.
func (c *Counters) MeasuredSeconds() Amounts {
	return Amounts{resource.CPU: c.MeasuredCPU.Seconds(), resource.Memory: c.MeasuredMemory.Seconds()}
}

// Add adds other to c.
func (c *Counters) Add(other *Counters) {
	c.ContainersAllocated += other.ContainersAllocated
	c.ContainersReleased += other.ContainersReleased
	c.ContainersPreempted += other.ContainersPreempted
	c.AppsSubmitted += other.AppsSubmitted
	c.AppsSucceeded += other.AppsSucceeded
	c.AppsFailed += other.AppsFailed
	c.AppsKilled += other.AppsKilled
	c.MeasuredCPU.Add(other.MeasuredCPU)
	c.MeasuredMemory.Add(other.MeasuredMemory)
}

// Since returns what has been counted since an earlier reading. A user's counters start again when
// their record expires, so one that has fallen counts from 0.
func (c Counters) Since(earlier Counters) Counters {
	return Counters{
		ContainersAllocated: since(c.ContainersAllocated, earlier.ContainersAllocated),
		ContainersReleased:  since(c.ContainersReleased, earlier.ContainersReleased),
		ContainersPreempted: since(c.ContainersPreempted, earlier.ContainersPreempted),
		AppsSubmitted:       since(c.AppsSubmitted, earlier.AppsSubmitted),
		AppsSucceeded:       since(c.AppsSucceeded, earlier.AppsSucceeded),
		AppsFailed:          since(c.AppsFailed, earlier.AppsFailed),
		AppsKilled:          since(c.AppsKilled, earlier.AppsKilled),

		MeasuredCPU:    c.MeasuredCPU.Since(earlier.MeasuredCPU),
		MeasuredMemory: c.MeasuredMemory.Since(earlier.MeasuredMemory),
	}
}

func since(now, then uint64) uint64 {
	if now < then {
		return now
	}
	return now - then
}
