package scheduler

import (
	"math"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// backlog is the state of the work that waits.
type backlog struct {
	classes          map[classKey]*class
	freeBits, closed classMask
	// roomSeekers are the classes that are closed, or have parked lines.
	roomSeekers roster[*class]
	// parked holds the lines that wait for either room or a limit, whichever comes first.
	parked waitlist
	// limitedMembers are those that may have parked lines.
	limitedMembers roster[*member]
	// gatedLeaves are the strict leaves in which a running app may have to pass the head.
	gatedLeaves roster[*queue]
	// nodeObstacles is set while many apps are being listed, so that each class is looked into once.
	nodeObstacles map[*class]obstacle
	// touched lists the queues whose place among their siblings may be out of date.
	touched []*queue

	// abstainers counts, for each kind, the classes that do without it.
	abstainers [resource.MaxKinds]int
	discounted kindSet
	// standing and ranked save allocations for each queue that is ranked.
	standing policy.Standing
	ranked   vector
}

func newBacklog() backlog {
	return backlog{classes: map[classKey]*class{}, freeBits: classMask{math.MaxUint64 &^ alwaysOpen, math.MaxUint64}}
}

// line is the asks of one leaf that share every verdict, in the order of the leaf's policy. Only
// its first ask is ever tried, and if that fails the line is set aside whole.
type line struct {
	lineKey
	leaf  *queue
	class *class
	asks  ordered.List[ask]
	place ordered.Place

	// nudged means that a solo ask may have room of its own, whatever its class says.
	nudged     bool
	parkedOn   *waitlist
	parkedSlot int
	memberSlot int
}

type lineKey struct {
	classKey
	// member is set where users have limits.
	member *member
	// solo is set for an ask whose room differs from its class's, because of its executors, its
	// promises or the nodes that it waits for.
	solo *ask
}

func (l *line) first() *ask { return l.asks.First() }

// waitlist holds lines that are not worth trying until one thing changes.
type waitlist []*line

func (s *Scheduler) park(l *line, on *waitlist) {
	l.unpark()
	l.parkedOn, l.parkedSlot = on, len(*on)
	*on = append(*on, l)
	s.position(l)
}

func (l *line) unpark() {
	if l.parkedOn != nil {
		swapOut((*[]*line)(l.parkedOn), l.parkedSlot).parkedSlot = l.parkedSlot
		l.parkedOn = nil
	}
}

func (s *Scheduler) wake(list *waitlist) {
	for len(*list) > 0 {
		l := (*list)[len(*list)-1]
		l.unpark()
		s.position(l)
	}
}

// nudge has an ask tried again because of something that concerns it alone.
func (s *Scheduler) nudge(k *ask) {
	if k == nil || k.line == nil || k.line.solo == nil {
		return
	}
	k.line.nudged = true
	k.line.unpark()
	s.position(k.line)
}

// forgetVerdicts wakes every line, and has all demand measured again, after limits have changed.
func (s *Scheduler) forgetVerdicts() {
	s.lastVersion++
	s.demandMoved = true
	for _, c := range s.roomSeekers.snapshot() {
		s.reopen(c)
	}
	for _, m := range s.limitedMembers.items {
		s.wake(&m.parked)
	}
	s.limitedMembers = roster[*member]{}
	s.wake(&s.parked)
	for _, q := range s.root.subtree() {
		q.shut, q.version = classMask{}, s.lastVersion
		s.wake(&q.parked)
	}
	s.rerankAll()
}

func (l *line) yields() bool { return l.member != nil && l.member.yields }

// position brings a line's place in its leaf up to date.
func (s *Scheduler) position(l *line) {
	first := l.asks.FirstRank()
	mask := l.class.bit
	switch {
	case l.parkedOn != nil:
		mask = classMask{}
	case l.nudged || !l.class.hasBit():
		mask.low |= alwaysOpen
	}
	l.leaf.lines.Put(l, &l.place, deferredIf(l.yields(), first), mask)
	s.touch(l.leaf)
}

// reconsider brings all that depends on an app's waiting work up to date.
func (s *Scheduler) reconsider(a *app) { s.reconsiderAsks(a, a.asks) }

// reconsiderAsk is reconsider after a change to one ask, which seldom concerns the others.
func (s *Scheduler) reconsiderAsk(k *ask) {
	if k.master || k.app.leaf.appsShare {
		s.reconsider(k.app)
	} else {
		s.reconsiderAsks(k.app, k.unit())
	}
}

// progress is reconsiderAsk after one of the ask's containers has come or gone. Mostly that can
// change only its place, and not its line.
func (s *Scheduler) progress(k *ask) {
	a := k.app
	if k.line == nil || k.line.solo != nil || k.pending == 0 || len(a.asks) > 1 ||
		a.gang || k.master || k.prefers || k.hasExecutor || a.leaf.strict || a.leaf.limitsApps {
		s.reconsiderAsk(k)
		return
	}
	s.trackDemand(k)
	if a.leaf.appsShare {
		s.moveInLine(k)
	}
}

func (s *Scheduler) reconsiderAsks(a *app, asks []*ask) {
	if a.gang {
		s.trackGang(a)
	}
	for _, k := range asks {
		s.trackDemand(k)
		s.trackLocality(k)
	}
	if waits := a.feasibleAsks > 0; waits != a.waits {
		a.waits = waits
		a.leaf.setWaiting(a, waits)
		s.touch(a.leaf)
	}
	if a.leaf.strict || a.turn != nil {
		s.takeTurn(a)
	}
	for _, k := range asks {
		s.offer(k)
	}
}

func (s *Scheduler) appRank(a *app, holding *vector) policy.Rank {
	if !a.leaf.appsShare {
		return policy.Rank{Seniority: a.seniority()}
	}
	load, _ := policy.Dominant(holding[:s.width], &s.total, 1)
	return policy.Rank{Load: load, Seniority: policy.Seniority{Age: uint64(a.id)}}
}

// placeInLine orders asks by app, and in an app as they are listed.
func (s *Scheduler) placeInLine(k *ask, holding *vector) ordered.Rank {
	return packed(s.appRank(k.app, holding), k.index)
}

// placeOf returns where an ask stands among all those of its leaf.
func (s *Scheduler) placeOf(k *ask) ordered.Rank {
	return deferredIf(k.app.member.yields, s.placeInLine(k, &k.app.books.Allocated))
}

// lineFor returns the line that an ask belongs in, unless it is not to be tried at all.
func (s *Scheduler) lineFor(k *ask) (key lineKey, ok bool) {
	a, leaf := k.app, k.app.leaf
	if k.wanted == 0 || k.leader() != k || leaf.strict && leaf.head() != a && leaf.passer != a || k.awaitsMaster() {
		return key, false
	}
	key.classKey = classKey{need: k.need(), scope: leaf.scope, starts: leaf.limitsApps && !a.hasRun(), master: k.master}
	if leaf.limitsUsers || leaf.sharesUsers {
		key.member = a.member
	}
	for _, member := range k.unit() {
		if len(member.footholdList) > 0 || member.prefers && s.reach(member) != anywhere {
			key.solo = k
		}
	}
	return key, true
}

func (k *ask) awaitsMaster() bool {
	master := k.app.master()
	return master != nil && master != k && master.pending > 0
}

// offer puts an ask in its line, at its place.
func (s *Scheduler) offer(k *ask) {
	key, ok := s.lineFor(k)
	if k.line != nil && (!ok || k.line.lineKey != key) {
		s.stepOut(k)
	}
	if !ok {
		return
	}
	if k.line == nil {
		k.line = s.useLine(k.app.leaf, key)
	}
	s.moveInLine(k)
}

func (s *Scheduler) moveInLine(k *ask) {
	if place := s.placeInLine(k, &k.app.books.Allocated); !k.place.Ranked() || place != k.place.Rank() {
		k.line.asks.Put(k, &k.place, place, ordered.None{})
		s.position(k.line)
	}
}

func (s *Scheduler) useLine(leaf *queue, key lineKey) *line {
	if l := leaf.linesByKey[key]; l != nil {
		return l
	}
	l := &line{lineKey: key, leaf: leaf, class: s.useClass(key.classKey), nudged: key.solo != nil}
	if leaf.linesByKey == nil {
		leaf.linesByKey = map[lineKey]*line{}
	}
	leaf.linesByKey[key] = l
	if m := key.member; m != nil {
		l.memberSlot = len(m.lines)
		m.lines = append(m.lines, l)
	}
	return l
}

func (s *Scheduler) stepOut(k *ask) {
	l := k.line
	k.line = nil
	if l.asks.Remove(k, &k.place); l.asks.Len() > 0 {
		s.position(l)
		return
	}
	l.unpark()
	l.leaf.lines.Remove(l, &l.place)
	delete(l.leaf.linesByKey, l.lineKey)
	if l.member != nil {
		swapOut(&l.member.lines, l.memberSlot).memberSlot = l.memberSlot
	}
	s.releaseClass(l.class)
	s.touch(l.leaf)
}
