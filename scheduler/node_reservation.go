package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// slice is a part of a node that only its last owner's subtree may use.
type slice struct {
	id         SliceID
	owners     stack
	size, idle vector
}

// stack is a list of owners, each under the one before.
type stack []*queue

// draw is what a container or an executor took from one slice, and will give back to it.
type draw struct {
	slice  *slice
	amount vector
}

func (sl *slice) owner() *queue { return sl.owners[len(sl.owners)-1] }

func (sl *slice) serves(scope *queue) bool { return sl.owner().contains(scope) }

func (st stack) paths() []config.Path {
	paths := make([]config.Path, len(st))
	for i, q := range st {
		paths[i] = q.path()
	}
	return paths
}

func (st stack) String() string { return strings.ReplaceAll(fmt.Sprint(st.paths()), " ", ", ") }

// commonAncestor returns the longest prefix that two stacks share.
func commonAncestor(a, b stack) stack {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return a[:i]
}

// usable returns what is idle on the node and not reserved for others.
func (n *node) usable(scope *queue) vector {
	usable := n.idle
	for _, sl := range n.slices {
		if !sl.serves(scope) {
			usable.Sub(&sl.idle)
		}
	}
	return usable
}

// usableWhenEmpty returns the node's capacity, less what is reserved for others.
func (n *node) usableWhenEmpty(scope *queue) vector {
	usable := n.Capacity
	for _, sl := range n.slices {
		if !sl.serves(scope) {
			usable.Sub(&sl.size)
		}
	}
	return atLeastZero(usable)
}

// withoutForeign takes from v the draws that will go back to slices which the scope may not use.
func withoutForeign(v vector, draws []draw, scope *queue) vector {
	for _, d := range draws {
		if !d.slice.serves(scope) {
			v.Sub(&d.amount)
		}
	}
	return v
}

// draws says which slices an amount would come from: the most specific first. The rest of it is
// unreserved capacity.
func (n *node) draws(scope *queue, amount vector) (draws []draw) {
	for _, sl := range n.slices {
		part := amount
		part.LowerTo(&sl.idle)
		if !part.IsZero() && sl.serves(scope) {
			draws = append(draws, draw{sl, part})
			amount.Sub(&part)
		}
	}
	return draws
}

// allDraws returns the draws of a container and of its executor.
func (c *container) allDraws() []draw {
	if ns := c.ask.nodeStates[c.node]; ns != nil {
		return slices.Concat(c.draws, ns.draws)
	}
	return c.draws
}

// reservedNodes returns the nodes that have slices, absent ones too, by name.
func (cl *cluster) reservedNodes() (nodes []*node) {
	for _, n := range cl.nodes {
		if len(n.slices) > 0 {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.Spec.ID, b.Spec.ID) })
	return nodes
}

func (cl *cluster) take(n *node, scope *queue, amount *vector) []draw {
	n.idle.Sub(amount)
	cl.roomChanged(n)
	if len(n.slices) == 0 {
		return nil
	}
	draws := n.draws(scope, *amount)
	for _, d := range draws {
		d.slice.changeIdle(&d.amount, -1)
	}
	return draws
}

func (cl *cluster) giveBack(n *node, amount *vector, draws []draw) {
	n.idle.Add(amount)
	cl.roomChanged(n)
	for _, d := range draws {
		d.slice.changeIdle(&d.amount, 1)
	}
}

func (sl *slice) changeIdle(amount *vector, sign int) {
	sl.idle.AddTimes(amount, sign)
	for q := range sl.owner().upwards() {
		q.reserved.AddTimes(amount, sign)
	}
}

// countSlices adds a node's idle slices to their owners' metrics as it comes, or takes them out.
func (cl *cluster) countSlices(n *node, sign int) {
	for _, sl := range n.slices {
		for q := range sl.owner().upwards() {
			q.sliced.AddTimes(&sl.size, sign)
			q.reserved.AddTimes(&sl.idle, sign)
		}
	}
}

// Reserve moves idle capacity on a node from one stack of owners to another, in one step. The
// caller must administer every owner past the two stacks' common ancestor, and the root to take
// from or give to unreserved capacity.
func (s *Scheduler) Reserve(caller model.Caller, r model.Reservation) error {
	s.backlog.refresh()
	n := s.cluster.nodes[r.Node]
	if n == nil {
		return model.Refuse(model.NotFound, "node", "no node is registered as %q", r.Node)
	}
	amount, err := s.tree.checker().CheckAmounts(r.Resources, "resources")
	if err != nil {
		return err
	}
	if amount.IsZero() {
		return model.Refuse(model.Invalid, "resources", "name something to reserve, such as cpu=4")
	}
	from, err := s.tree.parseStack(r.From, "from")
	if err != nil {
		return err
	}
	to, err := s.tree.parseStack(r.To, "to")
	if err != nil {
		return err
	}
	if slices.Equal(from, to) {
		return model.Refuse(model.Invalid, "to", "is the same as from, %s", from)
	}
	if err := s.checkReserveRights(caller, from, to); err != nil {
		return err
	}
	if err := s.checkReserveRoom(n, &amount, from, to); err != nil {
		return err
	}
	s.moveCapacity(n, &amount, from, to)
	return nil
}

