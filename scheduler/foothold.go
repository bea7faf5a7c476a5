package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// promise is a kind of right to a node's room.
type promise uint8

const (
	noPromise promise = iota
	// claimed room is free, or will be once the marked containers have gone.
	claimed
	// held room is kept as it comes free by itself.
	held
)

// foothold is what sets one node apart from the rest for one ask: the ask's executor runs there,
// or room there is promised to it.
type foothold struct {
	ask  *ask
	node *node

	// tasks counts the containers that share the executor, and markedTasks those that will go.
	tasks, markedTasks int
	draws              []draw
	claims, holds      int

	// What restate last entered for it on the node and in the ledger. Marked is the executor, once
	// all its tasks are.
	stated outlook
	held   vector

	lead              ordered.Entry[leadPlace, *foothold]
	nodeSlot, askSlot int
}

// ties are an ask's footholds.
type ties struct {
	claims, holds int
	// footholdList has them in an order that is the same in every run.
	footholdList []*foothold
	// These are kept on the leader of a unit: the record of its holds, if it has any, and the
	// ceilings that its claims must stay under.
	hold     *hold
	ceilings ceilings

	executors int
	footholds map[*node]*foothold
	// leads are the footholds that may have room, so that the rest need not be looked at.
	leads ordered.Tree[leadPlace, *foothold]
	// claimAgainAt follows a revoked claim by a little, so that no fault can make the core spin.
	claimAgainAt model.Time
}

// leadPlace puts promised room first: left unused, it would have been kept from others for nothing.
type leadPlace struct {
	promised bool
	node     uint64
}

func (p leadPlace) Less(other leadPlace) bool {
	if p.promised != other.promised {
		return p.promised
	}
	return p.node < other.node
}

// foothold returns the ask's foothold on a node, making it if need be. It lasts until restate
// finds it empty.
func (s *Scheduler) foothold(k *ask, n *node) *foothold {
	f := k.footholds[n]
	if f == nil {
		f = &foothold{ask: k, node: n, nodeSlot: len(n.footholds), askSlot: len(k.footholdList)}
		if k.footholds == nil {
			k.footholds = map[*node]*foothold{}
		}
		k.footholds[n], f.lead.Value = f, f
		k.footholdList = append(k.footholdList, f)
		n.footholds = append(n.footholds, f)
	}
	return f
}

func (f *foothold) promise(kind promise, seats int) {
	if kind == claimed {
		f.claims += seats
		f.ask.claims += seats
	} else {
		f.holds += seats
		f.ask.holds += seats
	}
}

// redeem uses up one promised seat, if there is one.
func (f *foothold) redeem() promise {
	kind := claimed
	if f.claims == 0 {
		if kind = held; f.holds == 0 {
			return noPromise
		}
	}
	f.promise(kind, -1)
	return kind
}

// restate brings the node and the ledger into line with the foothold's counts.
func (s *Scheduler) restate(f *foothold) {
	k, n := f.ask, f.node
	now, held := outlook{claims: f.claims, claimed: times(&k.size, f.claims)}, times(&k.size, f.holds)
	if f.tasks == f.markedTasks {
		switch {
		case f.claims > 0:
			now.claimed.Add(&k.executor)
		case f.holds > 0:
			held.Add(&k.executor)
		}
		if f.tasks > 0 {
			now.marked = k.executor
		}
	}
	if now != f.stated || held != f.held {
		change := now
		change.add(&f.stated, -1)
		n.add(&change, 1)
		n.held = plus(minus(n.held, &f.held), &held)
		f.stated, f.held = now, held
		s.postOutlook(k.app, change)
		s.claimants.set(f, f.claims > 0)
		s.heldNodes.set(n, !n.held.IsZero())
		s.trackSpecial(n)
	}
	if f.tasks+f.claims+f.holds > 0 {
		f.list()
	} else if k.footholds[n] == f {
		k.leads.Remove(&f.lead)
		delete(k.footholds, n)
		swapOut(&k.footholdList, f.askSlot).askSlot = f.askSlot
		swapOut(&n.footholds, f.nodeSlot).nodeSlot = f.nodeSlot
	}
}

