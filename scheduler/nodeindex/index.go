// Package nodeindex finds the best node that has room for a container, without looking at the nodes
// that have none. It keeps a pool of nodes for each selector in use.
//
// The caller says what room a node has. That may depend on who asks, so a pool has a view, which the
// index only passes back. N is the caller's node, and V its view.
package nodeindex

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Node is what the index knows of a node. The caller keeps one for each, and removes it from the
// index before changing its fields.
type Node[N any, V comparable] struct {
	Owner    *N
	Spec     model.NodeSpec
	Capacity resource.Vector
	// Serial breaks ties: the lower goes first.
	Serial uint64

	entries []entry[N, V]
	tier    int
	stale   bool
}

// Index is a set of nodes, and the pools that select among them.
type Index[N any, V comparable] struct {
	room    func(*N, V) resource.Vector
	visible func(*N, V) bool
	spread  bool

	nodes    ordered.Set[*Node[N, V]]
	census   census
	racks    map[model.Rack]*ordered.Set[*Node[N, V]]
	labelled map[label]*ordered.Set[*Node[N, V]]
	byKey    map[poolKey[V]]*Pool[N, V]
	pools    ordered.Set[*Pool[N, V]]
	// stale has the nodes that have changed since the last search.
	stale []*Node[N, V]
	last  lastFound[N, V]
}

// New returns an empty index. Room says what a node has free in a view, and visible whether it is in
// the view at all.
func New[N any, V comparable](room func(*N, V) resource.Vector, visible func(*N, V) bool) *Index[N, V] {
	return &Index[N, V]{
		room: room, visible: visible, racks: map[model.Rack]*ordered.Set[*Node[N, V]]{}, byKey: map[poolKey[V]]*Pool[N, V]{},
		labelled: map[label]*ordered.Set[*Node[N, V]]{},
		census:   census{sizes: map[resource.Vector]int{}, labels: map[label]int{}},
	}
}

// SetStrategy says whether the best node is the fullest or the emptiest.
func (x *Index[N, V]) SetStrategy(strategy config.Strategy) {
	if spread := strategy == config.Spread; spread != x.spread {
		x.spread, x.last = spread, lastFound[N, V]{}
		for _, n := range x.nodes.Items() {
			x.Changed(n)
		}
	}
}

// Add puts a node in every pool that selects it.
func (x *Index[N, V]) Add(n *Node[N, V]) {
	x.last = lastFound[N, V]{}
	x.nodes.Add(n)
	x.census.count(&n.Spec, n.Capacity, 1)
	n.tier = x.census.tierOf(&n.Spec, &n.Capacity)
	x.list(n, true)
	for _, p := range x.pools.Items() {
		p.admit(n)
	}
}

// Remove undoes Add.
func (x *Index[N, V]) Remove(n *Node[N, V]) {
	x.last = lastFound[N, V]{}
	x.nodes.Remove(n)
	x.census.count(&n.Spec, n.Capacity, -1)
	x.list(n, false)
	for i := range n.entries {
		n.entries[i].leave(n)
	}
	n.entries = nil
}

// list puts a node in the sets of its rack and its labels, or takes it out.
func (x *Index[N, V]) list(n *Node[N, V], present bool) {
	putIn(x.racks, n.Spec.Rack, n, present)
	for key, value := range n.Spec.Labels {
		putIn(x.labelled, label{key, value}, n, present)
	}
}

func putIn[K, T comparable](sets map[K]*ordered.Set[T], key K, item T, present bool) {
	if sets[key] == nil {
		sets[key] = &ordered.Set[T]{}
	}
	sets[key].Put(item, present)
	if sets[key].Len() == 0 {
		delete(sets, key)
	}
}

// Changed notes that a node's room may have. The work is left to the next search.
func (x *Index[N, V]) Changed(n *Node[N, V]) {
	if !n.stale {
		n.stale, x.stale = true, append(x.stale, n)
	}
}

func (x *Index[N, V]) refresh() {
	x.grade()
	x.last = lastFound[N, V]{}
	for _, n := range x.stale {
		n.stale = false
		for i := range n.entries {
			n.entries[i].update(n)
		}
	}
	clear(x.stale)
	x.stale = x.stale[:0]
}

// HasRack reports whether any node is in a rack.
func (x *Index[N, V]) HasRack(rack model.Rack) bool { return rack != "" && x.racks[rack] != nil }

// Pools counts the pools.
func (x *Index[N, V]) Pools() int { return x.pools.Len() }

// Audit returns the nodes for which the index has the wrong room.
func (x *Index[N, V]) Audit() (wrong []model.NodeID) {
	x.refresh()
	for _, p := range x.pools.Items() {
		indexed := p.contents()
		for _, n := range x.nodes.Items() {
			room := x.room(n.Owner, p.view)
			if !p.Contains(n) || !p.lists(&room) {
				room = resource.Vector{}
			}
			if indexed[n] != room {
				wrong = append(wrong, n.Spec.ID)
			}
			delete(indexed, n)
		}
		for n := range indexed {
			wrong = append(wrong, n.Spec.ID)
		}
	}
	slices.Sort(wrong)
	return wrong
}
