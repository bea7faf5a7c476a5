package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Restore returns a scheduler with the snapshot's state. Containers are taken as they are, whatever
// the limits now say.
//
// If the snapshot was put together from stored records, every node is missing until it is added
// again or given up. Records that do not fit the rest, because another was set aside, cost as
// little as they can: an app that cannot go on fails, in the first output, and says why.
func Restore(snapshot *Snapshot, options Options) (*Scheduler, error) {
	s := restorer{newScheduler(options, snapshot.Now), snapshot.Now}
	if snapshot.Metrics != nil && snapshot.Metrics.Time != 0 {
		s.countedUntil = snapshot.Metrics.Time
	}
	if snapshot.transient != nil {
		s.adoptKinds(snapshot.transient.kinds)
	}
	if _, err := s.Reload(snapshot.Config); err != nil {
		return nil, err
	}
	if err := s.restoreKinds(snapshot); err != nil {
		return nil, err
	}
	s.apps.lastApp = snapshot.LastApp
	for i := range snapshot.History {
		s.restoreHistory(&snapshot.History[i])
	}
	for i := range snapshot.Queues {
		s.tree.restoreQueue(&snapshot.Queues[i])
	}
	for i := range snapshot.Nodes {
		if n := s.restoreNode(&snapshot.Nodes[i]); snapshot.transient != nil {
			s.cluster.resumeNode(n, &snapshot.transient.nodes[i])
		}
	}
	s.rescope()
	var casualties []func()
	for i := range snapshot.Apps {
		if a, problem := s.restoreApp(&snapshot.Apps[i]); problem != "" {
			casualties = append(casualties, func() { s.apps.finish(a, model.AppFailed, "it could not be restored: "+problem) })
		}
	}
	s.restoreCounters(snapshot.Metrics)
	for n := range s.cluster.nodesByID.All() {
		s.cluster.updateNode(n)
	}
	for _, fail := range casualties {
		fail()
	}
	for _, q := range s.tree.root.subtree() {
		if len(q.children) == 0 {
			s.tree.retireIfEmpty(q)
		}
	}
	if snapshot.transient != nil {
		s.resume(snapshot.transient)
	}
	s.backlog.refresh()
	return s.Scheduler, nil
}

// restorer puts records back into a new scheduler.
type restorer struct {
	*Scheduler
	// countedUntil is how far the stored resource-seconds go.
	countedUntil model.Time
}

func (s restorer) restoreKinds(snapshot *Snapshot) error {
	names := map[resource.Name]bool{}
	note := func(list resource.List) {
		for name, amount := range list {
			if amount != 0 {
				names[name] = true
			}
		}
	}
	for i := range snapshot.Nodes {
		note(snapshot.Nodes[i].Spec.Resources)
		for _, sl := range snapshot.Nodes[i].Slices {
			note(sl.Size)
		}
	}
	for i := range snapshot.Apps {
		for _, k := range snapshot.Apps[i].Asks {
			note(k.Group.Resources)
			note(k.Group.Executor)
		}
	}
	kinds, err := s.withKinds(slices.SortedFunc(maps.Keys(names), resource.CompareNames), s.config.Kinds, "")
	if err == nil {
		s.adoptKinds(kinds)
	}
	return err
}

func (qt *queueTree) restoreQueue(r *QueueRecord) {
	path := r.Spec.Path
	parent := qt.queues[path.Parent()]
	switch {
	case parent == nil || qt.queues[path] != nil:
	case r.Draining:
		qt.addDraining(parent, r.Spec).autoCreated = r.AutoCreated
	case parent.Spec.AutoCreate != nil:
		if q := qt.createLeaf(parent, admission.FromTemplate(parent.Spec, path.Name())); r.idleAt != 0 {
			qt.arm(&q.idleTimer, r.idleAt, func() { qt.removeQueue(q) })
		}
	}
}

func (qt *queueTree) addDraining(parent *queue, spec *config.Queue) *queue {
	q := qt.addChild(parent, spec)
	q.draining = true
	return q
}

// queueAt returns the queue with a stored path, or nil. It creates a leaf that a rule once did.
func (qt *queueTree) queueAt(path config.Path) *queue {
	if q := qt.queues[path]; q != nil {
		return q
	}
	if parent := qt.queues[path.Parent()]; parent != nil && parent.Spec.AutoCreate != nil && !parent.draining {
		return qt.createLeaf(parent, admission.FromTemplate(parent.Spec, path.Name()))
	}
	return nil
}

