// Package prefetch asks the processor to bring memory into its cache ahead of need. A read that
// misses costs as much as some hundreds of instructions, but many that are asked for together cost
// little more than one. A prefetch changes nothing else, and never faults.
//
// The runtime has the instruction, and does not export it.
package prefetch

import "unsafe"

// dripBytes keeps within the two dozen cache lines that a processor has on their way at once. It
// drops a prefetch beyond those.
const dripBytes = 12 * 64

// Batch gathers addresses, to be fetched together. The zero value is empty.
type Batch struct {
	// The spans before next have been asked for.
	next, count int
	spans       [24]span
}

// span has no pointer, so it may reach past a value and keeps nothing alive.
type span struct{ start, size uintptr }

// Head adds the first bytes of a value, unless it is nil. A full batch takes no more.
func Head[T any](b *Batch, value *T, size uintptr) {
	if value != nil && uint(b.count) < uint(len(b.spans)) {
		b.spans[b.count] = span{uintptr(unsafe.Pointer(value)), size}
		b.count++
	}
}

// Value adds all of a value.
func Value[T any](b *Batch, value *T) { Head(b, value, unsafe.Sizeof(*value)) }

// Items adds the items of a slice.
func Items[T any](b *Batch, items []T) {
	if len(items) > 0 {
		Head(b, &items[0], uintptr(len(items))*unsafe.Sizeof(items[0]))
	}
}

// Fetch asks for all that is left, and empties the batch.
func (b *Batch) Fetch() {
	if b.next < b.count {
		allLines(&b.spans[b.next], b.count-b.next)
	}
	b.next, b.count = 0, 0
}

// Begin starts on a batch that is too large to fetch at once, with the first line of every span. The
// processor waits while it reads page tables, and this way it reads them side by side.
func (b *Batch) Begin() {
	if b.count > 0 {
		firstLines(&b.spans[0], b.count)
	}
}

// Drip asks for the next part of a batch that has begun. Calls should be some
// hundreds of instructions apart.
func (b *Batch) Drip() {
	if b.next < b.count {
		b.drip()
	}
}

func (b *Batch) drip() {
	first := b.next
	for bytes := uintptr(0); bytes < dripBytes && b.next < b.count; b.next++ {
		bytes += max(b.spans[b.next].size, 64)
	}
	allLines(&b.spans[first], b.next-first)
}
