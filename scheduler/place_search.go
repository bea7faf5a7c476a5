package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// nodeSearch is one look for room.
type nodeSearch struct {
	// borrower, if set, may use held room.
	borrower *borrower
	// anyNode waives the wait for preferred nodes.
	anyNode bool
	// failedOn has nodes to pass over, because the task has failed there.
	failedOn []model.NodeID
	// ruledOut is left with a limit that ruled out a node.
	ruledOut limit
}

// findNode returns the best node with room for one of the ask's containers, or nil.
func (pl *placer) findNode(k *ask, how *nodeSearch) (*node, nearness) {
	failures := k.app.failures
	if !k.prefers && len(k.nodeStateList) == 0 && k.view(how.borrower != nil) == (view{}) && failures == nil && len(k.group.Avoid) == 0 && !k.costVaries() {
		return k.pool.Find(&k.cost, nil), noPreference // It is what all the rest comes to, for most asks.
	}
	if failures != nil && len(k.again) > 0 && k.claims+k.holds == 0 {
		// If it has failed on every node with room, at least it does not go straight back to the last.
		failedOn := failures.nodesOf(k, k.again[0])
		for _, how.failedOn = range [...][]model.NodeID{failedOn, failedOn[max(len(failedOn)-1, 0):]} {
			n, near := pl.findNearest(k, how)
			how.failedOn = nil
			if n != nil {
				return n, near
			}
		}
	}
	return pl.findNearest(k, how)
}

// findNearest looks at the nodes that the ask prefers, then their racks, then the rest.
func (pl *placer) findNearest(k *ask, how *nodeSearch) (*node, nearness) {
	if !k.prefers {
		return pl.searchRack(k, "", how), noPreference
	}
	// A gang's promised room is a packing that is known to work, so it comes before wishes.
	if k.app.gang && k.claims+k.holds > 0 {
		if n := pl.searchCandidates(k, "", how); n != nil {
			return n, pl.cluster.nearness(k, n)
		}
	}
	for _, id := range k.group.Prefer.Nodes {
		if n := pl.cluster.nodes[id]; n != nil && n.isIn(k.pool) && pl.cluster.fitsOn(k, n, how.borrower != nil) && pl.allows(k, n, how) {
			return n, onNode
		}
	}
	reach := pl.cluster.reach(k)
	if how.anyNode {
		reach = anywhere
	}
	if reach >= inRack {
		for _, rack := range pl.cluster.preferredRacks(k) {
			if n := pl.searchRack(k, rack, how); n != nil {
				return n, inRack
			}
		}
	}
	if reach == anywhere {
		return pl.searchRack(k, "", how), anywhere
	}
	return nil, anywhere
}

// allows reports whether holds and limits let the ask use a node. A nil node stands for any on which
// it has no executor and no slice.
func (pl *placer) allows(k *ask, n *node, how *nodeSearch) bool {
	switch {
	case n == nil:
	case k.avoids(n) || k.fills(n) || slices.Contains(how.failedOn, n.Spec.ID):
		return false
	case how.borrower != nil && !pl.backlog.lendsTo(n.holder(), n.plannedStart, how.borrower) && !pl.cluster.fitsOn(k, n, false):
		return false
	}
	l := k.limitOn(n, how.borrower)
	if l.binds() {
		how.ruledOut = l
	}
	return !l.binds()
}

// searchRack looks in a rack, or with none in all: where the ask has an executor or a promise, then in
// the slices reserved for it, then anywhere.
func (pl *placer) searchRack(k *ask, rack model.Rack, how *nodeSearch) *node {
	if n := pl.searchCandidates(k, rack, how); n != nil {
		return n
	}
	v, allowed := k.view(how.borrower != nil), func(n *node) bool { return pl.allows(k, n, how) }
	if v.scope != nil {
		if n := k.pool.Subpool(rack, v).Find(&k.cost, allowed); n != nil {
			return n
		}
	}
	v.scope = nil
	switch p := k.pool.Subpool(rack, v); {
	case !allowed(nil):
		return nil
	case v.lent || k.app.failures != nil || len(k.group.Avoid) > 0 || k.perNode > 0:
		return p.Find(&k.cost, allowed)
	default:
		return p.Find(&k.cost, nil)
	}
}

// searchCandidates returns a node where the ask has an executor or a promise, and room, or nil.
func (pl *placer) searchCandidates(k *ask, rack model.Rack, how *nodeSearch) *node {
	for ns := range k.candidates.All() {
		switch n := ns.node; {
		case !pl.cluster.fitsOn(k, n, how.borrower != nil):
			k.candidates.Remove(&ns.candidate)
		case n.isIn(k.pool) && (rack == "" || rack == n.Spec.Rack) && pl.allows(k, n, how):
			return n
		}
	}
	return nil
}
