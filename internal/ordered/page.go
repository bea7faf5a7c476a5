package ordered

import (
	"slices"
)

// pageSize is small enough to search a page from one end, which is where most changes fall.
const pageSize = 16

// page is a node of a Ranking's tree. It splits when it is over full and goes when it is empty.
// Thin pages are not merged: the height still grows only with the logarithm of the insertions.
type page[S comparable, P Summary[S], V any] []cell[S, P, V]

// cell is a value, or else stands for the page below it. Its rank then parts that page from the
// next: none in the one is higher, and none in the other lower.
type cell[S comparable, P Summary[S], V any] struct {
	rank  Rank
	sum   S
	value *V
	below *page[S, P, V]
}

// outcome is what a change below did to a page.
type outcome uint8

const (
	missing outcome = iota
	sumKept
	sumChanged
)

// stock keeps emptied pages, since a ranking whose values go round empties one for each that it fills.
// The first cell of each, past its length, links to the next.
type stock[S comparable, P Summary[S], V any] struct{ top *page[S, P, V] }

func (s *stock[S, P, V]) give(p *page[S, P, V]) { (*p)[:1][0].below, s.top = s.top, p }

func (s *stock[S, P, V]) take() *page[S, P, V] {
	p := s.top
	if p == nil {
		return new(make(page[S, P, V], 0, pageSize+1))
	}
	s.top = (*p)[:1][0].below
	return p
}

// standFor makes a cell stand for a page.
func (c *cell[S, P, V]) standFor(p *page[S, P, V], rank Rank) {
	*c = cell[S, P, V]{rank: rank, below: p}
	for i := range *p {
		P(&c.sum).Absorb(&(*p)[i].sum)
	}
}

// front returns the page that has the first values.
func (p page[S, P, V]) front() page[S, P, V] {
	for p[0].below != nil {
		p = *p[0].below
	}
	return p
}

// each yields the pages that have values.
func (p page[S, P, V]) each(yield func(page[S, P, V]) bool) bool {
	if len(p) == 0 || p[0].below == nil {
		return yield(p)
	}
	for i := range p {
		if !p[i].below.each(yield) {
			return false
		}
	}
	return true
}

func (p page[S, P, V]) yieldValues(yield func(*V) bool) bool {
	for i := range p {
		if !yield(p[i].value) {
			return false
		}
	}
	return true
}

func (p page[S, P, V]) after(rank Rank) *V {
	for i := range p {
		switch c := &p[i]; {
		case !rank.Less(c.rank):
		case c.below == nil:
			return c.value
		default:
			if value := c.below.after(rank); value != nil {
				return value
			}
		}
	}
	return nil
}

func (p page[S, P, V]) find(matches func(*S) bool, accept func(*V) bool) *cell[S, P, V] {
	for i := range p {
		switch c := &p[i]; {
		case !matches(&c.sum):
		case c.below != nil:
			if found := c.below.find(matches, accept); found != nil {
				return found
			}
		case accept == nil || accept(c.value):
			return c
		}
	}
	return nil
}

// insert may leave the page one over its size, for the caller to split.
func (p *page[S, P, V]) insert(c *cell[S, P, V], sum *S, spares *stock[S, P, V]) {
	cells := *p
	i := len(cells)
	for i > 0 && c.rank.Less(cells[i-1].rank) {
		i--
	}
	if len(cells) == 0 || cells[0].below == nil {
		cells = append(cells, cell[S, P, V]{})
		copy(cells[i+1:], cells[i:])
		cells[i], *p = *c, cells
		P(sum).Absorb(&cells[i].sum)
		return
	}
	if i == len(cells) {
		i--
		cells[i].rank = c.rank
	}
	above := &cells[i]
	above.below.insert(c, &above.sum, spares)
	P(sum).Absorb(&above.sum)
	if len(*above.below) > pageSize {
		p.split(i, c.rank, spares)
	}
}