// leafFor returns the leaf of a stored app. If the record of that leaf is gone, the app drains in a
// queue made for the purpose.
func (qt *queueTree) leafFor(path config.Path) *queue {
	if q := qt.queueAt(path); q != nil && q.isLeaf() {
		return q
	}
	spec := *config.Default().Root.Children[0]
	spec.Path = qt.root.path().Child("orphans")
	if qt.queues[path] == nil && path.Parent() == qt.root.path() {
		spec.Path = path
	}
	for qt.queues[spec.Path] != nil {
		if q := qt.queues[spec.Path]; q.draining && q.isLeaf() {
			return q
		}
		spec.Path += "_"
	}
	return qt.addDraining(qt.root, &spec)
}

func (s restorer) restoreNode(r *NodeRecord) *node {
	n := s.cluster.newNode(r.Spec.ID)
	n.Spec, n.Capacity, n.draining = r.Spec, s.kinds.Vector(r.Spec.Resources), r.Draining
	n.idle, n.drainReason = n.Capacity, r.DrainReason
	if s.journal != nil {
		n.uncountedSince = r.UncountedSince
	}
	for _, record := range r.Slices {
		sl := &slice{id: record.ID, size: s.kinds.Vector(record.Size)}
		sl.idle, s.cluster.lastSlice = sl.size, max(s.cluster.lastSlice, sl.id)
		for _, path := range record.Owners {
			if q := s.tree.queueAt(path); q != nil && !q.draining {
				sl.owners = append(sl.owners, q)
			}
		}
		if len(sl.owners) > 0 {
			n.slices = append(n.slices, sl)
			sl.owner().owned++
			s.disarm(sl.owner().idleTimer)
		}
	}
	if r.DrainAt != 0 {
		s.apps.drainAt(n, r.DrainAt)
	}
	if r.Present {
		s.cluster.register(n)
		s.cluster.setMissing(n, true)
	}
	return n
}

// restoreApp returns what is wrong with the app's records, if anything is.
func (s restorer) restoreApp(r *AppRecord) (a *app, problem string) {
	a = newApp(r.ID, r.User, r.Job, r.Submitted)
	a.started, a.result, a.receipts = r.Started, r.Result, slices.Clone(r.Receipts)
	if !a.driven { // Format 1 may hold a worker's failure.
		a.failure, a.exitCode = r.Failure, r.ExitCode
	}
	a.paused, a.timeoutChanged, a.unmet = r.Paused, r.TimeoutChanged, r.Unmet
	a.awaited = s.apps.link(a) // They are older, and so have been restored.
	if a.awaited < r.Awaited {
		problem = "the records of an app that it comes after are missing"
	}
	leaf, hasRun := s.tree.leafFor(r.Queue), r.HasRun
	for i := range r.Asks {
		k, whole := s.restoreAsk(a, leaf, &r.Asks[i])
		hasRun = hasRun || k.nextIndex > 0
		if !whole {
			problem = fmt.Sprintf("some records of %s are missing", k.name())
		}
	}
	for _, k := range a.asks {
		if a.gang && a.AllocatedContainers() == 0 {
			k.requeueFinished()
		}
	}
	s.apps.countWaiting(a)
	a.granted = hasRun
	a.SetRunning(hasRun)
	if a.gang && a.AllocatedContainers() > 0 && a.PendingContainers()+a.withheld > 0 {
		problem = "the records of some members of its gang are missing"
	}
	s.apps.enter(a, leaf)
	s.apps.enrol(a)
	if a.AllocatedContainers() > mostWalked {
		a.onNode = a.containersByNode()
	}
	s.apps.freeFinishedAsks(a)
	if r.Ending {
		s.apps.beginEnding(a, r.Result)
	}
	return a, problem
}

