package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/policy"
)

// attempt is the result of looking for room. If it worked, the containers are already on their
// nodes and in the ledger, but nobody has been told: they must be granted or undone.
type attempt struct {
	seats []*container
	// If it failed, at least short tasks had no seat, and limit may have kept them from one.
	short int
	limit limit
}

// serve tries the first ask of a line, and hands its containers to accept, or else sets the line
// aside under what stopped it. It returns the work done.
func (s *Scheduler) serve(l *line, accept func([]*container)) (work int) {
	k, c := l.first(), l.class
	if l.leaf.limited || k.master {
		if binding := s.binding(k); binding.binds() {
			s.parkOnLimit(l, binding)
			return 1
		}
	}
	if c.short > 0 && !l.nudged {
		s.park(l, &c.parked)
		return 1
	}
	var result attempt
	work = s.attempt(k, &result)
	switch {
	case result.short == 0:
		accept(result.seats)
	case result.limit.binds():
		s.park(l, &s.parked)
	case s.isChoosy(k):
		l.nudged = false
		s.park(l, &c.parked)
		s.roomSeekers.add(c)
	default:
		l.nudged = false
		s.closeClass(c, result.short)
		s.position(l)
	}
	s.demandMoved = false // Users' shares stand until the batch is over.
	return work
}

// attempt seats one container of the ask, or all of its gang.
func (s *Scheduler) attempt(k *ask, result *attempt) (work int) {
	if k.app.gang {
		*result, work = s.attemptGang(k.app)
		return work
	}
	n, near := s.findNode(k, &result.limit)
	if n == nil {
		result.short = 1
		return 1
	}
	s.seat[0] = s.occupy(k, n, near)
	result.seats = s.seat[:]
	return 1
}

func (s *Scheduler) attemptGang(a *app) (result attempt, work int) {
	need := a.gangNeed
	uniform := len(need.parts) == 1
	if !need.total.Fits(&s.idle) {
		if result.short = 1; uniform {
			result.short = need.tasks - need.parts[0].seatsIn(s.idle)
		}
		return result, 1
	}
	for _, k := range s.largestFirst(a) {
		s.listFootholds(k)
		for k.pending > 0 {
			n, near := s.findNode(k, &result.limit)
			if n == nil {
				if result.short = 1; uniform {
					result.short = k.pending
				}
				s.undo(result.seats)
				return attempt{short: result.short, limit: result.limit}, 1 + 2*len(result.seats)
			}
			result.seats = append(result.seats, s.occupy(k, n, near))
		}
	}
	return attempt{seats: result.seats}, len(result.seats)
}

// largestFirst returns the waiting asks of a gang in the order in which they are placed.
func (s *Scheduler) largestFirst(a *app) []*ask {
	asks := slices.DeleteFunc(slices.Clone(a.asks), func(k *ask) bool { return k.pending == 0 })
	whole := policy.PortionOf(&s.registered)
	slices.SortStableFunc(asks, func(x, y *ask) int {
		first, _ := policy.Dominant(x.cost[:], &whole, 1)
		second, _ := policy.Dominant(y.cost[:], &whole, 1)
		return cmp.Compare(second, first)
	})
	return asks
}

// findNode returns the best node with room for one of the ask's containers, or nil. If a limit
// ruled out a node, it is left in ruledOut.
func (s *Scheduler) findNode(k *ask, ruledOut *limit) (*node, nearness) {
	if !k.prefers && len(k.footholdList) == 0 && k.app.leaf.scope == nil && s.borrower == nil && !k.costVaries() {
		return s.bestNode(k.shape), noPreference // It is what all the rest comes to, for most asks.
	}
	return s.findNodeWithCare(k, ruledOut)
}

