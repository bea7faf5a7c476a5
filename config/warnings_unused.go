package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/resource"
)

const (
	preemptionOff    = "preemption is off"
	enablePreemption = "set preemption.enabled to true, or remove the key"
)

// unused warns of a setting that can have no effect.
func (w *warner) unused(at Problem, cause, remedy string) {
	w.add(at, "this has no effect, because "+cause, remedy)
}

// unusedSections warns of the keys outside the tree that another key turns off.
func (w *warner) unusedSections() {
	preemption, holds, defaults := w.config.Preemption, w.config.Holds, Default()
	check := func(isUnused bool, key, cause, remedy string) {
		if isUnused {
			w.unused(Problem{Field: key}, cause, remedy)
		}
	}
	off := !preemption.Enabled
	check(off && preemption.ObserveOnly, "preemption.observeOnly", "nothing is observed while preemption is off", enablePreemption)
	check(off && preemption.Grace != defaults.Preemption.Grace, "preemption.grace", preemptionOff, enablePreemption)
	check(off && preemption.MaxKills > 0, "preemption.maxKills", preemptionOff, enablePreemption)
	check(preemption.Interval != defaults.Preemption.Interval && preemption.MaxKills == 0 && !preemption.ObserveOnly,
		"preemption.interval", "it is the period of maxKills, which is not set", "set preemption.maxKills, or remove the key")
	const holdsOff, enableHolds = "holds are off", "set holds.enabled to true, or remove the key"
	check(!holds.Enabled && holds.After != defaults.Holds.After, "holds.after", holdsOff, enableHolds)
	check(!holds.Enabled && holds.Max != defaults.Holds.Max, "holds.max", holdsOff, enableHolds)
}

// leafSetting is a key that queues inherit, and that acts only in leaves.
type leafSetting struct {
	key string
	// differs reports whether a queue has a value of its own.
	differs func(queue, parent *Queue) bool
	// whyUnused, if not nil, says why the value does nothing in a leaf, or returns no cause.
	whyUnused func(leaf *Queue) (cause, remedy string)
}

func differs[T comparable](value func(*Queue) T) func(queue, parent *Queue) bool {
	return func(queue, parent *Queue) bool { return value(queue) != value(parent) }
}

func (w *warner) leafSettings() []leafSetting {
	unlessPreemptible := func(leaf *Queue) (cause, remedy string) {
		switch {
		case !w.config.Preemption.Enabled:
			return preemptionOff, enablePreemption
		case leaf.Preemption.Protected:
			return "nothing is taken from a protected leaf", "remove one of the two keys"
		}
		return "", ""
	}
	return []leafSetting{
		{"order", differs(func(q *Queue) Order { return q.Order }), nil},
		{"strict", differs(func(q *Queue) bool { return q.Strict }), nil},
		{"maxLifetime", differs(func(q *Queue) int64 { return int64(q.MaxLifetime) }), nil},
		{"maxPriority", differs(func(q *Queue) int32 { return *cmp.Or(q.MaxPriority, new(int32(-1))) }), nil},
		{"maxMasterShare", differs(func(q *Queue) Percent { return q.MaxMasterShare }), nil},
		{"users.minShare", differs(func(q *Queue) Percent { return q.Users.MinShare }), nil},
		{"users.weights", differs(func(q *Queue) bool { return len(q.Users.Weights) > 0 }), func(leaf *Queue) (cause, remedy string) {
			if leaf.Users.MinShare == 0 && (leaf.History.HalfLife == 0 || leaf.Strict) {
				return "weights count only in a leaf with users.minShare or history", "set one of those, or remove the key"
			}
			return "", ""
		}},
		{"acl.submit", func(queue, _ *Queue) bool { return queue.ACL.Submit != nil }, nil},
		{"preemption.after", differs(func(q *Queue) int64 { return int64(q.Preemption.After) }), nil},
		{"preemption.threshold", differs(func(q *Queue) Percent { return q.Preemption.Threshold }), nil},
		{"preemption.minRuntime", differs(func(q *Queue) int64 { return int64(q.Preemption.MinRuntime) }), func(leaf *Queue) (cause, remedy string) {
			if leaf.Preemption.MinRuntime == 0 {
				return "", ""
			}
			return unlessPreemptible(leaf)
		}},
		{"preemption.byPriority", differs(func(q *Queue) bool { return q.Preemption.ByPriority }), func(leaf *Queue) (cause, remedy string) {
			switch {
			case !leaf.Preemption.ByPriority:
				return "", ""
			case leaf.Policy == Fair:
				return "a fair leaf does not preempt by priority", "set policy to capacity or fifo, or remove the key"
			}
			return unlessPreemptible(leaf)
		}},
	}
}

