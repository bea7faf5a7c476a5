package scheduler

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

type (
	quantity = resource.Quantity
	vector   = resource.Vector
	portion  = policy.Portion
)

// The positions of the kinds that are always known.
const (
	cpuKind = iota
	memoryKind
	gpuKind
	builtInKinds
)

// Bounds that keep every sum in the ledger far from overflow.
const (
	maxPerApp   resource.Quantity = 1 << 58
	maxPerNode  resource.Quantity = 1 << 52
	maxInLedger resource.Quantity = 1 << 61
	unlimited   resource.Quantity = math.MaxInt64
)

// kindTable says which kind is where in a vector. A free position has no name.
type kindTable [resource.MaxKinds]resource.Name

func (t *kindTable) knows(name resource.Name) bool { return name != "" && slices.Contains(t[:], name) }

// vector converts a list, leaving out the kinds that are not known.
func (t *kindTable) vector(list resource.List) (v vector) {
	for k, name := range t {
		if name != "" {
			v[k] = list[name]
		}
	}
	return v
}

// plainVector is vector, and reports whether the list has only known kinds and nothing negative.
func (t *kindTable) plainVector(list resource.List) (v vector, plain bool) {
	found := 0
	for k := 0; k < len(t) && found < len(list); k++ {
		if amount, listed := list[t[k]]; listed && amount >= 0 && t[k] != "" {
			v[k], found = amount, found+1
		}
	}
	return v, found == len(list)
}

// limit converts a list in which a kind that is left out has no limit.
func (t *kindTable) limit(list resource.List) (v vector) {
	for k, name := range t {
		var listed bool
		if v[k], listed = list[name]; !listed {
			v[k] = unlimited
		}
	}
	return v
}

func (t *kindTable) list(v *vector) resource.List {
	list := resource.List{}
	for k, name := range t {
		if v[k] != 0 {
			list[name] = v[k]
		}
	}
	return list
}

// units has how many quantities make a figure of 1, for each kind that is known.
type units []float64

func (t *kindTable) units() (u units) {
	for k := 0; k < len(t) && t[k] != ""; k++ {
		u = append(u, float64(t[k].Unit()))
	}
	return u
}

func (u units) figures(p *portion) (f model.Figures) {
	for k, unit := range u {
		f[k] = p[k] / unit
	}
	return f
}

func (u units) whole(v *vector) model.Figures { return u.figures(new(policy.PortionOf(v))) }

func (t *kindTable) amounts(p portion) model.Amounts {
	return (&model.Books{Kinds: *t}).Amounts(new(t.units().figures(&p)))
}

func (t *kindTable) String() string {
	var names []string
	for _, name := range t {
		if name != "" {
			names = append(names, string(name))
		}
	}
	return strings.Join(names, ", ")
}

// withKinds returns the table with the given kinds in it, for adoptKinds to put in force. When
// it is full, kinds that nothing uses any more give up their places.
func (s *Scheduler) withKinds(names, keep []resource.Name, field string) (kindTable, error) {
	table := s.kinds
	for _, name := range names {
		if table.knows(name) {
			continue
		}
		k := slices.Index(table[:], "")
		for old := builtInKinds; k < 0 && old < len(table); old++ {
			if !slices.Contains(names, table[old]) && !slices.Contains(keep, table[old]) && !s.kindInUse(old) {
				k = old
			}
		}
		if k < 0 {
			return table, model.Refuse(model.Exhausted, field, "no room for resource %q: a cluster has at most %d kinds, and these are in use: %s",
				name, resource.MaxKinds, &table)
		}
		table[k] = name
	}
	return table, nil
}

func (s *Scheduler) kindInUse(k int) bool {
	for _, n := range s.nodes {
		if n.capacity[k] != 0 || slices.ContainsFunc(n.slices, func(sl *slice) bool { return sl.size[k] != 0 }) {
			return true
		}
	}
	for key := range s.shapes {
		if key.size[k] != 0 || key.executor[k] != 0 {
			return true
		}
	}
	return false
}

func (s *Scheduler) adoptKinds(table kindTable) {
	for k := range table {
		if table[k] != s.kinds[k] {
			s.sharesMoved = true
			for _, q := range s.queues {
				q.usedSeconds[k], q.lostSeconds[k] = 0, 0
			}
		}
	}
	s.kinds = table
	for s.width < len(table) && table[s.width] != "" {
		s.width++
	}
}

// kindSet has one bit for each position.
type kindSet uint32

func (set kindSet) has(k int) bool { return set&(1<<k) != 0 }

func (set kindSet) count() int { return bits.OnesCount32(uint32(set)) }

func (set kindSet) within(other kindSet) bool { return set&^other == 0 }

func kindsOf(v *vector) (set kindSet) {
	for k, amount := range v {
		if amount > 0 {
			set |= 1 << k
		}
	}
	return set
}

// lacking returns the kinds that are wanted, and of which room has too little.
func lacking(want, room *vector) (set kindSet) {
	for k := range want {
		if want[k] > 0 && want[k] > room[k] {
			set |= 1 << k
		}
	}
	return set
}

// timesFits returns how many of size go into room.
func timesFits(size, room *vector) int {
	times := resource.Quantity(math.MaxInt32)
	for k := range size {
		if size[k] > 0 {
			times = min(times, max(room[k], 0)/size[k])
		}
	}
	return int(times)
}

func plus(a vector, b *vector) vector {
	a.Add(b)
	return a
}

func minus(a vector, b *vector) vector {
	a.Sub(b)
	return a
}

func times(v *vector, count int) (product vector) {
	product.AddTimes(v, count)
	return product
}

func atLeastZero(v vector) vector {
	v.RaiseTo(&vector{})
	return v
}

// wholePart rounds a portion down, after scaling it.
func wholePart(p *portion, scale float64) (v vector) {
	for k, amount := range p {
		if amount != 0 {
			v[k] = resource.Quantity(min(policy.Snap(amount*scale), float64(maxInLedger)))
		}
	}
	return v
}

// endsWithin reports whether held is at most the ceiling on all the given kinds.
func endsWithin(held vector, ceiling *portion, kinds kindSet) bool {
	for k := range held {
		if kinds.has(k) && float64(held[k]) > ceiling[k] {
			return false
		}
	}
	return true
}

// kindsUnder returns the kinds of which less is held than the bar.
func kindsUnder(held vector, bar *portion) (set kindSet) {
	for k := range held {
		if float64(held[k]) < bar[k] {
			set |= 1 << k
		}
	}
	return set
}

func scaled(p portion, factor float64) portion {
	for k, amount := range p {
		if amount != 0 {
			p[k] = policy.Snap(amount * factor)
		}
	}
	return p
}