// costOn returns the room that one more container needs on a node. An executor whose tasks are
// all marked is as good as gone, since its room may be claimed.
func (k *ask) costOn(n *node) *vector {
	if f := k.footholds[n]; f != nil && f.tasks > f.markedTasks {
		return &k.size
	}
	return &k.cost
}

func (s *Scheduler) fitsOn(k *ask, n *node) bool {
	room := s.room(n, k.app.leaf.scope, k.footholds[n])
	return k.costOn(n).Fits(&room)
}

func (f *foothold) list() {
	f.ask.leads.Put(&f.lead, leadPlace{f.claims+f.holds > 0, f.node.serial})
}

func (s *Scheduler) listFootholds(k *ask) {
	for _, f := range k.footholdList {
		f.list()
	}
}

// followUp tells an ask of room that has come free at one of its footholds.
func (s *Scheduler) followUp(f *foothold) {
	if s.fitsOn(f.ask, f.node) {
		f.list()
		s.nudge(f.ask.leader())
	}
}

// searchLeads returns a node of the pool where the ask has a foothold and room, or nil.
func (s *Scheduler) searchLeads(k *ask, p *pool, allowed func(*node) bool) *node {
	for f := range k.leads.All() {
		if !s.fitsOn(k, f.node) {
			k.leads.Remove(&f.lead)
		} else if f.node.isIn(p) && allowed(f.node) {
			return f.node
		}
	}
	return nil
}

// revoke takes back promised seats. The caller tells the ask's line, with promisesChanged.
func (s *Scheduler) revoke(f *foothold, kind promise, seats int) {
	if seats > 0 {
		f.promise(kind, -seats)
		s.restate(f)
		s.free(f.node)
		s.relieveLimits(f.ask.app)
	}
}

// revokeAll takes back every promise of one kind that the ask's unit has.
func (s *Scheduler) revokeAll(k *ask, kind promise) {
	for _, member := range k.unit() {
		s.revokeSome(member, kind, member.claims+member.holds)
	}
	s.promisesChanged(k)
}

func (s *Scheduler) revokeSome(k *ask, kind promise, seats int) {
	for i := len(k.footholdList) - 1; i >= 0 && seats > 0; i-- {
		f := k.footholdList[i]
		taken := min(seats, f.claims)
		if kind == held {
			taken = min(seats, f.holds)
		}
		s.revoke(f, kind, taken)
		seats -= taken
	}
}

// trimPromises leaves the ask no more promises than it has waiting containers.
func (s *Scheduler) trimPromises(k *ask) {
	if k.claims+k.holds > k.pending {
		s.revokeSome(k, held, k.claims+k.holds-k.pending)
		s.revokeSome(k, claimed, k.claims-k.pending)
	}
	s.trackPromises(k)
}

func (s *Scheduler) dropPromises(k *ask) {
	s.revokeSome(k, held, k.holds)
	s.revokeSome(k, claimed, k.claims)
	s.trackPromises(k)
}

// trackPromises keeps the lists of those who have promises.
func (s *Scheduler) trackPromises(k *ask) {
	leader := k.leader()
	if leader == nil || leader.hold == nil && !k.app.gang {
		return
	}
	if leader.hold != nil && !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.holds > 0 }) {
		s.holders = slices.DeleteFunc(s.holders, func(holder *ask) bool { return holder == leader })
		leader.hold = nil
	}
	if k.app.gang {
		s.promisedGangs.set(k.app, leader.hold != nil || k.app.claims > 0)
	}
}

// promisesChanged moves the unit to the line that its promises now call for, and has it tried.
func (s *Scheduler) promisesChanged(k *ask) {
	s.trackPromises(k)
	if leader := k.leader(); leader != nil {
		s.offer(leader)
		s.nudge(leader)
	}
	s.requestReview()
}
