package scheduler

// roster is a set that, unlike a map, is walked in the same order in every run.
type roster[T comparable] struct {
	items []T
	slots map[T]int
}

func (r *roster[T]) add(item T) {
	if _, present := r.slots[item]; present {
		return
	}
	if r.slots == nil {
		r.slots = map[T]int{}
	}
	r.slots[item] = len(r.items)
	r.items = append(r.items, item)
}

func (r *roster[T]) remove(item T) {
	slot, present := r.slots[item]
	if !present {
		return
	}
	r.slots[swapOut(&r.items, slot)] = slot
	delete(r.slots, item)
}

func (r *roster[T]) set(item T, present bool) {
	if present {
		r.add(item)
	} else {
		r.remove(item)
	}
}

// snapshot returns the items, for a loop that changes the set.
func (r *roster[T]) snapshot() []T { return append([]T(nil), r.items...) }

// swapOut removes the item in a slot by moving the last one there, and returns that one.
func swapOut[T any](items *[]T, slot int) (moved T) {
	last := len(*items) - 1
	moved = (*items)[last]
	(*items)[slot] = moved
	clear((*items)[last:])
	*items = (*items)[:last]
	return moved
}

// emptied returns the slice with no items and its memory kept, unless a burst left it large.
func emptied[T any](items []T) []T {
	const worthKeeping = 1 << 16
	if cap(items) > worthKeeping {
		return nil
	}
	clear(items)
	return items[:0]
}

func compareBy[K interface{ Less(K) bool }](x, y K) int {
	switch {
	case x.Less(y):
		return -1
	case y.Less(x):
		return 1
	}
	return 0
}

// compareBools puts false first.
func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case y:
		return -1
	}
	return 1
}