// restoreAsk enters an ask in the metrics of its app alone, which is not in its leaf yet.
func (s restorer) restoreAsk(a *app, leaf *queue, r *AskRecord) (k *ask, whole bool) {
	k = s.apps.addAsk(a, &admission.Request{
		Group: r.Group, Workload: r.Workload, Managed: r.Stated == nil, Master: r.Stated == nil && a.job.Driven,
		Size: s.kinds.Vector(r.Group.Resources), Executor: s.kinds.Vector(r.Group.Executor),
	})
	k.total, k.stated, k.endedUse, k.use = r.Total, r.Stated, r.Measured, r.Measured
	k.succeeded, k.failed, k.dropped, k.preempted = r.Succeeded, r.Failed, r.Dropped, r.Preempted
	if a.gang {
		r = withFinishedMembers(r)
		k.succeeded = 0
	}
	// Every task that has begun is either done or on record.
	k.nextIndex = int32(k.succeeded + r.Failed + r.Dropped + len(r.Tasks) - r.Cancelled.Len())
	k.setCancelled(r.Cancelled)
	whole = k.nextIndex >= r.Begun
	for i := range r.Tasks {
		record := &r.Tasks[i]
		position, listed := k.order.Position(record.Index)
		whole = whole && listed && position < k.nextIndex
		t := task{index: record.Index, attempt: record.Attempt, failures: record.Failures, noRequeue: record.NoRequeue, evictions: record.evictions, idlePeriod: s.idlePeriod}
		switch {
		case record.Succeeded:
			k.succeeded, k.finished = k.succeeded+1, append(k.finished, finishedMember{t, record.Container, record.Node})
		case record.Container == model.ContainerID{}:
			k.again = append(k.again, t)
		default:
			s.restoreContainer(&container{ask: k, task: t, near: noPreference}, leaf, record)
		}
	}
	k.since, k.servedAt = s.now, s.now
	if k.nextIndex == 0 && k.managed {
		k.since = a.submitted
	}
	return k, whole
}

// withFinishedMembers makes up the records of a gang's members that succeeded, which format 1 only
// counted.
func withFinishedMembers(r *AskRecord) *AskRecord {
	if missing := r.Total - len(r.Tasks); missing == 0 || missing > r.Succeeded {
		return r
	}
	whole, known := *r, map[int32]bool{}
	whole.Tasks = slices.Clip(r.Tasks)
	for _, t := range r.Tasks {
		known[t.Index] = true
	}
	for index := range int32(r.Total) {
		if !known[index] {
			whole.Tasks = append(whole.Tasks, TaskRecord{Index: index, Succeeded: true})
		}
	}
	return &whole
}

func (s restorer) restoreContainer(c *container, leaf *queue, r *TaskRecord) {
	k, n := c.ask, s.cluster.nodes[r.Node]
	if n == nil {
		// It will say how large it is when it returns.
		n = s.restoreNode(&NodeRecord{Spec: model.NodeSpec{ID: r.Node}, Present: true})
	} else if !n.present {
		s.cluster.register(n)
		s.cluster.setMissing(n, true)
	}
	c.node, c.id, c.granted, c.launched, c.started = n, r.Container, r.Granted, r.Launched, r.Started
	s.apps.lastSerial = max(s.apps.lastSerial, c.id.Serial)
	s.apps.list(c)
	charge := func(amount *vector, records []DrawRecord) (draws []draw) {
		n.idle.Sub(amount)
		for _, record := range records {
			if i := slices.IndexFunc(n.slices, func(sl *slice) bool { return sl.id == record.Slice && sl.serves(leaf) }); i >= 0 {
				d := draw{n.slices[i], s.kinds.Vector(record.Amount)}
				d.slice.changeIdle(&d.amount, -1)
				draws = append(draws, d)
			}
		}
		return draws
	}
	var extras TaskExtras
	if r.Extras != nil {
		extras = *r.Extras
	}
	c.draws = charge(&k.size, extras.Draws)
	k.running++
	cost := &k.size
	if k.countsByNode() {
		ns := k.stateOn(n)
		ns.tasks++
		if ns.tasks == 1 && k.hasExecutor {
			ns.draws = charge(&k.executor, extras.ExecutorDraws)
			k.executors++
			cost = &k.cost
		}
		s.promises.sync(ns)
	}
	k.app.Adopt(cost)
	s.suspend(c, cost)
	if extras.Mark != nil {
		c.mark = &mark{receipt: extras.Mark, due: ordered.Entry[instant, *container]{Value: c}}
	}
	if !c.started {
		s.apps.awaitStart(c)
	} else if r.TimeoutAt != 0 {
		s.apps.timeOutAt(c, r.TimeoutAt)
	}
}
