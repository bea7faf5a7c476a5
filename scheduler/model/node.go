package model

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// NodeSpec is what a node says of itself.
type NodeSpec struct {
	ID        NodeID
	Resources resource.List
	Rack      Rack
	Labels    Labels
	Workload  Workload
	// Enforcement is only for people to read.
	Enforcement Enforcement
	// Address is how tasks on other nodes reach it. Empty stands for its ID.
	Address string
}

// Enforcement is how a node keeps tasks to their sizes. It is empty if the node has not said.
type Enforcement string

// The kinds of enforcement.
const (
	ByPolling Enforcement = "polling"
	ByCgroups Enforcement = "cgroups"
)

// Reservation moves idle capacity on a node from one stack of owners to another. An empty stack
// is unreserved capacity.
type Reservation struct {
	Node      NodeID
	Resources resource.List
	From, To  []config.Path
}

// Drain takes a node out of service. At most one of Deadline and At is set.
type Drain struct {
	// Deadline kills the containers that are left after so long. With nil they run to their ends.
	Deadline *time.Duration
	// At plans the drain for a later time. Until then the node takes work that will end in time.
	At     Time
	Reason string
}

// NodeState says whether a node takes new containers. Only a ready one does.
type NodeState string

// The states.
const (
	NodeReady        NodeState = "ready"
	NodeDisconnected NodeState = "disconnected" // its containers stand until it returns or is removed
	NodeUnhealthy    NodeState = "unhealthy"
	NodeBackingOff   NodeState = "backing-off" // it rejected launches
	NodeDraining     NodeState = "draining"
	NodeDrained      NodeState = "drained"
	NodeLost         NodeState = "lost" // it expired; only the manager lists these
)

// NodeStatus is a copy of a node's state.
type NodeStatus struct {
	NodeSpec
	State NodeState
	// Message says why the node is not ready.
	Message    string
	Allocated  resource.List
	Containers int
	// HeldFor is the app that the node is emptying for, or 0.
	HeldFor AppID
	Slices  []SliceStatus
	// DrainAt is when its containers are to be killed, or 0. If it is not draining yet, that is planned.
	DrainAt     Time
	DrainReason string
	// AvoidedBy counts the apps that have stopped using it, because their tasks keep failing there.
	AvoidedBy int
	// LostSince is when a lost node was given up, and otherwise 0.
	LostSince Time
}

// SliceStatus is a reserved part of a node.
type SliceStatus struct {
	Node       NodeID
	Owners     []config.Path
	Size, Idle resource.List
}
