package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// nodesPerWork is how many nodes are looked over in one unit of work.
const nodesPerWork = 8

// hold is the record of a unit that keeps nodes for itself.
type hold struct {
	// The youngest app and container that there were when it was taken.
	lastApp       model.AppID
	lastContainer uint64
	// After patience, the holder looks at whether other nodes would have served it better.
	checked  model.Time
	patience time.Duration
}

func (s *Scheduler) mostHeldNodes() int {
	return int(s.config.Holds.Max.Of(float64(s.nodesByID.Len())) + 1e-9)
}

// uncovered returns how many of the unit's waiting containers have no promise.
func (k *ask) uncovered() (containers int) {
	for _, member := range k.unit() {
		containers += member.pending - member.claims - member.holds
	}
	return containers
}

// couldHost reports whether some container of the unit would fit on the node if it were empty.
func (n *node) couldHost(need *need, scope *queue) bool {
	return need.seatsOn(n, n.usableWhenEmpty(scope)) > 0
}

// needsOnlyRoom reports whether the unit would start on any nodes that had room for it.
func (s *Scheduler) needsOnlyRoom(k *ask) bool {
	if s.isChoosy(k) || s.binding(k).binds() {
		return false
	}
	most := k.cost
	if k.app.gang {
		most = vector{}
		for _, member := range k.unit() {
			most.AddTimes(&member.cost, member.pending)
		}
	}
	for m := k.app.member; m != nil && k.costVaries(); m = m.parent {
		q := m.queue
		if q.overMax(plus(q.books.Allocated, &q.reserved), &most).binds() ||
			m.overUserMax(m.books.Allocated, &most, m.books.AllocatedContainers+k.need().tasks).binds() {
			return false
		}
	}
	return true
}

// revokeStaleHolds takes back the holds that could not be taken now.
func (s *Scheduler) revokeStaleHolds() {
	for i, k := range slices.Backward(slices.Clone(s.holders)) {
		overCap := len(s.heldNodes.items) > s.mostHeldNodes() && i > 0
		if overCap || !s.config.Holds.Enabled || k.line == nil || !s.needsOnlyRoom(k) || !s.holdStands(k) {
			s.revokeAll(k, held)
		}
	}
}

func (s *Scheduler) holdStands(leader *ask) bool {
	scope := leader.app.leaf.scope
	usurper := s.usurper(leader)
	for _, k := range leader.unit() {
		for _, f := range k.footholdList {
			n := f.node
			if f.holds == 0 {
				continue
			}
			if most := n.usableWhenEmpty(scope); !n.ready || !n.isIn(k.pool) || !n.held.Fits(&most) ||
				usurper != nil && n.couldHost(usurper.need(), scope) {
				return false
			}
		}
	}
	return true
}

// usurper returns an ask of higher priority that has come to the holder's leaf since it took its
// hold, and is waiting for room itself.
func (s *Scheduler) usurper(holder *ask) *ask {
	leaf := holder.app.leaf
	if leaf.appsShare {
		return nil
	}
	for l := range leaf.lines.All() {
		k := l.first()
		if k.app.priority > holder.app.priority && k.app.id > holder.hold.lastApp &&
			k.uncovered() > 0 && s.needsOnlyRoom(k) {
			return k
		}
	}
	return nil
}

// takeHolds goes through the waiting work in the order of service. An ask is first in line for
// the nodes that no ask before it is still waiting for, and may hold those once it has waited long
// enough.
func (s *Scheduler) takeHolds(budget int) (work int) {
	if !s.config.Holds.Enabled || s.missing > 0 {
		return 0
	}
	s.reconsiderHolds()
	var lines []*line
	for _, leaf := range s.waitingLeaves() {
		lines = slices.AppendSeq(lines, leaf.lines.All())
	}
	front := frontLine{seen: map[*class]bool{}}
	for _, l := range lines {
		if l.asks.Len() == 0 || front.seen[l.class] || !s.needsOnlyRoom(l.first()) {
			continue
		}
		// An ask that takes a hold leaves for a line of its own.
		var place ordered.Rank
		for k := l.first(); k != nil; k = l.asks.After(place) {
			place = k.place.Rank()
			waits := k.uncovered() > 0
			if waits && s.mayHoldMore(k) && s.matured(k.servedAt, s.config.Holds.After) {
				nodes := front.nodes(s)
				if len(nodes) == 0 {
					return work
				}
				uncovered := k.uncovered()
				waits, work = s.holdFor(k, nodes), work+len(nodes)/nodesPerWork
				if work >= budget && k.uncovered() < uncovered {
					return work // A new hold brings a new review, which goes on from here.
				}
			}
			if waits {
				front.seen[l.class], front.ahead = true, append(front.ahead, l.classKey)
				break
			}
		}
	}
	return work
}

