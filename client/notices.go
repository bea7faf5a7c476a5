package client

import (
	"maps"
	"slices"
	"time"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// notices remembers what the program has been told of its master and of drains, so that a new
// stream tells it only what has changed.
type notices struct {
	// master is the attempt that runs, or nil.
	master *MasterAttempt
	// drains has the kill time of each draining node, on the manager's clock.
	drains map[string]time.Time

	// These are what a new stream has yet to confirm.
	masterUnstated bool
	drainsUnstated map[string]time.Time
}

func (n *notices) beginSync() { n.masterUnstated, n.drainsUnstated = true, maps.Clone(n.drains) }

func (n *notices) endSync() (events []Event) {
	if n.masterUnstated {
		events = n.endMaster(nil)
	}
	for _, node := range slices.Sorted(maps.Keys(n.drainsUnstated)) {
		events = append(events, n.hearDrain(&heddlev1.NodeDrain{Node: node})...)
	}
	return events
}

func (n *notices) hearMaster(m *heddlev1.MasterAttempt) []Event {
	n.masterUnstated = false
	attempt := MasterAttempt{Container: ContainerID(m.GetContainerId()), Node: m.GetNode(), Attempt: int(m.GetAttempt())}
	switch {
	case m.GetEnd() != nil:
		return n.endMaster(m.GetEnd())
	case n.master != nil && *n.master == attempt:
		return nil
	}
	events := append(n.endMaster(nil), attempt)
	n.master = &attempt
	return events
}

func (n *notices) endMaster(end *heddlev1.Completion) []Event {
	if n.master == nil {
		return nil
	}
	ended := *n.master
	n.master, ended.End = nil, new(readCompletion(end))
	ended.End.Container = ended.Container
	return []Event{ended}
}

func (n *notices) hearDrain(m *heddlev1.NodeDrain) []Event {
	drain, killTime := Drain{Node: m.GetNode(), Draining: m.GetDraining()}, readTime(m.GetKillTime())
	delete(n.drainsUnstated, drain.Node)
	if before, known := n.drains[drain.Node]; known == drain.Draining && before.Equal(killTime) {
		return nil
	}
	delete(n.drains, drain.Node)
	if drain.Draining {
		n.drains[drain.Node] = killTime
	}
	if m.GetGrace() != nil {
		drain.Deadline = time.Now().Add(m.GetGrace().AsDuration())
	}
	return []Event{drain}
}
