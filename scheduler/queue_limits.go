package scheduler

import (
	"math"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// limits are a queue's settings that can hold work back, resolved against the cluster.
type limits struct {
	// These say which kinds of limit are set, anywhere from the queue up to the root.
	limited, limitsUsers, limitsApps bool
	// sharesUsers says that users.minShare is set.
	strict, sharesUsers, shortestFirst bool

	// parked holds the request groups that these limits hold back, and that no class speaks for.
	parked waitlist
	// limitRoot is the highest queue on the way up that limits users or apps, or else this one.
	// Whatever happens under it may change this queue's demand.
	limitRoot *queue

	// userLimit is the max of each user; see redivide.
	userLimit                    vector
	runningApps, userRunningApps int
	masterLimit                  vector
	// sharesOverlap says that the children's shares add up to more than its own.
	sharesOverlap bool
}

func (q *queue) configureLimits() {
	orNone := func(limit *int) int {
		if limit == nil {
			return math.MaxInt
		}
		return *limit
	}
	spec := q.Spec
	q.strict, q.sharesUsers, q.shortestFirst = spec.Strict, spec.Users.MinShare > 0, spec.Order == config.Shortest
	q.runningApps, q.userRunningApps = orNone(spec.MaxRunningApps), orNone(spec.Users.MaxRunningApps)
	q.limitsApps = spec.MaxRunningApps != nil || spec.Users.MaxRunningApps != nil
	q.limitsUsers = len(spec.Users.Max) > 0 || spec.Users.MaxMultiple > 0 || spec.Users.MaxRunningApps != nil
	q.limited = q.limitsApps || q.limitsUsers || spec.Max.IsSet()
	q.limitRoot = q
	if p := q.parent; p != nil {
		if p.limitsApps || p.limitsUsers {
			q.limitRoot = p.limitRoot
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
	// userUsage is set for a limit on a user.
	userUsage *userUsage
	// kind is countsApps if the limit is on apps.
	kind                int
	value, used, wanted quantity
}

const countsApps = -1

func (l limit) binds() bool { return l.queue != nil }

// hold returns where room under the limit is held, or nil for no limit.
func (l limit) hold() *limitHold {
	switch {
	case l.userUsage != nil:
		return &l.userUsage.limitHold
	case l.binds():
		return &l.queue.limitHold
	}
	return nil
}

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
	return overshoot(limit{setting: model.SettingMax, queue: q}, &q.Limit, &used, wanted)
}

// overUserMax lets a user's first container past a max that is a multiple, so that a small share
// does not shut them out for good. Containers counts those held and those wanted.
func (u *userUsage) overUserMax(used vector, wanted *vector, containers int) limit {
	if containers == 1 && u.queue.Spec.Users.MaxMultiple > 0 {
		return limit{}
	}
	return overshoot(limit{setting: model.SettingUserMax, queue: u.queue, userUsage: u}, &u.queue.userLimit, &used, wanted)
}

func (u *userUsage) overRunningApps(inQueue, ofUser int) limit {
	l := limit{setting: model.SettingMaxRunningApps, queue: u.queue, kind: countsApps, wanted: 1}
	switch {
	case inQueue >= u.queue.runningApps:
		l.value, l.used = quantity(u.queue.runningApps), quantity(inQueue)
	case ofUser >= u.queue.userRunningApps:
		l.setting, l.userUsage = model.SettingUserMaxRunningApps, u
		l.value, l.used = quantity(u.queue.userRunningApps), quantity(ofUser)
	default:
		return limit{}
	}
	return l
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
func (k *ask) binding() limit {
	if l := k.bindingLimit(); l.binds() {
		return l
	}
	return k.heldLimit(nil)
}

// usedUnderMax returns what counts against a queue's max, as the ask sees it.
func (q *queue) usedUnderMax(k *ask) vector {
	used := *q.Allocated()
	// Work that may draw on slices could turn reserved into allocated: see limitOn.
	if k.app.leaf.scope == nil {
		used.Add(&q.reserved)
	}
	if q.Claims() > 0 {
		used.Add(new(q.claimedByOthers(k)))
	}
	return used
}

// bindingLimit is binding, as if no room were held.
func (k *ask) bindingLimit() limit {
	if !k.app.leaf.limited && !k.master {
		return limit{}
	}
	for q := k.app.leaf; q != nil && q.limited; q = q.parent {
		if l := q.overMax(q.usedUnderMax(k), k.leastCost()); l.binds() {
			return l
		}
	}
	return k.bindingBesideMax()
}

func (k *ask) bindingBesideMax() limit {
	a, cost := k.app, k.leastCost()
	for u := a.userUsage; u != nil && u.queue.limitsUsers; u = u.parent {
		if l := u.overUserMax(*u.Allocated(), cost, u.AllocatedContainers()+k.need().tasks); l.binds() {
			return l
		}
	}
	if l := a.overRunningApps(); l.binds() || !k.master {
		return l
	}
	return a.leaf.overMasterShare(a.user, cost)
}

// overRunningApps returns a limit that keeps the app from starting.
func (a *app) overRunningApps() limit {
	for u := a.userUsage; u != nil && u.queue.limitsApps && !a.hasRun(); u = u.parent {
		if l := u.overRunningApps(u.queue.AppsRunning(), u.AppsRunning()); l.binds() {
			return l
		}
	}
	return limit{}
}

// limitOn returns a limit that one more of the ask's containers would pass if it went on the
// given node, or with nil, on a node where it has no executor and no slice.
func (k *ask) limitOn(n *node, b *borrower) limit {
	leaf := k.app.leaf
	if !k.costVaries() {
		return limit{} // binding has said it all.
	}
	cost := k.costOn(n)
	var draws []draw
	if n != nil {
		draws = n.draws(leaf.scope, *cost)
	}
	for u := k.app.userUsage; u != nil; u = u.parent {
		q, added := u.queue, *cost
		for _, d := range draws {
			if q.contains(d.slice.owner()) {
				added.Sub(&d.amount) // It counts against this max already.
			}
		}
		used := plus(plus(q.claimedByOthers(k), q.Allocated()), new(q.limitHold.keptFrom(k, b)))
		if l := q.overMax(plus(used, &q.reserved), &added); l.binds() {
			return l
		}
		if l := q.overMax(used, cost); l.binds() {
			return l
		}
		if l := u.overUserMax(plus(u.limitHold.keptFrom(k, b), u.Allocated()), cost, u.AllocatedContainers()+1); l.binds() {
			return l
		}
	}
	return limit{}
}

// overcommitted reports whether the claims made so far, k's among them, cannot all be granted
// within the limits that k is under.
func (k *ask) overcommitted() bool {
	for u := k.app.userUsage; u != nil && k.app.leaf.limited; u = u.parent {
		q, wanted := u.queue, &k.cost
		queueHolds, userHolds := plus(q.Expected(), &q.reserved), u.Expected()
		if q.overMax(minus(queueHolds, wanted), wanted).binds() ||
			u.overUserMax(minus(userHolds, wanted), wanted, u.AllocatedContainers()+u.Claims()).binds() ||
			!k.app.hasRun() && u.overRunningApps(q.AppsRunning()+q.AppsStarting()-1, u.AppsRunning()+u.AppsStarting()-1).binds() {
			return true
		}
	}
	return false
}

func (l limit) facts(kinds *vec.Kinds) explain.Limit {
	facts := explain.Limit{Setting: l.setting, Queue: l.queue.path(), Value: l.value, Used: l.used, Wanted: l.wanted}
	if l.userUsage != nil {
		facts.User = l.userUsage.user
	}
	if l.kind == countsApps {
		running := l.queue.AppsRunning()
		if l.userUsage != nil {
			running = l.userUsage.AppsRunning()
		}
		facts.SetAside = int(l.used) > running
	} else {
		facts.Resource = kinds[l.kind]
		facts.SetAside = l.setting == model.SettingMax && l.used != l.queue.Allocated()[l.kind] || l.setting == model.SettingUserMax && l.used > l.userUsage.Allocated()[l.kind]
	}
	return facts
}

// outgrows returns a limit that the ask would pass even if nothing else ran.
func (k *ask) outgrows() limit {
	need := k.need()
	for u := k.app.userUsage; u != nil && u.queue.limited; u = u.parent {
		if l := u.queue.overMax(vector{}, &need.total); l.binds() {
			return l
		}
		if l := u.overUserMax(vector{}, &need.total, need.tasks); l.binds() {
			return l
		}
	}
	return limit{}
}