func (qt *queueTree) parseStack(paths []config.Path, field string) (stack, error) {
	var st stack
	for _, path := range paths {
		found, err := admission.FindQueue(qt, string(path), field)
		q := qt.queues[found.Path]
		switch {
		case err != nil:
			return nil, err
		case q.draining:
			return nil, model.Refuse(model.Conflict, field, "%s is draining", q.path())
		case len(st) > 0 && (q == st[len(st)-1] || !st[len(st)-1].contains(q)):
			return nil, model.Refuse(model.Invalid, field, "%s is not under %s: each owner must be a descendant of the one before",
				q.path(), st[len(st)-1].path())
		}
		st = append(st, q)
	}
	return st, nil
}

func (s *Scheduler) checkReserveRights(caller model.Caller, from, to stack) error {
	shared := len(commonAncestor(from, to))
	concerned := slices.Concat(from[shared:], to[shared:])
	if len(from) == 0 || len(to) == 0 {
		concerned = append(concerned, s.tree.root)
	}
	for _, q := range concerned {
		if !s.Administers(caller, q.path()) {
			return model.Refuse(model.Denied, "", "%s is not an admin of %s", caller.User, q.path())
		}
	}
	return nil
}

func (n *node) slice(owners stack) *slice {
	if i := slices.IndexFunc(n.slices, func(sl *slice) bool { return slices.Equal(sl.owners, owners) }); i >= 0 {
		return n.slices[i]
	}
	return nil
}

func (s *Scheduler) checkReserveRoom(n *node, amount *vector, from, to stack) error {
	idle, where := atLeastZero(n.usable(nil)), "and unreserved"
	if len(from) > 0 {
		source := n.slice(from)
		if source == nil {
			return model.Refuse(model.Conflict, "from", "%s has no %s slice", n.Spec.ID, from)
		}
		idle, where = source.idle, "in "+from.String()
	}
	if !amount.Fits(&idle) {
		return model.Refuse(model.Conflict, "resources", "%s has only %s idle %s", n.Spec.ID, explain.Amounts(s.kinds.Only(&idle, vec.Lacking(amount, &idle))), where)
	}
	if len(to) == 0 {
		return nil
	}
	for q := to[len(to)-1]; q != nil && (len(from) == 0 || !q.contains(from[len(from)-1])); q = q.parent {
		if l := q.overMax(plus(*q.Allocated(), &q.reserved), amount); l.binds() {
			return model.Refuse(model.Conflict, "to", "%s", l.facts(&s.kinds))
		}
	}
	return nil
}

func (s *Scheduler) moveCapacity(n *node, amount *vector, from, to stack) {
	if n.present {
		s.cluster.countSlices(n, -1)
	}
	if source := n.slice(from); source != nil {
		source.idle.Sub(amount)
		source.size.Sub(amount)
		if source.size.IsZero() {
			n.slices = slices.DeleteFunc(n.slices, func(sl *slice) bool { return sl == source })
			source.owner().owned--
			s.tree.retireIfEmpty(source.owner())
		}
	}
	if len(to) > 0 {
		target := n.slice(to)
		if target == nil {
			s.cluster.lastSlice++
			target = &slice{id: s.cluster.lastSlice, owners: to}
			n.slices = append(n.slices, target)
			n.sortSlices()
			target.owner().owned++
			s.disarm(target.owner().idleTimer)
		}
		target.size.Add(amount)
		target.idle.Add(amount)
	}
	if n.present {
		s.cluster.countSlices(n, 1)
	}
	s.cluster.updateNode(n)
	s.noteNode(n)
	s.cluster.forgetIfAbsent(n)
	s.rescope()
}

func (n *node) sortSlices() {
	depth := func(sl *slice) int { return strings.Count(string(sl.owner().path()), ".") }
	slices.SortStableFunc(n.slices, func(a, b *slice) int {
		return cmp.Or(cmp.Compare(depth(b), depth(a)), cmp.Compare(len(b.owners), len(a.owners)))
	})
}

// rescope follows a change in who owns slices.
func (s *Scheduler) rescope() {
	s.cluster.index.DropSubpools(func(view) bool { return true })
	s.preemptor.beginAgain()
	s.tree.treeChanged()
	for _, q := range s.tree.root.subtree() {
		before := q.scope
		q.configureScope()
		if q.scope != before {
			for a := range q.apps.All() {
				s.backlog.appChanged(a)
			}
		}
	}
}
