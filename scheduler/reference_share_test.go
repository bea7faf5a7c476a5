package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

func (r *reference) maxUnder(q *queue, above portion) portion {
	for k, name := range r.s.kinds {
		if amount, set := q.Spec.Max.Amount(name); set {
			above[k] = min(above[k], resolve(amount, above[k]))
		}
	}
	return above
}

func resolve(amount config.Amount, whole float64) float64 {
	if amount.Relative {
		return whole * float64(amount.Percent) / 100
	}
	return float64(amount.Quantity)
}

func (r *reference) divide(parent *queue) {
	whole, children := r.share[parent], parent.children
	guarantees, fractions := make([]portion, len(children)), make([]float64, len(children))
	// give shrinks what the chosen children ask of a kind to fit in room, and returns what is left.
	give := func(k int, room float64, named bool, asks func(i int, amount config.Amount) float64) float64 {
		wants, total := make([]float64, len(children)), 0.0
		for i, child := range children {
			if amount, set := child.Spec.Guarantee.Amount(r.s.kinds[k]); set == named {
				wants[i] = asks(i, amount)
				total += wants[i]
			}
		}
		for i, want := range wants {
			if want > 0 {
				guarantees[i][k] = want * min(1, room/total)
			}
		}
		return max(room-total, 0)
	}
	var left portion
	for k := range whole {
		left[k] = give(k, whole[k], true, func(_ int, amount config.Amount) float64 { return resolve(amount, whole[k]) })
		for i := range children {
			if whole[k] > 0 {
				fractions[i] = max(fractions[i], guarantees[i][k]/whole[k])
			}
		}
	}
	for k := range whole {
		give(k, left[k], false, func(i int, _ config.Amount) float64 { return fractions[i] * whole[k] })
	}
	for i, child := range children {
		r.max[child], r.guarantee[child] = r.maxUnder(child, r.max[parent]), guarantees[i]
	}
	for k := 0; k < len(whole); k++ {
		at := func(child *queue, level float64) float64 {
			share := max(child.Spec.Weight*level, r.guarantee[child][k])
			if parent.Spec.Policy == config.FIFO {
				share = whole[k]
			} else if parent.Spec.Policy == config.Capacity && child.Spec.Guarantee.IsSet() {
				share = r.guarantee[child][k]
			}
			return min(share, r.max[child][k])
		}
		low, high := 0.0, 100*whole[k]
		for i := 0; i < 60 && high > 0; i++ {
			total, level := 0.0, (low+high)/2
			for _, child := range children {
				total += at(child, level)
			}
			if total > whole[k] {
				high = level
			} else {
				low = level
			}
		}
		for _, child := range children {
			share := r.share[child]
			if share[k] = vec.Snap(at(child, low)); share[k] < 1e-12*whole[k] {
				share[k] = 0 // Only the error of the search is left.
			}
			r.share[child] = share
		}
	}
	for _, child := range children {
		r.divide(child)
	}
}

// entitlements divides the cluster by demand, in a tree of fair and capacity queues that has no limits,
// nothing protected, and a share for everyone.
func (r *reference) entitlements() map[*queue]portion {
	demand := func(q *queue) vector {
		total := r.allocated(under(q))
		for _, a := range r.apps {
			for i := 0; i < len(a.asks) && q.contains(a.leaf); i++ {
				total.AddTimes(&a.asks[i].size, a.asks[i].pending)
			}
		}
		return total
	}
	entitled := map[*queue]portion{r.s.tree.root: r.cluster}
	for _, parent := range r.s.tree.root.subtree() {
		for k, whole := range entitled[parent] {
			at := func(child *queue, level float64) float64 {
				if parent.Spec.Policy == config.Capacity {
					return min(level*r.share[child][k], float64(demand(child)[k]))
				}
				return min(max(level*whole*child.Spec.Weight, r.guarantee[child][k]), float64(demand(child)[k]))
			}
			low, high := 0.0, 1000.0
			for i := 0; i < 60 && whole > 0; i++ {
				total, level := 0.0, (low+high)/2
				for _, child := range parent.children {
					total += at(child, level)
				}
				if total > whole {
					high = level
				} else {
					low = level
				}
			}
			for _, child := range parent.children {
				part := entitled[child]
				part[k] = at(child, low)
				entitled[child] = part
			}
		}
	}
	return entitled
}
