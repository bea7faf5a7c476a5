package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Records are the part of the state that must outlive a restart, in pieces that change apart from
// each other. Output says which have. What they leave out, such as claims and holds, is worked out
// again.

// QueueRecord is a queue that the config in force does not list.
type QueueRecord struct {
	// Spec has no children. It is what the queue was left with, if it is draining.
	Spec                  *config.Queue
	Draining, AutoCreated bool

	idleAt model.Time
}

// NodeRecord is a node on the roster, or an absent one with a drain or reservations.
type NodeRecord struct {
	Spec              model.NodeSpec
	Present, Draining bool
	// DrainAt is when its containers are killed, or 0. If it is not Draining, that is planned.
	DrainAt     model.Time
	DrainReason string
	Slices      []SliceRecord
	// UncountedSince, unless 0, is since when its containers have added no resource-seconds.
	UncountedSince model.Time
}

// SliceID names a slice for as long as it lasts, whatever its owners come to be called.
type SliceID uint64

// SliceRecord is a reserved part of a node.
type SliceRecord struct {
	ID     SliceID
	Owners []config.Path
	Size   resource.List
}

// AppRecord is an app that has not finished.
type AppRecord struct {
	ID   model.AppID
	User config.User
	// Job is as submitted. Its groups are in Asks, as they were admitted.
	Job       *model.Job
	Submitted model.Time
	AppProgress
	Asks     []AskRecord
	Receipts []model.Receipt
}

// AppProgress is the part of an app that changes, though seldom.
type AppProgress struct {
	Queue   config.Path
	HasRun  bool
	Started model.Time
	// Failure describes the first task that ran out of retries, and ExitCode is its status.
	Failure                string
	ExitCode               int32
	Paused, TimeoutChanged bool
	// Awaited counts the unfinished apps that it comes after. Unmet is why it can never start, if it cannot.
	Awaited int
	Unmet   string
	// Result is set by FinishWithMaster, or for an app that is Ending over several turns.
	Result Result
	Ending bool
}

// AskRecord is a task group, or a driven app's ask.
type AskRecord struct {
	AskTerms
	Progress
	// Tasks has those that run, or may yet run again. The rest have either ended for good or not begun.
	Tasks []TaskRecord
}

// AskTerms say what an ask is for.
type AskTerms struct {
	Group    *model.TaskGroup
	Workload model.Workload
	Total    int
	// Stated is a driven app's shape before rounding, and nil for what Heddle launches.
	Stated *model.Shape
}

// Progress counts what has become of an ask's tasks. It changes only when one ends.
type Progress struct {
	Succeeded, Failed, Dropped, Preempted int
	// Begun is at least the number of tasks that had been given an index by then.
	Begun int32
	// Cancelled has the tasks that were killed before they had begun. They are among the Failed.
	Cancelled model.Indexes
	Measured  model.MeasuredUse
}

// TaskRecord is a task that has had a container, and is not done.
type TaskRecord struct {
	Index, Attempt, Failures int32
	Launched, Started        bool
	// NoRequeue was set by ForbidRequeue.
	NoRequeue bool
	// Succeeded is for a member of a gang that has not finished. It runs again if the gang restarts.
	Succeeded bool
	// Container is the zero value while the task waits.
	Container model.ContainerID
	Node      model.NodeID
	Granted   model.Time
	// TimeoutAt is 0 unless it has started, and has a timeout.
	TimeoutAt model.Time
	// Extras is nil for most.
	Extras *TaskExtras

	evictions int32
}

// TaskExtras are what only some containers have.
type TaskExtras struct {
	// Draws is what it took from reserved slices, and ExecutorDraws what its executor did.
	Draws, ExecutorDraws []DrawRecord
	// Mark is the latest decision to preempt it. A node may have acted on that, lifted or not.
	Mark *model.Receipt
}

// DrawRecord is an amount taken from a slice.
type DrawRecord struct {
	Slice  SliceID
	Amount resource.List
}

// QueueRecord returns the record of a draining queue.
func (s *Scheduler) QueueRecord(path config.Path) (QueueRecord, bool) {
	if q := s.tree.queues[path]; q != nil && q.draining {
		return q.record(), true
	}
	return QueueRecord{}, false
}