// mayHoldMore is false once the cap is reached. The oldest hold may pass it, by one node or by one
// gang.
func (s *Scheduler) mayHoldMore(k *ask) bool {
	return len(s.holders) == 0 || len(s.heldNodes.items) < s.mostHeldNodes() && (!k.app.gang || k.hold == nil)
}

// frontLine tracks the nodes that nobody seen so far is waiting for. It looks at the nodes only
// when some ask is ready to hold one.
type frontLine struct {
	seen   map[*class]bool
	ahead  []classKey
	open   []*node
	listed bool
}

func (f *frontLine) nodes(s *Scheduler) []*node {
	if !f.listed {
		f.listed, f.open = true, slices.Clone(s.sortedNodes())
	}
	if len(f.ahead) > 0 {
		f.open = slices.DeleteFunc(f.open, func(n *node) bool {
			return slices.ContainsFunc(f.ahead, func(c classKey) bool { return n.couldHost(c.need, c.scope) })
		})
		f.ahead = nil
	}
	return f.open
}

// holdFor holds what it can for the ask among the given nodes, and reports whether the ask still
// waits for them.
func (s *Scheduler) holdFor(k *ask, nodes []*node) (waits bool) {
	scope := k.app.leaf.scope
	vacancies := s.vacancies(k, nodes, func(n *node) vector { return n.usableWhenEmpty(scope) })
	allowance := s.mostHeldNodes() - len(s.heldNodes.items)
	if !k.app.gang {
		if len(s.holders) == 0 {
			allowance = max(allowance, 1)
		}
		var seats []seat
		for _, v := range vacancies {
			if len(seats) < min(allowance, k.uncovered()) && v.node.held.IsZero() {
				seats = append(seats, seat{k, v.node})
			}
		}
		s.keep(k, seats)
		return k.uncovered() > 0
	}
	seats, used := s.packGang(k.app, vacancies)
	taken := slices.ContainsFunc(used, func(n *node) bool { return !n.held.IsZero() })
	if taken || len(s.holders) > 0 && len(used) > allowance {
		return true
	}
	s.keep(k, seats)
	return false
}

// vacancy is a node that a hold could go on, with its room now and when it has emptied.
type vacancy struct {
	node      *node
	now, then vector
	shortfall float64
}

// vacancies returns the nodes that are worth holding for the unit, the nearest to fitting first.
func (s *Scheduler) vacancies(k *ask, nodes []*node, whenEmptied func(*node) vector) (vacancies []*vacancy) {
	need, largest := k.need(), k
	if k.app.gang {
		largest = s.largestFirst(k.app)[0]
	}
	for _, n := range nodes {
		if !n.ready || need.tasks == 1 && !n.gainsFromHold(&k.cost) {
			continue
		}
		v := vacancy{node: n, now: atLeastZero(minus(n.usable(k.app.leaf.scope), &n.claimed)), then: whenEmptied(n)}
		if need.seatsOn(n, v.then) == 0 {
			continue
		}
		for kind, wanted := range largest.cost {
			if wanted > v.now[kind] {
				v.shortfall = max(v.shortfall, float64(wanted-v.now[kind])/float64(wanted))
			}
		}
		vacancies = append(vacancies, &v)
	}
	slices.SortStableFunc(vacancies, func(x, y *vacancy) int {
		return cmp.Or(
			compareBools(!x.node.held.IsZero(), !y.node.held.IsZero()),
			cmp.Compare(x.node.tier(), y.node.tier()),
			cmp.Compare(x.shortfall, y.shortfall),
			cmp.Compare(len(x.node.containers), len(y.node.containers)),
		)
	})
	return vacancies
}

