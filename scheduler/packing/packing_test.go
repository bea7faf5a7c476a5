package packing_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/packing"
)

// exists tries every node for every task.
func exists(groups []packing.Group, rooms []resource.Vector, group, placed, from int) bool {
	if group == len(groups) {
		return true
	}
	g := &groups[group]
	if placed == g.Count {
		return exists(groups, rooms, group+1, 0, -1)
	}
	for node := max(from, 0); node < len(rooms); node++ {
		cost := g.Size
		if node != from {
			cost.Add(&g.Overhead)
		}
		if left := slices.Clone(rooms); g.Suits(node) && cost.Fits(&left[node]) {
			left[node].Sub(&cost)
			if exists(groups, left, group, placed+1, node) {
				return true
			}
		}
	}
	return false
}

func TestASmallGangIsPackedIfAndOnlyIfItCanBe(t *testing.T) {
	outcomes := map[packing.Outcome]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		amount := func(least, most int) resource.Quantity { return resource.Quantity(least + random.IntN(most-least+1)) }
		rooms, groups := make([]resource.Vector, 1+random.IntN(4)), make([]packing.Group, 1+random.IntN(3))
		for i := range rooms {
			rooms[i] = resource.Vector{amount(4, 12), amount(4, 12)}
		}
		for i := range groups {
			barred := random.IntN(8)
			groups[i] = packing.Group{
				Size: resource.Vector{amount(1, 4), amount(0, 4)}, Overhead: resource.Vector{0, amount(0, 1)},
				Count: 1 + random.IntN(4), Suits: func(node int) bool { return node != barred },
			}
		}
		result := packing.Pack(groups, slices.Clone(rooms))
		outcomes[result.Outcome]++
		if want := exists(groups, rooms, 0, 0, -1); want != (result.Outcome == packing.Packed) || result.Outcome == packing.GaveUp {
			t.Fatalf("seed %d: outcome %d, and a packing exists: %t", seed, result.Outcome, want)
		}
		for _, at := range result.Assignments {
			g := &groups[at.Group]
			g.Count -= at.Count
			rooms[at.Node].AddTimes(&g.Size, -at.Count)
			rooms[at.Node].Sub(&g.Overhead)
			if slices.Min(rooms[at.Node][:]) < 0 || !g.Suits(at.Node) {
				t.Fatalf("seed %d: %+v does not fit", seed, at)
			}
		}
		if result.Outcome == packing.Packed && slices.ContainsFunc(groups, func(g packing.Group) bool { return g.Count != 0 }) {
			t.Fatalf("seed %d: not every task has a node", seed)
		}
	}
	if outcomes[packing.Packed] < 500 || outcomes[packing.Impossible] < 500 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

// Each node has an odd amount and every task an even one, so a unit is wasted on each, which no bound sees.
func TestAHardSearchGivesUpWithinItsBudget(t *testing.T) {
	rooms, groups := make([]resource.Vector, 30), make([]packing.Group, 30)
	for i := range rooms {
		size := resource.Quantity(100 + 2*i)
		rooms[i] = resource.Vector{3*size + 1}
		groups[i] = packing.Group{Size: resource.Vector{size}, Count: 3, Suits: func(int) bool { return true }}
	}
	groups = append(groups, packing.Group{Size: resource.Vector{2}, Count: 1, Suits: groups[0].Suits})
	if result := packing.Pack(groups, rooms); result.Outcome != packing.GaveUp || result.Work > 60_000 {
		t.Errorf("outcome %d after %d steps", result.Outcome, result.Work)
	}
}
