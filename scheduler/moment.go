package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// moment is what is under way: waits that are running, and marks, claims and holds. A restart does
// without it, and a copy that is to foresee the original's decisions cannot.
type moment struct {
	kinds      kindTable
	lastSerial uint64

	reviewAt, reviewedAt, windowStart, observeAt model.Time
	windowMarks                                  int

	// nodes go with the snapshot's, and asks with all those of its apps.
	nodes   []nodeMoment
	asks    []askMoment
	starved []starvedLeaf
	marks   []markMoment
	// unstarted is in order of expiry.
	unstarted []expiring
	// promises has the claims first, in the order in which they were made.
	promises []promiseMoment
	holders  []askName

	arrangement arrangement
}

type askName struct {
	app   model.AppID
	index int
}

func (k *ask) fullName() askName { return askName{k.app.id, k.index} }

func (s *Scheduler) askNamed(name askName) *ask { return s.apps[name.app].asks[name.index] }

type nodeMoment struct {
	connected, missing     bool
	problem, lastRejection string
	rejections             int
	backoffUntil           model.Time
}

type askMoment struct {
	since, servedAt, claimAgainAt model.Time
	ceilings                      ceilings
	hold                          *hold
	bounded                       [3]bool
}

type starvedLeaf struct {
	path  config.Path
	since model.Time
}

type markMoment struct {
	container           model.ContainerID
	deadline            model.Time
	signalled, redeemed bool
}

type expiring struct {
	container model.ContainerID
	at        model.Time
}

type promiseMoment struct {
	askName
	node          model.NodeID
	claims, holds int
}

func (s *Scheduler) captureMoment(nodes []*node) *moment {
	m := &moment{
		kinds: s.kinds, lastSerial: s.lastSerial, reviewAt: s.reviewAt, reviewedAt: s.reviewedAt,
		windowStart: s.windowStart, observeAt: s.observeAt, windowMarks: s.windowMarks,
		nodes: make([]nodeMoment, len(nodes)), asks: make([]askMoment, 0, len(s.apps)),
	}
	m.arrangement = s.captureArrangement()
	if s.round != nil {
		m.reviewAt = s.now
	}
	for i, n := range nodes {
		m.nodes[i] = nodeMoment{n.connected, n.missing, n.problem, n.lastRejection, n.rejections, dueAt(n.backoffTimer)}
	}
	for a := range s.appsByID.All() {
		for _, k := range a.asks {
			state := askMoment{since: k.since, servedAt: k.servedAt, claimAgainAt: k.claimAgainAt, ceilings: k.ceilings}
			if k.hold != nil {
				state.hold = new(*k.hold)
			}
			for i, acc := range a.nearestAccounts() {
				state.bounded[i] = acc.bounded
			}
			m.asks = append(m.asks, state)
		}
	}
	for _, leaf := range s.starving.items {
		m.starved = append(m.starved, starvedLeaf{leaf.path(), leaf.starvedSince})
	}
	for c := range s.marks.All() {
		m.marks = append(m.marks, markMoment{c.id, model.Time(c.mark.due.Key()), c.mark.signalled, c.mark.redeemed})
	}
	for c := s.unstarted.first; c != nil; c = c.later {
		m.unstarted = append(m.unstarted, expiring{c.id, c.expires})
	}
	for _, f := range s.claimants.items {
		m.promises = append(m.promises, promiseMoment{askName: f.ask.fullName(), node: f.node.spec.ID, claims: f.claims})
	}
	for _, leader := range s.holders {
		m.holders = append(m.holders, leader.fullName())
		for _, k := range leader.unit() {
			for _, f := range k.footholdList {
				if f.holds > 0 {
					m.promises = append(m.promises, promiseMoment{askName: k.fullName(), node: f.node.spec.ID, holds: f.holds})
				}
			}
		}
	}
	return m
}

func (s *Scheduler) resumeNode(n *node, m *nodeMoment) {
	n.connected, n.problem, n.lastRejection, n.rejections = m.connected, m.problem, m.lastRejection, m.rejections
	s.setMissing(n, m.missing)
	if m.backoffUntil != 0 {
		s.arm(&n.backoffTimer, m.backoffUntil, func() { s.updateNode(n) })
	}
}

// resume sets going again what was under way, once the records have been restored.
func (s *Scheduler) resume(m *moment) {
	asks := m.asks
	for a := range s.appsByID.All() {
		for _, k := range a.asks {
			state := &asks[0]
			asks = asks[1:]
			k.since, k.servedAt, k.claimAgainAt, k.ceilings = state.since, state.servedAt, state.claimAgainAt, state.ceilings
			if state.hold != nil {
				k.hold = new(*state.hold)
			}
			for i, acc := range a.nearestAccounts() {
				acc.bounded = state.bounded[i]
			}
		}
		s.reconsider(a)
	}
	for _, mark := range m.marks {
		c := s.containers.find(mark.container)
		c.mark.signalled, c.mark.redeemed = mark.signalled, mark.redeemed
		s.marks.Put(&c.mark.due, instant(mark.deadline))
		s.setMarked(c, true)
	}
	for _, grant := range m.unstarted {
		c := s.containers.find(grant.container)
		s.awaitStart(c)
		c.expires = grant.at
	}
	for _, name := range m.holders {
		s.holders = append(s.holders, s.askNamed(name))
	}
	for _, p := range m.promises {
		f := s.foothold(s.askNamed(p.askName), s.nodes[p.node])
		f.promise(claimed, p.claims)
		f.promise(held, p.holds)
		s.restate(f)
	}
	for _, p := range m.promises {
		s.promisesChanged(s.askNamed(p.askName))
	}
	s.rearrange(&m.arrangement)
	for _, starved := range m.starved {
		leaf := s.queues[starved.path]
		leaf.starved, leaf.starvedSince = true, starved.since
		s.starving.add(leaf)
		s.setStarved(leaf, true)
	}
	s.settle()
	s.lastSerial, s.reviewAt, s.reviewedAt = m.lastSerial, m.reviewAt, m.reviewedAt
	s.windowStart, s.windowMarks, s.observeAt = m.windowStart, m.windowMarks, m.observeAt
}
