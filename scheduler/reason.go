package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// obstacle is what keeps one ask, or one gang, waiting. The zero value is none.
type obstacle struct {
	reason model.Reason
	ask    *ask
	limit  limit
	// node is one that would do but for the reason.
	node *node
	// hasRoom is set if nothing does but that placement has not yet come to it.
	hasRoom bool
}

// precedence puts what can never change by itself first, then limits, then the more specific.
func precedence(r model.Reason) int {
	return slices.Index([]model.Reason{
		model.NeverFits, model.QueueMax, model.UserMax, model.RunningAppsLimit, model.MasterLimit, model.BehindStrictHead, model.Preempting, model.Recovering,
		model.UserShare, model.LocalityWait, model.Reserved, model.Held, model.NodesUnavailable, model.NoRoom, "",
	}, r)
}

// obstacleOf returns the foremost obstacle among an app's waiting asks. Reasons are worked out
// when somebody asks and never stored, so they cannot go stale.
func (s *Scheduler) obstacleOf(a *app) (foremost obstacle) {
	for _, k := range a.asks {
		if k.pending > 0 && k.leader() == k && !k.awaitsMaster() {
			if o := s.obstacle(k); precedence(o.reason) < precedence(foremost.reason) {
				foremost = o
			}
		}
	}
	return foremost
}

func (s *Scheduler) obstacle(k *ask) obstacle {
	a := k.app
	if !k.need().feasible {
		return obstacle{reason: model.NeverFits, ask: k}
	}
	l := s.binding(k)
	if !l.binds() && k.line != nil && k.costVaries() {
		// Whether a limit binds depends on the node, so only an attempt can tell.
		var result attempt
		s.attempt(k, &result)
		s.undo(result.seats)
		l = result.limit
	}
	switch {
	case k.claims > 0 && (!l.binds() || l.setting == model.SettingMax):
		return obstacle{reason: model.Preempting, ask: k}
	case l.binds():
		return obstacle{reason: l.reason(), ask: k, limit: l}
	case k.line == nil:
		return obstacle{reason: model.BehindStrictHead, ask: k}
	case s.nextLine() != nil && s.fitsNow(k):
		return obstacle{reason: model.NoRoom, ask: k, hasRoom: true}
	case s.missing > 0:
		return obstacle{reason: model.Recovering, ask: k}
	case a.member.yields && s.othersWait(a.member):
		return obstacle{reason: model.UserShare, ask: k, limit: s.shareLimit(k)}
	}
	if s.nodeObstacles == nil || k.line.solo != nil {
		return s.nodeObstacle(k)
	}
	o, known := s.nodeObstacles[k.line.class]
	if !known {
		o = s.nodeObstacle(k)
		s.nodeObstacles[k.line.class] = o
	}
	o.ask = k
	return o
}

func (s *Scheduler) othersWait(m *member) bool {
	for l := range m.queue.lines.All() {
		if l.member != m && !l.member.yields && !s.binding(l.first()).binds() {
			return true
		}
	}
	return false
}

func (s *Scheduler) shareLimit(k *ask) limit {
	m := k.app.member
	share := m.share()
	l := limit{setting: model.SettingUserMinShare, queue: m.queue, member: m}
	for kind, held := range slices.Backward(m.books.Allocated[:]) {
		if held > 0 && float64(held) >= share[kind] {
			l.kind, l.value, l.used, l.wanted = kind, wholePart(&share, 1)[kind], held, k.need().total[kind]
		}
	}
	return l
}

