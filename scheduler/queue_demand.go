package scheduler

import (
	"cmp"

	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// wish returns what some of the ask's containers would add. Where executors would run is not
// known yet, so it counts as many as the next grant could need.
func (k *ask) wish(containers int) vector {
	wish := times(&k.size, containers)
	if k.hasExecutor {
		if !k.app.gang {
			containers = min(containers, 1)
		}
		wish.AddTimes(&k.executor, containers)
	}
	return wish
}

// demanded returns how many of the ask's waiting containers count as demand, as of the last measure.
func (k *ask) demanded() int {
	if k.app.leaf.trimmed {
		return min(k.wanted, k.allowed)
	}
	return k.wanted
}

// demand returns what the app holds and could use, as of the last measure.
func (a *app) demand() vector {
	demand := *a.Allocated()
	for _, k := range a.asks {
		wish := k.wish(k.demanded())
		demand.Add(&wish)
	}
	return demand
}

// measure brings demand and floor up to date in a subtree.
func (qt *queueTree) measure(q *queue) {
	if q.measuredAt == q.limitRoot.version {
		return
	}
	q.measuredAt = q.limitRoot.version
	has := shares.Holding{Allocated: q.Allocated(), Reserved: &q.reserved}
	if len(q.children) == 0 {
		q.MeasureLeaf(has, new(qt.trimDemand(q)))
		return
	}
	for _, child := range q.children {
		qt.measure(child)
	}
	q.MeasureParent(has, q.childDivisions())
}

// allowance is what is left under a leaf's limits, as its waiting work is counted against them.
type allowance struct {
	leaf *queue
	// used holds what has been counted so far, by account.
	used map[*account]*usage
}

type usage struct {
	resources        vector
	containers, apps int
}

func (al allowance) of(acc *account) *usage {
	if al.used[acc] == nil {
		al.used[acc] = &usage{}
	}
	return al.used[acc]
}

// trimDemand returns the part of a leaf's pending work that its limits allow.
func (qt *queueTree) trimDemand(leaf *queue) (wanted vector) {
	leaf.trimmed = leaf.limitsApps || leaf.limitsUsers || leaf.masters.count > 0 ||
		leaf.overMax(*leaf.Allocated(), &leaf.wanted).binds()
	for q := leaf.parent.nearestCapped(); q != nil && !leaf.trimmed; q = q.parent.nearestCapped() {
		leaf.trimmed = q.overMax(vector{}, &leaf.wanted).binds()
	}
	if !leaf.trimmed {
		return leaf.wanted
	}
	if leaf.waitingAsks > mostWalked {
		leaf.trimmed = false
		return leaf.estimateDemand()
	}
	al := allowance{leaf: leaf, used: map[*account]*usage{}}
	// Any ask may turn out to be the one that is served, so none is left with less than it could
	// have by itself.
	var largest vector
	for a := range leaf.waiting.All() {
		qt.appsWalked++
		starts := a.hasRun() || al.start(a)
		for _, k := range a.asks {
			k.allowed = 0
			if !starts || k.wanted == 0 || k.outgrows().binds() || k.master && leaf.masters.count > 0 && cmp.Or(leaf.overOwnMasterShare(&k.cost), leaf.overUserMasterShare(a.user, &k.cost)).binds() {
				continue
			}
			// Other apps may have to give way to this one, and its demand must not move when they do.
			k.allowed = al.containers(k, ownOnly)
			if !a.gang && len(a.asks) > 1 {
				al.of(&a.Account).add(k, k.allowed)
			}
			alone := k.wish(al.containers(k, allHeld))
			largest.RaiseTo(&alone)
		}
		if a.gang && al.containers(a.lead, allCounted) == 0 {
			continue
		}
		for _, k := range a.asks {
			containers := k.allowed
			if !a.gang && containers > 0 {
				containers = al.containers(k, allCounted)
			}
			al.count(k, containers)
		}
	}
	wanted = al.of(&leaf.Account).resources
	wanted.RaiseTo(&largest)
	return wanted
}

// estimateDemand is trimDemand for a long backlog. It takes each user's apps to be alike.
func (q *queue) estimateDemand() vector {
	wanted := q.wanted
	if q.limitsUsers {
		var total vector
		for _, u := range q.users {
			pending := *u.Pending()
			for above := u; above != nil && above.queue.limitsUsers && u.PendingContainers() > 0; above = above.parent {
				pending = partWithin(pending, minus(above.queue.userLimit, above.Allocated()))
				pending.LowerTo(new(partThatMayRun(u.Pending(), &u.Account, above.queue.userRunningApps-above.AppsRunning())))
			}
			total.Add(&pending)
		}
		wanted.LowerTo(&total)
	}
	for above := q; above != nil && above.limitsApps; above = above.parent {
		wanted.LowerTo(new(partThatMayRun(&q.wanted, &q.Account, above.runningApps-above.AppsRunning())))
	}
	wanted = partWithin(wanted, minus(q.Limit, q.Allocated()))
	// As in trimDemand, the first in line is left no less than it could have by itself.
	if rg := q.requestGroups.First(); rg != nil && !rg.first().bindingLimit().binds() {
		wanted.RaiseTo(rg.first().leastCost())
	}
	return wanted
}

// partWithin shrinks all kinds of an amount in proportion, until it fits.
func partWithin(amount, room vector) vector {
	part := 1.0
	for k := range amount {
		if amount[k] > 0 {
			part = min(part, float64(max(room[k], 0))/float64(amount[k]))
		}
	}
	return vec.WholePart(new(vec.PortionOf(&amount)), part)
}

// partThatMayRun returns the part of an account's pending work that is its running apps', and so many more's.
func partThatMayRun(pending *vector, acc *account, more int) vector {
	return vec.WholePart(new(vec.PortionOf(pending)), min((float64(acc.AppsRunning())+float64(max(more, 0)))/float64(acc.Apps()), 1))
}

// start takes a place under the limits on running apps, if there is one.
func (al allowance) start(a *app) bool {
	for u := a.userUsage; u != nil && u.queue.limitsApps; u = u.parent {
		if u.overRunningApps(u.queue.AppsRunning()+al.of(&u.queue.Account).apps, u.AppsRunning()+al.of(&u.Account).apps).binds() {
			return false
		}
	}
	for u := a.userUsage; u != nil && u.queue.limitsApps; u = u.parent {
		al.of(&u.queue.Account).apps++
		al.of(&u.Account).apps++
	}
	return true
}

// countedWith is what else counts against a limit, beside an ask.
type countedWith uint8

const (
	ownOnly    countedWith = iota // what its own app holds, and its earlier asks
	allHeld                       // what anyone under the limit holds
	allCounted                    // and the pending work that has been counted so far
)

// containers returns how many of the ask's the limits allow. For a gang that is all or none.
func (al allowance) containers(k *ask, with countedWith) int {
	fit := func(limit *vector, acc *account) (containers, held int) {
		if with == ownOnly {
			acc = &k.app.Account
		}
		room, held := minus(*limit, acc.Allocated()), acc.AllocatedContainers()
		if used := al.used[acc]; used != nil && with != allHeld {
			room, held = minus(room, &used.resources), held+used.containers
		}
		if k.app.gang {
			if vec.Lacking(&k.need().total, &room) != 0 {
				return 0, held
			}
			return k.wanted, held
		}
		if k.executors == 0 {
			return k.timesFits(atLeastZero(room)), held
		}
		return vec.TimesFits(&k.size, &room), held
	}
	allowed := k.wanted
	if al.leaf.Spec.Max.IsSet() {
		allowed, _ = fit(&al.leaf.Limit, &al.leaf.Account)
	}
	for u := k.app.userUsage; u != nil && u.queue.limitsUsers; u = u.parent {
		containers, held := fit(&u.queue.userLimit, &u.Account)
		if held+k.need().tasks == 1 && u.queue.Spec.Users.MaxMultiple > 0 {
			containers = max(containers, 1)
		}
		allowed = min(allowed, containers)
	}
	return min(allowed, k.wanted)
}

func (u *usage) add(k *ask, containers int) {
	u.resources.Add(new(k.wish(containers)))
	u.containers += containers
}

func (al allowance) count(k *ask, containers int) {
	if containers == 0 {
		return
	}
	al.of(&al.leaf.Account).add(k, containers)
	for u := k.app.userUsage; u != nil && u.queue.limitsUsers; u = u.parent {
		al.of(&u.Account).add(k, containers)
	}
}
