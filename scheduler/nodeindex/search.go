package nodeindex

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

type bucket[N any, V comparable] = ordered.Ranking[mostRoom, *mostRoom, Node[N, V]]

// mostRoom is the most of each kind that any of a set of nodes has.
type mostRoom resource.Vector

func (r *mostRoom) Absorb(other *mostRoom) { (*resource.Vector)(r).RaiseTo((*resource.Vector)(other)) }

func (r *mostRoom) Covers(other *mostRoom) bool {
	return (*resource.Vector)(other).Fits((*resource.Vector)(r))
}

// entry is one node in one pool.
type entry[N any, V comparable] struct {
	pool   *Pool[N, V]
	bucket *bucket[N, V]
	place  ordered.Place
}

// lastFound is the answer to the last search. Under the pack strategy each container makes its node a
// better match for the next, so a run of like containers needs one search for each node.
type lastFound[N any, V comparable] struct {
	pool       *Pool[N, V]
	node       *Node[N, V]
	cost, room resource.Vector
}

// Find returns the best node that has room for cost and is accepted, or nil. A rare node is used only
// if no ordinary one will do. A nil accept takes any node.
func (p *Pool[N, V]) Find(cost *resource.Vector, accept func(*N) bool) *N {
	x, last := p.index, &p.index.last
	if last.pool == p && accept == nil && len(x.stale) == 1 && x.stale[0] == last.node && last.cost == *cost {
		if room := x.room(last.node.Owner, p.view); cost.Fits(&room) && room.Fits(&last.room) {
			return last.node.Owner
		}
	}
	x.refresh()
	var accepts func(*Node[N, V]) bool
	if accept != nil {
		accepts = func(n *Node[N, V]) bool { return accept(n.Owner) }
	}
	n := p.search(cost, accepts)
	if n == nil {
		return nil
	}
	if accept == nil && !x.spread {
		last.pool, last.node, last.cost, last.room = p, n, *cost, x.room(n.Owner, p.view)
	}
	return n.Owner
}

func (p *Pool[N, V]) search(cost *resource.Vector, accept func(*Node[N, V]) bool) (best *Node[N, V]) {
	fits := func(room *mostRoom) bool { return cost.Fits((*resource.Vector)(room)) }
	for tier := 0; tier < len(p.buckets) && best == nil; tier++ {
		var bestRank ordered.Rank
		for _, b := range p.buckets[tier] {
			if b.Len() == 0 {
				continue
			}
			if n, rank := b.Find(fits, accept); n != nil && (best == nil || rank.Less(bestRank)) {
				best, bestRank = n, rank
			}
		}
	}
	return best
}

// lists reports whether a node with so much room could be of use.
func (p *Pool[N, V]) lists(room *resource.Vector) bool {
	outOf := func(k int) bool { return p.required.Has(k) && room[k] == 0 }
	return !outOf(vec.CPU) && !outOf(vec.Memory) && !room.IsZero()
}

func (e *entry[N, V]) update(n *Node[N, V]) {
	p := e.pool
	room := p.index.room(n.Owner, p.view)
	if !p.lists(&room) {
		e.moveTo(nil, n)
		return
	}
	scarcest, free := 0, math.Inf(1)
	for k, capacity := range n.Capacity {
		if capacity == 0 {
			continue
		}
		if part := float64(room[k]) / float64(capacity); part < free {
			scarcest, free = k, part
		}
	}
	buckets := &p.buckets[n.tier]
	for len(*buckets) <= scarcest {
		*buckets = append(*buckets, &bucket[N, V]{})
	}
	rank := ordered.Rank{Major: math.Float64bits(free), Middle: n.Serial}
	if p.index.spread {
		rank.Major = ^rank.Major
	}
	e.moveTo((*buckets)[scarcest], n)
	e.bucket.Put(n, &e.place, rank, mostRoom(room))
}

func (e *entry[N, V]) moveTo(b *bucket[N, V], n *Node[N, V]) {
	if e.bucket != nil && e.bucket != b {
		e.bucket.Remove(n, &e.place)
	}
	e.bucket = b
}

func (e *entry[N, V]) leave(n *Node[N, V]) {
	e.moveTo(nil, n)
	count(e.pool.sizes, n.Capacity, -1)
}

// contents returns the room that the pool has for each node that it lists.
func (p *Pool[N, V]) contents() map[*Node[N, V]]resource.Vector {
	contents := map[*Node[N, V]]resource.Vector{}
	for _, b := range slices.Concat(p.buckets[:]...) {
		for n, room := range b.Summaries() {
			contents[n] = resource.Vector(room)
		}
	}
	return contents
}
