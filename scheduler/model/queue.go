package model

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// QueueState says whether a queue takes new apps.
type QueueState string

// The states.
const (
	QueueRunning  QueueState = "running"
	QueueStopped  QueueState = "stopped"
	QueueDraining QueueState = "draining" // removed from the file, and not yet empty
)

// Figures are amounts by position, in cores, bytes and counts. Totals.Kinds names the positions.
type Figures [resource.MaxKinds]float64

// Usage is a copy of the QueueMetrics of a queue, or of a user in it.
type Usage struct {
	Pending, Allocated, Available          Figures
	PendingContainers, AllocatedContainers int
	AppsPending, AppsRunning               int
	// Measured is the cpu and memory that are really in use.
	Measured Figures
	// History is nil where it does not count.
	History *History
	Counters
}

// QueueStatus is a copy of a queue's state.
type QueueStatus struct {
	Path              config.Path
	Policy            config.Policy
	State             QueueState
	Leaf, AutoCreated bool
	Usage
	Share, Entitlement, Max Figures
	// Marked is to be preempted from the queue. Held is idle and kept for its waiting work.
	// Reserved is idle and reserved for it.
	Marked, Held, Reserved Figures
	// ActiveUsers have an app here that has not finished.
	ActiveUsers int
	// Grants counts containers by how near they came to where they preferred to be.
	Grants struct{ NodeLocal, RackLocal, OffRack, NoPreference uint64 }
	// UsedSeconds and LostSeconds are resource-seconds: all that were allocated, and those thrown
	// away by preemption.
	UsedSeconds, LostSeconds Figures
	// StarvedSeconds is the time for which work here has waited past preemption.after while its
	// leaf was under its entitlement.
	StarvedSeconds float64
}

// UserStatus is a copy of one user's QueueMetrics in one queue.
type UserStatus struct {
	Queue config.Path
	User  config.User
	Usage
}

// Totals is a copy of every queue's and every user's QueueMetrics at one instant.
type Totals struct {
	At Time
	// Kinds names the positions of Figures. An unused position has no name.
	Kinds [resource.MaxKinds]resource.Name
	// Queues has parents before their children, and siblings in the order of the file.
	Queues []QueueStatus
	// Users are in the order of Queues, then by name.
	Users []UserStatus
	Nodes map[NodeState]int
	// AvoidedNodes counts those that some app has stopped using.
	AvoidedNodes int
	// Warnings say where the cluster cannot cover what the config promises.
	Warnings []string
}

// Amounts names the figures, and leaves out the kinds other than cpu and memory that are 0.
func (b *Totals) Amounts(figures *Figures) Amounts {
	amounts := Amounts{}
	for k, name := range b.Kinds {
		if figures[k] != 0 || name == resource.CPU || name == resource.Memory {
			amounts[name] = figures[k]
		}
	}
	return amounts
}

// AuditReport is the result of recounting the totals from the containers.
type AuditReport struct {
	Queues, Users, Apps, Nodes, Containers int
	// Problems is empty if the totals balance.
	Problems []string
}
