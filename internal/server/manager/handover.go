package manager

import (
	"context"
	"maps"
	"slices"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// formerAgent is a process that has lost a node's name, and may still run some of its containers.
// They stay counted until it says that they have ended, or until its lease has.
type formerAgent struct {
	heartbeat
	// instance is "" for one that only an earlier server knew.
	instance   string
	containers map[model.ContainerID]bool
}

// setAside finds, before a registration takes effect, what the agent until now may still be running.
func (m *Manager) setAside(n *node, r *registration) {
	for _, former := range slices.Clone(n.former) { // It may have come back.
		maps.DeleteFunc(former.containers, func(id model.ContainerID, _ bool) bool { return r.lists(id) })
		if len(former.containers) == 0 {
			m.dismiss(n, former)
		}
	}
	if n.instance == r.instance || n.notes.Directory == "" && r.directory == "" {
		return
	}
	// On the same directory, the new agent would have found whatever the old one had begun.
	elsewhere := n.notes.Directory != "" && n.notes.Directory != r.directory
	left := map[model.ContainerID]bool{}
	for _, c := range m.core.NodeContainersWhere(n.id, func(id model.ContainerID, _, _ bool) bool { return !r.lists(id) }) {
		if !n.isSetAside(c.ID) && (c.Started || elsewhere && c.Launched && !m.isWithheld(&c.Container)) {
			left[c.ID] = true
			m.core.Started(n.id, c.ID) // So no later server sends its launch to the new agent.
		}
	}
	for id := range n.notes.Stopping {
		if elsewhere && !r.lists(id) && !n.isSetAside(id) {
			left[id] = true
		}
	}
	if len(left) == 0 {
		return
	}
	former := &formerAgent{instance: n.instance, containers: left}
	former.expiry, former.expire = n.expiry, func() { m.dismiss(n, former) }
	m.liveness.inherit(&former.heartbeat, &n.heartbeat)
	n.former = append(n.former, former)
	m.log.Warn("a node came back without some tasks, which run again once its earlier agent has stopped them or expired",
		"node", n.id, "tasks", len(left))
}

func (n *node) isSetAside(id model.ContainerID) bool {
	return slices.ContainsFunc(n.former, func(former *formerAgent) bool { return former.containers[id] })
}

// dismiss counts as lost all that a former agent had.
func (m *Manager) dismiss(n *node, former *formerAgent) {
	m.liveness.untrack(&former.heartbeat)
	n.former = slices.DeleteFunc(n.former, func(other *formerAgent) bool { return other == former })
	for _, c := range m.core.NodeContainers(n.id) {
		if former.containers[c.ID] {
			m.core.Complete(n.id, c.ID, model.Exit{Outcome: model.Lost, Message: "another agent took its node's name"})
		}
	}
	m.noteStopped(n, slices.Collect(maps.Keys(former.containers)))
}

// ReportReplaced takes the last word of an agent that has lost its name.
func (m *Manager) ReportReplaced(ctx context.Context, request *heddlev1.ReportReplacedRequest) error {
	var r report
	r.addCompletions(request.GetCompleted())
	if r.refusal != nil {
		return r.refusal
	}
	_, err := command(ctx, m, func() (struct{}, error) {
		n := m.nodes[model.NodeID(request.GetNode())]
		if n == nil {
			return struct{}{}, nil
		}
		var ended []model.ContainerID
		for _, c := range r.completed {
			if n.isSetAside(c.id) {
				m.core.Complete(n.id, c.id, c.exit)
				ended = append(ended, c.id)
			}
		}
		m.noteStopped(n, ended)
		for _, former := range slices.Clone(n.former) {
			if former.instance != "" && former.instance == request.GetInstance() {
				m.dismiss(n, former)
			}
		}
		return struct{}{}, nil
	})
	return err
}
