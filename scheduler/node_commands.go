package scheduler

import (
	"maps"

	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// AddNode registers a node. A known one is connected again, perhaps with another size or other
// labels, and keeps its containers: the caller squares NodeContainers with what it reports.
func (s *Scheduler) AddNode(spec model.NodeSpec) error {
	if err := admission.CheckNode(&spec); err != nil {
		return err
	}
	kinds, err := s.withKinds(spec.Resources.Names(), s.config.Kinds, "resources")
	if err != nil {
		return err
	}
	capacity := kinds.Vector(spec.Resources)
	for k, name := range kinds {
		if capacity[k] > vec.MaxInLedger-s.cluster.registered[k] {
			return model.Refuse(model.Exhausted, "resources."+string(name), "the cluster's total would overflow")
		}
	}
	s.adoptKinds(kinds)
	n := s.cluster.nodes[spec.ID]
	if n == nil {
		n = s.cluster.newNode(spec.ID)
	}
	if !n.present || capacity != n.Capacity || !sameTraits(&spec, &n.Spec) {
		if n.present {
			s.cluster.unregister(n)
		}
		n.idle = plus(minus(n.idle, &n.Capacity), &capacity)
		n.Spec, n.Capacity = spec, capacity
		s.cluster.register(n)
		s.noteNode(n)
	}
	s.apps.countDowntime(n, func(*container) model.Time { return s.now })
	n.connected = true
	s.cluster.setMissing(n, false)
	s.cluster.updateNode(n)
	return nil
}

func sameTraits(a, b *model.NodeSpec) bool {
	return a.Rack == b.Rack && a.Workload == b.Workload && a.Enforcement == b.Enforcement && maps.Equal(a.Labels, b.Labels)
}

func (cl *cluster) changeNode(id model.NodeID, change func(*node)) error {
	n, err := cl.findNodeByID(id)
	if err == nil {
		change(n)
		cl.updateNode(n)
	}
	return err
}

// RemoveNode gives a node up. Its containers are lost, and their tasks wait again.
func (s *Scheduler) RemoveNode(id model.NodeID) error {
	return s.cluster.changeNode(id, func(n *node) {
		s.apps.countDowntime(n, func(*container) model.Time { return n.uncountedSince })
		s.apps.evacuate(n, "its node was lost", false)
		if n.draining {
			s.apps.drainAt(n, 0)
		}
		s.disarm(n.backoffTimer)
		n.connected, n.problem, n.rejections = false, "", 0
		s.cluster.setMissing(n, false)
		s.cluster.unregister(n)
		s.noteNode(n)
		s.cluster.forgetIfAbsent(n)
	})
}

func (as *appSet) evacuate(n *node, why string, kill bool) {
	for len(n.containers) > 0 {
		as.end(n.containers[len(n.containers)-1], model.Exit{Outcome: model.Lost, Message: why}, kill)
	}
	for len(n.askStates) > 0 {
		ns := n.askStates[0]
		if ns.ask.app.gang {
			as.promises.revokeAll(ns.ask, claimed)
			as.promises.revokeAll(ns.ask, held)
		}
		as.promises.revoke(ns, claimed, ns.claims)
		as.promises.revoke(ns, held, ns.holds)
		as.promises.promisesChanged(ns.ask)
	}
}

// Disconnect stops new grants on a node whose stream broke, until AddNode.
func (s *Scheduler) Disconnect(id model.NodeID) error {
	return s.cluster.changeNode(id, func(n *node) { n.connected = false })
}

// SetHealth notes a node's problem, or with none that it is healthy. An unhealthy node keeps its
// containers and takes no more.
func (s *Scheduler) SetHealth(id model.NodeID, problem string) error {
	return s.cluster.changeNode(id, func(n *node) { n.problem = problem })
}
