// Package config turns a queue file into a validated tree that nobody changes afterwards.
//
// The keys of the file are stable. This Go package is not an API: it may change in any release.
package config

import (
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Config is a valid queue file, with defaults and inherited settings filled in.
type Config struct {
	// Root always has children, or creates them.
	Root *Queue
	// Placement is empty when the file has no rules.
	Placement  []Rule
	Preemption Preemption
	Holds      Holds
	Allocation Allocation
	Locality   Locality
	Metrics    Metrics
	// Kinds lists every resource that the file names, in the order of resource.CompareNames.
	Kinds []resource.Name
}

// Preemption holds the cluster-wide settings for taking containers back. The file's `after`,
// `threshold` and `minRuntime` are the defaults of QueuePreemption.
type Preemption struct {
	Enabled bool
	// ObserveOnly reports the victims that would be chosen, and marks none.
	ObserveOnly bool
	// Grace is the time from a mark to the kill.
	Grace time.Duration
	// MaxKills caps the containers marked in one Interval; 0 is no cap.
	MaxKills int
	Interval time.Duration
}

// Holds says when work that is first in line may keep nodes for itself until they empty.
type Holds struct {
	Enabled bool
	After   time.Duration
	// Max is the part of the nodes that may be held at once.
	Max Percent
}

// Strategy picks among the nodes that have room.
type Strategy string

// The strategies.
const (
	Pack   Strategy = "pack"   // the fullest node
	Spread Strategy = "spread" // the emptiest node
)

// Allocation rounds and bounds the size of containers. A kind left out of a list is left alone.
type Allocation struct {
	Min, Step, Max resource.List
	Strategy       Strategy
}

// Locality says how long a task waits for the nodes, and then the racks, that it prefers.
type Locality struct {
	NodeWait, RackWait time.Duration
}

// Metrics bounds the per-user series.
type Metrics struct {
	PerUser bool
	// UserIdle is how long a user's record in a queue outlives their last app there.
	UserIdle time.Duration
	// MaxUsers caps the user records that are exported, and the idle ones that are kept.
	MaxUsers int
}
