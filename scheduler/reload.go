package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// blueprint is one queue of the tree that a reload would leave. A reload draws the whole of it,
// and checks it, before it touches anything.
type blueprint struct {
	// former is the spec that it replaces, once it has.
	spec, former *config.Queue
	// queue is the live queue that carries on here, or nil.
	queue                 *queue
	children              []*blueprint
	draining, autoCreated bool
}

// draft decides which live queue carries on where.
type draft struct {
	s *Scheduler
	// heirs has the live queues that the new file accounts for.
	heirs map[*queue]*blueprint
}

// Reload puts a config in force, whole, or refuses it. Apps, containers, gauges and counters
// carry over. The warnings say where the cluster cannot cover what the config promises.
func (s *Scheduler) Reload(cfg *config.Config) (warnings []string, err error) {
	kinds, err := s.withKinds(cfg.Kinds, nil, "")
	if err != nil {
		return nil, err
	}
	d := draft{s: s, heirs: map[*queue]*blueprint{}}
	root := outline(cfg.Root)
	d.match(root)
	reserved := s.reservedNodes()
	if err := firstError(d.keepBusy(root), d.checkReservations(reserved)); err != nil {
		return nil, err
	}

	respread := s.config != nil && s.config.Allocation.Strategy != cfg.Allocation.Strategy
	s.rerankTouched()
	s.adoptKinds(kinds)
	s.config = cfg
	s.lull++
	s.rebuild(root)
	for _, n := range reserved {
		n.sortSlices()
		s.noteNode(n)
	}
	if respread {
		for n := range s.nodesByID.All() {
			s.reindex(n)
		}
	}
	s.settle()
	s.recheckVictims()
	return slices.Clone(s.warnings), nil
}

func outline(spec *config.Queue) *blueprint {
	b := &blueprint{spec: spec}
	for _, child := range spec.Children {
		b.children = append(b.children, outline(child))
	}
	return b
}

func (b *blueprint) subtree() []*blueprint {
	all := []*blueprint{b}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].children...)
	}
	return all
}

// match pairs the file's queues with live ones: by formerly, else by path, else by name under a
// parent that moved.
func (d *draft) match(root *blueprint) {
	all := root.subtree()
	pair := func(b *blueprint, q *queue) {
		if b.queue == nil && q != nil && d.heirs[q] == nil {
			b.queue, d.heirs[q] = q, b
		}
	}
	for _, b := range all {
		old := d.s.queues[b.spec.Formerly]
		if old == nil || d.s.queues[b.spec.Path] != nil {
			continue
		}
		// An ancestor that is a parent already has no apps of its own to hand down to a leaf.
		if !b.spec.Formerly.Contains(b.spec.Path) || old.isLeaf() || !b.spec.IsLeaf() {
			pair(b, old)
		}
	}
	for _, b := range all {
		pair(b, d.s.queues[b.spec.Path])
	}
	for _, b := range all {
		for i := 0; b.queue != nil && i < len(b.children); i++ {
			pair(b.children[i], d.s.queues[b.queue.path().Child(b.children[i].spec.Path.Name())])
		}
	}
}