func (q *queue) record() QueueRecord {
	return QueueRecord{Spec: q.Spec, Draining: q.draining, AutoCreated: q.autoCreated, idleAt: dueAt(q.idleTimer)}
}

// NodeRecord returns the record of a node, if it has one.
func (s *Scheduler) NodeRecord(id model.NodeID) (NodeRecord, bool) {
	if n := s.cluster.nodes[id]; n != nil {
		return s.cluster.nodeRecord(n), true
	}
	return NodeRecord{}, false
}

func (cl *cluster) nodeRecord(n *node) NodeRecord {
	r := NodeRecord{Spec: n.Spec, Present: n.present, Draining: n.draining, DrainAt: n.drainAt, DrainReason: n.drainReason, UncountedSince: n.uncountedSince}
	for _, sl := range n.slices {
		r.Slices = append(r.Slices, SliceRecord{ID: sl.id, Owners: sl.owners.paths(), Size: cl.kinds.List(&sl.size)})
	}
	return r
}

// AppRecord returns an app that has not finished, without its tasks.
func (s *Scheduler) AppRecord(id model.AppID) AppRecord { return s.apps.byID[id].record() }

func (a *app) record() AppRecord {
	r := AppRecord{
		ID: a.id, User: a.user, Job: a.job, Submitted: a.submitted, AppProgress: a.progress(),
		Asks: make([]AskRecord, len(a.everyAsk)), Receipts: slices.Clone(a.receipts),
	}
	for i, k := range a.everyAsk {
		r.Asks[i] = k.record()
	}
	return r
}

// AppProgress returns that of an app, or the zero value if it has finished.
func (s *Scheduler) AppProgress(id model.AppID) AppProgress {
	if a := s.apps.byID[id]; a != nil {
		return a.progress()
	}
	return AppProgress{}
}

func (a *app) progress() AppProgress {
	return AppProgress{
		Queue: a.leaf.path(), HasRun: a.hasRun(), Started: a.started, Failure: a.failure, ExitCode: a.exitCode, Result: a.result,
		Paused: a.paused, TimeoutChanged: a.timeoutChanged, Awaited: a.awaited, Unmet: a.unmet, Ending: a.isEnding,
	}
}

// AskRecord returns one of the asks of an app that has not finished, without its tasks.
func (s *Scheduler) AskRecord(id AskID) AskRecord { return s.apps.askByID(id).record() }

func (k *ask) record() AskRecord {
	return AskRecord{
		AskTerms: AskTerms{Group: k.group, Workload: k.workload, Total: k.total, Stated: k.stated},
		Progress: Progress{
			Succeeded: k.succeeded, Failed: k.failed, Dropped: k.dropped, Preempted: k.preempted,
			Begun: k.nextIndex, Cancelled: k.cancelled, Measured: k.endedUse,
		},
	}
}

// TaskRecord returns the record of a live container, and whose it is.
func (s *Scheduler) TaskRecord(id model.ContainerID) (model.Container, TaskRecord, bool) {
	if c := s.apps.containers.find(id); c != nil {
		return c.describe(), s.containerRecord(c), true
	}
	return model.Container{}, TaskRecord{}, false
}

func (e *env) taskRecord(t task) TaskRecord {
	return TaskRecord{Index: t.index, Attempt: t.attempt, Failures: t.failures, NoRequeue: t.noRequeue, evictions: t.evictionsIn(e.idlePeriod)}
}

func (e *env) containerRecord(c *container) TaskRecord {
	r := e.taskRecord(c.task)
	r.Container, r.Node, r.Granted = c.id, c.node.Spec.ID, c.granted
	r.Launched, r.Started = c.launched, c.started
	r.TimeoutAt = c.timeoutAt
	if c.mark == nil && len(c.node.slices) == 0 {
		return r
	}
	r.Extras = &TaskExtras{Draws: e.drawRecords(c.draws)}
	if ns := c.ask.nodeStates[c.node]; ns != nil {
		r.Extras.ExecutorDraws = e.drawRecords(ns.draws)
	}
	if c.mark != nil {
		r.Extras.Mark = c.mark.receipt
	}
	return r
}

func (e *env) drawRecords(draws []draw) (records []DrawRecord) {
	for _, d := range draws {
		records = append(records, DrawRecord{Slice: d.slice.id, Amount: e.kinds.List(&d.amount)})
	}
	return records
}
