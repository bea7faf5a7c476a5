package manager

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// lostNodeAge is how long a node that has expired is remembered.
const lostNodeAge = 30 * 24 * time.Hour

// lostNodes lists the nodes that have expired. Its zero value is empty.
type lostNodes struct {
	byID   map[model.NodeID]*lostNode
	byName ordered.Tree[model.NodeID, *lostNode]
	byAge  ordered.Tree[lostKey, *lostNode]
}

type lostNode struct {
	*state.LostNode
	named ordered.Entry[model.NodeID, *lostNode]
	aged  ordered.Entry[lostKey, *lostNode]
}

type lostKey struct {
	since model.Time
	id    model.NodeID
}

func (k lostKey) Less(other lostKey) bool {
	return k.since < other.since || k.since == other.since && k.id < other.id
}

func (l *lostNodes) add(stored *state.LostNode) {
	if l.byID == nil {
		l.byID = map[model.NodeID]*lostNode{}
	}
	n, id := &lostNode{LostNode: stored}, stored.Spec.ID
	l.byID[id], n.named.Value, n.aged.Value = n, n, n
	l.byName.Put(&n.named, id)
	l.byAge.Put(&n.aged, lostKey{n.Since, id})
}

// dropLost does nothing unless the node is lost.
func (m *Manager) dropLost(id model.NodeID) {
	if n := m.lost.byID[id]; n != nil {
		delete(m.lost.byID, id)
		m.lost.byName.Remove(&n.named)
		m.lost.byAge.Remove(&n.aged)
		m.recorder.NoteNode(id, nil)
	}
}

func (m *Manager) expireNode(n *node) {
	m.log.Warn("node expired", "node", n.id, "silent_for", n.expiry.String())
	m.options.Metrics.NodeExpired()
	m.giveUp(n)
}

// giveUp counts a node and its containers as lost.
func (m *Manager) giveUp(n *node) {
	status, _ := m.core.Node(n.id)
	n.hangUp(ErrSilent)
	delete(m.nodes, n.id)
	m.liveness.untrack(&n.heartbeat)
	for _, former := range n.former {
		m.liveness.untrack(&former.heartbeat)
	}
	m.must(m.core.RemoveNode(n.id))
	m.noteStopped(n, slices.Collect(maps.Keys(n.notes.Stopping)))
	m.noteLost(&state.LostNode{Spec: status.NodeSpec, Since: m.now})
}

func (m *Manager) noteLost(stored *state.LostNode) {
	m.lost.add(stored)
	m.recorder.NoteNode(stored.Spec.ID, &state.NodeNotes{Lost: stored})
}

func (m *Manager) lostStatus(n *lostNode) model.NodeStatus {
	status := model.NodeStatus{NodeSpec: n.Spec, State: model.NodeLost, LostSince: n.Since, Message: "it was silent for too long, and was given up"}
	record, _ := m.core.NodeRecord(n.Spec.ID) // The core has one only for a drain or reservations.
	status.DrainAt, status.DrainReason = record.DrainAt, record.DrainReason
	if record.Draining {
		status.Message += "; it is drained, and will be if it returns"
	}
	for _, slice := range record.Slices {
		status.Slices = append(status.Slices, model.SliceStatus{Node: n.Spec.ID, Owners: slice.Owners, Size: slice.Size, Idle: slice.Size})
	}
	return status
}

// nodesAfter returns up to limit nodes, lost or not, by name.
func (m *Manager) nodesAfter(after model.NodeID, limit int) []model.NodeStatus {
	present, lost := m.core.Nodes(after, limit), m.lost.byName.After(after)
	if lost == nil {
		return present
	}
	var all []model.NodeStatus
	for len(all) < limit && (lost != nil || len(present) > 0) {
		if lost == nil || len(present) > 0 && present[0].ID < lost.Key() {
			all, present = append(all, present[0]), present[1:]
		} else {
			all, lost = append(all, m.lostStatus(lost.Value)), lost.Next()
		}
	}
	return all
}

// ForgetNode removes a lost node. With force it takes a disconnected one too, on the caller's word
// that nothing runs there.
func (m *Manager) ForgetNode(ctx context.Context, caller model.Caller, id model.NodeID, force bool) error {
	_, err := command(ctx, m, func() (none struct{}, err error) {
		if err := m.core.AuthorizeAdmin(caller); err != nil {
			return none, err
		}
		status, err := m.nodeStatus(id)
		switch {
		case err != nil:
			return none, err
		case status.State == model.NodeLost:
		case status.State != model.NodeDisconnected:
			return none, model.Refuse(model.Conflict, "node", "%s is %s: stop its agent before you forget it", id, status.State)
		case !force:
			return none, model.Refuse(model.Conflict, "node",
				"%s is disconnected, and its tasks may still run: wait until it is lost, or use --force if its machine is off", id)
		default:
			m.giveUp(m.nodes[id])
		}
		m.forgetNode(id)
		return none, nil
	})
	return err
}

// forgetNode drops a lost node, with the drain and the reservations that the core kept for its return.
func (m *Manager) forgetNode(id model.NodeID) {
	m.dropLost(id)
	record, _ := m.core.NodeRecord(id)
	for _, slice := range record.Slices {
		m.must(m.core.Reserve(model.Caller{ClusterAdmin: true}, model.Reservation{Node: id, Resources: slice.Size, From: slice.Owners}))
	}
	if hasDrain(&record) {
		m.must(m.core.Undrain(id))
		m.announceDrain(id)
	}
}

func (m *Manager) nextLostForgetting() (model.Time, bool) {
	if oldest := m.lost.byAge.First(); oldest != nil {
		return oldest.Key().since.Add(lostNodeAge), true
	}
	return 0, false
}

func (m *Manager) forgetLost() {
	for range expiriesPerTurn {
		if due, ok := m.nextLostForgetting(); !ok || due > m.now {
			return
		}
		id := m.lost.byAge.First().Key().id
		m.log.Info("forgetting a node that has been lost for 30 days", "node", id)
		m.forgetNode(id)
		m.changed = true
	}
}
