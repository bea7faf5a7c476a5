package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// App returns the status of an app that has not finished. Its reason describes the state in which
// Schedule leaves it.
func (s *Scheduler) App(id model.AppID) (model.AppStatus, bool) {
	a := s.apps.byID[id]
	if a == nil {
		return model.AppStatus{}, false
	}
	defer s.explainer.lookOnly()()
	return s.explainer.appStatus(a, nil), true
}

// Apps returns up to limit apps that have not finished, from the first with an id above after.
func (s *Scheduler) Apps(after model.AppID, limit int) []model.AppStatus {
	defer s.explainer.lookOnly()()
	known := classObstacles{}
	return page(&s.apps.inOrder, after, limit, func(a *app) model.AppStatus { return s.explainer.appStatus(a, known) })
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
	if a := s.apps.byID[id]; a != nil {
		return a.user, a.job, true
	}
	return "", nil, false
}

// appStatus is status, with the reason for which the app waits.
func (ex *explainer) appStatus(a *app, known classObstacles) model.AppStatus {
	status, o := a.status(&ex.kinds), ex.obstacleOf(a, known)
	if o.reason != "" {
		status.Reason, status.Message = o.reason, ex.diagnose(o).Message()
		status.Start = ex.plannedStart(o.ask)
	} else if a.withheld > 0 && !a.isEnding {
		w := ex.apps.withholding(a)
		status.Reason, status.Message = w.Reason, w.Message()
	}
	return status
}

func (a *app) status(kinds *vec.Kinds) model.AppStatus {
	status := model.AppStatus{
		ID: a.id, Name: a.job.Name, User: a.user, Queue: a.leaf.path(), Priority: a.priority,
		Gang: a.gang, Driven: a.job.Driven, Paused: a.paused, State: model.AppPending,
		Submitted: a.submitted, Started: a.started, HasStarted: a.hasRun(),
		Nodes: map[model.NodeID]int{}, Receipts: slices.Clone(a.receipts), TaskCounts: a.freedCounts,
	}
	if a.hasRun() {
		status.State = model.AppRunning
	}
	amounts := func(v *vector) model.Amounts { return kinds.Amounts(vec.PortionOf(v)) }
	status.Resources.Allocated, status.Resources.Pending, status.Resources.Marked =
		amounts(a.Allocated()), amounts(a.Pending()), amounts(a.Marked())
	for _, k := range a.asks {
		counts := k.counts()
		status.Groups = append(status.Groups, model.GroupStatus{
			Name: k.name(), Count: k.total, Spent: k.spent(), ListsIndexes: k.group.Indexes != nil, Resources: amounts(&k.size), TaskCounts: counts,
			Measured: k.use,
		})
		status.Add(&counts)
	}
	for n, containers := range a.containersByNode() {
		status.Nodes[n.Spec.ID] = containers
	}
	return status
}

// AppContainers returns an app's live containers, oldest first.
func (s *Scheduler) AppContainers(id model.AppID) []model.ContainerStatus {
	var containers []*container
	if a := s.apps.byID[id]; a != nil {
		for _, k := range a.asks {
			containers = append(containers, k.containers...)
		}
	}
	return s.containerStatuses(containers)
}

// SomeContainers is AppContainers at a bounded cost: it returns any limit of them, oldest first.
func (s *Scheduler) SomeContainers(id model.AppID, limit int) []model.ContainerStatus {
	var containers []*container
	if a := s.apps.byID[id]; a != nil {
		for _, k := range a.asks {
			containers = append(containers, k.containers[:min(len(k.containers), limit-len(containers))]...)
		}
	}
	return s.containerStatuses(containers)
}

// NodeContainers returns a node's live containers, oldest first.
func (s *Scheduler) NodeContainers(id model.NodeID) []model.ContainerStatus {
	if n := s.cluster.nodes[id]; n != nil {
		return s.containerStatuses(n.containers)
	}
	return nil
}

func (s *Scheduler) containerStatuses(containers []*container) (statuses []model.ContainerStatus) {
	for _, c := range containers {
		status := model.ContainerStatus{
			Container: c.describe(), Granted: c.granted, Expires: c.expires,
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
	n, err := s.cluster.findNodeByID(id)
	if err != nil {
		return model.NodeStatus{}, false
	}
	return s.cluster.nodeStatus(n), true
}

// Nodes returns up to limit nodes, by name, from the first with a name above after.
func (s *Scheduler) Nodes(after model.NodeID, limit int) []model.NodeStatus {
	return page(&s.cluster.nodesByID, after, limit, s.cluster.nodeStatus)
}

func (cl *cluster) nodeStatus(n *node) model.NodeStatus {
	allocated := minus(n.Capacity, &n.idle)
	status := model.NodeStatus{
		NodeSpec: n.Spec, Allocated: cl.kinds.List(&allocated), Containers: len(n.containers),
		HeldFor: n.promisedTo(nil), Slices: cl.sliceStatuses(n),
		DrainAt: n.drainAt, DrainReason: n.drainReason, AvoidedBy: cl.avoidedBy[n.Spec.ID],
	}
	status.State, status.Message = n.state()
	return status
}

func (cl *cluster) sliceStatuses(n *node) (statuses []model.SliceStatus) {
	for _, sl := range slices.Backward(n.slices) {
		statuses = append(statuses, model.SliceStatus{Node: n.Spec.ID, Owners: sl.owners.paths(), Size: cl.kinds.List(&sl.size), Idle: cl.kinds.List(&sl.idle)})
	}
	return statuses
}

// Reservations returns every slice, those of absent nodes too.
func (s *Scheduler) Reservations() (statuses []model.SliceStatus) {
	for _, n := range s.cluster.reservedNodes() {
		statuses = append(statuses, s.cluster.sliceStatuses(n)...)
	}
	return statuses
}

// Roster returns the registered nodes, by name.
func (s *Scheduler) Roster() (roster []model.NodeID) {
	for n := range s.cluster.nodesByID.All() {
		roster = append(roster, n.Spec.ID)
	}
	return roster
}

// Missing returns how many nodes have yet to report since the state was restored.
func (s *Scheduler) Missing() int { return s.cluster.missing }

// LatestReceipts returns the receipts of an app's containers that were preempted at this instant.
func (s *Scheduler) LatestReceipts(id model.AppID) []model.Receipt {
	a := s.apps.byID[id]
	if a == nil {
		return nil
	}
	first := len(a.receipts)
	for first > 0 && a.receipts[first-1].Killed == s.now {
		first--
	}
	return slices.Clone(a.receipts[first:])
}
