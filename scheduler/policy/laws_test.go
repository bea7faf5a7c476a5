package policy_test

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/capacity"
	"github.com/heddle-sched/heddle/scheduler/fair"
	"github.com/heddle-sched/heddle/scheduler/fifo"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

const tolerance = 1e-6

func forEachPolicy(t *testing.T, law func(t *testing.T, p policy.Policy, random *rand.Rand)) {
	for name, p := range map[string]policy.Policy{"capacity": capacity.Policy{}, "fair": fair.Policy{}, "fifo": fifo.Policy{}} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 3000 {
				law(t, p, random)
			}
		})
	}
}

// divided returns random children of a parent of 100, with their shares and entitlements.
func divided(p policy.Policy, random *rand.Rand) (children []policy.Child, entitlement float64) {
	children = make([]policy.Child, 1+random.IntN(5))
	for i := range children {
		c := &children[i]
		c.Weight, c.Max = float64(random.IntN(4))/2, float64(random.IntN(150))
		if c.Guaranteed = random.IntN(2) == 0; c.Guaranteed {
			c.Guarantee = float64(random.IntN(21))
		}
		c.Demand = min(c.Max, float64(random.IntN(80)))
		c.Floor = min(c.Demand, float64(random.IntN(2)*random.IntN(7)))
	}
	entitlement = float64(30 + random.IntN(120))
	p.Share(100, children)
	p.Entitle(entitlement, children, oneAppEach(children))
	return children, entitlement
}

func oneAppEach(children []policy.Child) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for i, child := range children {
			if !yield(i, child.Demand) {
				return
			}
		}
	}
}

func TestAShareLiesBetweenGuaranteeAndMax(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		children, _ := divided(p, random)
		for _, c := range children {
			if !(c.Share >= min(c.Guarantee, c.Max) && c.Share <= min(c.Max, 100)) {
				t.Fatalf("%+v, among %+v", c, children)
			}
		}
	})
}

func TestEntitlementsLieBetweenFloorAndDemandAndWasteNothing(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		children, whole := divided(p, random)
		var given, demand float64
		for _, c := range children {
			if !(c.Entitlement >= c.Floor && c.Entitlement <= c.Demand) {
				t.Fatalf("%+v, among %+v", c, children)
			}
			given, demand = given+c.Entitlement, demand+c.Demand
		}
		if math.Abs(given-min(whole, demand)) > tolerance {
			t.Fatalf("gave %v of %v to %+v", given, whole, children)
		}
	})
}

func TestWantingLessCostsSiblingsNothing(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		before, whole := divided(p, random)
		after := slices.Clone(before)
		after[0].Demand = max(after[0].Floor, after[0].Demand/2)
		p.Entitle(whole, after, oneAppEach(after))
		for i := 1; i < len(after); i++ {
			if after[i].Entitlement < before[i].Entitlement-tolerance {
				t.Fatalf("child %d lost: from %+v to %+v", i, before, after)
			}
		}
	})
}

func TestAGrantNeverMovesAChildForwardAndTiesGoToTheOlder(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		allocated := resource.Vector{resource.Quantity(random.IntN(50))}
		standing := policy.Standing{
			Allocated: allocated[:], Weight: float64(random.IntN(3)), First: policy.Seniority{Age: 1},
			Guarantee: &policy.Portion{float64(random.IntN(2) * 20)},
			Share:     &policy.Portion{float64(random.IntN(2) * 30)},
			Cluster:   &policy.Portion{100},
		}
		before := p.Rank(&standing)
		younger := standing
		younger.First.Age++
		if !before.Less(p.Rank(&younger)) {
			t.Fatalf("%+v does not come before its younger twin", before)
		}
		allocated[0]++
		if after := p.Rank(&standing); after.Less(before) {
			t.Fatalf("rank went from %+v to %+v", before, after)
		}
	})
}
