package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/prefetch"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// endStep is one miss on the way from a container's serial to all that its end changes.
type endStep int

const (
	toPage endStep = iota
	toListing
	toContainer
	toAccounts
	toNeighbours
	endSteps
)

// anticipation has the serials of the containers that are about to end.
type anticipation struct {
	expected []uint64
	// met counts those at the front of the list that have ended by now.
	met int
}

// Anticipate says that the next commands end these containers, in this order, so that the records
// of each can be fetched while those before it end. It changes nothing, and may be left out.
func (s *Scheduler) Anticipate(ids []model.ContainerID) {
	s.expected, s.met = emptied(s.expected), 0
	for _, id := range ids {
		s.expected = append(s.expected, id.Serial)
	}
}

// prefetchEnd is called as a container is about to end. If it was expected, each of the next few is
// taken one step on.
func (s *Scheduler) prefetchEnd(serial uint64) {
	b := &s.batch
	b.Fetch()
	skipped := slices.Index(s.nextExpected(), serial)
	if skipped < 0 || s.met < int(endSteps) {
		for step := toContainer; step < endSteps; step++ {
			s.takeEndStep(serial, step)
			b.Begin()
			b.Fetch()
		}
	}
	if skipped < 0 {
		return
	}
	s.met += skipped + 1
	for i, serial := range s.nextExpected() {
		s.takeEndStep(serial, toNeighbours-endStep(i))
	}
	s.prefetchOutput()
	b.Begin()
}

func (a *anticipation) nextExpected() []uint64 {
	return a.expected[a.met:min(a.met+int(endSteps), len(a.expected))]
}

func (s *Scheduler) takeEndStep(serial uint64, step endStep) {
	b, page := &s.batch, s.containers.placeOf(serial/pageSize)
	switch {
	case step == toPage:
		prefetch.Value(b, page)
		return
	case page.listings == nil:
		return
	case step == toListing:
		prefetch.Value(b, &page.listings[serial%pageSize])
		return
	}
	l := &page.listings[serial%pageSize]
	c, k, n := l.container, l.ask, l.node
	switch {
	case c == nil:
	case step == toContainer:
		prefetch.Value(b, c)
		prefetch.Head(b, k, appHead)
		prefetch.Head(b, n, nodeHead)
	case step == toAccounts:
		prefetch.Value(b, &k.containers[len(k.containers)-1])
		prefetch.Value(b, &n.containers[len(n.containers)-1])
		prefetch.Value(b, &k.containers[c.askSlot])
		prefetch.Value(b, &n.containers[c.nodeSlot])
		prefetch.Head(b, c.earlier, containerLinks)
		prefetch.Head(b, c.later, containerLinks)
		prefetch.Value(b, k.line)
		k.app.prefetchMembers(b, memberAllocated)
		prefetch.Head(b, k.app.leaf, queueAllocated)
	default:
		prefetch.Head(b, k.containers[len(k.containers)-1], containerLinks)
		prefetch.Head(b, n.containers[len(n.containers)-1], containerLinks)
		if k.line != nil && k.app.leaf.appsShare {
			k.line.asks.Prefetch(b)
			k.app.leaf.lines.Prefetch(b)
		}
	}
}
