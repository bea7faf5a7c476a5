package scheduler

import (
	"fmt"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// ask is a number of like containers that an app wants: a task group, or a driven app's Ask.
type ask struct {
	app          *app
	requestGroup *requestGroup
	// place is in its request group, or among its app's alike asks. Use placeOf to compare two asks.
	place    ordered.Place
	group    *model.TaskGroup
	workload model.Workload
	// shape is nil once the ask is freed.
	*shape
	// number names the ask for good, and index is its place in its app's asks.
	number int32
	index  int
	// managed containers are launched by Heddle, and the others by their app.
	managed, master bool
	// outlasts is the last planned drain that it would not end before, as of when it was last grouped.
	outlasts model.Time
	// prefers says that it names nodes or racks.
	prefers bool

	total, pending, running, succeeded, failed, dropped int
	// withheld counts the outstanding tasks that are not pending.
	withheld int
	// wanted is the part of pending that counts towards the leaf's demand.
	wanted int
	askNodes

	// again holds the tasks that are to run once more. nextIndex counts those that have begun.
	nextIndex int32
	again     []task
	// order has the indexes of the tasks that begin: the group's, but for those that were cancelled first.
	order, cancelled model.Indexes
	containers       []*container
	askTransient

	groupDependencies
	// finished holds the members of a gang that have succeeded, since they run again if it restarts.
	finished []finishedMember

	// allowed is the part of wanted that limits let through; see trimDemand.
	allowed, marked, preempted int
	localityTimer              *timer
	// stated is a driven app's shape as it gave it, before rounding.
	stated *model.Shape
	// endedUse is what the containers that have ended really used, and use adds the live ones.
	endedUse, use model.MeasuredUse
}

// askTransient is how long an ask has waited, and what has been promised to it.
type askTransient struct {
	// since is when it began to wait, and servedAt is that or its latest grant.
	since, servedAt model.Time
	// firstGuess is how long its tasks were guessed to run when it was made.
	firstGuess time.Duration
	// claimAgainAt follows a revoked claim by a little, so that no fault can make the core spin.
	claimAgainAt model.Time
	// The rest is kept on the leader of a unit. Its claims must stay under its ceilings.
	ceilings ceilings
	// wonOnSuitable says that it has claimed by its part of some nodes, beyond its leaf's entitlement.
	wonOnSuitable bool
	isHolder      bool
	hold          hold
	// A start was last planned for it at plannedAt, after so many changes, and perhaps before it was overdue.
	plannedAt, planAgainAt model.Time
	plannedFor             uint64
	plannedOverdue         bool
	// displaceAt is when it may next look for a stalled holder to take over from.
	displaceAt model.Time
	// isStuck says that no wait would then have let it start, so that it keeps nobody behind it from a hold.
	isStuck bool
}

// task is the identity that a container takes on.
type task struct {
	index, attempt, failures int32
	// evictions counts the times that it has been preempted in one idle period.
	evictions  int32
	idlePeriod idlePeriod
	// noRequeue is set by ForbidRequeue, for one attempt.
	noRequeue bool
}

// next returns the task's next attempt.
func (t task) next() task { return task{index: t.index, attempt: t.attempt + 1, failures: t.failures} }

// unit returns the asks that are placed together with k: all of a gang, or k alone.
func (k *ask) unit() []*ask {
	if k.app.gang {
		return k.app.asks
	}
	return k.app.asks[k.index : k.index+1]
}

// leader returns the ask that waits for k's unit. It is nil for a gang that is running.
func (k *ask) leader() *ask {
	if k.app.gang {
		return k.app.lead
	}
	return k
}

// need returns what must be found for the ask to go on.
func (k *ask) need() *need {
	if k.app.gang {
		return k.app.gangNeed
	}
	return &k.alone
}

func (as *appSet) addAsk(a *app, r *admission.Request) *ask {
	k := &ask{
		app: a, group: r.Group, workload: r.Workload, shape: as.shapes.useShape(r), number: int32(len(a.everyAsk)), index: len(a.asks),
		managed: r.Managed, master: r.Master, total: r.Group.Count, order: r.Group.Indexes,
		prefers: !r.Group.Prefer.IsEmpty(),
	}
	k.firstGuess = as.guessRuntime(k)
	a.gangPrefers = a.gangPrefers || a.gang && k.prefers
	a.asks, a.everyAsk = append(a.asks, k), append(a.everyAsk, k)
	if a.driven {
		if a.askByName == nil {
			a.askByName = map[string]*ask{}
		}
		a.askByName[k.group.Name] = k
	}
	return k
}

// spent returns how many of the ask's containers have ended for good.
func (k *ask) spent() int { return k.succeeded + k.failed + k.dropped }

func (k *ask) counts() model.TaskCounts {
	return model.TaskCounts{Pending: k.pending + k.withheld, Running: k.running, Marked: k.marked, Succeeded: k.succeeded, Failed: k.failed, Preempted: k.preempted}
}

// outstanding returns what the ask wants in all, less what it has had.
func (k *ask) outstanding() int {
	if k.skippedFor != nil {
		return 0
	}
	return max(k.total-k.running-k.spent(), 0)
}

// unbegun returns how many of a group's tasks are yet to be given their first container.
func (k *ask) unbegun() int { return k.total - k.cancelled.Len() - int(k.nextIndex) }

// recount brings pending up to date, after a container ended or the total changed.
func (as *appSet) recount(k *ask) {
	pending := k.eligible()
	as.tree.setWithheld(k, k.outstanding()-pending)
	if pending == k.pending {
		return
	}
	if k.pending == 0 {
		k.since, k.servedAt = as.now, as.now
	}
	as.tree.addPending(k, pending-k.pending)
	as.promises.trimPromises(k)
}

func (k *ask) nextTask(n *node) task {
	if next, ok := k.takeRetry(n); ok {
		return next
	}
	k.nextIndex++
	return task{index: k.order.At(k.nextIndex - 1)}
}

func (k *ask) name() string {
	if k.group.Name != "" {
		return k.group.Name
	}
	if k.master {
		return "master"
	}
	return fmt.Sprintf("tasks[%d]", k.index)
}

func (k *ask) id() AskID { return AskID{k.app.id, k.number} }

func (as *appSet) askByID(id AskID) *ask { return as.byID[id.App].everyAsk[id.Ask] }

func (k *ask) unitName() string {
	if k.app.gang {
		return "the gang"
	}
	return k.name()
}
