package scheduler

import (
	"fmt"
	"math"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// limitsSet says which kinds of limit a queue is under.
type limitsSet struct {
	// These may be set anywhere from the queue up to the root.
	limited, limitsUsers, limitsApps bool
	// sharesUsers says that users.minShare is set.
	strict, sharesUsers bool
}

// limits are a queue's settings that can hold work back, resolved against the cluster.
type limits struct {
	// parked holds the lines that these limits hold back, and that no class speaks for.
	parked waitlist
	// governor is the highest queue on the way up that limits users or apps, or else this one.
	// Whatever happens under it may change this queue's demand.
	governor *queue

	// limit is the configured max, and userLimit that of each user; see redivide.
	limit, userLimit             vector
	runningApps, userRunningApps int
	masterLimit                  vector
}

func (q *queue) configureLimits() {
	orNone := func(limit *int) int {
		if limit == nil {
			return math.MaxInt
		}
		return *limit
	}
	spec := q.spec
	q.strict, q.sharesUsers, q.weight = spec.Strict, spec.Users.MinShare > 0, spec.Weight
	q.runningApps, q.userRunningApps = orNone(spec.MaxRunningApps), orNone(spec.Users.MaxRunningApps)
	q.limitsApps = spec.MaxRunningApps != nil || spec.Users.MaxRunningApps != nil
	q.limitsUsers = len(spec.Users.Max) > 0 || spec.Users.MaxMultiple > 0 || spec.Users.MaxRunningApps != nil
	q.limited = q.limitsApps || q.limitsUsers || spec.Max.IsSet()
	q.governor = q
	if p := q.parent; p != nil {
		if p.limitsApps || p.limitsUsers {
			q.governor = p.governor
		}
		q.limitsApps = q.limitsApps || p.limitsApps
		q.limitsUsers = q.limitsUsers || p.limitsUsers
		q.limited = q.limited || p.limited
	}
}

// limit is a setting that a grant would pass. The zero value is none.
type limit struct {
	setting model.Setting
	queue   *queue
	// member is set for a limit on a user.
	member *member
	// kind is countsApps if the limit is on apps.
	kind                int
	value, used, wanted quantity
}

const countsApps = -1

func (l limit) binds() bool { return l.queue != nil }

func (l limit) reason() model.Reason {
	switch l.setting {
	case model.SettingMax:
		return model.QueueMax
	case model.SettingUserMax:
		return model.UserMax
	case model.SettingUserMinShare:
		return model.UserShare
	case model.SettingMaxMasterShare:
		return model.MasterLimit
	default:
		return model.RunningAppsLimit
	}
}

// overshoot returns the limit if used + wanted passes it on a kind that is wanted.
func overshoot(l limit, value, used, wanted *vector) limit {
	for k := range wanted {
		if wanted[k] > 0 && wanted[k] > value[k]-used[k] {
			l.kind, l.value, l.used, l.wanted = k, value[k], used[k], wanted[k]
			return l
		}
	}
	return limit{}
}

func (q *queue) overMax(used vector, wanted *vector) limit {
	return overshoot(limit{setting: model.SettingMax, queue: q}, &q.limit, &used, wanted)
}

// overUserMax lets a user's first container past a max that is a multiple, so that a small share
// does not shut them out for good. Containers counts those held and those wanted.
func (m *member) overUserMax(used vector, wanted *vector, containers int) limit {
	if containers == 1 && m.queue.spec.Users.MaxMultiple > 0 {
		return limit{}
	}
	return overshoot(limit{setting: model.SettingUserMax, queue: m.queue, member: m}, &m.queue.userLimit, &used, wanted)
}

func (m *member) overRunningApps(inQueue, ofUser int) limit {
	l := limit{setting: model.SettingMaxRunningApps, queue: m.queue, kind: countsApps, wanted: 1}
	switch {
	case inQueue >= m.queue.runningApps:
		l.value, l.used = quantity(m.queue.runningApps), quantity(inQueue)
	case ofUser >= m.queue.userRunningApps:
		l.setting, l.member = model.SettingUserMaxRunningApps, m
		l.value, l.used = quantity(m.queue.userRunningApps), quantity(ofUser)
	default:
		return limit{}
	}
	return l
}

// overMasterShare lets a queue's first master start whatever its size.
func (q *queue) overMasterShare(wanted *vector) limit {
	if q.masterCount == 0 {
		return limit{}
	}
	return overshoot(limit{setting: model.SettingMaxMasterShare, queue: q}, &q.masterLimit, &q.masters, wanted)
}

// leastCost returns the least that serving the ask could add to what its app holds.
func (k *ask) leastCost() *vector {
	if k.executors > 0 {
		return &k.size
	}
	return &k.need().total
}

// costVaries reports whether what the unit counts for against a limit differs from node to node.
func (k *ask) costVaries() bool {
	leaf := k.app.leaf
	return leaf.limited && (leaf.scope != nil || k.need().hasExecutor)
}

// binding returns a limit that holds the ask back wherever it would go, if there is one.
func (s *Scheduler) binding(k *ask) limit {
	a := k.app
	if !a.leaf.limited && !k.master {
		return limit{}
	}
	cost := k.leastCost()
	for q := a.leaf; q != nil && q.limited; q = q.parent {
		used := q.books.Allocated
		// Work that may draw on slices could turn reserved into allocated: see limitOn.
		if a.leaf.scope == nil {
			used.Add(&q.reserved)
		}
		if q.claims > 0 {
			used.Add(new(q.spokenFor(k)))
		}
		if l := q.overMax(used, cost); l.binds() {
			return l
		}
	}
	return s.bindingBesideMax(k)
}

func (s *Scheduler) bindingBesideMax(k *ask) limit {
	a, cost := k.app, k.leastCost()
	for m := a.member; m != nil && m.queue.limitsUsers; m = m.parent {
		if l := m.overUserMax(m.books.Allocated, cost, m.books.AllocatedContainers+k.need().tasks); l.binds() {
			return l
		}
	}
	if l := a.overRunningApps(); l.binds() || !k.master {
		return l
	}
	return a.leaf.overMasterShare(cost)
}

// overRunningApps returns a limit that keeps the app from starting.
func (a *app) overRunningApps() limit {
	for m := a.member; m != nil && m.queue.limitsApps && !a.hasRun(); m = m.parent {
		if l := m.overRunningApps(m.queue.books.AppsRunning, m.books.AppsRunning); l.binds() {
			return l
		}
	}
	return limit{}
}

// limitOn returns a limit that one more of the ask's containers would pass if it went on the
// given node, or with nil, on a node where it has no executor and no slice.
func (s *Scheduler) limitOn(k *ask, n *node) limit {
	leaf := k.app.leaf
	if !k.costVaries() {
		return limit{} // binding has said it all.
	}
	cost := k.costOn(n)
	var draws []draw
	if n != nil {
		draws = n.draws(leaf.scope, *cost)
	}
	for m := k.app.member; m != nil; m = m.parent {
		q, added := m.queue, *cost
		for _, d := range draws {
			if q.contains(d.slice.owner()) {
				added.Sub(&d.amount) // It counts against this max already.
			}
		}
		used := plus(q.spokenFor(k), &q.books.Allocated)
		if l := q.overMax(plus(used, &q.reserved), &added); l.binds() {
			return l
		}
		if l := q.overMax(used, cost); l.binds() {
			return l
		}
		if l := m.overUserMax(m.books.Allocated, cost, m.books.AllocatedContainers+1); l.binds() {
			return l
		}
	}
	return limit{}
}

// overcommitted reports whether the claims made so far, k's among them, cannot all be granted
// within the limits that k is under.
func (s *Scheduler) overcommitted(k *ask) bool {
	for m := k.app.member; m != nil && k.app.leaf.limited; m = m.parent {
		q, wanted := m.queue, &k.cost
		queueHolds, userHolds := plus(q.expected(), &q.reserved), m.expected()
		if q.overMax(minus(queueHolds, wanted), wanted).binds() ||
			m.overUserMax(minus(userHolds, wanted), wanted, m.books.AllocatedContainers+m.claims).binds() ||
			!k.app.hasRun() && m.overRunningApps(q.books.AppsRunning+q.starting-1, m.books.AppsRunning+m.starting-1).binds() {
			return true
		}
	}
	return false
}

// limitOnMove returns a limit that the app would pass by moving to a leaf.
func (s *Scheduler) limitOnMove(a *app, leaf *queue) limit {
	held := &a.books.Allocated
	for q := leaf; !q.contains(a.leaf); q = q.parent {
		m := q.members[a.user]
		if m == nil {
			m = &member{queue: q, user: a.user}
		}
		found := []limit{
			q.overMax(plus(q.books.Allocated, &q.reserved), held),
			m.overUserMax(m.books.Allocated, held, m.books.AllocatedContainers+a.books.AllocatedContainers),
		}
		if a.hasRun() {
			found = append(found, m.overRunningApps(q.books.AppsRunning, m.books.AppsRunning))
		}
		if master := a.master(); q == leaf && master != nil && master.running > 0 {
			found = append(found, q.overMasterShare(&master.cost))
		}
		for _, l := range found {
			if l.binds() {
				return l
			}
		}
	}
	return limit{}
}

// parkOnLimit sets a line aside until something leaves the queue, or the user, whose limit binds.
func (s *Scheduler) parkOnLimit(l *line, binding limit) {
	switch q := binding.queue; {
	case binding.member != nil:
		s.park(l, &binding.member.parked)
		s.limitedMembers.add(binding.member)
	case l.nudged || !l.class.hasBit():
		s.park(l, &q.parked)
	default:
		q.shut = q.shut.with(l.class.bit)
		l.class.shutAt.add(q)
		s.touch(l.leaf)
	}
}

// relieveLimits wakes what may have been held back by something that the app has given up.
func (s *Scheduler) relieveLimits(a *app) {
	for m := a.member; m != nil && (a.leaf.limited || a.hasMaster); m = m.parent {
		m.queue.shut = classMask{}
		s.wake(&m.queue.parked)
		s.wake(&m.parked)
	}
	s.wake(&s.parked)
	if a.leaf.sharesUsers {
		s.updateYield(a.member)
	}
	s.touch(a.leaf)
}

func (s *Scheduler) describeLimit(l limit) string {
	holder := string(l.queue.path())
	if l.member != nil {
		holder = fmt.Sprintf("%s in %s", l.member.user, holder)
	}
	if l.kind == countsApps {
		return fmt.Sprintf("%s runs %s, and %s is %d", holder, plural(int(l.used), "app"), l.setting, l.value)
	}
	amount := func(q quantity) string { return spell(s.kinds[l.kind], q) }
	switch {
	case l.setting == model.SettingMaxMasterShare:
		holder = "the masters in " + holder + " hold"
	case l.setting == model.SettingMax && l.used != l.queue.books.Allocated[l.kind]:
		holder += " holds or has set aside"
	default:
		holder += " holds"
	}
	return fmt.Sprintf("%s %s of the %s that %s allows, and %s more is needed", holder, amount(l.used), amount(l.value), l.setting, amount(l.wanted))
}