func (s *Scheduler) findNodeWithCare(k *ask, ruledOut *limit) (*node, nearness) {
	allowed := func(n *node) bool {
		if s.borrower != nil && n != nil && !s.lendsTo(n.holder(), s.borrower) {
			return false
		}
		l := s.limitOn(k, n)
		if l.binds() {
			*ruledOut = l
		}
		return !l.binds()
	}
	if !k.prefers {
		return s.search(k, k.pool, allowed), noPreference
	}
	// A gang's promised seats are a packing that is known to work, so they come before wishes.
	if k.app.gang && k.claims+k.holds > 0 {
		if n := s.searchLeads(k, k.pool, allowed); n != nil {
			return n, s.nearness(k, n)
		}
	}
	for _, id := range k.group.Prefer.Nodes {
		if n := s.nodes[id]; n != nil && n.isIn(k.pool) && s.fitsOn(k, n) && allowed(n) {
			return n, onNode
		}
	}
	reach := s.reach(k)
	if reach >= inRack {
		for _, rack := range s.preferredRacks(k) {
			if n := s.search(k, s.subpool(k.pool, rack, nil), allowed); n != nil {
				return n, inRack
			}
		}
	}
	if reach == anywhere {
		return s.search(k, k.pool, allowed), anywhere
	}
	return nil, anywhere
}

// search looks in a pool: where the ask has an executor or a promise, then in the slices reserved
// for it, then anywhere.
func (s *Scheduler) search(k *ask, p *pool, allowed func(*node) bool) *node {
	if n := s.searchLeads(k, p, allowed); n != nil {
		return n
	}
	if scope := k.app.leaf.scope; scope != nil {
		if n := s.find(s.subpool(k.pool, p.rack, scope), &k.cost, allowed); n != nil {
			return n
		}
	}
	if !allowed(nil) {
		return nil
	}
	if s.borrower == nil {
		allowed = nil // What it says of one such node holds for all.
	}
	return s.find(p, &k.cost, allowed)
}

// occupy puts a container of the ask on a node and in the ledger.
func (s *Scheduler) occupy(k *ask, n *node, near nearness) *container {
	c := &container{ask: k, node: n, near: near}
	added := &k.size
	if k.hasExecutor || len(k.footholdList) > 0 && k.footholds[n] != nil {
		f := s.foothold(k, n)
		if k.hasExecutor {
			if f.tasks++; f.tasks == 1 {
				f.draws = s.take(n, k.app.leaf.scope, &k.executor)
				added = &k.cost
				k.executors++
			}
		}
		c.redeemed = f.redeem()
		s.restate(f)
	}
	c.draws = s.take(n, k.app.leaf.scope, &k.size)
	s.post(k, -1, 1, added)
	s.reindexAfterTaking(n, added)
	return c
}

// vacate takes a container off its node and out of the ledger.
func (s *Scheduler) vacate(c *container) {
	k, n := c.ask, c.node
	freed := &k.size
	s.giveBack(n, &k.size, c.draws)
	if k.hasExecutor {
		f := k.footholds[n]
		if f.tasks--; f.tasks == 0 {
			s.giveBack(n, &k.executor, f.draws)
			freed = &k.cost
			f.draws = nil
			k.executors--
		}
		s.restate(f)
	}
	s.post(k, 0, -1, freed)
}

// undo takes back containers that were never granted. It cannot fail.
func (s *Scheduler) undo(seats []*container) {
	for _, c := range slices.Backward(seats) {
		if c.redeemed != noPromise {
			f := s.foothold(c.ask, c.node)
			f.promise(c.redeemed, 1)
			s.restate(f)
		}
		s.vacate(c)
		s.postPending(c.ask, 1)
		s.reindex(c.node)
	}
}

// advance moves an app's place in line on, after containers were seated for it. It reports
// whether they were its first.
func (s *Scheduler) advance(k *ask) (started bool) {
	a := k.app
	if started = !a.hasRun(); started {
		s.postStart(a, 1)
	}
	if a.leaf.sharesUsers {
		s.updateYield(a.member)
	}
	if started && a.leaf.limitsApps {
		s.reconsider(a)
	} else {
		s.progress(k)
	}
	s.nudge(k)
	return started
}
