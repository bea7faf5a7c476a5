package scheduler

import "github.com/heddle-sched/heddle/scheduler/vec"

// Most work gets room in its turn, or is first in line for a hold. These say which does neither.

// isSmall reports whether the end of any container would make room for the unit.
func (hp *holdPlanner) isSmall(k *ask) bool {
	return k.need().tasks == 1 && k.cost.Fits(hp.shapes.smallest())
}

// needsHold is false for small work, which gets its turn without one unless it is being passed over.
func (hp *holdPlanner) needsHold(k *ask) bool { return !hp.isSmall(k) || hp.isPassedOver(k) }

// passedOverAfter is for how many times holds.after others must have been served before work counts as passed over.
const passedOverAfter = 10

// isPassedOver reports whether the order of service may never bring the unit room. Its leaf's turns can
// all come on nodes that do not suit it, while another leaf takes back the room on those that do.
func (hp *holdPlanner) isPassedOver(k *ask) bool {
	leaf := k.app.leaf
	return hp.isDeniedItsShare(k) || leaf.servedAt > k.servedAt.Add(passedOverAfter*hp.config.Holds.After) &&
		leaf.AllocatedContainers() < hp.tree.root.AllocatedContainers() && hp.cluster.suitsOnlySome(k)
}

// isOvertakenOnItsNodes reports whether later work of its leaf starts, while a large unit waits for nodes
// of a special kind. The queues ahead in line are then waiting for other room than that.
func (hp *holdPlanner) isOvertakenOnItsNodes(k *ask) bool {
	return k.app.leaf.servedAt > k.servedAt && !hp.isSmall(k) && (k.app.leaf.scope != nil || hp.cluster.suitsOnlySome(k))
}

// isDeniedItsShare reports whether others are served while the unit waits within its leaf's share. Their
// guarantees, rounded up to whole tasks, can keep them first in line for ever. Preemption would mend that.
func (hp *holdPlanner) isDeniedItsShare(k *ask) bool {
	leaf, cost := k.app.leaf, &k.need().total
	return !hp.config.Preemption.Enabled && leaf.starved &&
		hp.lastGrantAt > max(k.servedAt, leaf.starvedSince).Add(passedOverAfter*hp.config.Holds.After) &&
		vec.EndsWithin(plus(*leaf.Allocated(), cost), &leaf.Share, vec.KindsOf(cost))
}
