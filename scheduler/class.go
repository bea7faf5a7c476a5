package scheduler

import "math/bits"

// classMask has a bit for each class. Every ordering in the queue tree carries the union of the
// masks below it, so closing a class, for the whole cluster or for one queue, is clearing one bit,
// however many asks wait in it. The search for the next line then passes them all by.
type classMask struct{ low, high uint64 }

// alwaysOpen is the bit of the lines that no class speaks for.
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
	// scope decides which reserved slices may be used.
	scope *queue
	// starts is set if a grant would count against a limit on running apps.
	starts, master bool
}

// class is the asks that share every verdict but that of their users' limits.
type class struct {
	classKey
	// bit is empty once the mask has run out. The class's lines are then parked one by one.
	bit   classMask
	lines int
	// short is 0 while the class is open. Otherwise at least so many more seats must come free.
	short int
	// parked holds the lines that wait for room and that the bit does not speak for.
	parked waitlist
	// shutAt lists the queues whose limits have closed the bit, so that it can be used again.
	shutAt roster[*queue]
}

func (c *class) hasBit() bool { return c.bit != classMask{} }

func (s *Scheduler) useClass(key classKey) *class {
	c := s.classes[key]
	if c == nil {
		c = &class{classKey: key, bit: s.freeBits.lowestBit()}
		s.freeBits = s.freeBits.without(c.bit)
		s.classes[key] = c
		s.countAbstainer(c, 1)
	}
	c.lines++
	return c
}

func (s *Scheduler) releaseClass(c *class) {
	if c.lines--; c.lines > 0 {
		return
	}
	for _, q := range c.shutAt.items {
		q.shut = q.shut.without(c.bit)
	}
	s.reopen(c)
	s.freeBits = s.freeBits.with(c.bit)
	s.countAbstainer(c, -1)
	delete(s.classes, c.classKey)
}

func (s *Scheduler) countAbstainer(c *class, sign int) {
	for k := range s.abstainers {
		abstains := true
		for _, p := range c.need.parts {
			abstains = abstains && p.size[k] == 0
		}
		if abstains {
			s.abstainers[k] += sign
		}
	}
}

// closeClass notes that the nodes have no room for the class.
func (s *Scheduler) closeClass(c *class, short int) {
	if c.short == 0 {
		c.short = short
	}
	s.closed = s.closed.with(c.bit)
	s.roomSeekers.add(c)
}

func (s *Scheduler) reopen(c *class) {
	c.short = 0
	s.closed = s.closed.without(c.bit)
	s.roomSeekers.remove(c)
	s.wake(&c.parked)
}

// offerFreedRoom wakes the work that the nodes which gained room could now take. Opening a class
// costs nothing until its turn comes, so the room is spent in policy order and no herd forms.
func (s *Scheduler) offerFreedRoom() {
	if len(s.freed) == 0 {
		return
	}
	for _, n := range s.freed {
		n.freed = false
		s.reindex(n)
		if !n.ready {
			continue
		}
		for i := len(s.roomSeekers.items) - 1; i >= 0; i-- {
			c := s.roomSeekers.items[i]
			seats := c.need.seatsOn(n, s.room(n, c.scope, nil))
			if seats > 0 && seats >= c.short {
				s.reopen(c)
			} else {
				c.short -= seats
			}
		}
		for _, f := range n.footholds {
			s.followUp(f)
		}
	}
	s.freed = emptied(s.freed)
	// A gang may make up the rest of its number anywhere.
	for _, a := range s.promisedGangs.items {
		s.nudge(a.lead)
	}
	s.wake(&s.parked)
}

// seatsOn returns an upper bound on the tasks of the need that go into a node's room.
func (n *need) seatsOn(host *node, room vector) (seats int) {
	for _, p := range n.parts {
		if fit := p.seatsIn(room); fit > 0 && host.isIn(p.pool) {
			seats += fit
		}
	}
	return seats
}
