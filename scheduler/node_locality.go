package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// nearness is how close a node is to where an ask prefers to be.
type nearness = metrics.Locality

const (
	onNode       = metrics.NodeLocal
	inRack       = metrics.RackLocal
	anywhere     = metrics.OffRack
	noPreference = metrics.NoPreference
)

// reach returns how far afield the ask will go by now.
func (cl *cluster) reach(k *ask) nearness {
	reach, _ := cl.reachUntil(k)
	return reach
}

func (cl *cluster) reachUntil(k *ask) (nearness, model.Time) {
	// A task that has failed does not wait for the nodes that it prefers, which may be the cause.
	if !k.prefers || k.pending == 0 || len(k.again) > 0 && k.again[0].failures > 0 {
		return anywhere, model.Never
	}
	until := k.since
	if len(k.group.Prefer.Nodes) > 0 {
		until = until.Add(cl.config.Locality.NodeWait)
		if cl.now < until {
			return onNode, until
		}
	}
	until = until.Add(cl.config.Locality.RackWait)
	if cl.now < until {
		return inRack, until
	}
	return anywhere, model.Never
}

// waitsForLocality reports whether the ask, or any of its gang, still turns nodes down.
func (cl *cluster) waitsForLocality(k *ask) bool {
	return (k.prefers || k.app.gangPrefers) && slices.ContainsFunc(k.unit(), func(member *ask) bool { return cl.reach(member) != anywhere })
}

// preferredRacks returns the racks that the ask names, then those of the nodes that it names.
func (cl *cluster) preferredRacks(k *ask) []model.Rack {
	racks := slices.Clone(k.group.Prefer.Racks)
	for _, id := range k.group.Prefer.Nodes {
		if n := cl.nodes[id]; n != nil && n.present && !slices.Contains(racks, n.Spec.Rack) {
			racks = append(racks, n.Spec.Rack)
		}
	}
	return slices.DeleteFunc(racks, func(rack model.Rack) bool { return !cl.index.HasRack(rack) })
}

func (cl *cluster) nearness(k *ask, n *node) nearness {
	if !k.prefers {
		return noPreference
	}
	return k.nearnessAmong(cl.preferredRacks(k), n)
}

func (k *ask) nearnessAmong(racks []model.Rack, n *node) nearness {
	switch {
	case slices.Contains(k.group.Prefer.Nodes, n.Spec.ID):
		return onNode
	case slices.Contains(racks, n.Spec.Rack):
		return inRack
	}
	return anywhere
}
