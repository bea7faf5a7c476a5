package model

import (
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Measurement is what a node has seen a container use.
type Measurement struct {
	// CPUTime and PeakMemory cover the container's whole life.
	CPUTime    time.Duration
	PeakMemory resource.Quantity
	// Memory is what it held when last looked at.
	Memory resource.Quantity
	// Period is the time since the node's last measurement of it, and PeriodCPUTime what it used in that.
	Period, PeriodCPUTime time.Duration
}

// MeasuredUse is what an attempt, or all those of a group, really used. It is zero if no node has said.
type MeasuredUse struct {
	// CPUSeconds were used in ElapsedSeconds of running.
	CPUSeconds, ElapsedSeconds float64
	// PeakMemory is the most that any one attempt held.
	PeakMemory resource.Quantity
}

// Add takes in the use of other attempts.
func (u *MeasuredUse) Add(other MeasuredUse) {
	u.CPUSeconds += other.CPUSeconds
	u.ElapsedSeconds += other.ElapsedSeconds
	u.PeakMemory = max(u.PeakMemory, other.PeakMemory)
}

// IsKnown reports whether anything has been measured.
func (u MeasuredUse) IsKnown() bool { return u != MeasuredUse{} }

// Cores returns how many an attempt kept busy, on average.
func (u MeasuredUse) Cores() float64 {
	if u.ElapsedSeconds == 0 {
		return 0
	}
	return u.CPUSeconds / u.ElapsedSeconds
}
