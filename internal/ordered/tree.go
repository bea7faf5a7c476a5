// Package ordered is a sorted set whose entries live inside the things that they order, so that
// changing a key allocates nothing. Each subtree carries a summary of its entries, which lets a
// search skip all those that cannot match. It is a treap, and deterministic.
//
// The B-tree libraries offer neither the summaries nor the updates in place.
package ordered

import (
	"iter"
	"unsafe"
)

// Key is a strict order. Entries with equal keys keep the order in which they were placed.
type Key[K any] interface{ Less(K) bool }

// Summary describes a set of entries. Merge must be associative and commutative.
type Summary[S any] interface {
	comparable
	Merge(S) S
}

// None is the summary of trees that are never searched.
type None struct{}

// Merge implements Summary.
func (None) Merge(None) None { return None{} }

// Entry is one value's place in at most one tree. It must not be copied while it is in one.
type Entry[K Key[K], S Summary[S], V any] struct {
	left, right, parent *Entry[K, S, V]
	// heat is the treap's heap key: no entry is hotter than its parent. It is 0 outside a tree.
	heat     uint32
	key      K
	own, sum S
	Value    V
}

// Tree is a set of entries in order of key. The zero value is empty.
type Tree[K Key[K], S Summary[S], V any] struct {
	root, first, last *Entry[K, S, V]
	size              int
	inserts           uint32
}

// Linked reports whether the entry is in a tree.
func (e *Entry[K, S, V]) Linked() bool { return e.heat != 0 }

// Key returns the key that the entry was last given.
func (e *Entry[K, S, V]) Key() K { return e.key }

// Own returns the summary that the entry was last given.
func (e *Entry[K, S, V]) Own() S { return e.own }

// Next returns the entry after e, or nil.
func (e *Entry[K, S, V]) Next() *Entry[K, S, V] {
	if e.right != nil {
		return e.right.leftmost()
	}
	for e.parent != nil && e.parent.right == e {
		e = e.parent
	}
	return e.parent
}

func (e *Entry[K, S, V]) previous() *Entry[K, S, V] {
	if e.left != nil {
		for e = e.left; e.right != nil; {
			e = e.right
		}
		return e
	}
	for e.parent != nil && e.parent.left == e {
		e = e.parent
	}
	return e.parent
}

func (e *Entry[K, S, V]) leftmost() *Entry[K, S, V] {
	for e.left != nil {
		e = e.left
	}
	return e
}

// Len returns the number of entries.
func (t *Tree[K, S, V]) Len() int { return t.size }

// Sum returns the summary of all the entries, which is the zero value if there are none.
func (t *Tree[K, S, V]) Sum() (sum S) {
	if t.root != nil {
		sum = t.root.sum
	}
	return sum
}

// First returns the entry with the lowest key, or nil.
func (t *Tree[K, S, V]) First() *Entry[K, S, V] { return t.first }

// After returns the first entry whose key is above the given one, or nil.
func (t *Tree[K, S, V]) After(key K) (found *Entry[K, S, V]) {
	for e := t.root; e != nil; {
		if key.Less(e.key) {
			found, e = e, e.left
		} else {
			e = e.right
		}
	}
	return found
}

// All yields the values in order. The loop may remove the current entry, but move none.
func (t *Tree[K, S, V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		for e := t.First(); e != nil; {
			next := e.Next()
			if !yield(e.Value) {
				return
			}
			e = next
		}
	}
}

// Find returns the first entry whose summary matches and whose value is accepted, or nil. If a
// summary matches, so must every summary that it is merged into. A nil accept takes any value.
func (t *Tree[K, S, V]) Find(matches func(*S) bool, accept func(V) bool) *Entry[K, S, V] {
	if first := t.first; first != nil && accept == nil && matches(&first.own) {
		return first
	}
	return t.root.find(matches, accept)
}

func (e *Entry[K, S, V]) find(matches func(*S) bool, accept func(V) bool) *Entry[K, S, V] {
	for ; e != nil && matches(&e.sum); e = e.right {
		if found := e.left.find(matches, accept); found != nil {
			return found
		}
		if matches(&e.own) && (accept == nil || accept(e.Value)) {
			return e
		}
	}
	return nil
}

