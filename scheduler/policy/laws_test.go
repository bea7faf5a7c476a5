package policy_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/capacity"
	"github.com/heddle-sched/heddle/scheduler/fair"
	"github.com/heddle-sched/heddle/scheduler/fifo"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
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

func oneAppEach(children []policy.Child) policy.AppsBelow {
	var apps []policy.App
	for i, child := range children {
		apps = append(apps, policy.App{Seniority: policy.Seniority{Age: uint64(i)}, Child: i, Demand: &resource.Vector{resource.Quantity(child.Demand)}})
	}
	return policy.AppsBelow{List: func() []policy.App { return apps }}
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
		usage := policy.Usage{
			Allocated: allocated[:], Weight: float64(random.IntN(3)), First: policy.Seniority{Age: 1},
			Guarantee: &vec.Portion{float64(random.IntN(2) * 20)},
			Share:     &vec.Portion{float64(random.IntN(2) * 30)},
			Cluster:   &vec.Portion{100},
		}
		before := p.Rank(&usage)
		younger := usage
		younger.First.Age++
		if !before.Less(p.Rank(&younger)) {
			t.Fatalf("%+v does not come before its younger twin", before)
		}
		allocated[0]++
		if after := p.Rank(&usage); after.Less(before) {
			t.Fatalf("rank went from %+v to %+v", before, after)
		}
	})
}

func TestAChildMayReclaimItsGuaranteeAndNoMoreThanItsEntitlement(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		children, _ := divided(p, random)
		for _, c := range children {
			if most := p.Reclaimable(&c); most > c.Entitlement || most < min(c.Guarantee, c.Entitlement) {
				t.Fatalf("%+v may reclaim %v", c, most)
			}
		}
	})
}

func TestAGrantNeverMovesAnAppForwardAndTiesGoToTheOlder(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		app, held := policy.Seniority{Priority: random.Int32N(3), Age: 1}, resource.Quantity(random.IntN(3))
		rank := func(app policy.Seniority, held resource.Quantity, cluster float64) policy.Rank {
			return p.RankApp(app, []resource.Quantity{held}, &vec.Portion{cluster})
		}
		before := rank(app, held, 100)
		if !before.Less(rank(policy.Seniority{Priority: app.Priority, Age: 2}, held, 100)) || rank(app, held+1, 100).Less(before) {
			t.Fatalf("%+v, holding %d, is out of order", app, held)
		}
		if before.Load == 0 && before != rank(app, held, 7) {
			t.Fatalf("%+v has no load, and moved with the size of the cluster", app)
		}
	})
}

func TestAppsAreEntitledWithinTheirDemandsAndWasteNothing(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		apps, whole := make([]policy.Part, 1+random.IntN(5)), float64(random.IntN(100))
		for i := range apps {
			apps[i].Cap = float64(random.IntN(50))
		}
		p.EntitleApps(whole, apps)
		var given, demand float64
		for _, app := range apps {
			if app.Got < 0 || app.Got > app.Cap {
				t.Fatalf("%+v, among %+v", app, apps)
			}
			given, demand = given+app.Got, demand+app.Cap
		}
		if math.Abs(given-min(whole, demand)) > tolerance {
			t.Fatalf("gave %v of %v to %+v", given, whole, apps)
		}
	})
}

func TestOnlyALeafsOwnRulesAreUsedAndOnlyByThoseWhoAreOwed(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, p policy.Policy, random *rand.Rand) {
		toss := func() bool { return random.IntN(2) == 0 }
		var leaf config.Queue
		leaf.Users.MinShare, leaf.Preemption.ByPriority = config.Percent(25*random.IntN(2)), toss()
		claimant := policy.Claimant{Rules: p.Rules(&leaf), Under: vec.Set(random.IntN(4)), WithinUserShare: toss(), AppPriority: random.Int32N(3)}
		victim := policy.Victim{SameUser: toss(), Priority: random.Int32N(3), Lacked: vec.Set(1 + random.IntN(3))}
		allowed := map[model.ClaimRule]bool{
			"":                true,
			model.ByFairShare: claimant.FairShare && victim.Lacked.Within(claimant.Under),
			model.ByMinShare:  claimant.MinShare && claimant.WithinUserShare && !victim.SameUser,
			model.ByPriority:  claimant.Priority && victim.Priority < claimant.AppPriority,
		}
		if rule := p.RuleAgainst(&claimant, victim); !allowed[rule] {
			t.Fatalf("%+v takes from %+v by %s", claimant, victim, rule)
		}
	})
}
