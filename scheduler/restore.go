package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Restore returns a scheduler with the snapshot's state. Containers are taken as they are, whatever
// the limits now say. Counters start again from the live apps and containers.
//
// If the snapshot was put together from stored records, every node is missing until it is added
// again or given up. Records that do not fit the rest, because another was set aside, cost as
// little as they can: an app that cannot go on fails, in the first output, and says why.
func Restore(snapshot *Snapshot, options Options) (*Scheduler, error) {
	s := newScheduler(options, snapshot.Now)
	if snapshot.moment != nil {
		s.adoptKinds(snapshot.moment.kinds)
	}
	if _, err := s.Reload(snapshot.Config); err != nil {
		return nil, err
	}
	if err := s.restoreKinds(snapshot); err != nil {
		return nil, err
	}
	s.lastApp = snapshot.LastApp
	for i := range snapshot.Queues {
		s.restoreQueue(&snapshot.Queues[i])
	}
	for i := range snapshot.Nodes {
		if n := s.restoreNode(&snapshot.Nodes[i]); snapshot.moment != nil {
			s.resumeNode(n, &snapshot.moment.nodes[i])
		}
	}
	s.rescope()
	var casualties []func()
	for i := range snapshot.Apps {
		if a, problem := s.restoreApp(&snapshot.Apps[i]); problem != "" {
			casualties = append(casualties, func() { s.finish(a, model.AppFailed, "it could not be restored: "+problem) })
		}
	}
	for n := range s.nodesByID.All() {
		s.updateNode(n)
	}
	for _, fail := range casualties {
		fail()
	}
	for _, q := range s.root.subtree() {
		if len(q.children) == 0 {
			s.retireIfEmpty(q)
		}
	}
	if snapshot.moment != nil {
		s.resume(snapshot.moment)
	}
	s.settle()
	return s, nil
}