// Put gives an entry its key and summary, and adds it to the tree or moves it there.
func (t *Tree[K, S, V]) Put(e *Entry[K, S, V], key K, own S) {
	if e.Linked() && t.staysPut(e, key) {
		e.key = key
		if e.own != own {
			e.own = own
			e.resumUpwards()
		}
		return
	}
	t.Remove(e)
	e.key, e.own, e.sum = key, own, own
	t.insert(e)
}

func (t *Tree[K, S, V]) staysPut(e *Entry[K, S, V], key K) bool {
	if t.size == 1 {
		return true
	}
	if e.key.Less(key) {
		return e == t.last || key.Less(t.last.key) && key.Less(e.Next().key)
	}
	if key.Less(e.key) {
		previous := e.previous()
		return previous == nil || !key.Less(previous.key)
	}
	return true
}

func (t *Tree[K, S, V]) insert(e *Entry[K, S, V]) {
	link := &t.root
	// Whoever has just been served mostly goes to the back, which needs no search.
	if t.last != nil && !e.key.Less(t.last.key) {
		e.parent, link = t.last, &t.last.right
	}
	for *link != nil {
		e.parent = *link
		if e.key.Less(e.parent.key) {
			link = &e.parent.left
		} else {
			link = &e.parent.right
		}
	}
	if t.first == nil || link == &t.first.left {
		t.first = e
	}
	if t.last == nil || link == &t.last.right {
		t.last = e
	}
	*link = e
	t.size++
	t.inserts++
	e.heat = scramble(t.inserts) | 1
	for e.parent != nil && e.parent.heat < e.heat {
		below := e.parent
		t.raise(e)
		below.resum()
	}
	e.resum()
	e.parent.resumUpwards()
}

// Remove takes the entry out of the tree, if it is there.
func (t *Tree[K, S, V]) Remove(e *Entry[K, S, V]) {
	if !e.Linked() {
		return
	}
	if t.first == e {
		t.first = e.Next()
	}
	if t.last == e {
		t.last = e.previous()
	}
	above := e.parent
	for e.left != nil && e.right != nil {
		if e.left.heat > e.right.heat {
			t.raise(e.left)
		} else {
			t.raise(e.right)
		}
	}
	heir := e.left
	if heir == nil {
		heir = e.right
	}
	t.replace(e, heir)
	for raised := e.parent; raised != above; raised = raised.parent {
		raised.resum()
	}
	above.resumUpwards()
	e.left, e.right, e.parent, e.heat = nil, nil, nil, 0
	t.size--
}

// raise rotates e above its parent, and leaves the summaries of both to the caller.
func (t *Tree[K, S, V]) raise(e *Entry[K, S, V]) {
	parent := e.parent
	t.replace(parent, e)
	var crossing *Entry[K, S, V]
	if parent.left == e {
		crossing = e.right
		parent.left, e.right = crossing, parent
	} else {
		crossing = e.left
		parent.right, e.left = crossing, parent
	}
	if crossing != nil {
		crossing.parent = parent
	}
	parent.parent = e
}

func (t *Tree[K, S, V]) replace(old, heir *Entry[K, S, V]) {
	switch {
	case old.parent == nil:
		t.root = heir
	case old.parent.left == old:
		old.parent.left = heir
	default:
		old.parent.right = heir
	}
	if heir != nil {
		heir.parent = old.parent
	}
}

func (e *Entry[K, S, V]) resum() (changed bool) {
	if unsafe.Sizeof(e.sum) == 0 { // The compiler knows, so trees without summaries pay nothing.
		return false
	}
	sum := e.own
	if e.left != nil {
		sum = sum.Merge(e.left.sum)
	}
	if e.right != nil {
		sum = sum.Merge(e.right.sum)
	}
	changed = sum != e.sum
	e.sum = sum
	return changed
}

func (e *Entry[K, S, V]) resumUpwards() {
	for e != nil && e.resum() {
		e = e.parent
	}
}

// scramble spreads a counter over all 32 bits, which balances a treap as well as chance does.
func scramble(n uint32) uint32 {
	wide := uint64(n) * 0x9e3779b97f4a7c15
	wide = (wide ^ wide>>32) * 0xd6e8feb86659fd93
	return uint32(wide >> 32)
}