// unusedInLeaves warns at each queue whose value of a setting acts in no leaf. It returns whether
// the queue's value, its own or not, does act, and if not then why not in one leaf that has it.
func (w *warner) unusedInLeaves(s *leafSetting, queue, parent *Queue) (used bool, cause, remedy string) {
	used = queue.IsLeaf()
	if used && s.whyUnused != nil {
		cause, remedy = s.whyUnused(queue)
		used = cause == ""
	}
	for _, child := range queue.childrenAndTemplate() {
		usedBelow, causeBelow, remedyBelow := w.unusedInLeaves(s, child, queue)
		if !s.differs(child, queue) {
			used, cause, remedy = used || usedBelow, cmp.Or(cause, causeBelow), cmp.Or(remedy, remedyBelow)
		}
	}
	// An empty list on a parent is there for the queues that have yet to be added.
	closed := s.key == "acl.submit" && queue.ACL.Submit != nil && len(queue.ACL.Submit.Users)+len(queue.ACL.Submit.Groups) == 0
	if !used && !closed && s.differs(queue, parent) {
		w.unused(place(queue, parent, s.key), cmp.Or(cause, "every leaf below has its own"), cmp.Or(remedy, "remove the key, here or below"))
	}
	return used, cause, remedy
}

// unusedHistory warns at each queue whose half-life acts nowhere. It returns whether the queue's, its own
// or not, does act.
func (w *warner) unusedHistory(queue, parent *Queue) (used bool) {
	used = queue.Policy == Fair
	if queue.IsLeaf() {
		used = !queue.Strict
	}
	for _, child := range queue.childrenAndTemplate() {
		usedBelow := w.unusedHistory(child, queue)
		used = used || usedBelow && child.History == queue.History
	}
	if !used && queue.History.HalfLife > 0 && queue.History != parent.History {
		w.unused(place(queue, parent, "history.halfLife"), "history counts only in a fair parent, and in a leaf that is not strict",
			"set it on the fair parent, or remove the key")
	}
	return used
}

// ceiling is the lowest of some limits that are in force, and the key that sets it.
type ceiling struct {
	value int64
	queue Path
	key   string
}

// ceilings holds a ceiling for each thing that is counted: a kind of resource, or apps.
type ceilings struct {
	apps, running, userRunning *ceiling
	held, userHeld             map[resource.Name]*ceiling
}

// unusedLimits warns of limits that can never be reached, because a lower one also applies.
func (w *warner) unusedLimits(queue, parent *Queue, above ceilings) {
	// lower returns the lowest of a limit and the others that apply, and warns if it is above one.
	lower := func(key string, value int64, set bool, others ...*ceiling) *ceiling {
		var lowest *ceiling
		for _, other := range others {
			if other != nil && (lowest == nil || other.value < lowest.value) {
				lowest = other
			}
		}
		switch {
		case !set:
		case lowest == nil || value <= lowest.value:
			return &ceiling{value, cmp.Or(queue.Path, "the template"), key}
		case lowest.value > 0: // A limit of 0 closes a queue for a while, and leaves the rest for later.
			w.unused(place(queue, parent, key), fmt.Sprintf("%s of %s is lower", lowest.key, lowest.queue), "lower this, or raise that")
		}
		return lowest
	}
	count := func(key string, limit *int, others ...*ceiling) *ceiling {
		return lower(key, int64(*cmp.Or(limit, new(0))), limit != nil, others...)
	}
	here := ceilings{held: map[resource.Name]*ceiling{}, userHeld: map[resource.Name]*ceiling{}}
	here.apps = count("maxApps", queue.MaxApps, above.apps)
	here.running = count("maxRunningApps", queue.MaxRunningApps, above.running, here.apps)
	here.userRunning = count("users.maxRunningApps", queue.Users.MaxRunningApps, above.userRunning, here.running)
	for _, kind := range w.config.Kinds {
		most, capped := queue.Max.Kinds[kind]
		here.held[kind] = lower("max."+string(kind), int64(most.Quantity), capped && !most.Relative, above.held[kind])
		perUser, limited := queue.Users.Max[kind]
		here.userHeld[kind] = lower("users.max."+string(kind), int64(perUser), limited, above.userHeld[kind], here.held[kind])

		largest, bounded := w.config.Allocation.Max[kind]
		if own := queue.MaxContainer[kind]; bounded && own > largest && own != parent.MaxContainer[kind] {
			w.unused(place(queue, parent, "maxContainer."+string(kind)), "allocation.max is lower", "lower this, or raise that")
		}
	}
	children := queue.childrenAndTemplate()
	if len(children) == 1 && queue.AutoCreate == nil && !slices.Contains([]float64{0, 1}, children[0].Weight) && (queue.Policy != Capacity || !children[0].Guarantee.IsSet()) {
		w.unused(place(children[0], queue, "weight"), "the queue has no sibling to be weighed against", "remove the key, or set it on the parent")
	}
	for _, child := range children {
		w.unusedLimits(child, queue, here)
	}
}
