package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// transientState is what is under way: waits that are running, and marks, claims and holds. A restart
// does without it, and a copy that is to foresee the original's decisions cannot.
//
// Each record keeps such state in an embedded struct whose name ends in Transient. Those are copied
// whole, so a field that is added to one needs no change here. It must be a plain value.
type transientState struct {
	kinds      vec.Kinds
	lastSerial uint64
	cycle      cycleTransient
	preemptor  preemptorTransient
	planner    plannerTransient
	runtimes   runtimes

	// These are in the order of the snapshot's nodes, and of its apps and their asks.
	nodes []savedNode
	apps  []appTransient
	asks  []askTransient
	// These have only those that are not at rest.
	queues   map[config.Path]queueTransient
	starved  []config.Path
	users    map[savedUser]userTransient
	failures map[model.AppID]*failureLog
	marks    []savedMark
	// marksInDoubt is as in markSet.
	marksInDoubt bool
	// unstarted is in order of expiry.
	unstarted []savedGrant
	// promises has the claims first, in the order in which they were made.
	promises []savedPromise
	holders  []AskID

	order tieBreakOrder
}

type savedNode struct {
	nodeTransient
	backoffUntil model.Time
}

type savedUser struct {
	queue config.Path
	user  config.User
}

type savedMark struct {
	markTransient
	container model.ContainerID
	deadline  model.Time
}

type savedGrant struct {
	container model.ContainerID
	expires   model.Time
}

type savedPromise struct {
	ask   AskID
	node  model.NodeID
	kind  promise
	slots int
}

func (s *Scheduler) saveTransient(nodes []*node) *transientState {
	if s.preemptor.pass != nil { // The copy cannot go on with it, so both begin again.
		s.cycleAt = s.now
	}
	s.preemptor.beginAgain()
	t := &transientState{
		kinds: s.kinds, lastSerial: s.apps.lastSerial, cycle: s.cycleTransient, preemptor: s.preemptor.preemptorTransient,
		planner: s.holds.plannerTransient, runtimes: s.runtimes.clone(), failures: map[model.AppID]*failureLog{},
		users: map[savedUser]userTransient{}, queues: map[config.Path]queueTransient{}, order: s.saveTieBreakOrder(),
	}
	t.marksInDoubt = s.marks.inDoubt
	for _, n := range nodes {
		t.nodes = append(t.nodes, savedNode{n.nodeTransient, dueAt(n.backoffTimer)})
	}
	for a := range s.apps.inOrder.All() {
		t.apps = append(t.apps, a.appTransient)
		if a.failures != nil {
			t.failures[a.id] = a.failures.clone()
		}
		for u := a.userUsage; u != nil; u = u.parent {
			if u.userTransient != (userTransient{}) {
				t.users[savedUser{u.queue.path(), u.user}] = u.userTransient
			}
		}
		for _, k := range a.everyAsk {
			t.asks = append(t.asks, k.askTransient)
		}
	}
	for path, q := range s.tree.queues {
		q.sample = nil // The copy will take a new one.
		if q.queueTransient != (queueTransient{}) {
			t.queues[path] = q.queueTransient
		}
	}
	for _, leaf := range s.tree.starving.Items() {
		t.starved = append(t.starved, leaf.path())
	}
	for c := range s.marks.byDeadline.All() {
		t.marks = append(t.marks, savedMark{c.mark.markTransient, c.id, model.Time(c.mark.due.Key())})
	}
	for c := s.apps.unstarted.first; c != nil; c = c.later {
		t.unstarted = append(t.unstarted, savedGrant{c.id, c.expires})
	}
	s.promises.savePromises(t)
	return t
}

func (pm *promiseSet) savePromises(t *transientState) {
	for _, ns := range pm.claimants.Items() {
		t.promises = append(t.promises, savedPromise{ns.ask.id(), ns.node.Spec.ID, claimed, ns.claims})
	}
	for _, leader := range pm.holders {
		t.holders = append(t.holders, leader.id())
		for _, k := range leader.unit() {
			for _, ns := range k.nodeStateList {
				if ns.holds > 0 {
					t.promises = append(t.promises, savedPromise{k.id(), ns.node.Spec.ID, held, ns.holds})
				}
			}
		}
	}
}

func (cl *cluster) resumeNode(n *node, saved *savedNode) {
	cl.setMissing(n, saved.missing)
	n.nodeTransient = saved.nodeTransient
	if saved.backoffUntil != 0 {
		cl.arm(&n.backoffTimer, saved.backoffUntil, func() { cl.updateNode(n) })
	}
}

// resume sets going again what was under way, once the records have been restored.
func (s restorer) resume(t *transientState) {
	apps, asks := t.apps, t.asks
	for a := range s.apps.inOrder.All() {
		a.appTransient, apps = apps[0], apps[1:]
		if failures := t.failures[a.id]; failures != nil {
			a.failures = failures.clone()
			s.apps.countAllAvoided(a, 1)
			s.apps.armAvoidedRetry(a)
		}
		for _, k := range a.everyAsk {
			k.askTransient, asks = asks[0], asks[1:]
		}
		s.backlog.appChanged(a)
	}
	for _, saved := range t.marks {
		c := s.apps.containers.find(saved.container)
		c.mark.markTransient, c.mark.claimant = saved.markTransient, s.apps.byID[c.mark.receipt.Claimant.App]
		s.marks.byDeadline.Put(&c.mark.due, instant(saved.deadline))
		s.marks.setMarked(c, true)
	}
	for _, saved := range t.unstarted {
		c := s.apps.containers.find(saved.container)
		s.apps.awaitStart(c)
		c.expires = saved.expires
	}
	s.resumePromises(t)
	s.restoreTieBreakOrder(&t.order)
	for path, saved := range t.queues {
		s.tree.queues[path].queueTransient = saved
	}
	for name, saved := range t.users {
		s.tree.queues[name.queue].userUsage(name.user).userTransient = saved
	}
	for _, path := range t.starved {
		s.tree.starving.Add(s.tree.queues[path])
		s.tree.setStarved(s.tree.queues[path], true)
	}
	s.backlog.refresh()
	s.apps.lastSerial, s.cycleTransient, s.preemptor.preemptorTransient = t.lastSerial, t.cycle, t.preemptor
	s.holds.plannerTransient, s.runtimes, s.marks.inDoubt = t.planner, t.runtimes.clone(), t.marksInDoubt
}

func (s restorer) resumePromises(t *transientState) {
	for _, id := range t.holders {
		s.promises.holders = append(s.promises.holders, s.apps.askByID(id))
	}
	for _, p := range t.promises {
		s.promises.addPromise(s.apps.askByID(p.ask), s.cluster.nodes[p.node], p.kind, p.slots)
	}
	for _, p := range t.promises {
		s.promises.promisesChanged(s.apps.askByID(p.ask))
	}
}
