package scheduler

import (
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// queueTree has the queues and their users, with the shares and the order that follow from them.
type queueTree struct {
	*env
	cluster *cluster

	root   *queue
	queues map[config.Path]*queue
	// namesakes lists queues by the last segment of their path.
	namesakes      map[string][]*queue
	minShareLeaves []*queue
	idleUsers      ordered.Tree[instant, *userUsage]
	starving       ordered.Set[*queue]
	histories      histories

	// anyLifetime says that some queue has a maxLifetime.
	anyLifetime bool

	// sharesMoved and demandMoved say that the cluster must be divided again.
	sharesMoved, demandMoved bool
	// appsWalked counts the apps that working out users' shares has had to look at. In proportion
	// to that, it rests from userSharesAt until userSharesDue.
	appsWalked                  int
	userSharesAt, userSharesDue model.Time
	lastVersion                 version
	// warnings come from the last division.
	warnings []string

	// touched lists the queues whose place among their siblings may be out of date.
	touched []*queue
	// discounted has the kinds that are left out of ranks.
	discounted vec.Set
	// usage and ranked save allocations for each queue that is ranked.
	usage  policy.Usage
	ranked vector
	// withheld is the size of all the tasks that are, which may become pending at any time.
	withheld vector
}

// queue is a queue's identity. It outlives reloads and renames, and so do its metrics.
type queue struct {
	parent                *queue
	children              []*queue
	draining, autoCreated bool
	idleTimer             *timer
	// ranksUsers says that it is a leaf with history, and anyHistory that history counts here or above.
	ranksUsers, anyHistory bool
	// scope is the nearest queue on the way up that owns a slice, or nil.
	scope   *queue
	members members
	// wanted is a leaf's pending work that some node could hold, in so many asks.
	wanted      vector
	waitingAsks int

	metrics.QueueMetrics
	shares.Division
	divisionCache
	serviceOrder
	limits
	strictOrder
	queueTransient
	// overdue says that it has been starved for preemption.after.
	overdue bool
	masters masterUsage
	// users has its users, sorted.
	users        []*userUsage
	historyGroup historyGroup

	// sliced is the size of the slices whose last owner is in the subtree, and reserved their idle
	// part. Neither counts absent nodes.
	sliced, reserved vector
	// owned counts the slices whose last owner is this queue.
	owned int

	// The rest is for leaves.
	apps               ordered.List[app]
	requestGroupsByKey map[requestGroupKey]*requestGroup
	rules              policy.Rules
}

type queueTransient struct {
	// rejoinedAt is the latest of its apps'.
	rejoinedAt model.Time
	// servedAt is when a leaf last had a grant.
	servedAt  model.Time
	limitHold limitHold
	// placeHolder holds a place under maxRunningApps.
	placeHolder AskID
	// After so many changes, and at that time, none of its work could use the room that is held.
	backfilledFor uint64
	backfilledAt  model.Time
	// A leaf is starved while it is under its entitlement with work that would fit within it.
	starved      bool
	starvedSince model.Time
	// bounded says that one of its claims stands only while it ends within its entitlement.
	bounded bool
}

// addChild makes a queue outside a reload.
func (qt *queueTree) addChild(parent *queue, spec *config.Queue) *queue {
	q := &queue{parent: parent}
	q.Init(&parent.QueueMetrics, qt.now)
	parent.children = append(parent.children, q)
	qt.configure(q, spec)
	return q
}

func (q *queue) path() config.Path { return q.Spec.Path }

// isLeaf is false for a former parent until the last of its children has drained.
func (q *queue) isLeaf() bool { return q.Spec.IsLeaf() && len(q.children) == 0 }

func (q *queue) state() model.QueueState {
	switch {
	case q.draining:
		return model.QueueDraining
	case q.Spec.Stopped:
		return model.QueueStopped
	}
	return model.QueueRunning
}

// contains reports whether other is q or lies under it.
func (q *queue) contains(other *queue) bool {
	for other != nil && other != q {
		other = other.parent
	}
	return other != nil
}

// upwards yields q and then its ancestors.
func (q *queue) upwards() iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		above := q
		for above != nil && yield(above) {
			above = above.parent
		}
	}
}

// subtree returns q and its descendants, parents first.
func (q *queue) subtree() []*queue {
	return q.appendSubtree(nil)
}

func (q *queue) appendSubtree(all []*queue) []*queue {
	all = append(all, q)
	for _, child := range q.children {
		all = child.appendSubtree(all)
	}
	return all
}

// configure puts a spec in force. The queue's parent must be configured already.
func (qt *queueTree) configure(q *queue, spec *config.Queue) {
	q.Configure(spec)
	q.SetPath(spec.Path, qt.journal)
	q.rules = q.Policy.Rules(spec)
	if !q.loadRanked {
		q.rankBasis = qt.cluster.total
	}
	q.configureLimits()
	q.configureScope()
	q.configureHistory()
	qt.queues[q.path()] = q
	qt.namesakes[q.path().Name()] = append(qt.namesakes[q.path().Name()], q)
	if q.Spec.IsLeaf() && q.sharesUsers {
		qt.minShareLeaves = append(qt.minShareLeaves, q)
	}
	qt.treeChanged()
}

func (q *queue) configureScope() {
	q.scope = nil
	if q.owned > 0 {
		q.scope = q
	} else if q.parent != nil {
		q.scope = q.parent.scope
	}
}

func (q *queue) followsTemplate() bool { return q.autoCreated && !q.draining }

func (qt *queueTree) createLeaf(parent *queue, spec *config.Queue) *queue {
	q := qt.addChild(parent, spec)
	q.autoCreated = true
	// Until the parent is divided again, once for the whole batch, these are upper bounds.
	q.Share = parent.Share
	q.ResolveMax(&qt.kinds, &parent.Max)
	qt.resolveShareLimits(q)
	return q
}

// retireIfEmpty removes a draining queue that has no apps left, and starts the idle clock of a
// created one.
func (qt *queueTree) retireIfEmpty(q *queue) {
	for ; q != nil && q.Apps() == 0 && len(q.children) == 0; q = q.parent {
		switch {
		case q.draining:
			qt.removeQueue(q)
		case q.autoCreated && q.owned == 0 && (q.idleTimer == nil || !q.idleTimer.Linked()):
			idle := q
			qt.arm(&q.idleTimer, qt.now.Add(q.parent.Spec.AutoCreate.Idle), func() { qt.removeQueue(idle) })
			return
		default:
			return
		}
	}
}

// removeQueue drops an empty queue. Its ancestors keep what it added to their counters.
func (qt *queueTree) removeQueue(q *queue) {
	qt.rerankTouched()
	qt.dismantle(q)
	isThis := func(other *queue) bool { return other == q }
	q.parent.children = slices.DeleteFunc(q.parent.children, isThis)
	qt.minShareLeaves = slices.DeleteFunc(qt.minShareLeaves, isThis)
	name := q.path().Name()
	qt.namesakes[name] = slices.DeleteFunc(qt.namesakes[name], isThis)
	if len(qt.namesakes[name]) == 0 {
		delete(qt.namesakes, name)
	}
	delete(qt.queues, q.path())
	qt.noteIfDraining(q)
	qt.treeChanged()
}

func (qt *queueTree) noteIfDraining(q *queue) {
	if q.draining {
		qt.output.Queues = append(qt.output.Queues, q.path())
	}
}

// dismantle stops all that still refers to a queue that has left the tree.
func (qt *queueTree) dismantle(q *queue) {
	qt.setStarved(q, false)
	qt.disarm(q.idleTimer)
	q.leaveOrder()
	qt.forget(q.users)
	q.Remove()
}
