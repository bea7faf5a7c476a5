package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// App returns the status of an app that has not finished. Its reason describes the state in which
// Schedule leaves it.
func (s *Scheduler) App(id model.AppID) (model.AppStatus, bool) {
	a := s.apps[id]
	if a == nil {
		return model.AppStatus{}, false
	}
	defer s.lookOnly()()
	return s.appStatus(a), true
}

// Apps returns up to limit apps that have not finished, from the first with an id above after.
func (s *Scheduler) Apps(after model.AppID, limit int) []model.AppStatus {
	defer s.lookOnly()()
	s.nodeObstacles = map[*class]obstacle{}
	defer func() { s.nodeObstacles = nil }()
	return page(&s.appsByID, after, limit, s.appStatus)
}

func page[K ordered.Key[K], V, Status any](tree *ordered.Tree[K, V], after K, limit int, status func(V) Status) []Status {
	var statuses []Status
	for e := tree.After(after); e != nil && len(statuses) < limit; e = e.Next() {
		statuses = append(statuses, status(e.Value))
	}
	return statuses
}

// Identity returns who owns an app and what they submitted, which the caller must not change.
func (s *Scheduler) Identity(id model.AppID) (user config.User, job *model.Job, ok bool) {
	if a := s.apps[id]; a != nil {
		return a.user, a.job, true
	}
	return "", nil, false
}

func (s *Scheduler) appStatus(a *app) model.AppStatus {
	o := s.obstacleOf(a)
	status := model.AppStatus{
		ID: a.id, Name: a.job.Name, User: a.user, Queue: a.leaf.path(), Priority: a.priority,
		Gang: a.gang, Driven: a.job.Driven, State: model.AppPending, Reason: o.reason, Message: s.describeObstacle(o),
		Submitted: a.submitted, Started: a.started, HasStarted: a.hasRun(),
		Nodes: map[model.NodeID]int{}, Receipts: slices.Clone(a.receipts),
	}
	if a.hasRun() {
		status.State = model.AppRunning
	}
	amounts := func(v *vector) model.Amounts { return s.kinds.amounts(policy.PortionOf(v)) }
	status.Resources.Allocated, status.Resources.Pending, status.Resources.Marked =
		amounts(&a.books.Allocated), amounts(&a.books.Pending), amounts(&a.marked)
	for _, k := range a.asks {
		counts := model.TaskCounts{
			Pending: k.pending, Running: k.running, Marked: k.marked,
			Succeeded: k.succeeded, Failed: k.failed, Preempted: k.preempted,
		}
		status.Groups = append(status.Groups, model.GroupStatus{
			Name: k.name(), Count: k.total, Spent: k.succeeded + k.failed + k.dropped, Resources: amounts(&k.size), TaskCounts: counts,
		})
		status.Add(&counts)
		for _, c := range k.containers {
			status.Nodes[c.node.spec.ID]++
		}
	}
	return status
}

// AppContainers returns an app's live containers, oldest first.
func (s *Scheduler) AppContainers(id model.AppID) []model.ContainerStatus {
	var containers []*container
	if a := s.apps[id]; a != nil {
		for _, k := range a.asks {
			containers = append(containers, k.containers...)
		}
	}
	return s.containerStatuses(containers)
}

// SomeContainers is AppContainers at a bounded cost: it returns any limit of them, oldest first.
func (s *Scheduler) SomeContainers(id model.AppID, limit int) []model.ContainerStatus {
	var containers []*container
	if a := s.apps[id]; a != nil {
		for _, k := range a.asks {
			containers = append(containers, k.containers[:min(len(k.containers), limit-len(containers))]...)
		}
	}
	return s.containerStatuses(containers)
}

// NodeContainers returns a node's live containers, oldest first.
func (s *Scheduler) NodeContainers(id model.NodeID) []model.ContainerStatus {
	if n := s.nodes[id]; n != nil {
		return s.containerStatuses(n.containers)
	}
	return nil
}

func (s *Scheduler) containerStatuses(containers []*container) (statuses []model.ContainerStatus) {
	for _, c := range containers {
		status := model.ContainerStatus{
			Container: s.describe(c), Granted: c.granted, Expires: c.expires,
			Launched: c.launched, Started: c.started, Marked: c.marked,
		}
		if c.marked {
			status.Deadline = model.Time(c.mark.due.Key())
		}
		statuses = append(statuses, status)
	}
	slices.SortFunc(statuses, func(x, y model.ContainerStatus) int { return cmp.Compare(x.ID.Serial, y.ID.Serial) })
	return statuses
}

// Node returns the status of a registered node.
func (s *Scheduler) Node(id model.NodeID) (model.NodeStatus, bool) {
	n, err := s.findNodeByID(id)
	if err != nil {
		return model.NodeStatus{}, false
	}
	return s.nodeStatus(n), true
}

// Nodes returns up to limit nodes, by name, from the first with a name above after.
func (s *Scheduler) Nodes(after model.NodeID, limit int) []model.NodeStatus {
	return page(&s.nodesByID, after, limit, s.nodeStatus)
}

func (s *Scheduler) nodeStatus(n *node) model.NodeStatus {
	allocated := minus(n.capacity, &n.idle)
	status := model.NodeStatus{
		NodeSpec: n.spec, Allocated: s.kinds.list(&allocated), Containers: len(n.containers),
		HeldFor: n.promisedTo(nil), Slices: s.sliceStatuses(n),
	}
	status.State, status.Message = n.state()
	return status
}

func (s *Scheduler) sliceStatuses(n *node) (statuses []model.SliceStatus) {
	for _, sl := range slices.Backward(n.slices) {
		statuses = append(statuses, model.SliceStatus{Node: n.spec.ID, Owners: sl.owners.paths(), Size: s.kinds.list(&sl.size), Idle: s.kinds.list(&sl.idle)})
	}
	return statuses
}

// Reservations returns every slice, those of absent nodes too.
func (s *Scheduler) Reservations() (statuses []model.SliceStatus) {
	for _, n := range s.reservedNodes() {
		statuses = append(statuses, s.sliceStatuses(n)...)
	}
	return statuses
}
