package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// nearness is how close a node is to where an ask prefers to be.
type nearness uint8

const (
	onNode nearness = iota
	inRack
	anywhere
	noPreference
)

// reach returns how far afield the ask will go by now.
func (s *Scheduler) reach(k *ask) nearness {
	reach, _ := s.reachUntil(k)
	return reach
}

func (s *Scheduler) reachUntil(k *ask) (nearness, model.Time) {
	if !k.prefers || k.pending == 0 || s.impatient == k.app {
		return anywhere, model.Never
	}
	until := k.since
	if len(k.group.Prefer.Nodes) > 0 {
		if until = until.Add(s.config.Locality.NodeWait); s.now < until {
			return onNode, until
		}
	}
	if until = until.Add(s.config.Locality.RackWait); s.now < until {
		return inRack, until
	}
	return anywhere, model.Never
}

// isChoosy reports whether the ask, or any of its gang, still turns nodes down.
func (s *Scheduler) isChoosy(k *ask) bool {
	return slices.ContainsFunc(k.unit(), func(member *ask) bool { return s.reach(member) != anywhere })
}

// trackLocality has the ask tried again when its reach next grows.
func (s *Scheduler) trackLocality(k *ask) {
	if !k.prefers {
		return
	}
	reach, until := s.reachUntil(k)
	if t := k.localityTimer; t != nil && t.Linked() && t.Key().at <= s.now && k.pending > 0 {
		return // It is about to fire, and must not lose its nudge.
	}
	if reach == anywhere {
		s.disarm(k.localityTimer)
		return
	}
	s.arm(&k.localityTimer, until, func() {
		s.reconsiderAsk(k)
		s.nudge(k.leader())
		s.requestReview()
	})
}

// preferredRacks returns the racks that the ask names, then those of the nodes that it names.
func (s *Scheduler) preferredRacks(k *ask) []model.Rack {
	racks := slices.Clone(k.group.Prefer.Racks)
	for _, id := range k.group.Prefer.Nodes {
		if n := s.nodes[id]; n != nil && n.present && !slices.Contains(racks, n.spec.Rack) {
			racks = append(racks, n.spec.Rack)
		}
	}
	return slices.DeleteFunc(racks, func(rack model.Rack) bool { return rack == "" || s.racks[rack] == nil })
}

func (s *Scheduler) nearness(k *ask, n *node) nearness {
	return k.nearnessAmong(s.preferredRacks(k), n)
}

func (k *ask) nearnessAmong(racks []model.Rack, n *node) nearness {
	switch {
	case slices.Contains(k.group.Prefer.Nodes, n.spec.ID):
		return onNode
	case slices.Contains(racks, n.spec.Rack):
		return inRack
	}
	return anywhere
}
