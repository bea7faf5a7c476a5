package ordered

import (
	"iter"
	"slices"
)

// Rank is a key of three numbers, which are compared in order. It is no type parameter because Go
// would then compare through an indirect call.
type Rank struct{ Major, Middle, Minor uint64 }

// Less reports whether r comes before other.
func (r Rank) Less(other Rank) bool {
	if r.Major != other.Major {
		return r.Major < other.Major
	}
	if r.Middle != other.Middle {
		return r.Middle < other.Middle
	}
	return r.Minor < other.Minor
}

// Summary points to a description of a set of values. The zero S describes none.
type Summary[S any] interface {
	*S
	// Absorb makes it describe the other's values too.
	Absorb(other *S)
	// Covers reports whether Absorb would change nothing.
	Covers(other *S) bool
}

// None is the summary of rankings that are never searched.
type None struct{}

// Absorb implements Summary.
func (*None) Absorb(*None) {}

// Covers implements Summary.
func (*None) Covers(*None) bool { return true }

// List is a Ranking without summaries.
type List[V any] = Ranking[None, *None, V]

// Place is where one value stands in at most one ranking. The zero value is in none.
type Place struct {
	rank   Rank
	ranked bool
}

// Rank returns the rank that the value was last given.
func (p *Place) Rank() Rank { return p.rank }

// Ranked reports whether the value is in a ranking.
func (p *Place) Ranked() bool { return p.ranked }

// Ranking is a set of values in order of rank, and among equal ranks in order of arrival. It is a
// B+ tree, so a small one is just a sorted slice. The zero value is empty.
type Ranking[S comparable, P Summary[S], V any] struct {
	root   page[S, P, V]
	size   int
	first  *V
	sum    S
	spares stock[S, P, V]
}

// Len returns the number of values.
func (r *Ranking[S, P, V]) Len() int { return r.size }

// Sum returns the summary of all the values.
func (r *Ranking[S, P, V]) Sum() S { return r.sum }

// First returns the value that comes first, or nil.
func (r *Ranking[S, P, V]) First() *V { return r.first }

// FirstRank returns the rank of the first value. There must be one.
func (r *Ranking[S, P, V]) FirstRank() Rank { return r.root.front()[0].rank }

// FirstSum returns the summary of the first value. There must be one.
func (r *Ranking[S, P, V]) FirstSum() S { return r.root.front()[0].sum }

// After returns the first value whose rank is above the given one, or nil.
func (r *Ranking[S, P, V]) After(rank Rank) *V { return r.root.after(rank) }

// All yields the values in order. The loop must not change the ranking.
func (r *Ranking[S, P, V]) All() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		r.root.each(func(p page[S, P, V]) bool { return p.yieldValues(yield) })
	}
}

// Summaries is All, with the summary that each value was given.
func (r *Ranking[S, P, V]) Summaries() iter.Seq2[*V, S] {
	return func(yield func(*V, S) bool) {
		r.root.each(func(p page[S, P, V]) bool {
			return !slices.ContainsFunc(p, func(c cell[S, P, V]) bool { return !yield(c.value, c.sum) })
		})
	}
}

// Find returns the first value whose summary matches and that is accepted, and its rank, or nil. If
// a summary matches, so must every summary that absorbs it. A nil accept takes any value.
func (r *Ranking[S, P, V]) Find(matches func(*S) bool, accept func(*V) bool) (*V, Rank) {
	if c := r.root.find(matches, accept); c != nil {
		return c.value, c.rank
	}
	return nil, Rank{}
}

// Put gives a value its rank and summary, and adds it to the ranking or moves it there.
func (r *Ranking[S, P, V]) Put(value *V, place *Place, rank Rank, sum S) {
	switch {
	case !place.ranked:
		r.add(&cell[S, P, V]{rank: rank, sum: sum, value: value})
	case r.size == 1:
		r.root[0].rank, r.root[0].sum, r.sum = rank, sum, sum
	case r.root[0].below == nil:
		if c := r.root.slide(value, rank); c.sum != sum {
			c.sum = sum
			r.root.resum(&r.sum, &c.sum)
		}
		r.first = r.root[0].value
	default:
		c := cell[S, P, V]{rank: rank, sum: sum, value: value}
		if r.root.move(&place.rank, &c, &r.sum) == missing {
			r.Remove(value, place)
			r.add(&c)
		}
		r.first = r.root.front()[0].value
	}
	place.rank, place.ranked = rank, true
}

func (r *Ranking[S, P, V]) add(c *cell[S, P, V]) {
	r.root.insert(c, &r.sum, &r.spares)
	if len(r.root) > pageSize {
		r.root = page[S, P, V]{{rank: r.root[pageSize].rank, below: new(r.root)}}
		r.root.split(0, c.rank, &r.spares)
	}
	r.size++
	r.first = r.root.front()[0].value
}

// Remove takes a value out of the ranking, if it is there.
func (r *Ranking[S, P, V]) Remove(value *V, place *Place) {
	if !place.ranked {
		return
	}
	r.root.remove(value, place.rank, &r.sum, &r.spares)
	for len(r.root) == 1 && r.root[0].below != nil {
		r.root = *r.root[0].below
	}
	place.ranked, r.first = false, nil
	r.size--
	if r.size > 0 {
		r.first = r.root.front()[0].value
	}
}
