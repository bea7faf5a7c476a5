// Package vec is the arithmetic on resource vectors that the scheduler's packages share: which kind
// is at which position, sets of kinds, and amounts with fractions.
package vec

import (
	"math"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The positions of the kinds that are always known.
const (
	CPU = iota
	Memory
	GPU
	BuiltIn
)

// Bounds that keep every sum in the ledger far from overflow.
const (
	MaxPerApp   resource.Quantity = 1 << 58
	MaxPerNode  resource.Quantity = 1 << 52
	MaxInLedger resource.Quantity = 1 << 61
	Unlimited   resource.Quantity = math.MaxInt64
)

// Kinds says which kind is where in a vector. The free positions come last, and have no name.
type Kinds [resource.MaxKinds]resource.Name

// BuiltInKinds returns the table that a cluster starts with.
func BuiltInKinds() Kinds { return Kinds{resource.CPU, resource.Memory, resource.GPU} }

// Knows reports whether a kind has a position.
func (t *Kinds) Knows(name resource.Name) bool { return name != "" && slices.Contains(t[:], name) }

// Names returns the kinds that have a position.
func (t *Kinds) Names() []resource.Name {
	if free := slices.Index(t[:], ""); free >= 0 {
		return t[:free]
	}
	return t[:]
}

// Vector converts a list, leaving out the kinds that are not known.
func (t *Kinds) Vector(list resource.List) (v resource.Vector) {
	for k, name := range t.Names() {
		v[k] = list[name]
	}
	return v
}

// Limit converts a list in which a kind that is left out has no limit.
func (t *Kinds) Limit(list resource.List) (v resource.Vector) {
	for k, name := range t {
		v[k] = Unlimited
		if amount, listed := list[name]; listed {
			v[k] = amount
		}
	}
	return v
}

// List converts a vector, leaving out the kinds that are 0.
func (t *Kinds) List(v *resource.Vector) resource.List {
	list := resource.List{}
	for k, name := range t {
		if v[k] != 0 {
			list[name] = v[k]
		}
	}
	return list
}

// Amounts converts a portion to what reports show.
func (t *Kinds) Amounts(p Portion) model.Amounts {
	return (&model.Totals{Kinds: *t}).Amounts(new(t.Units().Figures(&p)))
}

func (t *Kinds) String() string {
	var names []string
	for _, name := range t.Names() {
		names = append(names, string(name))
	}
	return strings.Join(names, ", ")
}

// Units has how many quantities make a figure of 1, for each kind that is known.
type Units []float64

// Units returns those of the known kinds.
func (t *Kinds) Units() (u Units) {
	for _, name := range t.Names() {
		u = append(u, float64(name.Unit()))
	}
	return u
}

// Figures converts a portion to cores, bytes and counts.
func (u Units) Figures(p *Portion) (f model.Figures) {
	for k, unit := range u {
		f[k] = p[k] / unit
	}
	return f
}

// Whole is Figures for a vector.
func (u Units) Whole(v *resource.Vector) model.Figures { return u.Figures(new(PortionOf(v))) }

// Only is List for the given kinds, even if they are 0.
func (t *Kinds) Only(v *resource.Vector, kinds Set) resource.List {
	list := resource.List{}
	for k, name := range t {
		if kinds.Has(k) {
			list[name] = v[k]
		}
	}
	return list
}
