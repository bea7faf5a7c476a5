package ordered

import "iter"

// Key is a strict order. Entries with equal keys keep the order in which they were placed.
type Key[K any] interface{ Less(K) bool }

// Entry is one value's place in at most one tree. It must not be copied while it is in one.
type Entry[K Key[K], V any] struct {
	left, right, parent *Entry[K, V]
	// heat is the treap's heap key: no entry is hotter than its parent. It is 0 outside a tree.
	heat  uint32
	key   K
	Value V
}

// Tree is a set of entries in order of key. It is a treap. The zero value is empty.
type Tree[K Key[K], V any] struct {
	root, first, last *Entry[K, V]
	size              int
	inserts           uint32
}

// Linked reports whether the entry is in a tree.
func (e *Entry[K, V]) Linked() bool { return e.heat != 0 }

// Key returns the key that the entry was last given.
func (e *Entry[K, V]) Key() K { return e.key }

// Next returns the entry after e, or nil.
func (e *Entry[K, V]) Next() *Entry[K, V] {
	if e.right != nil {
		return e.right.leftmost()
	}
	for e.parent != nil && e.parent.right == e {
		e = e.parent
	}
	return e.parent
}

func (e *Entry[K, V]) previous() *Entry[K, V] {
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

func (e *Entry[K, V]) leftmost() *Entry[K, V] {
	for e.left != nil {
		e = e.left
	}
	return e
}

// Len returns the number of entries.
func (t *Tree[K, V]) Len() int { return t.size }

// First returns the entry with the lowest key, or nil.
func (t *Tree[K, V]) First() *Entry[K, V] { return t.first }

// After returns the first entry whose key is above the given one, or nil.
func (t *Tree[K, V]) After(key K) (found *Entry[K, V]) {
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
func (t *Tree[K, V]) All() iter.Seq[V] {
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

// Put gives an entry its key, and adds it to the tree or moves it there.
func (t *Tree[K, V]) Put(e *Entry[K, V], key K) {
	if e.Linked() && t.staysPut(e, key) {
		e.key = key
		return
	}
	t.Remove(e)
	e.key = key
	t.insert(e)
}

func (t *Tree[K, V]) staysPut(e *Entry[K, V], key K) bool {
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

func (t *Tree[K, V]) insert(e *Entry[K, V]) {
	link := &t.root
	// Ids and deadlines mostly go to the back, which needs no search.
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
		t.raise(e)
	}
}

// Remove takes the entry out of the tree, if it is there.
func (t *Tree[K, V]) Remove(e *Entry[K, V]) {
	if !e.Linked() {
		return
	}
	if t.first == e {
		t.first = e.Next()
	}
	if t.last == e {
		t.last = e.previous()
	}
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
	e.left, e.right, e.parent, e.heat = nil, nil, nil, 0
	t.size--
}

// raise rotates e above its parent.
func (t *Tree[K, V]) raise(e *Entry[K, V]) {
	parent := e.parent
	t.replace(parent, e)
	var crossing *Entry[K, V]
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

func (t *Tree[K, V]) replace(old, heir *Entry[K, V]) {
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

// scramble spreads a counter over all 32 bits, which balances a treap as well as chance does.
func scramble(n uint32) uint32 {
	wide := uint64(n) * 0x9e3779b97f4a7c15
	wide = (wide ^ wide>>32) * 0xd6e8feb86659fd93
	return uint32(wide >> 32)
}
