package state

import (
	"cmp"
	"slices"
	"time"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// NodeNotes is what is stored of a node beside the core's record.
type NodeNotes struct {
	// Lost is set once the node has expired, and nothing else is then.
	Lost *LostNode
	// Directory is the id of the agent's directory, or "" if the agent takes no leases.
	Directory string
	// LeaseExpiry is the longest node expiry under which the node may hold a lease.
	LeaseExpiry time.Duration
	// Stopping has the containers that were killed and may still run, if their tasks are to run again.
	Stopping map[model.ContainerID]TaskID
}

// LostNode is a node that has expired.
type LostNode struct {
	Spec model.NodeSpec
	// Since is 0 if the state does not say.
	Since model.Time
}

// TaskID names a task, whatever container it runs in.
type TaskID struct {
	App        model.AppID
	Ask, Index int32
}

// NoteNode has the notes stored as they are at the next Take. Nil drops them.
func (r *Recorder) NoteNode(id model.NodeID, notes *NodeNotes) {
	r.staleNodes[id] = true
	if notes == nil {
		delete(r.notes, id)
	} else {
		set(&r.notes, id, notes)
	}
}

func (r *Recorder) refreshNode(id model.NodeID) {
	key, notes := nodePrefix+store.Key(id), cmp.Or(r.notes[id], &NodeNotes{})
	record, known := r.core.NodeRecord(id)
	if !known && notes.Lost == nil {
		r.delete(key)
		return
	}
	m := node(&record)
	if notes.Lost != nil && !record.Present {
		m.Spec, m.LostTime = wire.NodeSpec(&notes.Lost.Spec), int64(notes.Lost.Since)
	}
	m.DirectoryId, m.LeaseExpiry = notes.Directory, int64(notes.LeaseExpiry)
	for container, t := range notes.Stopping {
		m.Stopping = append(m.Stopping, &storedv1.Stopping{ContainerId: container.String(), App: uint64(t.App), Ask: t.Ask, Index: t.Index})
	}
	slices.SortFunc(m.Stopping, func(a, b *storedv1.Stopping) int { return cmp.Compare(a.GetContainerId(), b.GetContainerId()) })
	r.put(key, m)
}

// addNode gives the core a node's record, unless only the notes have anything to say.
func (l *loader) addNode(m *storedv1.Node) error {
	record := readNode(m)
	if record.Present || record.Draining || record.DrainAt != 0 || len(record.Slices) > 0 {
		l.snapshot.Nodes = append(l.snapshot.Nodes, record)
	}
	notes := &NodeNotes{Directory: m.GetDirectoryId(), LeaseExpiry: time.Duration(m.GetLeaseExpiry())}
	if !record.Present {
		notes.Lost = &LostNode{Spec: record.Spec, Since: model.Time(m.GetLostTime())}
	}
	for _, stopping := range m.GetStopping() {
		container, err := model.ParseContainerID(stopping.GetContainerId())
		if err != nil {
			return err
		}
		set(&notes.Stopping, container, TaskID{App: model.AppID(stopping.GetApp()), Ask: stopping.GetAsk(), Index: stopping.GetIndex()})
	}
	if notes.Lost != nil || notes.Directory != "" {
		set(&l.notes, record.Spec.ID, notes)
	}
	return nil
}
