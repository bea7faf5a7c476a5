package metrics

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Integrals has quantities over time, for each position of a vector.
type Integrals [resource.MaxKinds]model.Integral

func integralsOf(seconds *vec.Portion) (all Integrals) {
	for k, amount := range seconds {
		all[k] = model.IntegralOfSeconds(amount)
	}
	return all
}

// Seconds returns the quantities times seconds.
func (all *Integrals) Seconds() (seconds vec.Portion) {
	for k, i := range all {
		seconds[k] = i.Seconds()
	}
	return seconds
}

// Accrue adds an amount that was held for some time.
func (all *Integrals) Accrue(amount *resource.Vector, elapsed time.Duration) {
	for k, quantity := range amount {
		if quantity > 0 {
			all[k].Add(model.IntegralOf(int64(quantity), elapsed))
		}
	}
}

// History holds the counters that queues have and users do not.
type History struct {
	Grants [NoPreference + 1]uint64
	// Used is all that was allocated, and Lost what preemption threw away.
	Used, Lost Integrals
	// Starved is the time for which any leaf in the subtree was starved.
	Starved time.Duration
}

func (h *History) add(other *History) {
	for i := range h.Grants {
		h.Grants[i] += other.Grants[i]
	}
	for k := range h.Used {
		h.Used[k].Add(other.Used[k])
		h.Lost[k].Add(other.Lost[k])
	}
	h.Starved += other.Starved
}

func (h History) since(earlier *History) History {
	for i := range h.Grants {
		h.Grants[i] -= earlier.Grants[i]
	}
	for k := range h.Used {
		h.Used[k] = h.Used[k].Since(earlier.Used[k])
		h.Lost[k] = h.Lost[k].Since(earlier.Lost[k])
	}
	h.Starved -= earlier.Starved
	return h
}

func (h *History) forgetKind(k int) {
	h.Used[k], h.Lost[k] = model.Integral{}, model.Integral{}
}

// rearranged moves each kind to its position in another table, and leaves out those that have none.
func (h *History) rearranged(from, to *vec.Kinds) *History {
	moved := &History{Grants: h.Grants, Starved: h.Starved}
	for k, name := range from.Names() {
		if at := slices.Index(to[:], name); at >= 0 {
			moved.Used[at], moved.Lost[at] = h.Used[k], h.Lost[k]
		}
	}
	return moved
}

// Tally is all the counters of a queue, or what one user added to them in a period.
type Tally struct {
	model.Counters
	History
}

func (t *Tally) add(other *Tally) {
	t.Add(&other.Counters)
	t.History.add(&other.History)
}
