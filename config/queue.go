package config

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Policy names the way a queue orders its children, or a leaf its apps.
type Policy string

// The policies.
const (
	Capacity Policy = "capacity"
	Fair     Policy = "fair"
	FIFO     Policy = "fifo"
)

// Order says which of a leaf's apps goes first, where its policy would go by age.
type Order string

// The orders.
const (
	Oldest   Order = "oldest"
	Shortest Order = "shortest"
)

// User is the name of whoever owns an app.
type User string

// Group is the name of a group of users.
type Group string

// Percent is a part of a whole, from 0 to 100.
type Percent float64

// Of returns the percentage of whole. Multiplying first keeps round figures exact.
func (p Percent) Of(whole float64) float64 { return whole * float64(p) / 100 }

// Amount is one kind's part of a Size: a percentage, or else a quantity.
type Amount struct {
	Relative bool
	Percent  Percent
	Quantity resource.Quantity
}

// Size is a guarantee or a max. The zero value means that none was given.
type Size struct {
	// All, if not nil, covers every kind, and Kinds is empty.
	All   *Percent
	Kinds map[resource.Name]Amount
}

// IsSet reports whether a size was given.
func (s Size) IsSet() bool { return s.All != nil || len(s.Kinds) > 0 }

// Amount returns what the size says of one kind, if anything.
func (s Size) Amount(name resource.Name) (Amount, bool) {
	if s.All != nil {
		return Amount{Relative: true, Percent: *s.All}, true
	}
	amount, ok := s.Kinds[name]
	return amount, ok
}

// Queue is one queue's settings. Those marked inherited are already copied from its ancestors.
type Queue struct {
	Path Path
	// Line is where the queue starts in the file, for errors found later; 0 if it is implied.
	Line int
	// Children keep the order of the file.
	Children   []*Queue
	AutoCreate *AutoCreate
	// Formerly is the path whose apps and counters this queue takes over, or empty.
	Formerly Path

	Policy Policy // inherited
	// Order and Strict are inherited, and have effect in leaves.
	Order  Order
	Strict bool
	// Stopped is inherited: a stopped queue takes no new apps, and finishes those it has.
	Stopped bool

	Guarantee Size
	Weight    float64
	Max       Size

	// MaxContainer is inherited kind by kind; a child may set more than its parent.
	MaxContainer resource.List
	// MaxApps and MaxRunningApps count the whole subtree; nil is no limit.
	MaxApps, MaxRunningApps *int
	// MaxLifetime is inherited, and runs from admission; 0 is no limit.
	MaxLifetime time.Duration
	// MaxPriority is inherited, and is the highest priority that an app may enter with; nil is no cap.
	MaxPriority *int32
	// MaxMasterShare is inherited, and has effect in leaves.
	MaxMasterShare Percent

	Users      Users
	ACL        ACL
	Preemption QueuePreemption
	History    History // inherited
}

// History has recent usage count among a fair parent's children, and among a leaf's users.
type History struct {
	// HalfLife is the age at which usage counts half; 0 is off.
	HalfLife time.Duration
}

// IsLeaf reports whether apps go in this queue.
func (q *Queue) IsLeaf() bool { return len(q.Children) == 0 && q.AutoCreate == nil }

// AutoCreate makes a queue a parent whose leaves are made by placement rules.
type AutoCreate struct {
	// Template is a leaf with inherited settings filled in and no path.
	Template *Queue
	// Limit caps the created leaves.
	Limit int
	// Idle is how long a created leaf outlives its last app.
	Idle time.Duration
}

// The defaults of AutoCreate.
const (
	DefaultCreateLimit = 1000
	DefaultCreateIdle  = 5 * time.Minute
)

// Users limits each user of a queue.
type Users struct {
	// MinShare and Weights are inherited, and have effect in leaves. A MinShare of 0 is off.
	MinShare Percent
	Weights  map[User]float64
	// Max, MaxMultiple (of the queue's share; 0 is none) and MaxRunningApps (nil is none) count
	// what one user has in the whole subtree. At most one of the first two is set.
	Max            resource.List
	MaxMultiple    float64
	MaxRunningApps *int
}

// Weight returns a user's weight, which is 1 unless listed.
func (u *Users) Weight(user User) float64 {
	if weight, ok := u.Weights[user]; ok {
		return weight
	}
	return 1
}

// ACL holds the lists that a queue sets itself; nil means that it sets none.
type ACL struct {
	Submit, Admin *Access
}

// Everyone matches every user, in an access list or a rule.
const Everyone User = "*"

// Access lists users and groups. An empty list admits nobody.
type Access struct {
	Users  []User
	Groups []Group
}

// Admits reports whether the list names the user or one of their groups. A nil list does not.
func (a *Access) Admits(user User, groups []Group) bool {
	return a != nil && (slices.Contains(a.Users, user) || slices.Contains(a.Users, Everyone) ||
		slices.ContainsFunc(groups, func(group Group) bool { return slices.Contains(a.Groups, group) }))
}

// QueuePreemption holds a queue's part in preemption. All of it is inherited.
type QueuePreemption struct {
	// Protected keeps the containers of the whole subtree from being taken.
	Protected bool
	// ByPriority lets an app in a capacity or fifo leaf take from one of lower priority.
	ByPriority bool
	// After is how long work waits before it may claim.
	After time.Duration
	// Threshold is the part of its entitlement under which the queue may claim.
	Threshold Percent
	// MinRuntime is how long the queue's containers are safe once granted.
	MinRuntime time.Duration
}
