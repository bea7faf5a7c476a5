package model

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// Reason says why work waits. It is empty when none does.
type Reason string

// The reasons.
const (
	NeverFits        Reason = "never-fits"
	NoRoom           Reason = "no-room"
	QueueMax         Reason = "queue-max"
	UserMax          Reason = "user-max"
	UserShare        Reason = "user-share"
	RunningAppsLimit Reason = "running-apps-limit"
	MasterLimit      Reason = "master-limit"
	BehindStrictHead Reason = "behind-strict-head"
	LocalityWait     Reason = "locality-wait"
	Reserved         Reason = "reserved"
	Held             Reason = "held"
	NodesUnavailable Reason = "nodes-unavailable"
	Preempting       Reason = "preempting"
	AvoidingNodes    Reason = "avoiding-nodes"
	Recovering       Reason = "recovering"
	TasksPerNode     Reason = "tasks-per-node"
	Dependency       Reason = "dependency"
	Paused           Reason = "paused"
	MaxParallel      Reason = "max-parallel"
)

// AsksForRoom is false for the reasons of work that would not start however much room there was.
func (r Reason) AsksForRoom() bool { return r != Dependency && r != Paused && r != MaxParallel }

// Explanation answers "why is my app waiting?".
type Explanation struct {
	// App is 0 for a dry run.
	App   AppID
	Queue config.Path
	// Reason is empty if nothing waits, or in a dry run if the app would start at once.
	Reason  Reason
	Message string
	// Group is the waiting task group that the rest is about, and Need what it needs to go on:
	// one task, or the whole gang.
	Group  string
	Need   resource.List
	Waited time.Duration
	// Start is nil if nothing that is expected to end would let the work start.
	Start *StartEstimate
	// Limit is the limit that binds, if one does.
	Limit *Limit
	// History lists where the app comes later because of recent usage, from its leaf up.
	History []HistoryPenalty
	// Nodes counts every node once, under the first thing that makes it unsuitable.
	Nodes []NodeCount
	// Ahead lists the first few waiting apps that are served before this one, of AheadCount.
	Ahead      []Rival
	AheadCount int
	// Remedies, taken together, are the smallest change that would let the work start.
	Remedies []Remedy
	// Warnings are those that the submission would draw, in a dry run.
	Warnings []string
}

// StartEstimate says when waiting work is expected to start.
type StartEstimate struct {
	At Time
	// Bound says that it will start by then, unless other work overtakes it by right or nodes are lost.
	// Otherwise At is a guess.
	Bound bool
	// WaitsFor is the app whose task must end last for it to start, or 0.
	WaitsFor AppID
}

// Limit is a setting that holds work back, with its numbers.
type Limit struct {
	Queue config.Path
	// User is set if the limit is on one user.
	User config.User
	// Setting is the key in the queue file, such as users.max.
	Setting Setting
	// Resource is empty if the limit counts apps.
	Resource            resource.Name
	Value, Used, Wanted float64
}

// Setting is a key of the queue file.
type Setting string

// The settings that can hold work back.
const (
	SettingMax                Setting = "max"
	SettingUserMax            Setting = "users.max"
	SettingUserMinShare       Setting = "users.minShare"
	SettingMaxRunningApps     Setting = "maxRunningApps"
	SettingUserMaxRunningApps Setting = "users.maxRunningApps"
	SettingMaxMasterShare     Setting = "maxMasterShare"
	SettingStrict             Setting = "strict"
	SettingNodeWait           Setting = "locality.nodeWait"
	SettingRackWait           Setting = "locality.rackWait"
	SettingHolds              Setting = "holds.enabled"
)

// NodeVerdict says whether a node suits a task, or why not.
type NodeVerdict string

// The verdicts, in the order in which they are tried.
const (
	WrongWorkload  NodeVerdict = "wrong-workload"
	WrongLabels    NodeVerdict = "wrong-labels"
	TooSmall       NodeVerdict = "too-small"
	Unavailable    NodeVerdict = "unavailable"
	Avoided        NodeVerdict = "avoided"
	AtTasksPerNode NodeVerdict = "tasks-per-node"
	TooFull        NodeVerdict = "too-full"
	ReservedAway   NodeVerdict = "reserved"
	HeldAway       NodeVerdict = "held"
	NotPreferred   NodeVerdict = "not-preferred"
	Suits          NodeVerdict = "suits"
)

// NodeCount is the number of nodes with one verdict.
type NodeCount struct {
	Verdict NodeVerdict
	// Resource is the kind that is short, for TooSmall and TooFull.
	Resource resource.Name
	Count    int
	// Example is one of them.
	Example NodeID
}

// Rival is a waiting app that comes before another.
type Rival struct {
	App     AppID
	Name    string
	User    config.User
	Queue   config.Path
	Pending int
}

// Remedy is one change that helps waiting work.
type Remedy struct {
	// Text is the change in words: "raise root.dev max from 40 to 44 cpu".
	Text string
	// Setting, if the change is to the queue file, is the key to set to Value, which is YAML.
	// Queue is empty for a key at the top of the file.
	Queue   config.Path
	Setting Setting
	Value   string
}