// gainsFromHold is false if the end of any one container on the node makes room for cost. The ask
// then gets its turn in policy order, and a hold would only let it jump the line.
func (n *node) gainsFromHold(cost *vector) bool {
	if len(n.containers) == 0 {
		return false
	}
	if !n.smallestKnown {
		n.smallest, n.smallestKnown = n.containers[0].ask.size, true
		for _, c := range n.containers {
			n.smallest.LowerTo(&c.ask.size)
		}
	}
	return !cost.Fits(&n.smallest)
}

// packGang finds a seat for every waiting task of a gang, or none: seats that are free now first.
func (s *Scheduler) packGang(a *app, vacancies []*vacancy) (seats []seat, used []*node) {
	inUse := map[*node]bool{}
	for _, k := range s.largestFirst(a) {
		left := k.pending
		hasExecutor := map[*node]bool{}
		for _, onlyFree := range []bool{true, false} {
			for _, v := range vacancies {
				if n := v.node; !n.isIn(k.pool) || onlyFree && !n.held.IsZero() {
					continue
				}
				for ; left > 0; left-- {
					cost := &k.cost
					if hasExecutor[v.node] {
						cost = &k.size
					}
					if !cost.Fits(&v.then) || onlyFree && !cost.Fits(&v.now) {
						break
					}
					v.then.Sub(cost)
					v.now = atLeastZero(minus(v.now, cost))
					if seats, hasExecutor[v.node] = append(seats, seat{k, v.node}), true; !inUse[v.node] {
						used, inUse[v.node] = append(used, v.node), true
					}
				}
			}
		}
		if left > 0 {
			return nil, nil
		}
	}
	return seats, used
}

// keep turns seats into holds.
func (s *Scheduler) keep(leader *ask, seats []seat) {
	if len(seats) == 0 {
		return
	}
	if leader.hold == nil {
		leader.hold = &hold{lastApp: s.lastApp, lastContainer: s.lastSerial, checked: s.now, patience: max(s.config.Holds.After, time.Second)}
		s.holders = append(s.holders, leader)
	}
	for _, kept := range seats {
		f := s.foothold(kept.ask, kept.node)
		f.promise(held, 1)
		s.restate(f)
		s.reindex(kept.node)
	}
	s.promisesChanged(leader)
}

// reconsiderHolds moves one hold that waits on containers which may never end to nodes that have
// turned over since it was taken: had it held those, it would have started.
func (s *Scheduler) reconsiderHolds() {
	for _, k := range s.holders {
		h := k.hold
		// Only grants show turnover, and each brings a review, so there is no need to wake for this.
		if s.lastSerial == h.lastContainer || s.now < h.checked.Add(h.patience) {
			continue
		}
		h.checked = s.now
		if seats := s.betterSeats(k); len(seats) > 0 {
			for _, member := range k.unit() {
				s.revokeSome(member, held, len(seats))
			}
			h.lastContainer, h.patience = s.lastSerial, 2*min(h.patience, math.MaxInt64/4)
			s.keep(k, seats)
		}
		return
	}
}

func (s *Scheduler) betterSeats(k *ask) []seat {
	ownsHold := func(f *foothold) bool { return f.holds > 0 && f.ask.leader() == k }
	var nodes []*node
	own := 0
	for n := range s.nodesByID.All() {
		if n.held.IsZero() {
			nodes = append(nodes, n)
		} else if k.app.gang && slices.ContainsFunc(n.footholds, ownsHold) {
			nodes, own = append(nodes, n), own+1
		}
	}
	vacancies := s.vacancies(k, nodes, func(n *node) vector {
		room := n.usableWhenEmpty(k.app.leaf.scope)
		for _, c := range n.containers {
			if c.id.Serial <= k.hold.lastContainer {
				room.Sub(&c.ask.cost)
			}
		}
		return atLeastZero(room)
	})
	if len(vacancies) == 0 {
		return nil
	}
	if !k.app.gang {
		return []seat{{k, vacancies[0].node}}
	}
	seats, used := s.packGang(k.app, vacancies)
	if len(s.holders) > 1 && len(s.heldNodes.items)-own+len(used) > s.mostHeldNodes() {
		return nil
	}
	return seats
}
