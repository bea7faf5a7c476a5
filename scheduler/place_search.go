package scheduler

import "github.com/heddle-sched/heddle/scheduler/model"

// nodeSearch is one look for room.
type nodeSearch struct {
	// borrower, if set, may use held room.
	borrower *borrower
	// anyNode waives the wait for preferred nodes.
	anyNode bool
	// ruledOut is left with a limit that ruled out a node.
	ruledOut limit
}

// findNode returns the best node with room for one of the ask's containers, or nil.
func (pl *placer) findNode(k *ask, how *nodeSearch) (*node, nearness) {
	if !k.prefers && len(k.nodeStateList) == 0 && k.app.leaf.scope == nil && how.borrower == nil && !k.costVaries() {
		return k.pool.Find(&k.cost, nil), noPreference // It is what all the rest comes to, for most asks.
	}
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
	if how.borrower != nil && n != nil && !pl.backlog.lendsTo(n.holder(), how.borrower) {
		return false
	}
	l := k.limitOn(n)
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
	lent, allowed := how.borrower != nil, func(n *node) bool { return pl.allows(k, n, how) }
	if scope := k.app.leaf.scope; scope != nil {
		if n := k.pool.Subpool(rack, view{scope, lent}).Find(&k.cost, allowed); n != nil {
			return n
		}
	}
	switch p := k.pool.Subpool(rack, view{lent: lent}); {
	case !allowed(nil):
		return nil
	case lent:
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
