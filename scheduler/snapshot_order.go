package scheduler

import (
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// tieBreakOrder is the order of the lists that have only the order that their past gave them. It
// breaks ties, such as which of an ask's holds is the first to go.
type tieBreakOrder struct {
	// containers has each one's slot on its node, app by app and ask by ask.
	containers                            []int32
	askNodes                              []askNodeSlots
	heldNodes, restricted, freedWithMarks []model.NodeID
}

type askNodeSlots struct {
	ask               AskID
	node              model.NodeID
	askSlot, nodeSlot int
}

func (s *Scheduler) saveTieBreakOrder() tieBreakOrder {
	r := tieBreakOrder{containers: make([]int32, 0, s.apps.containers.count)}
	for a := range s.apps.inOrder.All() {
		for _, k := range a.asks {
			for _, c := range k.containers {
				r.containers = append(r.containers, c.nodeSlot)
			}
			for _, ns := range k.nodeStateList {
				r.askNodes = append(r.askNodes, askNodeSlots{k.id(), ns.node.Spec.ID, ns.askSlot, ns.nodeSlot})
			}
		}
	}
	names := func(nodes *ordered.Set[*node]) (ids []model.NodeID) {
		for _, n := range nodes.Items() {
			if n.present {
				ids = append(ids, n.Spec.ID)
			}
		}
		return ids
	}
	r.heldNodes, r.restricted, r.freedWithMarks = names(&s.cluster.heldNodes), names(&s.cluster.restricted), names(&s.cluster.freedWithMarks)
	return r
}

// restoreTieBreakOrder expects the lists to have their members already.
func (s restorer) restoreTieBreakOrder(r *tieBreakOrder) {
	slots := r.containers
	for a := range s.apps.inOrder.All() {
		for _, k := range a.asks {
			for _, c := range k.containers {
				c.nodeSlot, c.node.containers[slots[0]], slots = slots[0], c, slots[1:]
			}
		}
	}
	for _, at := range r.askNodes {
		k, n := s.apps.askByID(at.ask), s.cluster.nodes[at.node]
		ns := k.nodeStates[n]
		ns.askSlot, k.nodeStateList[at.askSlot] = at.askSlot, ns
		ns.nodeSlot, n.askStates[at.nodeSlot] = at.nodeSlot, ns
	}
	inOrder := func(ids []model.NodeID) (nodes ordered.Set[*node]) {
		for _, id := range ids {
			nodes.Add(s.cluster.nodes[id])
		}
		return nodes
	}
	s.cluster.heldNodes, s.cluster.restricted, s.cluster.freedWithMarks = inOrder(r.heldNodes), inOrder(r.restricted), inOrder(r.freedWithMarks)
}