// nodeObstacle finds what would have to give for the nodes to have room: the first of locality,
// reservations, promises to others and unavailable nodes that makes up the unit's number.
func (s *Scheduler) nodeObstacle(k *ask) obstacle {
	need, scope := k.need(), k.app.leaf.scope
	if s.isChoosy(k) && s.fitsAnywhere(k) {
		return obstacle{reason: model.LocalityWait, ask: k}
	}
	idle := s.idle
	for _, n := range s.special.items {
		if !n.ready {
			idle.Add(new(atLeastZero(n.idle)))
		}
	}
	if len(s.special.items) == 0 || !k.leastCost().Fits(&idle) {
		return obstacle{reason: model.NoRoom, ask: k}
	}
	nodes := slices.Values(s.special.items)
	if need.tasks > 1 {
		nodes = s.nodesByID.All()
	}
	steps := []obstacle{{reason: model.NoRoom}, {reason: model.Reserved}, {reason: model.Held}, {reason: model.NodesUnavailable}}
	seats := make([][4]int, len(need.parts))
	for n := range nodes {
		rooms := [4]vector{s.room(n, scope, k.footholds[n])}
		if n.ready {
			usable := n.usable(scope)
			rooms[1], rooms[2] = minus(plus(rooms[0], &n.idle), &usable), n.idle
		}
		rooms[3] = n.idle
		for i, p := range need.parts {
			for step, before := 0, 0; step < len(rooms) && n.isIn(p.pool); step++ {
				fit := p.seatsIn(atLeastZero(rooms[step]))
				if seats[i][step] += fit; fit > before && steps[step].node == nil {
					steps[step].node = n
				}
				before = fit
			}
		}
	}
	for step, o := range steps {
		enough := o.node != nil
		for i, p := range need.parts {
			enough = enough && seats[i][step] >= p.count
		}
		if o.ask = k; enough {
			return o
		}
	}
	return obstacle{reason: model.NoRoom, ask: k}
}

// fitsAnywhere reports whether the unit could start if it were not waiting for preferred nodes.
func (s *Scheduler) fitsAnywhere(k *ask) bool {
	before := s.impatient
	s.impatient = k.app
	defer func() { s.impatient = before }()
	return s.fitsNow(k)
}

func (s *Scheduler) fitsNow(k *ask) bool {
	var result attempt
	s.attempt(k, &result)
	s.undo(result.seats)
	return result.short == 0
}

func (s *Scheduler) describeObstacle(o obstacle) string {
	k := o.ask
	switch o.reason {
	case "":
		return ""
	case model.NeverFits:
		return s.describeMisfit(k)
	case model.BehindStrictHead:
		head := k.app.leaf.head()
		if head.feasibleAsks == 0 {
			return fmt.Sprintf("%s is strict, and %s is first in line but can never fit: kill it or move it", k.app.leaf.path(), head.id)
		}
		return fmt.Sprintf("%s is strict, and %s is first in line", k.app.leaf.path(), head.id)
	case model.Preempting:
		return s.describeClaims(k)
	case model.Recovering:
		return fmt.Sprintf("the manager has restarted, and waits for %d of %s to report: until then their room is not used, and nothing is preempted",
			s.missing, plural(s.nodesByID.Len(), "node"))
	case model.UserShare:
		name := s.kinds[o.limit.kind]
		return fmt.Sprintf("%s holds %s in %s, where their share is %s, so other users go first",
			k.app.user, spell(name, o.limit.used), k.app.leaf.path(), spell(name, o.limit.value))
	case model.LocalityWait:
		return fmt.Sprintf("the nodes that it prefers are full, and it waits up to %s more for them", s.localityLeft(k))
	case model.Reserved:
		return fmt.Sprintf("the room that is free is reserved for other queues, as on %s", o.node.spec.ID)
	case model.Held:
		return fmt.Sprintf("the room that is free is held for other work, as on %s for %s", o.node.spec.ID, o.node.promisedTo(k.app))
	case model.NodesUnavailable:
		state, _ := o.node.state()
		return fmt.Sprintf("the nodes with room take no work: %s is %s", o.node.spec.ID, state)
	case model.NoRoom:
		if o.hasRoom {
			return "there is room for it so far, and placement has yet to come to it"
		}
		return s.describeNoRoom(k)
	default:
		return s.describeLimit(o.limit)
	}
}

