package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/packing"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// planByPacking packs a gang into the room that there would be if all that it may take were gone, and then
// picks the victims for that packing.
func (pr *preemptor) planByPacking(ps *pass, p *plan) bool {
	asks, scope := pr.cluster.hardestFirst(p.leader.app), p.leader.app.leaf.scope
	p.placing, p.suitable = asks[0], pr.suitableFor(ps, asks[0])
	nodes, _ := p.leader.nodesToPlanOn(pr.cluster.sortedNodes(), mostPlanned)
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !n.takesClaimsOf(p.leader) })
	slices.SortStableFunc(nodes, func(x, y *node) int { return cmp.Compare(len(x.containers), len(y.containers)) })
	rooms := make([]vector, len(nodes))
	for i, n := range nodes {
		room, lacked := n.future(scope), vec.Lacking(&p.leader.need().total, new(n.future(scope)))
		for _, c := range n.containers {
			if pr.ruleAgainst(p, c, lacked&vec.KindsOf(&c.ask.cost)&p.eligibility.queueUnder, lacked, p.lastStage) != "" {
				room.Add(new(withoutForeign(c.ask.size, c.draws, scope)))
			}
		}
		rooms[i], ps.work = atLeastZero(room), ps.work+len(n.containers)
	}
	// The fewer the nodes, the fewer the victims.
	found := packing.Result{Outcome: packing.Impossible}
	for count := 0; count < len(nodes) && found.Outcome != packing.Packed; {
		count = min(count+1+count/4, len(nodes))
		found = pack(asks, nodes[:count], rooms[:count])
		ps.work += found.Work
	}
	for _, at := range found.Assignments {
		for range at.Count {
			if !pr.planOn(ps, p, asks[at.Group], nodes[at.Node]) {
				return false
			}
		}
	}
	return found.Outcome == packing.Packed
}

// planOn claims room for one container on a given node, by the mildest rules that will do.
func (pr *preemptor) planOn(ps *pass, p *plan, k *ask, n *node) bool {
	p.placing, p.suitable = k, pr.suitableFor(ps, k)
	if k.lacks(n) == 0 {
		mayHave := n.holder() == p.leader || pr.mayHaveSpare(p, k, n)
		if mayHave {
			pr.claimOn(ps, p, k, n, nil)
		}
		return mayHave
	}
	for st := range p.lastStage + 1 {
		if victims, _ := pr.pickVictims(p, k, n, st, math.MaxInt); victims != nil {
			pr.claimOn(ps, p, k, n, victims)
			return true
		}
	}
	return false
}
