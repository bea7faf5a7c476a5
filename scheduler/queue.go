package scheduler

import (
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/capacity"
	"github.com/heddle-sched/heddle/scheduler/fair"
	"github.com/heddle-sched/heddle/scheduler/fifo"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

type queueTree struct {
	root   *queue
	queues map[config.Path]*queue
	// namesakes lists queues by the last segment of their path.
	namesakes      map[string][]*queue
	minShareLeaves []*queue
	idleMembers    ordered.Tree[instant, *member]

	// sharesMoved and demandMoved say that settle must divide the cluster again.
	sharesMoved, demandMoved bool
	// appsWalked counts the apps that working out users' shares has had to look at. In proportion
	// to that, it rests from userSharesAt until userSharesDue.
	appsWalked                  int
	userSharesAt, userSharesDue model.Time
	lastVersion                 version
	// warnings come from the last division.
	warnings []string
}

// queue is a queue's identity. It outlives reloads and renames, and so do its books.
type queue struct {
	parent *queue
	// scope is the nearest queue on the way up that owns a slice, or nil.
	scope  *queue
	weight float64
	limitsSet
	lineup
	// wanted is a leaf's pending work that some node could hold.
	wanted vector
	history
	account
	policy policy.Policy
	division

	limits
	strictOrder
	starvation

	children              []*queue
	spec                  *config.Queue
	draining, autoCreated bool
	idleTimer             *timer

	// countedFrom has the counters that former descendants had when they moved out.
	countedFrom map[*queue]*record
	members     map[config.User]*member
	byName      []*member
	// sliced is the size of the slices whose last owner is in the subtree, and reserved their idle
	// part. Neither counts absent nodes.
	sliced, reserved vector
	// owned counts the slices whose last owner is this queue.
	owned int

	// The rest is for leaves.
	apps        ordered.List[app]
	linesByKey  map[lineKey]*line
	masters     vector
	masterCount int
}

func newQueue() *queue {
	return &queue{members: map[config.User]*member{}}
}

func (q *queue) path() config.Path { return q.spec.Path }

// isLeaf is false for a former parent until the last of its children has drained.
func (q *queue) isLeaf() bool { return q.spec.IsLeaf() && len(q.children) == 0 }

func (q *queue) state() model.QueueState {
	switch {
	case q.draining:
		return model.QueueDraining
	case q.spec.Stopped:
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

// configure derives what follows from the queue's spec. Its parent must be configured already.
func (s *Scheduler) configure(q *queue) {
	switch q.spec.Policy {
	case config.Fair:
		q.policy = fair.Policy{}
	case config.FIFO:
		q.policy = fifo.Policy{}
	case config.Capacity:
		q.policy = capacity.Policy{}
	}
	q.appsShare = q.policy.AppsShare()
	q.overLeaves = !slices.ContainsFunc(q.spec.Children, func(child *config.Queue) bool { return !child.IsLeaf() })
	q.configureLimits()
	q.configureScope()
	s.queues[q.path()] = q
	s.namesakes[q.path().Name()] = append(s.namesakes[q.path().Name()], q)
	if q.spec.IsLeaf() && q.sharesUsers {
		s.minShareLeaves = append(s.minShareLeaves, q)
	}
	s.sharesMoved = true
}

func (q *queue) configureScope() {
	q.scope = nil
	if q.owned > 0 {
		q.scope = q
	} else if q.parent != nil {
		q.scope = q.parent.scope
	}
}

// fromTemplate returns the spec of a created leaf.
func fromTemplate(parent *config.Queue, name string) *config.Queue {
	spec := *parent.AutoCreate.Template
	spec.Path = parent.Path.Child(name)
	return &spec
}

func (q *queue) followsTemplate() bool { return q.autoCreated && !q.draining }

func (s *Scheduler) createLeaf(parent *queue, name string) *queue {
	q := newQueue()
	q.spec, q.parent, q.autoCreated, q.accruedAt = fromTemplate(parent.spec, name), parent, true, s.now
	parent.children = append(parent.children, q)
	s.configure(q)
	// Until the parent is divided again, once for the whole batch, these are upper bounds.
	q.share = parent.share
	s.resolveMax(q, &parent.max)
	s.resolveShareLimits(q)
	return q
}

// retireIfEmpty removes a draining queue that has no apps left, and starts the idle clock of a
// created one.
func (s *Scheduler) retireIfEmpty(q *queue) {
	for ; q != nil && q.books.Apps() == 0 && len(q.children) == 0; q = q.parent {
		switch {
		case q.draining:
			s.removeQueue(q)
		case q.autoCreated && q.owned == 0 && (q.idleTimer == nil || !q.idleTimer.Linked()):
			idle := q
			s.arm(&q.idleTimer, s.now.Add(q.parent.spec.AutoCreate.Idle), func() { s.removeQueue(idle) })
			return
		default:
			return
		}
	}
}

// removeQueue drops an empty queue. Its ancestors keep what it added to their counters.
func (s *Scheduler) removeQueue(q *queue) {
	s.rerankTouched()
	s.dismantle(q)
	isThis := func(other *queue) bool { return other == q }
	q.parent.children = slices.DeleteFunc(q.parent.children, isThis)
	s.minShareLeaves = slices.DeleteFunc(s.minShareLeaves, isThis)
	name := q.path().Name()
	if s.namesakes[name] = slices.DeleteFunc(s.namesakes[name], isThis); len(s.namesakes[name]) == 0 {
		delete(s.namesakes, name)
	}
	delete(s.queues, q.path())
	s.noteIfDraining(q)
	s.sharesMoved = true
}

func (s *Scheduler) noteIfDraining(q *queue) {
	if q.draining {
		s.output.Queues = append(s.output.Queues, q.path())
	}
}

// dismantle stops all that still refers to a queue that has left the tree.
func (s *Scheduler) dismantle(q *queue) {
	s.setStarved(q, false)
	s.disarm(q.idleTimer)
	q.parent.order.Remove(q, &q.place)
	s.forget(q.byName)
}
