package ordered

// Set is a set that, unlike a map, is walked in the same order in every run. The zero value is empty.
type Set[T comparable] struct {
	items []T
	slots map[T]int
}

// Len returns the number of items.
func (s *Set[T]) Len() int { return len(s.items) }

// Items returns the items, which are valid until the set changes.
func (s *Set[T]) Items() []T { return s.items }

// Copy returns the items, for a loop that changes the set.
func (s *Set[T]) Copy() []T { return append([]T(nil), s.items...) }

// Has reports whether an item is in the set.
func (s *Set[T]) Has(item T) bool {
	_, present := s.slots[item]
	return present
}

// Add puts an item last, unless it is there already.
func (s *Set[T]) Add(item T) {
	if s.Has(item) {
		return
	}
	if s.slots == nil {
		s.slots = map[T]int{}
	}
	s.slots[item] = len(s.items)
	s.items = append(s.items, item)
}

// Remove takes an item out, if it is there. The last item takes its place.
func (s *Set[T]) Remove(item T) {
	if slot, present := s.slots[item]; present {
		s.slots[SwapOut(&s.items, slot)] = slot
		delete(s.slots, item)
	}
}

// Put adds an item or removes it.
func (s *Set[T]) Put(item T, present bool) {
	if present {
		s.Add(item)
	} else {
		s.Remove(item)
	}
}

// SwapOut removes the item in a slot by moving the last one there, and returns that one.
func SwapOut[T any](items *[]T, slot int) (moved T) {
	last := len(*items) - 1
	moved = (*items)[last]
	(*items)[slot] = moved
	clear((*items)[last:])
	*items = (*items)[:last]
	return moved
}
