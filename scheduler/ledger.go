package scheduler

import (
	"iter"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// account is what one app, one user in a queue, or one queue has. All that happens to an admitted app
// is posted in this file, to all of its accounts at once.
type account struct {
	books metrics.QueueMetrics
	outlook
	// bounded says that one of its claims stands only while it ends within what it is due.
	bounded bool
}

// outlook is what preemption is about to change. Nothing but preemption looks at it: a marked
// container is allocated, and a claim is pending, until the one ends and the other is granted.
type outlook struct {
	claims int
	// starting counts the apps that have claims and have never run.
	starting        int
	claimed, marked vector
}

func (o *outlook) add(other *outlook, sign int) {
	o.marked.AddTimes(&other.marked, sign)
	o.claimed.AddTimes(&other.claimed, sign)
	o.claims += sign * other.claims
	o.starting += sign * other.starting
}

func (acc *account) add(other *account, sign int) {
	acc.books.Add(&other.books.Gauges, sign)
	acc.outlook.add(&other.outlook, sign)
}

// kept is what will be left once the marked containers have gone.
func (acc *account) kept() vector { return minus(acc.books.Allocated, &acc.marked) }

// expected is what will be held once the claims have been granted too.
func (acc *account) expected() vector { return plus(acc.kept(), &acc.claimed) }

// history holds the counters that queues have and users do not.
type history struct {
	grants [noPreference + 1]uint64
	// overdueLeaves counts the starved leaves in the subtree whose wait is over.
	overdueLeaves            int
	accruedAt                model.Time
	usedSeconds, lostSeconds portion
	starvedSeconds           float64
}

func (h *history) add(other *history) {
	for i := range h.grants {
		h.grants[i] += other.grants[i]
	}
	for k := range h.usedSeconds {
		h.usedSeconds[k] += other.usedSeconds[k]
		h.lostSeconds[k] += other.lostSeconds[k]
	}
	h.starvedSeconds += other.starvedSeconds
}

func (h history) since(earlier *history) history {
	for i := range h.grants {
		h.grants[i] -= earlier.grants[i]
	}
	for k := range h.usedSeconds {
		h.usedSeconds[k] = max(h.usedSeconds[k]-earlier.usedSeconds[k], 0)
		h.lostSeconds[k] = max(h.lostSeconds[k]-earlier.lostSeconds[k], 0)
	}
	h.starvedSeconds -= earlier.starvedSeconds
	return h
}

// accrue brings the counters of time up to date. It comes before any change in their rates.
func (s *Scheduler) accrue(q *queue) {
	seconds := s.now.Sub(q.accruedAt).Seconds()
	q.accruedAt = s.now
	for k, quantity := range q.books.Allocated[:s.width] {
		q.usedSeconds[k] += float64(quantity) * seconds
	}
	if q.overdueLeaves > 0 {
		q.starvedSeconds += seconds
	}
}

// accounts yields the app's own account, then its user's and its queue's at each level.
func (a *app) accounts() iter.Seq[*account] {
	return func(yield func(*account) bool) {
		if !yield(&a.account) {
			return
		}
		m := a.member
		for m != nil && yield(&m.account) && yield(&m.queue.account) {
			m = m.parent
		}
	}
}

func (s *Scheduler) beforePosting(a *app) {
	for q := a.leaf; q != nil; q = q.parent {
		if q.accruedAt != s.now {
			s.accrue(q)
		}
	}
	s.touch(a.leaf)
	a.leaf.moved, s.demandMoved = true, true
	s.requestReview()
}

// postPending changes the number of an ask's containers that wait.
func (s *Scheduler) postPending(k *ask, containers int) { s.post(k, containers, 0, &k.size) }

// post changes the numbers of an ask's containers that wait and that live. Cost is that of the one
// that comes or goes, with the executor if that does too.
func (s *Scheduler) post(k *ask, pending, running int, cost *vector) {
	s.beforePosting(k.app)
	k.pending += pending
	k.running += running
	// Most containers have only cpu and memory, so the rest of each vector need not be fetched.
	if running != 0 {
		cpu, memory := cost[cpuKind]*quantity(running), cost[memoryKind]*quantity(running)
		for acc := range k.app.accounts() {
			acc.books.AllocatedContainers += running
			acc.books.Allocated[cpuKind] += cpu
			acc.books.Allocated[memoryKind] += memory
		}
	}
	if pending != 0 {
		cpu, memory := k.size[cpuKind]*quantity(pending), k.size[memoryKind]*quantity(pending)
		for acc := range k.app.accounts() {
			acc.books.PendingContainers += pending
			acc.books.Pending[cpuKind] += cpu
			acc.books.Pending[memoryKind] += memory
		}
	}
	for kind := gpuKind; k.kinds>>kind != 0; kind++ {
		for acc := range k.app.accounts() {
			acc.books.Allocated[kind] += cost[kind] * quantity(running)
			acc.books.Pending[kind] += k.size[kind] * quantity(pending)
		}
	}
	if k.master {
		k.app.leaf.masters.AddTimes(cost, running)
		k.app.leaf.masterCount += running
	}
}

// postStart moves an app from pending to running, or with a sign of -1 back again.
func (s *Scheduler) postStart(a *app, sign int) {
	for acc := range a.accounts() {
		acc.books.AppsPending -= sign
		acc.books.AppsRunning += sign
	}
	if a.claims > 0 || a.starting > 0 {
		s.postOutlook(a, outlook{})
	}
}

func (s *Scheduler) postOutlook(a *app, change outlook) {
	change.starting = -a.starting
	if a.claims+change.claims > 0 && !a.hasRun() {
		change.starting++
	}
	for acc := range a.accounts() {
		acc.outlook.add(&change, 1)
	}
}

// postApp enters all that an app has in the books of its queue, or with a sign of -1 takes it out.
func (s *Scheduler) postApp(a *app, sign int) {
	s.beforePosting(a)
	for acc := range a.accounts() {
		if acc != &a.account {
			acc.add(&a.account, sign)
		}
	}
	if master := a.master(); master != nil && master.running > 0 {
		a.leaf.masters.AddTimes(&master.cost, sign)
		a.leaf.masterCount += sign
	}
}

// count adds to the counters of an app's queue and user.
func (a *app) count(events metrics.Counters) {
	for acc := range a.accounts() {
		acc.books.Count(&events)
	}
}

// countGrants and countRelease are count, for what happens most.
func (a *app) countGrants(containers int) {
	for acc := range a.accounts() {
		acc.books.ContainersAllocated += uint64(containers)
	}
}

func (a *app) countRelease() {
	for acc := range a.accounts() {
		acc.books.ContainersReleased++
	}
}