// split halves the page below a cell. If the newest rank is its last, the page is left nearly full,
// since more are likely to follow that one.
func (p *page[S, P, V]) split(i int, newest Rank, spares *stock[S, P, V]) {
	left, right, bound := (*p)[i].below, spares.take(), (*p)[i].rank
	whole := *left
	at := len(whole) / 2
	if whole[len(whole)-1].rank == newest {
		at = len(whole) - 2
	}
	*left, *right = whole[:at], append(*right, whole[at:]...)
	clear(whole[at:])
	*p = slices.Insert(*p, i, cell[S, P, V]{})
	(*p)[i].standFor(left, whole[at-1].rank)
	(*p)[i+1].standFor(right, bound)
}

// remove takes a value out, and brings sum, which is the page's, up to date.
func (p *page[S, P, V]) remove(value *V, rank Rank, sum *S, spares *stock[S, P, V]) outcome {
	cells := *p
	for i := range cells {
		c := &cells[i]
		if c.below != nil && !c.rank.Less(rank) {
			switch result := c.below.remove(value, rank, &c.sum, spares); {
			case result == missing:
				continue // Equal ranks may go on in the next page.
			case len(*c.below) > 0 && result == sumKept:
				return sumKept
			case len(*c.below) > 0:
				return cells.resum(sum, &c.sum)
			}
			spares.give(c.below)
		} else if c.value != value {
			continue
		}
		copy(cells[i:], cells[i+1:])
		cells[len(cells)-1], *p = cell[S, P, V]{}, cells[:len(cells)-1]
		return p.resum(sum, nil)
	}
	return missing
}

// move replaces a value's cell, unless the new one belongs in another page.
func (p page[S, P, V]) move(from *Rank, to *cell[S, P, V], sum *S) outcome {
	if p[0].below == nil {
		switch c := p.slide(to.value, to.rank); {
		case c == nil:
			return missing
		case c.sum == to.sum:
			return sumKept
		default:
			c.sum = to.sum
			return p.resum(sum, &c.sum)
		}
	}
	for i := range p {
		c := &p[i]
		if c.rank.Less(*from) {
			continue
		}
		if to.rank != *from && (!to.rank.Less(c.rank) || i > 0 && to.rank.Less(p[i-1].rank)) {
			break
		}
		switch c.below.move(from, to, &c.sum) {
		case sumKept:
			return sumKept
		case sumChanged:
			return p.resum(sum, &c.sum)
		case missing: // Equal ranks may go on in the next page.
		}
	}
	return missing
}

// slide gives a value another rank within its page, and returns its cell, or nil if it has none.
func (p page[S, P, V]) slide(value *V, rank Rank) *cell[S, P, V] {
	from := 0
	for p[from].value != value {
		from++
		if from == len(p) {
			return nil
		}
	}
	at := from
	if p[from].rank.Less(rank) {
		for at = len(p) - 1; rank.Less(p[at].rank); {
			at--
		}
	} else if p[from].rank != rank {
		for at > 0 && rank.Less(p[at-1].rank) {
			at--
		}
	}
	c := &p[at]
	if at != from {
		sum := p[from].sum
		if at > from {
			copy(p[from:at], p[from+1:])
		} else {
			copy(p[at+1:], p[at:from])
		}
		c.sum, c.value = sum, value
	}
	c.rank = rank
	return c
}

// resum brings the page's sum up to date, after a cell has gone or its summary has changed to gained.
func (p page[S, P, V]) resum(sum, gained *S) outcome {
	// Mostly the cells are alike or the last has the most, and it alone shows that nothing was lost.
	if len(p) > 0 && P(&p[len(p)-1].sum).Covers(sum) {
		if gained == nil || P(sum).Covers(gained) {
			return sumKept
		}
		P(sum).Absorb(gained)
		return sumChanged
	}
	var none S
	before := *sum
	*sum = none
	for i := range p {
		P(sum).Absorb(&p[i].sum)
	}
	if *sum == before {
		return sumKept
	}
	return sumChanged
}
