package scheduler

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// poolLinger is how long an unused pool is kept, since building one looks at every node.
const poolLinger = time.Minute

type poolKey struct {
	selector string
	workload model.Workload
	// A subpool has only the nodes in one rack, or those with a slice that a scope may use.
	rack  model.Rack
	scope *queue
}

// pool is an index of the nodes that some ask may go on.
type pool struct {
	poolKey
	labels model.Labels
	// shelves hold the nodes that have room, best first: those without GPUs apart from those with,
	// and each by the kind that it is shortest of. Nodes that are out of cpu and nodes that are out
	// of memory would together look as if they had both, and no search could skip them.
	shelves [2][resource.MaxKinds]shelf
	// staples has cpu and memory, but for either that some shape has done without. A node that is out
	// of a staple is on no shelf, so a full cluster's index is nearly empty.
	staples kindSet
	// sizes counts the nodes of each capacity.
	sizes map[vector]int

	shapes   int
	subpools []*pool
	linger   *timer
}

type shelf = ordered.Ranking[mostRoom, *mostRoom, node]

// mostRoom is the most of each kind that any of a set of nodes has.
type mostRoom vector

func (r *mostRoom) Absorb(other *mostRoom) { (*vector)(r).RaiseTo((*vector)(other)) }

func (r *mostRoom) Covers(other *mostRoom) bool { return (*vector)(other).Fits((*vector)(r)) }

// indexEntry is one node in one pool.
type indexEntry struct {
	pool  *pool
	shelf *shelf
	place ordered.Place
}

func (p *pool) admits(n *node) bool {
	return p.workload&n.spec.Workload != 0 && p.selects(n) &&
		(p.rack == "" || p.rack == n.spec.Rack) &&
		(p.scope == nil || slices.ContainsFunc(n.slices, func(sl *slice) bool { return sl.serves(p.scope) }))
}

func (p *pool) selects(n *node) bool {
	for key, want := range p.labels {
		if value, ok := n.spec.Labels[key]; !ok || value != want {
			return false
		}
	}
	return true
}

func (n *node) isIn(p *pool) bool {
	return slices.ContainsFunc(n.indexed, func(e indexEntry) bool { return e.pool == p })
}

