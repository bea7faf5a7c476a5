package metrics

import (
	"iter"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// AppMetrics is one app's account. While the app is in a queue, every change to it is also made to
// its user's and its queue's accounts, at every level.
type AppMetrics struct {
	user *UserMetrics
	Account
}

// Container is what the metrics need to know of one.
type Container struct {
	// Size is what was asked for. Cost is the same, plus an executor if one comes or goes with it.
	Size, Cost *resource.Vector
	Locality   Locality
}

// NewApp returns the metrics of a pending app that is in no queue yet.
func NewApp() AppMetrics { return AppMetrics{Account: Account{gauges: Gauges{AppsPending: 1}}} }

// accounts yields the app's own account, then its user's and its queue's at each level.
func (a *AppMetrics) accounts() iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		if !yield(&a.Account) {
			return
		}
		user := a.user
		for user != nil && yield(&user.Account) && yield(&user.queue.Account) {
			user = user.parent
		}
	}
}

// queues yields the app's queue and its ancestors.
func (a *AppMetrics) queues() iter.Seq[*QueueMetrics] {
	return func(yield func(*QueueMetrics) bool) {
		user := a.user
		for user != nil && yield(user.queue) {
			user = user.parent
		}
	}
}

// Enter adds the app's gauges to a leaf. The user must have been added to it and to its ancestors.
func (a *AppMetrics) Enter(now model.Time, leaf *QueueMetrics, user config.User) {
	a.user = leaf.link(user)
	a.carry(now, 1)
}

// Leave takes the app's gauges out of its queue. What it added to counters stays behind, so a move
// is Leave and then Enter.
func (a *AppMetrics) Leave(now model.Time) {
	a.carry(now, -1)
	a.user = nil
}

func (a *AppMetrics) carry(now model.Time, sign int) {
	if a.gauges.AllocatedContainers > 0 {
		a.user.change()
	}
	for user := a.user; user != nil; user = user.parent {
		user.queue.accrue(now)
		user.carry(&a.Account, sign)
		user.queue.Account.carry(&a.Account, sign)
	}
}

// AddPending changes the number of containers of one size that wait.
func (a *AppMetrics) AddPending(size *resource.Vector, containers int) {
	var total resource.Vector
	total.AddTimes(size, containers)
	for account := range a.accounts() {
		account.gauges.PendingContainers += containers
		account.gauges.Pending.Add(&total)
	}
}

// Allocate turns a pending container into a live one.
func (a *AppMetrics) Allocate(now model.Time, c Container) {
	if period := a.user.change(); period != nil {
		period.ContainersAllocated++
		period.Grants[c.Locality]++
	}
	for q := range a.queues() {
		q.accrue(now)
		q.history.Grants[c.Locality]++
	}
	for account := range a.accounts() {
		account.counters.ContainersAllocated++
		account.gauges.PendingContainers--
		account.gauges.AllocatedContainers++
		account.gauges.Allocated.Add(c.Cost)
		account.gauges.Pending.Sub(c.Size)
	}
}

// Undo takes back an Allocate of the same instant, which nobody has seen. It leaves no trace.
func (a *AppMetrics) Undo(c Container) {
	if period := a.user.period; period != nil {
		period.ContainersAllocated--
		period.Grants[c.Locality]--
		period.changes--
	}
	for q := range a.queues() {
		q.history.Grants[c.Locality]--
	}
	for account := range a.accounts() {
		account.counters.ContainersAllocated--
		account.gauges.PendingContainers++
		account.gauges.AllocatedContainers--
		account.gauges.Allocated.Sub(c.Cost)
		account.gauges.Pending.Add(c.Size)
	}
}

// Release ends a live container.
func (a *AppMetrics) Release(now model.Time, cost *resource.Vector) {
	if period := a.user.change(); period != nil {
		period.ContainersReleased++
	}
	for q := range a.queues() {
		q.accrue(now)
	}
	for account := range a.accounts() {
		account.counters.ContainersReleased++
		account.gauges.AllocatedContainers--
		account.gauges.Allocated.Sub(cost)
	}
}

// Adopt adds a container that was live before a restart, to an app that is in no queue yet.
func (a *AppMetrics) Adopt(cost *resource.Vector) {
	a.gauges.AllocatedContainers++
	a.gauges.Allocated.Add(cost)
}

// SetRunning moves the app from pending to running, or back again.
func (a *AppMetrics) SetRunning(running bool) {
	change := -a.gauges.AppsRunning
	if running {
		change++
	}
	for account := range a.accounts() {
		account.gauges.AppsPending -= change
		account.gauges.AppsRunning += change
	}
	if a.gauges.Claims > 0 {
		a.AddPreemption(Preemption{})
	}
}

// AddPreemption changes what is marked and claimed. It works Starting out for itself.
func (a *AppMetrics) AddPreemption(change Preemption) {
	change.Starting = -a.gauges.Starting
	if a.gauges.Claims+change.Claims > 0 && a.gauges.AppsRunning == 0 {
		change.Starting++
	}
	for account := range a.accounts() {
		account.gauges.Preemption.Add(&change, 1)
	}
}

// Count adds to the counters.
func (a *AppMetrics) Count(events model.Counters) {
	if period := a.user.change(); period != nil {
		period.Add(&events)
	}
	for account := range a.accounts() {
		account.counters.Add(&events)
	}
}

// CountPreemption notes that a container was preempted, and the resource-seconds that it threw away.
func (a *AppMetrics) CountPreemption(lost vec.Portion) {
	a.Count(model.Counters{ContainersPreempted: 1})
	a.addHistory(a.user.change(), &History{Lost: integralsOf(&lost)})
}

// CountWait notes how long the app waited for its first container.
func (a *AppMetrics) CountWait(wait time.Duration) {
	if period := a.user.change(); period != nil {
		period.waits.Observe(wait)
	}
}

func (a *AppMetrics) addHistory(period *openPeriod, more *History) {
	if period != nil {
		period.History.add(more)
	}
	for q := range a.queues() {
		q.history.add(more)
	}
}
