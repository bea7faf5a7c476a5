package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// candidate is a container that passes its check, with what makes it a better or worse pick.
type candidate struct {
	*container
	rule model.ClaimRule
	// worth is how much of the shortfall it makes up, for each container that goes.
	worth float64
}

// mostFalseStarts bounds how often the picking on one node begins again.
const mostFalseStarts = 4

// pickVictims returns victims that make room for the ask on a node, and how many containers they
// come to, if that is fewer than beat. It leaves the ledger as it found it.
func (pr *preemptor) pickVictims(p *plan, k *ask, n *node, st stage, beat int) (picks []candidate, count int) {
	if !pr.couldMakeRoom(p, k, n, k.lacks(n), st) {
		return nil, 0
	}
	// A large first pick can leave its owner nothing more to spare, where two smaller would do.
	var avoid []vector
	for range mostFalseStarts {
		picks, enough := pr.pickGreedily(p, k, n, st, beat, avoid)
		for _, c := range picks {
			pr.giveBack(c.victims())
			count += c.victimCount()
		}
		switch {
		case enough && count < beat:
			return picks, count
		case enough || len(picks) == 0:
			return nil, 0
		}
		avoid, count = append(avoid, picks[0].ask.size), 0
	}
	return nil, 0
}

// pickGreedily marks the best victim, again and again, and says whether that made enough room.
func (pr *preemptor) pickGreedily(p *plan, k *ask, n *node, st stage, beat int, avoid []vector) (picks []candidate, enough bool) {
	lacked := k.lacks(n)
	for lacks := lacked; lacks != 0; lacks = k.lacks(n) {
		var best *candidate
		for _, c := range n.containers {
			if c.victimCount() >= beat || slices.Contains(avoid, c.ask.size) {
				continue
			}
			if rule := pr.ruleAgainst(p, c, lacked, lacks, st); rule != "" {
				if next := (&candidate{c, rule, c.worth(k, lacks)}); best == nil || pr.compareCandidates(p, next, best) < 0 {
					best = next
				}
			}
		}
		if best == nil {
			return picks, false
		}
		pr.take(p, *best)
		picks = append(picks, *best)
		if len(n.containers) > mostCompared {
			picks = pr.pickSiblings(p, k, picks, lacked, st)
		}
	}
	// Give back those that later picks made needless. Each that is left then passes its check all
	// the more, with fewer picked before it.
	for i := len(picks) - 2; i >= 0; i-- {
		if pr.isNeedless(picks[i].victims(), func() bool { return k.lacks(n) == 0 }) {
			pr.giveBack(picks[i].victims())
			picks = slices.Delete(picks, i, i+1)
		}
	}
	return picks, true
}

// pickSiblings adds more of the last pick's ask, for as long as they help, without comparing each with the rest.
func (pr *preemptor) pickSiblings(p *plan, k *ask, picks []candidate, lacked vec.Set, st stage) []candidate {
	last := picks[len(picks)-1]
	for _, c := range slices.Backward(last.node.containers) {
		if c.ask == last.ask && pr.ruleAgainst(p, c, lacked, k.lacks(c.node), st) == last.rule {
			picks = append(picks, candidate{container: c, rule: last.rule})
			pr.take(p, picks[len(picks)-1])
		}
	}
	return picks
}

// victimCount is the number of containers that go if c does.
func (c *container) victimCount() int {
	if a := c.ask.app; a.gang {
		return a.AllocatedContainers()
	}
	return 1
}

// couldMakeRoom spares the cost of picking on a node where all that may be taken is too little.
func (pr *preemptor) couldMakeRoom(p *plan, k *ask, n *node, lacked vec.Set, st stage) bool {
	scope := k.app.leaf.scope
	most := n.future(scope)
	for _, c := range n.containers {
		// A gang's other members come along, whatever their own checks say.
		if c.ask.app.gang && !c.marked || pr.ruleAgainst(p, c, lacked, lacked, st) != "" {
			yield := c.yield(scope)
			most.Add(&yield)
		}
	}
	return vec.Lacking(k.claimCost(n), &most) == 0
}

func (c *container) worth(k *ask, lacks vec.Set) float64 {
	scope := k.app.leaf.scope
	future := c.node.future(scope)
	short, yield := minus(*k.claimCost(c.node), &future), c.yield(scope)
	if a := c.ask.app; a.gang {
		for _, other := range c.node.containers {
			if other != c && other.ask.app == a {
				yield.Add(&other.ask.size)
			}
		}
	}
	return coverage(yield, &short, lacks) / float64(c.victimCount())
}

// coverage adds up, over the kinds that are lacking, the part of the shortfall that is made up.
func coverage(yield vector, short *vector, lacks vec.Set) (total float64) {
	for kind := range short {
		if lacks.Has(kind) {
			total += min(float64(yield[kind])/float64(short[kind]), 1)
		}
	}
	return total
}

func (pr *preemptor) compareCandidates(p *plan, x, y *candidate) int {
	if order := cmp.Or(
		cmp.Compare(reachOf(x.rule), reachOf(y.rule)),
		compareBools(x.ask.master, y.ask.master),
		cmp.Compare(y.worth, x.worth),
	); order != 0 {
		return order
	}
	own, first, second := p.leader.app.leaf, x.ask.app, y.ask.app
	order := 0
	if first.leaf != second.leaf {
		order = cmp.Or(compareBools(first.leaf == own, second.leaf == own), compareBy(
			pr.tree.excessOf(&first.leaf.Account, &first.leaf.Entitlement), pr.tree.excessOf(&second.leaf.Account, &second.leaf.Entitlement)))
	} else if first != second {
		_, firstOver := pr.victimGroupOf(first)
		_, secondOver := pr.victimGroupOf(second)
		order = compareBy(firstOver, secondOver)
	}
	return cmp.Or(order, compareVictims(x.container, y.container))
}

func reachOf(rule model.ClaimRule) reach {
	switch rule {
	case model.ByGuarantee, model.ByShare:
		return crossing
	case model.ByNodeShare:
		return amongSuitable
	case model.ByRelocation:
		return relocating
	default:
		return sparingOwners
	}
}

// take marks a victim, and all its gang, so that every later check deducts it.
func (pr *preemptor) take(p *plan, victim candidate) {
	if victim.rule == model.ByRelocation {
		pr.anyRelocating = true
		pr.restarts.add(victim.container, pr.restartNode(p, victim.container))
	}
	for _, c := range victim.victims() {
		pr.marks.setMarked(c, true)
		pr.countOnSuitable(c.ask, c.node, -1, 0)
	}
}

// giveBack undoes take.
func (pr *preemptor) giveBack(containers []*container) {
	for _, c := range containers {
		pr.marks.setMarked(c, false)
		pr.countOnSuitable(c.ask, c.node, 1, 0)
		pr.restarts.remove(c)
	}
}

// isNeedless reports whether a condition would hold if the marked containers stayed.
func (pr *preemptor) isNeedless(containers []*container, enough func() bool) bool {
	pr.marks.setAllMarked(containers, false)
	defer pr.marks.setAllMarked(containers, true)
	return enough()
}
