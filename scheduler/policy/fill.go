package policy

import (
	"slices"
	"sort"

	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Part is one taker in a Fill. Floor <= Cap.
type Part struct {
	Weight, Floor, Cap float64
	Got                float64
}

func (p *Part) at(level float64) float64 { return min(max(p.Weight*level, p.Floor), p.Cap) }

// Fill gives each part Weight x level, held between its floor and its cap, at the level where the
// parts add up to whole. It returns what is left because every part with a weight is at its cap.
// Floors that add up to more than whole shrink pro rata.
func Fill(whole float64, parts []Part) (left float64) {
	var floors, caps float64
	for i := range parts {
		p := &parts[i]
		p.Got = p.Floor
		if p.Weight > 0 {
			p.Got = p.Cap
		}
		floors += p.Floor
		caps += p.Got
	}
	switch {
	case caps <= whole:
		return vec.Remainder(whole, caps)
	case vec.Remainder(whole, floors) == 0:
		for i := range parts {
			parts[i].Got = parts[i].Floor
			if vec.Remainder(floors, whole) > 0 {
				parts[i].Got = vec.Snap(parts[i].Floor * (whole / floors))
			}
		}
	default:
		fillBetween(whole, parts)
	}
	return 0
}

// fillBetween finds the two neighbouring levels, among those at which some part leaves its floor
// or reaches its cap, that enclose the answer. Between them the total is linear.
func fillBetween(whole float64, parts []Part) {
	levels := make([]float64, 1, 2*len(parts)+1)
	for _, p := range parts {
		if p.Weight > 0 {
			levels = append(levels, p.Floor/p.Weight, p.Cap/p.Weight)
		}
	}
	slices.Sort(levels)
	above := 1 + sort.Search(len(levels)-2, func(i int) bool {
		var total float64
		for j := range parts {
			total += parts[j].at(levels[i+1])
		}
		return total >= whole
	})
	low, high := levels[above-1], levels[above]
	rising := func(p *Part) bool { return p.Weight > 0 && p.Floor/p.Weight <= low && p.Cap/p.Weight >= high }

	rest, weights := whole, 0.0
	for i := range parts {
		if p := &parts[i]; rising(p) {
			weights += p.Weight
		} else {
			p.Got = vec.Snap(p.at(low))
			rest -= p.Got
		}
	}
	for i := range parts {
		if p := &parts[i]; rising(p) {
			p.Got = min(max(vec.Snap(rest*p.Weight/weights), p.Floor), p.Cap)
		}
	}
}

// FillThenSpill is Fill, after which the parts with no weight divide what is left by their
// second weights, so that nothing stays idle while a part could use it.
func FillThenSpill(whole float64, parts []Part, second func(i int) float64) {
	for _, weight := range []func(int) float64{second, func(int) float64 { return 1 }} {
		if Fill(whole, parts) == 0 {
			return
		}
		wanting := false
		for i := range parts {
			p := &parts[i]
			p.Floor, p.Weight = p.Got, weight(i)
			wanting = wanting || p.Got < p.Cap
		}
		if !wanting {
			return
		}
	}
	Fill(whole, parts)
}