func (s *Scheduler) restoreKinds(snapshot *Snapshot) error {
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

func (s *Scheduler) restoreQueue(r *QueueRecord) {
	path := r.Spec.Path
	parent := s.queues[path.Parent()]
	switch {
	case parent == nil || s.queues[path] != nil:
	case r.Draining:
		s.addDraining(parent, r.Spec).autoCreated = r.AutoCreated
	case parent.spec.AutoCreate != nil:
		if q := s.createLeaf(parent, path.Name()); r.idleAt != 0 {
			s.arm(&q.idleTimer, r.idleAt, func() { s.removeQueue(q) })
		}
	}
}

func (s *Scheduler) addDraining(parent *queue, spec *config.Queue) *queue {
	q := newQueue()
	q.spec, q.parent, q.draining, q.accruedAt = spec, parent, true, s.now
	parent.children = append(parent.children, q)
	s.configure(q)
	return q
}

// queueAt returns the queue with a stored path, or nil. It creates a leaf that a rule once did.
func (s *Scheduler) queueAt(path config.Path) *queue {
	if q := s.queues[path]; q != nil {
		return q
	}
	if parent := s.queues[path.Parent()]; parent != nil && parent.spec.AutoCreate != nil && !parent.draining {
		return s.createLeaf(parent, path.Name())
	}
	return nil
}

// leafFor returns the leaf of a stored app. If the record of that leaf is gone, the app drains in a
// queue made for the purpose.
func (s *Scheduler) leafFor(path config.Path) *queue {
	if q := s.queueAt(path); q != nil && q.isLeaf() {
		return q
	}
	spec := *config.Default().Root.Children[0]
	if spec.Path = s.root.path().Child("orphans"); s.queues[path] == nil && path.Parent() == s.root.path() {
		spec.Path = path
	}
	for s.queues[spec.Path] != nil {
		if q := s.queues[spec.Path]; q.draining && q.isLeaf() {
			return q
		}
		spec.Path += "_"
	}
	return s.addDraining(s.root, &spec)
}

func (s *Scheduler) restoreNode(r *NodeRecord) *node {
	n := s.newNode(r.Spec.ID)
	n.spec, n.capacity, n.draining = r.Spec, s.kinds.vector(r.Spec.Resources), r.Draining
	n.idle = n.capacity
	for _, record := range r.Slices {
		sl := &slice{id: record.ID, size: s.kinds.vector(record.Size)}
		sl.idle, s.lastSlice = sl.size, max(s.lastSlice, sl.id)
		for _, path := range record.Owners {
			if q := s.queueAt(path); q != nil && !q.draining {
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
		s.resumeDrain(n, r.DrainAt)
	}
	if r.Present {
		s.register(n)
		s.setMissing(n, true)
	}
	return n
}

// resumeDrain is drainAt, but puts the deadline off while the node is missing: its tasks may have
// ended in time, and must not run again.
func (s *Scheduler) resumeDrain(n *node, deadline model.Time) {
	if s.waives(deadline) {
		return
	}
	s.arm(&n.drainTimer, deadline, func() {
		if s.noteNode(n); n.missing {
			s.resumeDrain(n, s.now.Add(time.Second))
		} else {
			s.evacuate(n, drainedAway, true)
		}
	})
}

// restoreApp returns what is wrong with the app's records, if anything is.
func (s *Scheduler) restoreApp(r *AppRecord) (a *app, problem string) {
	a = newApp(r.ID, r.User, r.Job, r.Submitted)
	a.started, a.receipts = r.Started, slices.Clone(r.Receipts)
	if !a.driven { // Format 1 may hold a worker's failure.
		a.failure, a.exitCode = r.Failure, r.ExitCode
	}
	leaf, hasRun := s.leafFor(r.Queue), r.HasRun
	for i := range r.Asks {
		k, whole := s.restoreAsk(a, leaf, &r.Asks[i])
		if hasRun = hasRun || k.nextIndex > 0; !whole {
			problem = fmt.Sprintf("some records of %s are missing", k.name())
		}
	}
	for _, k := range a.asks {
		if a.gang && a.books.AllocatedContainers == 0 {
			k.requeueFinished()
		}
		k.pending = k.outstanding()
		a.books.Pending.AddTimes(&k.size, k.pending)
		a.books.PendingContainers += k.pending
	}
	if a.books.AppsPending = 1; hasRun {
		a.books.AppsPending, a.books.AppsRunning = 0, 1
	}
	if a.gang && a.books.AllocatedContainers > 0 && a.books.PendingContainers > 0 {
		problem = "the records of some members of its gang are missing"
	}
	s.enter(a, leaf)
	s.enrol(a)
	if a.countGrants(a.books.AllocatedContainers); hasRun {
		a.books.ContainersAllocated = max(a.books.ContainersAllocated, 1)
	}
	return a, problem
}

// restoreAsk enters an ask in the books of its app alone, which is not in its leaf yet.
func (s *Scheduler) restoreAsk(a *app, leaf *queue, r *AskRecord) (k *ask, whole bool) {
	k = s.addAsk(a, &request{
		group: r.Group, workload: r.Workload, managed: r.Stated == nil, master: r.Stated == nil && a.job.Driven,
		size: s.kinds.vector(r.Group.Resources), executor: s.kinds.vector(r.Group.Executor),
	})
	k.total, k.stated = r.Total, r.Stated
	k.succeeded, k.failed, k.dropped, k.preempted = r.Succeeded, r.Failed, r.Dropped, r.Preempted
	if a.gang {
		r = withFinishedMembers(r)
		k.succeeded = 0
	}
	// Every task that has begun is either done or on record.
	k.nextIndex = int32(k.succeeded + r.Failed + r.Dropped + len(r.Tasks))
	whole = k.nextIndex >= r.Begun
	for i := range r.Tasks {
		record := &r.Tasks[i]
		whole = whole && record.Index < k.nextIndex
		t := task{index: record.Index, attempt: record.Attempt, failures: record.Failures, noRequeue: record.NoRequeue, evictions: record.evictions, lull: s.lull}
		switch {
		case record.Succeeded:
			k.succeeded, k.finished = k.succeeded+1, append(k.finished, finishedMember{t, record.Container, record.Node})
		case record.Container == model.ContainerID{}:
			k.again = append(k.again, t)
		default:
			s.restoreContainer(&container{ask: k, task: t, near: noPreference}, leaf, record)
		}
	}
	if k.since, k.servedAt = s.now, s.now; k.nextIndex == 0 && k.managed {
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

func (s *Scheduler) restoreContainer(c *container, leaf *queue, r *TaskRecord) {
	k, n := c.ask, s.nodes[r.Node]
	if n == nil {
		// It will say how large it is when it returns.
		n = s.restoreNode(&NodeRecord{Spec: model.NodeSpec{ID: r.Node}, Present: true})
	} else if !n.present {
		s.register(n)
		s.setMissing(n, true)
	}
	c.node, c.id, c.granted, c.launched, c.started = n, r.Container, r.Granted, r.Launched, r.Started
	s.lastSerial = max(s.lastSerial, c.id.Serial)
	s.list(c)
	charge := func(amount *vector, records []DrawRecord) (draws []draw) {
		n.idle.Sub(amount)
		k.app.books.Allocated.Add(amount)
		for _, record := range records {
			if i := slices.IndexFunc(n.slices, func(sl *slice) bool { return sl.id == record.Slice && sl.serves(leaf) }); i >= 0 {
				d := draw{n.slices[i], s.kinds.vector(record.Amount)}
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
	k.app.books.AllocatedContainers++
	if k.hasExecutor {
		f := s.foothold(k, n)
		if f.tasks++; f.tasks == 1 {
			f.draws = charge(&k.executor, extras.ExecutorDraws)
			k.executors++
		}
		s.restate(f)
	}
	if extras.Mark != nil {
		c.mark = &mark{receipt: extras.Mark, due: ordered.Entry[instant, *container]{Value: c}}
	}
	if !c.started {
		s.awaitStart(c)
	} else if r.TimeoutAt != 0 {
		s.timeOutAt(c, r.TimeoutAt)
	}
}

// setMissing notes whether a node has yet to report after a restart. While any has, nothing is
// claimed or held, since the room that looks short may be about to come back.
func (s *Scheduler) setMissing(n *node, missing bool) {
	if n.missing == missing {
		return
	}
	if n.missing = missing; missing {
		s.missing++
	} else {
		s.missing--
	}
}

// Roster returns the registered nodes, by name.
func (s *Scheduler) Roster() (roster []model.NodeID) {
	for n := range s.nodesByID.All() {
		roster = append(roster, n.spec.ID)
	}
	return roster
}

// Missing returns how many nodes have yet to report since the state was restored.
func (s *Scheduler) Missing() int { return s.missing }
