package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// adviseOnRoom says what would help where no setting of the queue file is known to make room.
func (ex *explainer) adviseOnRoom(o obstacle) (remedies []model.Remedy) {
	k, d := o.ask, ex.diagnose(o)
	var p explain.Prospects
	switch o.reason {
	case model.NeverFits, model.Preempting, model.Held, model.AvoidingNodes, model.TasksPerNode:
	case model.NodesUnavailable:
		if o.node.hasPlannedDrain() {
			p.BeforeDrain = o.node.drainAt.Sub(ex.soonestRoom(k))
		}
	case model.Recovering:
		d.Nodes = ex.cluster.missingNodes()
	case model.Reserved:
		p = ex.reservationInTheWay(k, o.node, o.lasts)
	case model.UserShare:
		remedies = raiseMinShare(o.limit.userUsage)
		fallthrough
	default:
		if n, short := ex.nearestFit(k, o.waitsFor); n != nil {
			p.Node, p.Short = n.Spec.ID, ex.kinds.List(&short)
		}
		p.Preemption = ex.preemptionProspect(k)
	}
	return append(remedies, model.Remedy{Text: d.Advice(&p)})
}

func (ex *explainer) reservationInTheWay(k *ask, n *node, evenEmpty bool) explain.Prospects {
	room := ex.cluster.roomFor(k, n)
	if evenEmpty {
		room = n.usableWhenEmpty(k.app.leaf.scope)
	}
	short := atLeastZero(minus(k.need().total, &room))
	for _, sl := range slices.Backward(n.slices) {
		part := short
		part.LowerTo(&sl.idle)
		if !part.IsZero() && !sl.serves(k.app.leaf.scope) {
			return explain.Prospects{Short: ex.kinds.List(&part), ReservedFor: sl.owners.String()}
		}
	}
	return explain.Prospects{}
}

func (cl *cluster) missingNodes() (missing []model.NodeID) {
	for _, n := range cl.restricted.Items() {
		if n.missing {
			missing = append(missing, n.Spec.ID)
		}
	}
	slices.Sort(missing)
	return missing
}

// raiseMinShare returns nothing for a user who holds more than any share could be.
func raiseMinShare(u *userUsage) []model.Remedy {
	var part float64
	for k, held := range *u.Allocated() {
		if held > 0 {
			part = max(part, float64(held+1)/u.queue.userBasis[k])
		}
	}
	raised := *u.queue.Spec
	raised.Users.MinShare = config.Percent(hundredthsUp(100 * part / raised.Users.Weight(u.user)))
	if part > 1 || raised.Users.MinShare > 100 {
		return nil
	}
	change := u.queue.change(model.SettingUserMinShare, u.queue.Spec, &raised)
	change.User = u.user
	return change.Remedies()
}

// preemptionProspect says whether preemption will help the ask, if anything is owed to it.
func (ex *explainer) preemptionProspect(k *ask) explain.Preemption {
	a, leaf, settings := k.app, k.app.leaf, &ex.config.Preemption
	ex.tree.entitle()
	isOver := func(q *queue) bool {
		return q != leaf && q.apps.Len() > 0 && ex.tree.excessOf(&q.Account, &q.Entitlement) > 0
	}
	p, since := explain.Preemption{Queue: leaf.path(), Enabled: settings.Enabled && !settings.ObserveOnly}, k.since
	switch cost := k.leastCost(); {
	case k.barsClaim():
		return explain.Preemption{}
	case leaf.isStarved() && slices.ContainsFunc(ex.tree.root.subtree(), isOver):
		since = ex.now // If no cycle has found it starved yet, the next one will.
		if leaf.starved {
			since = max(leaf.starvedSince, k.since)
		}
	case leaf.rules.FairShare && leaf.claimsWithin() && vec.EndsWithin(plus(*a.Allocated(), cost), new(a.fairShare()), vec.KindsOf(cost)):
		p.WithinLeaf = true
	default:
		return explain.Preemption{}
	}
	p.Left = since.Add(leaf.Spec.Preemption.After).Sub(ex.now)
	p.Overdue = p.Left <= 0 && since != ex.now
	return p
}

// nearestFit returns the node that lacks the least for one of the ask's containers. Those on which it is
// expected to start, when an app ends, come first.
func (ex *explainer) nearestFit(k *ask, waitsFor model.AppID) (nearest *node, short vector) {
	var awaited map[*node]int
	if a := ex.apps.byID[waitsFor]; a != nil {
		awaited = a.containersByNode()
	}
	least := math.Inf(1)
	for n := range ex.cluster.nodesByID.All() {
		if !n.admits(k) || !n.couldHost(&k.alone, k.app.leaf.scope) {
			continue
		}
		room := ex.cluster.roomFor(k, n)
		lacks, distance := atLeastZero(minus(*k.costOn(n), &room)), 0.0
		for kind, wanted := range k.cost {
			if wanted > 0 {
				distance += float64(lacks[kind]) / float64(wanted)
			}
		}
		if awaited[n] == 0 && distance > 0 {
			distance += float64(len(k.cost)) // No node is further off than that.
		}
		if distance > 0 && distance < least {
			nearest, short, least = n, lacks, distance
		}
	}
	return nearest, short
}
