package scheduler

import "github.com/heddle-sched/heddle/scheduler/policy"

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

// trackDemand keeps the leaf's total of pending work that some node could hold.
func (s *Scheduler) trackDemand(k *ask) {
	a, wanted := k.app, 0
	if k.pending > 0 && a.entered && k.need().feasible {
		wanted = k.pending
	}
	if wanted == k.wanted {
		return
	}
	a.feasibleAsks += min(wanted, 1) - min(k.wanted, 1)
	if k.hasExecutor {
		a.leaf.wanted.Sub(new(k.wish(k.wanted)))
		a.leaf.wanted.Add(new(k.wish(wanted)))
	} else {
		a.leaf.wanted.AddTimes(&k.size, wanted-k.wanted)
	}
	k.wanted, a.leaf.moved = wanted, true
	s.touch(a.leaf)
}

// demand returns what the app holds and could use, as of the last measure.
func (a *app) demand() vector {
	demand := a.books.Allocated
	for _, k := range a.asks {
		containers := k.wanted
		if a.leaf.trimmed {
			containers = min(containers, k.allowed)
		}
		wish := k.wish(containers)
		demand.Add(&wish)
	}
	return demand
}

// measure brings demand and floor up to date in a subtree.
func (s *Scheduler) measure(q *queue) {
	if q.measuredAt == q.governor.version {
		return
	}
	q.measuredAt = q.governor.version
	allocated := policy.PortionOf(&q.books.Allocated)
	q.floor = policy.PortionOf(&q.reserved)

	var wanted portion
	if len(q.children) == 0 {
		allowed := s.trimDemand(q)
		wanted = policy.PortionOf(&allowed)
	} else {
		wanted = s.measureChildren(q)
	}
	for k := range wanted {
		if q.spec.Preemption.Protected {
			q.floor[k] = allocated[k] + float64(q.reserved[k])
		}
		q.floor[k] = min(q.floor[k], q.max[k])
		q.demand[k] = min(allocated[k]+max(wanted[k], float64(q.reserved[k])), q.max[k])
	}
}

// measureChildren adds the children's floors to q's, and returns what they want beyond what they
// hold.
func (s *Scheduler) measureChildren(q *queue) (wanted portion) {
	more := func(child *queue, k int) float64 { return max(child.demand[k]-float64(child.books.Allocated[k]), 0) }
	for _, child := range q.children {
		s.measure(child)
		for k := range wanted[:s.width] {
			wanted[k] += more(child, k)
			q.floor[k] += max(child.floor[k]-float64(child.reserved[k]), 0)
		}
	}
	// A max on one kind also bounds the kinds that are asked for with it. Which child gets the room
	// is not known, so take the one that asks for the most of each.
	bounded := wanted
	for capped, limit := range q.limit {
		room := float64(max(limit-q.books.Allocated[capped], 0))
		for k := 0; k < len(wanted) && wanted[capped] > room; k++ {
			var free, ratio float64
			for _, child := range q.children {
				if with := more(child, capped); with > 0 {
					ratio = max(ratio, more(child, k)/with)
				} else {
					free += more(child, k)
				}
			}
			bounded[k] = min(bounded[k], policy.Snap(free+room*ratio))
		}
	}
	return bounded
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
func (s *Scheduler) trimDemand(leaf *queue) (wanted vector) {
	leaf.trimmed = leaf.limitsApps || leaf.limitsUsers || leaf.masterCount > 0 ||
		leaf.overMax(leaf.books.Allocated, &leaf.wanted).binds()
	for q := leaf.parent.nearestCapped(); q != nil && !leaf.trimmed; q = q.parent.nearestCapped() {
		leaf.trimmed = q.overMax(vector{}, &leaf.wanted).binds()
	}
	if !leaf.trimmed {
		return leaf.wanted
	}
	al := allowance{leaf: leaf, used: map[*account]*usage{}}
	// Any ask may turn out to be the one that is served, so none is left with less than it could
	// have by itself.
	var largest vector
	for a := range leaf.waiting.All() {
		s.appsWalked++
		starts := a.hasRun() || al.start(a)
		for _, k := range a.asks {
			if k.allowed = 0; !starts || k.wanted == 0 || s.outgrows(k).binds() || k.master && leaf.overMasterShare(&k.cost).binds() {
				continue
			}
			// Other apps may have to give way to this one, and its demand must not move when they do.
			if k.allowed = al.containers(k, ownOnly); !a.gang && len(a.asks) > 1 {
				al.of(&a.account).add(k, k.allowed)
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
	wanted = al.of(&leaf.account).resources
	wanted.RaiseTo(&largest)
	return wanted
}

// start takes a place under the limits on running apps, if there is one.
func (al allowance) start(a *app) bool {
	for m := a.member; m != nil && m.queue.limitsApps; m = m.parent {
		if m.overRunningApps(m.queue.books.AppsRunning+al.of(&m.queue.account).apps, m.books.AppsRunning+al.of(&m.account).apps).binds() {
			return false
		}
	}
	for m := a.member; m != nil && m.queue.limitsApps; m = m.parent {
		al.of(&m.queue.account).apps++
		al.of(&m.account).apps++
	}
	return true
}

// company is what else counts against a limit, beside an ask.
type company uint8

const (
	ownOnly    company = iota // what its own app holds, and its earlier asks
	allHeld                   // what anyone under the limit holds
	allCounted                // and the pending work that has been counted so far
)

// containers returns how many of the ask's the limits allow. For a gang that is all or none.
func (al allowance) containers(k *ask, with company) int {
	fit := func(limit *vector, acc *account) (containers, held int) {
		if with == ownOnly {
			acc = &k.app.account
		}
		room, held := minus(*limit, &acc.books.Allocated), acc.books.AllocatedContainers
		if used := al.used[acc]; used != nil && with != allHeld {
			room, held = minus(room, &used.resources), held+used.containers
		}
		if k.app.gang {
			if lacking(&k.need().total, &room) != 0 {
				return 0, held
			}
			return k.wanted, held
		}
		if k.executors == 0 {
			return k.seatsIn(atLeastZero(room)), held
		}
		return timesFits(&k.size, &room), held
	}
	allowed := k.wanted
	if al.leaf.spec.Max.IsSet() {
		allowed, _ = fit(&al.leaf.limit, &al.leaf.account)
	}
	for m := k.app.member; m != nil && m.queue.limitsUsers; m = m.parent {
		containers, held := fit(&m.queue.userLimit, &m.account)
		if held+k.need().tasks == 1 && m.queue.spec.Users.MaxMultiple > 0 {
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
	al.of(&al.leaf.account).add(k, containers)
	for m := k.app.member; m != nil && m.queue.limitsUsers; m = m.parent {
		al.of(&m.account).add(k, containers)
	}
}
