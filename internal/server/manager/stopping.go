package manager

import (
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The core places a task again as soon as it has ordered the kill of its last container, which has a
// grace to end in, and whose node may not hear the order at all. So the manager withholds the new
// launch until the old container is known to have stopped.

// rerun is the container that waits for a task's last one to stop. It is zero until there is one.
type rerun struct {
	container model.ContainerID
	node      model.NodeID
}

func taskOf(c *model.Container) state.TaskID {
	return state.TaskID{App: c.App, Ask: c.Ask, Index: c.Index}
}

// noteStopping follows the end of a container.
func (m *Manager) noteStopping(event *scheduler.Event) {
	if !event.Kill || event.Task == nil {
		return
	}
	n := m.nodes[event.Node]
	if n == nil || n.notes.Directory == "" || m.isWithheld(&event.Container) {
		return
	}
	if n.notes.Stopping == nil {
		n.notes.Stopping = map[model.ContainerID]state.TaskID{}
	}
	task := taskOf(&event.Container)
	n.notes.Stopping[event.ID], m.reruns[task] = task, rerun{}
	m.recorder.NoteNode(n.id, &n.notes)
}

// awaitsStops reports whether a launch can be waiting for one of the node's containers.
func (n *node) awaitsStops() bool { return n.notes.Directory != "" || len(n.notes.Stopping) > 0 }

func (m *Manager) isWithheld(c *model.Container) bool {
	_, waits := m.reruns[taskOf(c)]
	return waits
}

// withhold reports whether a launch must wait, and then sees to it that it is sent later.
func (m *Manager) withhold(c *model.Container) bool {
	if !m.isWithheld(c) {
		return false
	}
	m.reruns[taskOf(c)] = rerun{container: c.ID, node: c.Node}
	return true
}

// noteStopped sends the launches that waited for any of these containers of a node.
func (m *Manager) noteStopped(n *node, containers []model.ContainerID) {
	if !n.awaitsStops() || len(containers) == 0 {
		return
	}
	m.dispatch() // The end of one may have had the core kill another, as in a gang.
	due := map[model.NodeID]map[model.ContainerID]bool{}
	for _, id := range containers {
		task, awaited := n.notes.Stopping[id]
		if !awaited {
			continue
		}
		next := m.reruns[task]
		delete(n.notes.Stopping, id)
		delete(m.reruns, task)
		m.recorder.NoteNode(n.id, &n.notes)
		if due[next.node] == nil {
			due[next.node] = map[model.ContainerID]bool{}
		}
		due[next.node][next.container] = true
	}
	for id, wanted := range due {
		session := m.nodeSession(id)
		if session == nil {
			continue
		}
		for _, c := range m.core.NodeContainersWhere(id, func(c model.ContainerID, _, _ bool) bool { return wanted[c] }) {
			m.resend(session, &c)
		}
	}
}
