package config

import (
	"fmt"
	"math"

	"github.com/heddle-sched/heddle/resource"
)

// bounds is what the file alone says of one kind in one queue, whatever the cluster's size.
type bounds struct {
	// leastShare and mostMax are parts of the cluster.
	leastShare, mostMax Percent
	// shareCap and maxCap are quantities that the share and the max cannot pass, or infinite.
	shareCap, maxCap float64
}

func clusterBounds() bounds {
	return bounds{leastShare: 100, mostMax: 100, shareCap: math.Inf(1), maxCap: math.Inf(1)}
}

// under applies a queue's own max.
func (b bounds) under(queue *Queue, kind resource.Name) bounds {
	switch most, ok := queue.Max.Amount(kind); {
	case ok && most.Relative:
		b.mostMax, b.maxCap = Percent(most.Percent.Of(float64(b.mostMax))), partOfCap(most.Percent, b.maxCap)
	case ok:
		b.leastShare, b.maxCap = 0, min(b.maxCap, float64(most.Quantity))
	}
	b.leastShare, b.shareCap = min(b.leastShare, b.mostMax), min(b.shareCap, b.maxCap)
	return b
}

// promised applies a child's guarantee to its parent's bounds.
func (b bounds) promised(child, parent *Queue, kind resource.Name) bounds {
	guarantee, ok := child.Guarantee.Amount(kind)
	if parent.Policy != FIFO {
		b.leastShare = Percent(guarantee.Percent.Of(float64(b.leastShare)))
	}
	switch {
	case !ok || parent.Policy != Capacity:
	case guarantee.Relative:
		b.shareCap = partOfCap(guarantee.Percent, b.shareCap)
	default:
		b.shareCap = min(b.shareCap, float64(guarantee.Quantity))
	}
	return b
}

func partOfCap(part Percent, limit float64) float64 {
	if part == 0 {
		return 0 // even of no limit
	}
	return part.Of(limit)
}

// sizes warns of guarantees of one kind that can never be met.
func (w *warner) sizes(parent *Queue, kind resource.Name, outer bounds) {
	var total float64
	for _, child := range parent.Children {
		promised := outer.promised(child, parent, kind)
		inner := promised.under(child, kind)
		guarantee, ok := child.Guarantee.Amount(kind)
		_, named := child.Guarantee.Kinds[kind]
		_, capped := child.Max.Kinds[kind]
		const remedy = "lower the guarantee or raise the max"
		switch at := place(child, parent, "guarantee"); {
		case !ok:
		case !guarantee.Relative && float64(guarantee.Quantity) > inner.maxCap:
			w.add(at, fmt.Sprintf("the guarantee of %s is above the %s that max allows",
				describe(kind, guarantee.Quantity), describe(kind, resource.Quantity(inner.maxCap))), remedy)
		case !guarantee.Relative:
			total += float64(guarantee.Quantity)
		case promised.leastShare <= inner.mostMax+tolerance:
		case named || capped:
			w.add(at, fmt.Sprintf("the guarantee comes to %s of the cluster's %s, and max allows %s",
				promised.leastShare.format(), kind, inner.mostMax.format()), remedy)
		case !w.said[child]: // Both cover every kind, and once is enough.
			w.said[child] = true
			w.add(at, fmt.Sprintf("the guarantee comes to %s of the cluster, and max allows %s",
				promised.leastShare.format(), inner.mostMax.format()), remedy)
		}
		w.sizes(child, kind, inner)
	}
	if total > outer.shareCap {
		w.add(place(parent, nil, ""),
			fmt.Sprintf("its children are guaranteed more %s than its share of at most %s, so their guarantees will shrink",
				kind, resource.FormatQuantity(kind, resource.Quantity(outer.shareCap))),
			"lower their guarantees, or raise this queue's")
	}
}

// starved warns of queues with no share of cpu or memory, but not again of those under them.
func (w *warner) starved(parent *Queue, cpu, memory bounds) {
	cpuTaken, memoryTaken := taken(parent, resource.CPU, cpu), taken(parent, resource.Memory, memory)
	for _, child := range parent.childrenAndTemplate() {
		kinds := "cpu or memory"
		cause, remedy := whyNoShare(child, parent, resource.CPU, cpuTaken)
		switch memoryCause, memoryRemedy := whyNoShare(child, parent, resource.Memory, memoryTaken); {
		case cause == "" && memoryCause == "":
			w.starved(child,
				cpu.promised(child, parent, resource.CPU).under(child, resource.CPU),
				memory.promised(child, parent, resource.Memory).under(child, resource.Memory))
			continue
		case cause == "":
			kinds, cause, remedy = "memory", memoryCause, memoryRemedy
		case memoryCause == "":
			kinds = "cpu"
		}
		w.add(place(child, parent, ""), fmt.Sprintf("the queue has no share of %s, because %s", kinds, cause), remedy)
	}
}

// claims is how much of a parent's share of one kind its children's guarantees take, at least.
type claims struct {
	// named comes from guarantees that name the kind, and implied from those that leave it out.
	named, implied Percent
}

func taken(parent *Queue, kind resource.Name, outer bounds) (c claims) {
	for _, child := range parent.Children {
		switch guarantee, ok := child.Guarantee.Amount(kind); {
		case ok && guarantee.Relative:
			c.named += guarantee.Percent
		case ok && outer.shareCap > 0:
			c.named += Percent(100 * float64(guarantee.Quantity) / outer.shareCap)
		case !ok:
			var largest Percent
			for _, other := range child.Guarantee.Kinds {
				largest = max(largest, other.Percent)
			}
			c.implied += largest
		}
	}
	return c
}

func (a Amount) isZero() bool { return a.Percent == 0 && a.Quantity == 0 }

// whyNoShare returns an empty cause if the child has, or may have, a share of the kind.
func whyNoShare(child, parent *Queue, kind resource.Name, c claims) (cause, remedy string) {
	const full = 100 - tolerance
	const siblings = "its siblings' guarantees take all of it"
	const makeRoom = "lower theirs, unless this queue should run only on idle capacity"
	if most, ok := child.Max.Amount(kind); ok && most.isZero() {
		return "its max is 0", "raise the max, or set state: stopped to close the queue"
	}
	guarantee, named := child.Guarantee.Amount(kind)
	var implied bool
	for _, other := range child.Guarantee.Kinds {
		implied = implied || !named && !other.isZero()
	}
	switch {
	case parent.Policy == FIFO, !guarantee.isZero(), implied && c.named < full:
		return "", ""
	case implied:
		return siblings, makeRoom
	case parent.Policy == Capacity && child.Guarantee.IsSet():
		return "its guarantee comes to 0", "raise or remove the guarantee, unless this queue should run only on idle capacity"
	case child.Weight == 0:
		return "its weight is 0", "raise the weight, unless this queue should run only on idle capacity"
	case c.named+c.implied >= full:
		return siblings, makeRoom
	}
	return "", ""
}
