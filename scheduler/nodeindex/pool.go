package nodeindex

import (
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

type poolKey[V comparable] struct {
	selector string
	workload model.Workload
	// A subpool has only the nodes in one rack, or has a view other than the zero value.
	rack model.Rack
	view V
}

// Pool is the nodes that some container may go on.
type Pool[N any, V comparable] struct {
	poolKey[V]
	index  *Index[N, V]
	labels model.Labels
	// buckets hold the nodes that have room, best first: by tier, and in each tier by
	// the kind that it is shortest of. Nodes that are out of cpu and nodes that are out
	// of memory would together look as if they had both, and no search could skip them.
	buckets [tiers][]*bucket[N, V]
	// required has cpu and memory, but for either that some container has done without. A node that is
	// out of one is in no bucket, so a full cluster's index is nearly empty.
	required vec.Set
	sizes    map[resource.Vector]int
	subpools []*Pool[N, V]
}

// Pool returns the pool for a selector. Making one looks at every node that has its rarest label.
func (x *Index[N, V]) Pool(selector model.Labels, workload model.Workload) *Pool[N, V] {
	key := poolKey[V]{workload: workload}
	if len(selector) > 0 {
		key.selector = fmt.Sprintf("%q", selector) // It sorts the keys.
	}
	if p := x.byKey[key]; p != nil {
		return p
	}
	return x.build(key, selector, 1<<vec.CPU|1<<vec.Memory)
}

// Subpool returns the part of a pool that is in a rack, or in any if that is empty, as a view has it.
func (p *Pool[N, V]) Subpool(rack model.Rack, view V) *Pool[N, V] {
	key := p.poolKey
	key.rack, key.view = rack, view
	if key == p.poolKey {
		return p
	}
	part := p.index.byKey[key]
	if part == nil {
		part = p.index.build(key, p.labels, p.required)
		p.subpools = append(p.subpools, part)
	}
	return part
}

func (x *Index[N, V]) build(key poolKey[V], selector model.Labels, required vec.Set) *Pool[N, V] {
	p := &Pool[N, V]{poolKey: key, index: x, labels: selector, required: required, sizes: map[resource.Vector]int{}}
	x.byKey[key] = p
	x.pools.Add(p)
	for _, n := range p.candidates() {
		p.admit(n)
	}
	return p
}

// candidates returns the shortest list that has all the pool's nodes.
func (p *Pool[N, V]) candidates() []*Node[N, V] {
	nodes := &p.index.nodes
	if p.index.HasRack(p.rack) {
		nodes = p.index.racks[p.rack]
	}
	for key, value := range p.labels {
		switch with := p.index.labelled[label{key, value}]; {
		case with == nil:
			return nil
		case with.Len() < nodes.Len():
			nodes = with
		}
	}
	return nodes.Items()
}

func (p *Pool[N, V]) admit(n *Node[N, V]) {
	if p.workload&n.Spec.Workload != 0 && p.Selects(n) && (p.rack == "" || p.rack == n.Spec.Rack) && p.index.visible(n.Owner, p.view) {
		n.entries = append(n.entries, entry[N, V]{pool: p})
		p.sizes[n.Capacity]++
		p.index.Changed(n)
	}
}

// Selects reports whether a node has the pool's labels.
func (p *Pool[N, V]) Selects(n *Node[N, V]) bool {
	for key, want := range p.labels {
		if value, ok := n.Spec.Labels[key]; !ok || value != want {
			return false
		}
	}
	return true
}

// Contains reports whether a node is in the pool.
func (p *Pool[N, V]) Contains(n *Node[N, V]) bool {
	for i := range n.entries {
		if n.entries[i].pool == p {
			return true
		}
	}
	return false
}

// Workload returns the kinds of process that the pool is for.
func (p *Pool[N, V]) Workload() model.Workload { return p.workload }

// Sizes counts the pool's nodes of each capacity. The caller must not change it.
func (p *Pool[N, V]) Sizes() map[resource.Vector]int { return p.sizes }

// Expect must come before any search for a container that needs only the given kinds.
func (p *Pool[N, V]) Expect(needed vec.Set) {
	if p.required.Within(needed) {
		return
	}
	p.required &= needed
	for _, part := range p.subpools {
		part.required = p.required
	}
	for _, n := range p.candidates() {
		p.index.Changed(n)
	}
}

// Drop forgets a pool, with its subpools.
func (p *Pool[N, V]) Drop() { p.index.drop(append(p.subpools, p)) }

// DropSubpools forgets the subpools whose view matches. They are made again on demand.
func (x *Index[N, V]) DropSubpools(matches func(V) bool) {
	var dropped []*Pool[N, V]
	for _, p := range x.pools.Items() {
		p.subpools = slices.DeleteFunc(p.subpools, func(part *Pool[N, V]) bool {
			if matches(part.view) {
				dropped = append(dropped, part)
			}
			return matches(part.view)
		})
	}
	x.drop(dropped)
}

func (x *Index[N, V]) drop(pools []*Pool[N, V]) {
	if len(pools) == 0 {
		return
	}
	x.last = lastFound[N, V]{}
	for _, p := range pools {
		delete(x.byKey, p.poolKey)
		x.pools.Remove(p)
		for _, n := range p.candidates() {
			n.entries = slices.DeleteFunc(n.entries, func(e entry[N, V]) bool { return e.pool == p })
		}
	}
}
