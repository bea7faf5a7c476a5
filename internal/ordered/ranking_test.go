package ordered

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type flags uint32

func (f *flags) Absorb(other *flags) { *f |= *other }

func (f *flags) Covers(other *flags) bool { return *other&^*f == 0 }

type runner struct {
	place Place
	flag  flags
	even  bool
}

func TestRankingAgreesWithASortedSlice(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Few ranks make runs of equal ones that span pages.
		runners, ranks := make([]runner, []int{12, 60, 700}[seed%3]), []uint64{3, 100}[seed%2]
		anyRank := func() Rank { return Rank{random.Uint64N(ranks), random.Uint64N(2), random.Uint64N(2)} }
		var ranking Ranking[flags, *flags, runner]
		var want []*runner
		for step := range 4000 {
			r, rank := &runners[random.IntN(len(runners))], anyRank()
			if len(want) > 0 && random.IntN(3) == 0 {
				r = want[0]
			}
			if random.IntN(4) == 0 {
				rank = r.place.Rank()
			}
			// It fills and empties by turns.
			removes := random.IntN(10) < []int{1, 9}[step/1000%2]
			if removes || !r.place.Ranked() || rank != r.place.Rank() {
				want = slices.DeleteFunc(want, func(other *runner) bool { return other == r })
				if !removes {
					at := slices.IndexFunc(want, func(other *runner) bool { return rank.Less(other.place.Rank()) })
					want = slices.Insert(want, (at+len(want)+1)%(len(want)+1), r)
				}
			}
			if r.flag, r.even = 1<<random.IntN(32), random.IntN(2) == 0; removes {
				ranking.Remove(r, &r.place)
			} else {
				ranking.Put(r, &r.place, rank, r.flag)
			}

			if got := slices.Collect(ranking.All()); !slices.Equal(got, want) || ranking.Len() != len(want) {
				t.Fatalf("seed %d, step %d: the order is wrong: %d values (Len %d), want %d", seed, step, len(got), ranking.Len(), len(want))
			}
			first := func(test func(*runner) bool) *runner {
				if at := slices.IndexFunc(want, test); at >= 0 {
					return want[at]
				}
				return nil
			}
			var sum flags
			for r, flag := range ranking.Summaries() {
				if sum |= r.flag; flag != r.flag {
					t.Fatalf("seed %d, step %d: a value has summary %b, want %b", seed, step, flag, r.flag)
				}
			}
			if ranking.Sum() != sum {
				t.Fatalf("seed %d, step %d: Sum is %b, want %b", seed, step, ranking.Sum(), sum)
			}
			flag, rank := flags(1<<random.IntN(32)), anyRank()
			found, _ := ranking.Find(func(f *flags) bool { return *f&flag != 0 }, func(r *runner) bool { return r.even })
			if found != first(func(r *runner) bool { return r.flag == flag && r.even }) {
				t.Fatalf("seed %d, step %d: Find missed the first even value with flag %b", seed, step, flag)
			}
			if ranking.After(rank) != first(func(r *runner) bool { return rank.Less(r.place.Rank()) }) {
				t.Fatalf("seed %d, step %d: After(%v) is wrong", seed, step, rank)
			}
			if ranking.First() != first(func(*runner) bool { return true }) || len(want) > 0 && (ranking.FirstRank() != want[0].place.Rank() || ranking.FirstSum() != want[0].flag) {
				t.Fatalf("seed %d, step %d: First is wrong", seed, step)
			}
		}
	}
}

func TestRankingStaysShallowAsValuesGoRound(t *testing.T) {
	var ranking List[runner]
	runners := make([]runner, 4096)
	random := rand.New(rand.NewPCG(1, 0))
	for step := range 100 * len(runners) {
		r := &runners[step%len(runners)]
		ranking.Put(r, &r.place, Rank{Major: uint64(step + random.IntN(len(runners)))}, None{})
	}
	height := 1
	for p := ranking.root; p[0].below != nil; p = *p[0].below {
		height++
	}
	if height > 5 {
		t.Fatalf("%d values are %d pages deep", len(runners), height)
	}
}
