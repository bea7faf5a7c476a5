package scheduler

import (
	"math/bits"

	"github.com/heddle-sched/heddle/internal/ordered"
)

// classMask has a bit for each class. Every ordering in the queue tree carries the union of the
// masks below it, so closing a class, for the whole cluster or for one queue, is clearing one bit,
// however many asks wait in it. The search for the next request group then passes them all by.
type classMask struct{ low, high uint64 }

// alwaysOpen is the bit of the request groups that no class speaks for.
const alwaysOpen = 1

func (m *classMask) Absorb(other *classMask) { *m = m.with(*other) }

func (m *classMask) Covers(other *classMask) bool { return other.without(*m) == classMask{} }

func (m classMask) with(other classMask) classMask {
	return classMask{m.low | other.low, m.high | other.high}
}

func (m classMask) without(other classMask) classMask {
	return classMask{m.low &^ other.low, m.high &^ other.high}
}

func (m classMask) overlaps(other classMask) bool { return m.low&other.low|m.high&other.high != 0 }

func (m classMask) lowestBit() classMask {
	if m.low != 0 {
		return classMask{low: 1 << bits.TrailingZeros64(m.low)}
	}
	return classMask{high: m.high & -m.high}
}

// classKey is all that the nodes and the queues' limits care about in an ask.
type classKey struct {
	need *need
	view
	// starts is set if a grant would count against a limit on running apps.
	starts, master bool
	// holds sets holders apart, since room that is held under a limit is closed to all but them.
	holds bool
}

// class is the asks that share every verdict but that of their users' limits.
type class struct {
	classKey
	// bit is empty once the mask has run out. The class's request groups are then found by size.
	bit           classMask
	requestGroups int
	// short is 0 while the class is open. Otherwise at least so many more slots must come free.
	short int
	// parked holds the request groups that wait for room and that the bit does not speak for.
	parked waitlist
	// shutAt lists the queues whose limits have closed the bit, so that it can be used again.
	shutAt ordered.Set[*queue]
}

func (c *class) hasBit() bool { return c.bit != classMask{} }

func (bl *backlog) useClass(key classKey) *class {
	c := bl.classes[key]
	if c == nil {
		c = &class{classKey: key, bit: bl.freeBits.lowestBit()}
		bl.freeBits = bl.freeBits.without(c.bit)
		bl.classes[key] = c
		bl.countKindsDoneWithout(c, 1)
	}
	c.requestGroups++
	return c
}

func (bl *backlog) releaseClass(c *class) {
	c.requestGroups--
	if c.requestGroups > 0 {
		return
	}
	for _, q := range c.shutAt.Items() {
		q.shut = q.shut.without(c.bit)
	}
	bl.reopen(c)
	bl.freeBits = bl.freeBits.with(c.bit)
	bl.countKindsDoneWithout(c, -1)
	delete(bl.classes, c.classKey)
}

func (bl *backlog) countKindsDoneWithout(c *class, sign int) {
	for k := range bl.classesWithout {
		abstains := true
		for _, p := range c.need.parts {
			abstains = abstains && p.size[k] == 0
		}
		if abstains {
			bl.classesWithout[k] += sign
		}
	}
}

// closeClass notes that the nodes have no room for the class.
func (bl *backlog) closeClass(c *class, short int) {
	if c.short == 0 {
		c.short = short
	}
	bl.closed = bl.closed.with(c.bit)
	bl.roomSeekers.Add(c)
}

func (bl *backlog) reopen(c *class) {
	c.short = 0
	bl.closed = bl.closed.without(c.bit)
	bl.roomSeekers.Remove(c)
	bl.wake(&c.parked)
}
