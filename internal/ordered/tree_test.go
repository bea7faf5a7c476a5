package ordered

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type number int

func (n number) Less(other number) bool { return n < other }

type entry = Entry[number, int]

func TestTreeAgreesWithASortedSlice(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var tree Tree[number, int]
		entries := make([]entry, 60)
		for step := range 1000 {
			i := random.IntN(len(entries))
			entries[i].Value = i
			if random.IntN(4) == 0 {
				tree.Remove(&entries[i])
			} else {
				tree.Put(&entries[i], number(random.IntN(100)*len(entries)+i))
			}

			var want []int
			for i := range entries {
				if entries[i].Linked() {
					want = append(want, i)
				}
			}
			slices.SortFunc(want, func(a, b int) int { return int(entries[a].Key() - entries[b].Key()) })
			if got := slices.Collect(tree.All()); !slices.Equal(got, want) || tree.Len() != len(want) {
				t.Fatalf("seed %d, step %d: order is %v (Len %d), want %v", seed, step, got, tree.Len(), want)
			}
			first := func(test func(i int) bool) *entry {
				if at := slices.IndexFunc(want, test); at >= 0 {
					return &entries[want[at]]
				}
				return nil
			}
			key := number(random.IntN(6000))
			if tree.After(key) != first(func(i int) bool { return entries[i].Key() > key }) {
				t.Fatalf("seed %d, step %d: After(%d) is wrong", seed, step, key)
			}
		}
	}
}

func TestTreeStaysShallowWhenFilledInOrder(t *testing.T) {
	var tree Tree[number, int]
	entries := make([]entry, 1<<14)
	for i := range entries {
		tree.Put(&entries[i], number(i))
	}
	for i := range entries {
		depth := 0
		for e := &entries[i]; e != nil; e = e.parent {
			depth++
		}
		if depth > 4*14 {
			t.Fatalf("entry %d is %d deep", i, depth)
		}
	}
}
