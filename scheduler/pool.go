package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
)

// poolLinger is how long an unused pool is kept, since building one looks at every node.
const poolLinger = time.Minute

type poolKey struct {
	selector string
	workload Workload
	// A subpool has only the nodes in one rack, or those with a slice that a scope may use.
	rack  Rack
	scope *queue
}

// pool is an index of the nodes that some ask may go on.
type pool struct {
	poolKey
	labels Labels
	// shelves hold the nodes that have room, best first: those without GPUs apart from those with,
	// and each by the kind that it is shortest of. Nodes that are out of cpu and nodes that are out
	// of memory would together look as if they had both, and no search could skip them.
	shelves [2][resource.MaxKinds]shelf
	// sizes counts the nodes of each capacity.
	sizes map[vector]int

	shapes   int
	subpools []*pool
	linger   *timer
}

type shelf = ordered.Tree[nodePlace, mostRoom, *node]

type nodePlace struct {
	score  float64
	serial uint64
}

func (p nodePlace) Less(other nodePlace) bool {
	if p.score != other.score {
		return p.score < other.score
	}
	return p.serial < other.serial
}

// mostRoom is the most of each kind that any of a set of nodes has.
type mostRoom vector

func (r mostRoom) Merge(other mostRoom) mostRoom {
	(*vector)(&r).RaiseTo((*vector)(&other))
	return r
}

// indexEntry is one node in one pool.
type indexEntry struct {
	pool  *pool
	shelf *shelf
	entry ordered.Entry[nodePlace, mostRoom, *node]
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
	return slices.ContainsFunc(n.indexed, func(e *indexEntry) bool { return e.pool == p })
}

// find returns the best node that has room for cost and is accepted, or nil. A node with GPUs is
// used only if none without will do.
func (p *pool) find(cost *vector, accept func(*node) bool) *node {
	fits := func(room *mostRoom) bool { return cost.Fits((*vector)(room)) }
	for tier := range p.shelves {
		var best *ordered.Entry[nodePlace, mostRoom, *node]
		for k := range p.shelves[tier] {
			if p.shelves[tier][k].Len() == 0 {
				continue
			}
			if e := p.shelves[tier][k].Find(fits, accept); e != nil && (best == nil || e.Key().Less(best.Key())) {
				best = e
			}
		}
		if best != nil {
			return best.Value
		}
	}
	return nil
}

func (n *node) tier() int { return int(min(n.capacity[gpuKind], 1)) }

// reindex brings a node's place in each of its pools up to date.
func (s *Scheduler) reindex(n *node) {
	for k := range min(s.width, len(n.idle)) {
		var idle quantity
		if n.ready {
			idle = max(n.idle[k], 0)
		}
		s.idle[k], n.counted[k] = s.idle[k]+idle-n.counted[k], idle
	}
	for _, e := range n.indexed {
		s.shelve(e)
	}
}

func (s *Scheduler) shelve(e *indexEntry) {
	n := e.entry.Value
	room := s.room(n, e.pool.scope, nil)
	var target *shelf
	place, width := nodePlace{score: 2, serial: n.serial}, min(s.width, len(room))
	if room.IsZero() {
		width = 0
	}
	for k := range width {
		if n.capacity[k] == 0 {
			continue
		}
		if free := float64(room[k]) / float64(n.capacity[k]); free < place.score {
			place.score, target = free, &e.pool.shelves[n.tier()][k]
		}
	}
	if s.config.Allocation.Strategy == config.Spread {
		place.score = -place.score
	}
	if e.shelf != nil && e.shelf != target {
		e.shelf.Remove(&e.entry)
	}
	if e.shelf = target; target != nil {
		target.Put(&e.entry, place, mostRoom(room))
	}
}

func (s *Scheduler) enlist(n *node) {
	for _, p := range s.poolList.items {
		s.admit(p, n)
	}
}

func (s *Scheduler) admit(p *pool, n *node) {
	if p.admits(n) {
		e := &indexEntry{pool: p}
		e.entry.Value = n
		n.indexed = append(n.indexed, e)
		p.sizes[n.capacity]++
		s.shelve(e)
	}
}

func (s *Scheduler) delist(n *node) {
	for _, e := range n.indexed {
		if e.shelf != nil {
			e.shelf.Remove(&e.entry)
		}
		if e.pool.sizes[n.capacity]--; e.pool.sizes[n.capacity] == 0 {
			delete(e.pool.sizes, n.capacity)
		}
	}
	n.indexed = nil
}

func (s *Scheduler) poolFor(selector Labels, workload Workload) *pool {
	key := poolKey{workload: workload}
	if len(selector) > 0 {
		for _, label := range slices.Sorted(maps.Keys(selector)) {
			key.selector += fmt.Sprintf("%q=%q,", label, selector[label])
		}
	}
	p := s.pools[key]
	if p == nil {
		p = s.buildPool(key, selector)
	}
	s.disarm(p.linger)
	return p
}

func (s *Scheduler) subpool(whole *pool, rack Rack, scope *queue) *pool {
	key := whole.poolKey
	key.rack, key.scope = rack, scope
	p := s.pools[key]
	if p == nil {
		p = s.buildPool(key, whole.labels)
		whole.subpools = append(whole.subpools, p)
	}
	return p
}

func (s *Scheduler) buildPool(key poolKey, selector Labels) *pool {
	p := &pool{poolKey: key, labels: selector, sizes: map[vector]int{}}
	s.pools[key] = p
	s.poolList.add(p)
	candidates := s.nodesByID.All()
	if key.rack != "" {
		candidates = slices.Values(s.racks[key.rack].items)
	}
	for n := range candidates {
		s.admit(p, n)
	}
	return p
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
		n.indexed = slices.DeleteFunc(n.indexed, func(e *indexEntry) bool { return e.pool.sizes == nil })
	}
}
