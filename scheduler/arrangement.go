package scheduler

import "github.com/heddle-sched/heddle/scheduler/model"

// arrangement is the order of the lists that have only the order that their past gave them. It
// breaks ties, such as which of an ask's holds is the first to go.
type arrangement struct {
	// containers has each one's slot on its node, app by app and ask by ask.
	containers         []int32
	footholds          []footholdSlots
	heldNodes, special []model.NodeID
}

type footholdSlots struct {
	askName
	node              model.NodeID
	askSlot, nodeSlot int
}

func (s *Scheduler) captureArrangement() arrangement {
	r := arrangement{containers: make([]int32, 0, s.containers.count)}
	for a := range s.appsByID.All() {
		for _, k := range a.asks {
			for _, c := range k.containers {
				r.containers = append(r.containers, c.nodeSlot)
			}
			for _, f := range k.footholdList {
				r.footholds = append(r.footholds, footholdSlots{k.fullName(), f.node.spec.ID, f.askSlot, f.nodeSlot})
			}
		}
	}
	for _, n := range s.heldNodes.items {
		r.heldNodes = append(r.heldNodes, n.spec.ID)
	}
	for _, n := range s.special.items {
		r.special = append(r.special, n.spec.ID)
	}
	return r
}

// rearrange expects the lists to have their members already.
func (s *Scheduler) rearrange(r *arrangement) {
	slots := r.containers
	for a := range s.appsByID.All() {
		for _, k := range a.asks {
			for _, c := range k.containers {
				c.nodeSlot, c.node.containers[slots[0]], slots = slots[0], c, slots[1:]
			}
		}
	}
	for _, at := range r.footholds {
		k, n := s.askNamed(at.askName), s.nodes[at.node]
		f := k.footholds[n]
		f.askSlot, k.footholdList[at.askSlot] = at.askSlot, f
		f.nodeSlot, n.footholds[at.nodeSlot] = at.nodeSlot, f
	}
	inOrder := func(ids []model.NodeID) (nodes roster[*node]) {
		for _, id := range ids {
			nodes.add(s.nodes[id])
		}
		return nodes
	}
	s.heldNodes, s.special = inOrder(r.heldNodes), inOrder(r.special)
}