func (s *Scheduler) localityLeft(k *ask) (left time.Duration) {
	for _, member := range k.unit() {
		reach, until := s.reachUntil(member)
		if reach == onNode {
			until = until.Add(s.config.Locality.RackWait)
		}
		if reach != anywhere {
			left = max(left, until.Sub(s.now))
		}
	}
	return left.Round(100 * time.Millisecond)
}

// promisedTo returns the oldest app with a promise on the node, or 0. It names the given app only
// if there is no other.
func (n *node) promisedTo(other *app) model.AppID {
	var oldest model.AppID
	for _, f := range n.footholds {
		if a := f.ask.app; f.claims+f.holds > 0 && a != other && (oldest == 0 || a.id < oldest) {
			oldest = a.id
		}
	}
	if oldest == 0 && other != nil {
		return other.id
	}
	return oldest
}

func (s *Scheduler) describeNoRoom(k *ask) string {
	need := k.need()
	text := fmt.Sprintf("no node has %s free", s.spellAll(&k.cost))
	if need.tasks > 1 {
		text = fmt.Sprintf("its %d tasks need %s at once, and the nodes have no room for them all", need.tasks, s.spellAll(&need.total))
	}
	if k.hold != nil {
		text += fmt.Sprintf("; it holds room on %s as it comes free", listSome(k.promisedNodes(held)))
	}
	return text
}

func (k *ask) promisedNodes(kind promise) []string {
	names := map[string]bool{}
	for _, member := range k.unit() {
		for _, f := range member.footholdList {
			if kind == held && f.holds > 0 || kind == claimed && f.claims > 0 {
				names[string(f.node.spec.ID)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (s *Scheduler) describeClaims(k *ask) string {
	marked, last := 0, s.now
	for c := range s.marks.All() {
		if f := k.footholds[c.node]; c.mark.receipt.Claimant.App == k.app.id || f != nil && f.claims > 0 {
			marked, last = marked+1, model.Time(c.mark.due.Key())
		}
	}
	return fmt.Sprintf("it has claimed room on %s, and %s will be preempted within %s",
		listSome(k.promisedNodes(claimed)), plural(marked, "container"), last.Sub(s.now).Round(100*time.Millisecond))
}

// describeMisfit says why the registered nodes could never hold the unit.
func (s *Scheduler) describeMisfit(k *ask) string {
	if s.nodesByID.Len() == 0 {
		return "no node is registered"
	}
	for _, member := range k.unit() {
		if member.pending > 0 && !member.alone.feasible {
			return s.describeMisfitOf(member.shape)
		}
	}
	need := k.need()
	if short := lacking(&need.total, &s.registered); short != 0 {
		return fmt.Sprintf("its %d tasks need %s at once, and the cluster has %s",
			need.tasks, s.spellKinds(&need.total, short), s.spellKinds(&s.registered, short))
	}
	return fmt.Sprintf("the nodes that suit it could not hold its %d tasks at once, even empty", need.tasks)
}

func (s *Scheduler) describeMisfitOf(sh *shape) string {
	var largest vector
	for capacity := range sh.pool.sizes {
		largest.RaiseTo(&capacity)
	}
	nodes := "node"
	if len(sh.pool.labels) > 0 {
		nodes = "node with " + spellLabels(sh.pool.labels)
	}
	switch short := lacking(&sh.cost, &largest); {
	case len(sh.pool.sizes) == 0 && sh.pool.workload == model.Commands:
		return fmt.Sprintf("no %s that runs commands is registered", nodes)
	case len(sh.pool.sizes) == 0 && sh.pool.workload == model.Simulated && len(sh.pool.labels) == 0:
		return "it has no command, and no simulated node is registered"
	case len(sh.pool.sizes) == 0:
		return fmt.Sprintf("no %s is registered", nodes)
	case short != 0:
		return fmt.Sprintf("it needs %s, and the largest %s has %s", s.spellKinds(&sh.cost, short), nodes, s.spellKinds(&largest, short))
	}
	return fmt.Sprintf("no one %s has %s", nodes, s.spellAll(&sh.cost))
}

func spellLabels(labels model.Labels) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return listSome(pairs)
}