// find returns the best node that has room for cost and is accepted, or nil. A node with GPUs is
// used only if none without will do.
func (s *Scheduler) find(p *pool, cost *vector, accept func(*node) bool) *node {
	s.endStreak()
	fits := func(room *mostRoom) bool { return cost.Fits((*vector)(room)) }
	for tier := range p.shelves {
		var best *node
		var bestRank ordered.Rank
		for k := range min(s.width, resource.MaxKinds) {
			if p.shelves[tier][k].Len() == 0 {
				continue
			}
			if n, rank := p.shelves[tier][k].Find(fits, accept); n != nil && (best == nil || rank.Less(bestRank)) {
				best, bestRank = n, rank
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

func (p *pool) stocks(room *vector) bool {
	outOf := func(k int) bool { return p.staples.has(k) && room[k] == 0 }
	return !outOf(cpuKind) && !outOf(memoryKind) && !room.IsZero()
}

// stockFor shelves the nodes that a new shape, which needs only the given kinds, could use.
func (s *Scheduler) stockFor(p *pool, needed kindSet) {
	if p.staples.within(needed) {
		return
	}
	p.staples &= needed
	for _, part := range p.subpools {
		s.stockFor(part, needed)
	}
	for n := range s.candidatesFor(p) {
		for i := range n.indexed {
			if e := &n.indexed[i]; e.pool == p && e.shelf == nil {
				s.shelve(n, e)
			}
		}
	}
}

func (n *node) tier() int { return int(min(n.capacity[gpuKind], 1)) }

// reindex brings a node's place in each of its pools up to date.
func (s *Scheduler) reindex(n *node) {
	s.endStreak()
	for k := range min(s.width, len(n.idle)) {
		var idle quantity
		if n.ready {
			idle = max(n.idle[k], 0)
		}
		s.idle[k], n.counted[k] = s.idle[k]+idle-n.counted[k], idle
	}
	s.reshelve(n)
}

func (s *Scheduler) reshelve(n *node) {
	for i := range n.indexed {
		s.shelve(n, &n.indexed[i])
	}
}

func (s *Scheduler) shelve(n *node, e *indexEntry) {
	room := s.room(n, e.pool.scope, nil)
	var target *shelf
	scarcest, width := 2.0, min(s.width, len(room))
	if !e.pool.stocks(&room) {
		width = 0
	}
	for k := range width {
		if n.capacity[k] == 0 {
			continue
		}
		if free := float64(room[k]) / float64(n.capacity[k]); free < scarcest {
			scarcest, target = free, &e.pool.shelves[n.tier()][k]
		}
	}
	rank := ordered.Rank{Major: math.Float64bits(scarcest), Middle: n.serial}
	if s.config.Allocation.Strategy == config.Spread {
		rank.Major = ^rank.Major
	}
	if e.shelf != nil && e.shelf != target {
		e.shelf.Remove(n, &e.place)
	}
	if e.shelf = target; target != nil {
		target.Put(n, &e.place, rank, mostRoom(room))
	}
}

func (s *Scheduler) enlist(n *node) {
	for _, p := range s.poolList.items {
		s.admit(p, n)
	}
}

func (s *Scheduler) admit(p *pool, n *node) {
	if p.admits(n) {
		n.indexed = append(n.indexed, indexEntry{pool: p})
		p.sizes[n.capacity]++
		s.shelve(n, &n.indexed[len(n.indexed)-1])
	}
}

func (s *Scheduler) delist(n *node) {
	for _, e := range n.indexed {
		if e.shelf != nil {
			e.shelf.Remove(n, &e.place)
		}
		if e.pool.sizes[n.capacity]--; e.pool.sizes[n.capacity] == 0 {
			delete(e.pool.sizes, n.capacity)
		}
	}
	clear(n.indexed)
	n.indexed = n.indexed[:0]
}

func (s *Scheduler) poolFor(selector model.Labels, workload model.Workload) *pool {
	key := poolKey{workload: workload}
	if len(selector) > 0 {
		for _, label := range slices.Sorted(maps.Keys(selector)) {
			key.selector += fmt.Sprintf("%q=%q,", label, selector[label])
		}
	}
	p := s.pools[key]
	if p == nil {
		p = s.buildPool(key, selector, 1<<cpuKind|1<<memoryKind)
	}
	s.disarm(p.linger)
	return p
}

func (s *Scheduler) subpool(whole *pool, rack model.Rack, scope *queue) *pool {
	key := whole.poolKey
	key.rack, key.scope = rack, scope
	p := s.pools[key]
	if p == nil {
		p = s.buildPool(key, whole.labels, whole.staples)
		whole.subpools = append(whole.subpools, p)
	}
	return p
}

func (s *Scheduler) buildPool(key poolKey, selector model.Labels, staples kindSet) *pool {
	p := &pool{poolKey: key, labels: selector, staples: staples, sizes: map[vector]int{}}
	s.pools[key] = p
	s.poolList.add(p)
	for n := range s.candidatesFor(p) {
		s.admit(p, n)
	}
	return p
}

func (s *Scheduler) candidatesFor(p *pool) iter.Seq[*node] {
	if rack := s.racks[p.rack]; p.rack != "" && rack != nil {
		return slices.Values(rack.items)
	}
	return s.nodesByID.All()
}

func (s *Scheduler) releasePool(p *pool) {
	if p.shapes--; p.shapes == 0 {
		s.arm(&p.linger, s.now.Add(poolLinger), func() { s.dropPools(append(p.subpools, p)) })
	}
}

// dropSubpools forgets the subpools, whose scopes may be out of date. They are built on demand.
func (s *Scheduler) dropSubpools() {
	var all []*pool
	for _, p := range s.poolList.items {
		all, p.subpools = append(all, p.subpools...), nil
	}
	s.dropPools(all)
}

func (s *Scheduler) dropPools(pools []*pool) {
	if len(pools) == 0 {
		return
	}
	for _, p := range pools {
		delete(s.pools, p.poolKey)
		s.poolList.remove(p)
		p.sizes = nil
	}
	for n := range s.nodesByID.All() {
		n.indexed = slices.DeleteFunc(n.indexed, func(e indexEntry) bool { return e.pool.sizes == nil })
	}
}
