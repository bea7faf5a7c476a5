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
	// DrainAt is when its containers are killed, or 0.
	DrainAt model.Time
	Slices  []SliceRecord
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
	Standing
	Asks     []AskRecord
	Receipts []model.Receipt
}

// Standing is the part of an app that changes, though seldom.
type Standing struct {
	Queue   config.Path
	HasRun  bool
	Started model.Time
	// Failure describes the first task that ran out of retries, and ExitCode is its status.
	Failure  string
	ExitCode int32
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

// Progress counts what has become of an ask's tasks. It changes only when a container ends.
type Progress struct {
	Succeeded, Failed, Dropped, Preempted int
	// Begun is at least the number of tasks that had been given an index by then.
	Begun int32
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
	if q := s.queues[path]; q != nil && q.draining {
		return q.record(), true
	}
	return QueueRecord{}, false
}

func (q *queue) record() QueueRecord {
	return QueueRecord{Spec: q.spec, Draining: q.draining, AutoCreated: q.autoCreated, idleAt: dueAt(q.idleTimer)}
}

// NodeRecord returns the record of a node, if it has one.
func (s *Scheduler) NodeRecord(id model.NodeID) (NodeRecord, bool) {
	if n := s.nodes[id]; n != nil {
		return s.nodeRecord(n), true
	}
	return NodeRecord{}, false
}

func (s *Scheduler) nodeRecord(n *node) NodeRecord {
	r := NodeRecord{Spec: n.spec, Present: n.present, Draining: n.draining, DrainAt: dueAt(n.drainTimer)}
	for _, sl := range n.slices {
		r.Slices = append(r.Slices, SliceRecord{ID: sl.id, Owners: sl.owners.paths(), Size: s.kinds.list(&sl.size)})
	}
	return r
}

// AppRecord returns an app that has not finished, without its tasks.
func (s *Scheduler) AppRecord(id model.AppID) AppRecord { return s.apps[id].record() }

func (a *app) record() AppRecord {
	r := AppRecord{
		ID: a.id, User: a.user, Job: a.job, Submitted: a.submitted, Standing: a.standing(),
		Asks: make([]AskRecord, len(a.asks)), Receipts: slices.Clone(a.receipts),
	}
	for i, k := range a.asks {
		r.Asks[i] = k.record()
	}
	return r
}

// Standing returns that of an app, and its number of asks. One that has finished has neither.
func (s *Scheduler) Standing(id model.AppID) (standing Standing, asks int) {
	if a := s.apps[id]; a != nil {
		return a.standing(), len(a.asks)
	}
	return Standing{}, 0
}

func (a *app) standing() Standing {
	return Standing{Queue: a.leaf.path(), HasRun: a.hasRun(), Started: a.started, Failure: a.failure, ExitCode: a.exitCode}
}

// AskRecord returns one of the asks of an app that has not finished, without its tasks.
func (s *Scheduler) AskRecord(id model.AppID, ask int) AskRecord {
	return s.apps[id].asks[ask].record()
}

func (k *ask) record() AskRecord {
	return AskRecord{
		AskTerms: AskTerms{Group: k.group, Workload: k.pool.workload, Total: k.total, Stated: k.stated},
		Progress: Progress{Succeeded: k.succeeded, Failed: k.failed, Dropped: k.dropped, Preempted: k.preempted, Begun: k.nextIndex},
	}
}

// TaskRecord returns the record of a live container, and whose it is.
func (s *Scheduler) TaskRecord(id model.ContainerID) (model.Container, TaskRecord, bool) {
	if c := s.containers.find(id); c != nil {
		return s.describe(c), s.containerRecord(c), true
	}
	return model.Container{}, TaskRecord{}, false
}

func (s *Scheduler) taskRecord(t task) TaskRecord {
	return TaskRecord{Index: t.index, Attempt: t.attempt, Failures: t.failures, NoRequeue: t.noRequeue, evictions: t.evictionsIn(s.lull)}
}

func (s *Scheduler) containerRecord(c *container) TaskRecord {
	r := s.taskRecord(c.task)
	r.Container, r.Node, r.Granted = c.id, c.node.spec.ID, c.granted
	if r.Launched, r.Started = c.launched, c.started; c.timeout != nil {
		r.TimeoutAt = c.timeout.Key().at
	}
	if c.mark == nil && len(c.node.slices) == 0 {
		return r
	}
	r.Extras = &TaskExtras{Draws: s.drawRecords(c.draws)}
	if f := c.ask.footholds[c.node]; f != nil {
		r.Extras.ExecutorDraws = s.drawRecords(f.draws)
	}
	if c.mark != nil {
		r.Extras.Mark = c.mark.receipt
	}
	return r
}

func (s *Scheduler) drawRecords(draws []draw) (records []DrawRecord) {
	for _, d := range draws {
		records = append(records, DrawRecord{Slice: d.slice.id, Amount: s.kinds.list(&d.amount)})
	}
	return records
}