// keepBusy adds to the blueprint the live queues that the file does not list: created ones carry
// on while their parent still creates, and the others drain if they have apps.
func (d *draft) keepBusy(b *blueprint) error {
	if q := b.queue; q != nil {
		if q.apps.Len() > 0 && !b.spec.IsLeaf() {
			return model.Refuse(model.Conflict, "", "line %d: %s has %s, so it cannot become a parent: give one of its children `formerly: %s` to take them over",
				b.spec.Line, q.path(), plural(q.apps.Len(), "app"), q.path())
		}
		for _, child := range q.children {
			if d.heirs[child] != nil {
				continue
			}
			if err := d.keepUnlisted(b, child); err != nil {
				return err
			}
		}
	}
	for _, child := range b.children {
		if err := d.keepBusy(child); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) keepUnlisted(parent *blueprint, q *queue) error {
	name := q.path().Name()
	b := &blueprint{queue: q, autoCreated: q.autoCreated}
	switch {
	case q.autoCreated && parent.spec.AutoCreate != nil && !parent.draining:
		b.spec = fromTemplate(parent.spec, name)
	case d.leavesAppsBehind(q):
		spec := *q.spec
		spec.Path, spec.Guarantee = parent.spec.Path.Child(name), config.Size{}
		b.spec, b.draining = &spec, true
	default:
		return nil
	}
	// Only a move can bring two queues to one path.
	if parent.queue.path() != parent.spec.Path &&
		slices.ContainsFunc(parent.children, func(other *blueprint) bool { return other.spec.Path == b.spec.Path }) {
		return model.Refuse(model.Conflict, "", "line %d: %s would move to %s, which another queue takes", parent.spec.Line, q.path(), b.spec.Path)
	}
	parent.children, d.heirs[q] = append(parent.children, b), b
	return nil
}

func (d *draft) leavesAppsBehind(q *queue) bool {
	return d.heirs[q] == nil && (q.apps.Len() > 0 || slices.ContainsFunc(q.children, d.leavesAppsBehind))
}

func (d *draft) checkReservations(reserved []*node) error {
	for _, n := range reserved {
		for _, sl := range n.slices {
			for i, owner := range sl.owners {
				heir := d.heirs[owner]
				if heir == nil || heir.draining {
					return model.Refuse(model.Conflict, "", "%s has a reservation on %s: release it first, or carry it along with `formerly`", owner.path(), n.spec.ID)
				}
				if i > 0 && !d.heirs[sl.owners[i-1]].spec.Path.Contains(heir.spec.Path) {
					return model.Refuse(model.Conflict, "", "line %d: %s would leave %s, under which it has a reservation on %s: release that first",
						heir.spec.Line, owner.path(), sl.owners[i-1].path(), n.spec.ID)
				}
			}
			if err := d.checkUsers(n, sl); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUsers refuses to move a leaf out from under a slice that its containers are in.
func (d *draft) checkUsers(n *node, sl *slice) error {
	for _, c := range n.containers {
		leaf := d.heirs[c.ask.app.leaf]
		if leaf != nil && !d.heirs[sl.owner()].spec.Path.Contains(leaf.spec.Path) &&
			slices.ContainsFunc(c.allDraws(), func(from draw) bool { return from.slice == sl }) {
			return model.Refuse(model.Conflict, "", "line %d: %s would leave %s while it uses capacity reserved for it on %s",
				leaf.spec.Line, c.ask.app.leaf.path(), sl.owner().path(), n.spec.ID)
		}
	}
	return nil
}

// rebuild makes the blueprint the tree. It cannot fail.
func (s *Scheduler) rebuild(root *blueprint) {
	var before []*queue
	if s.root != nil {
		before = s.root.subtree()
	}
	for _, q := range before {
		s.accrue(q)
		s.noteIfDraining(q)
	}
	for _, b := range root.subtree() {
		if b.queue == nil {
			b.queue = newQueue()
			b.queue.accruedAt = s.now
		}
	}
	moves := movesIn(root)
	for _, m := range moves {
		m.lift(s)
	}
	s.queues, s.namesakes, s.minShareLeaves = map[config.Path]*queue{}, map[string][]*queue{}, nil
	s.root = s.attach(root, nil)
	for _, m := range moves {
		m.land(s)
	}
	for _, q := range before {
		if s.queues[q.path()] != q {
			s.dismantle(q)
		}
	}
	s.dropSubpools()
	s.round = nil
	for _, b := range root.subtree() {
		s.reconfigured(b.queue, b.former, len(moves) > 0)
	}
}

func (s *Scheduler) attach(b *blueprint, parent *queue) *queue {
	q := b.queue
	if q.spec != nil && q.path() != b.spec.Path {
		for a := range q.apps.All() {
			s.noteChange(a)
		}
	}
	b.former = cmp.Or(q.spec, b.spec)
	q.spec, q.parent, q.children, q.draining, q.autoCreated = b.spec, parent, nil, b.draining, b.autoCreated
	s.configure(q)
	s.noteIfDraining(q)
	for _, child := range b.children {
		q.children = append(q.children, s.attach(child, q))
	}
	return q
}

// reconfigured applies a queue's new settings to what is in it. It leaves alone what they cannot
// bear on, so that the pause does not grow with the work that runs.
func (s *Scheduler) reconfigured(q *queue, former *config.Queue, treeChanged bool) {
	if !q.followsTemplate() {
		s.disarm(q.idleTimer)
	}
	if len(q.children) == 0 {
		s.retireIfEmpty(q)
	}
	if treeChanged || former.Users.MinShare != q.spec.Users.MinShare {
		for _, m := range q.byName {
			if s.trackIdleness(m); m.yields && !q.sharesUsers {
				s.updateYield(m)
			}
		}
	}
	if former.MaxLifetime == q.spec.MaxLifetime && q.books.PendingContainers == 0 && q.marked.IsZero() {
		return
	}
	for a := range q.apps.All() {
		s.limitLifetime(a)
		if a.books.PendingContainers > 0 {
			s.reconsider(a)
		}
		if q.spec.Preemption.Protected && !a.marked.IsZero() {
			s.liftMarks(a)
		}
	}
}
