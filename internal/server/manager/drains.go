package manager

import (
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// announceDrain tells the driven apps with containers on a node whether it is being drained. When it
// no longer is, so are those that were told before, whose containers may have left since.
func (m *Manager) announceDrain(id model.NodeID) {
	for _, c := range m.core.NodeContainers(id) {
		m.noteDrained(id, m.apps.byID[c.App])
	}
	event := m.drainEvent(id)
	for app := range m.drained[id] {
		if a := m.apps.byID[app]; a != nil && a.driver != nil {
			a.driver.send(event)
		}
	}
	if !event.GetDrain().GetDraining() {
		delete(m.drained, id)
	}
}

func (m *Manager) noteDrained(id model.NodeID, a *app) {
	if a.driver == nil {
		return
	}
	if m.drained[id] == nil {
		m.drained[id] = map[model.AppID]bool{}
	}
	m.drained[id][a.ID] = true
}

// tellOfDrain tells an app that has been given a container of the drain that is planned for its node.
func (m *Manager) tellOfDrain(a *app, id model.NodeID) {
	if m.drained[id][a.ID] {
		return
	}
	m.restateDrain(a, id)
}

func (m *Manager) restateDrains(a *app, containers []model.ContainerStatus) {
	seen := map[model.NodeID]bool{}
	for i := range containers {
		if id := containers[i].Node; !seen[id] {
			seen[id] = true
			m.restateDrain(a, id)
		}
	}
}

func (m *Manager) restateDrain(a *app, id model.NodeID) {
	if record, _ := m.core.NodeRecord(id); hasDrain(&record) {
		m.noteDrained(id, a)
		a.driver.send(m.drainEvent(id))
	}
}

// hasDrain counts a planned drain too, since its time is all the warning that an app gets.
func hasDrain(record *scheduler.NodeRecord) bool { return record.Draining || record.DrainAt != 0 }

func (m *Manager) drainEvent(id model.NodeID) *heddlev1.DriveEvent {
	record, _ := m.core.NodeRecord(id) // A node with none is not draining.
	drain := &heddlev1.NodeDrain{Node: string(id), Draining: hasDrain(&record)}
	if record.DrainAt != 0 {
		drain.KillTime, drain.Grace = wire.Time(record.DrainAt), durationpb.New(max(record.DrainAt.Sub(m.now), 0))
	}
	return &heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Drain{Drain: drain}}
}
