package nodeclient

import heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"

// Membership remembers which cluster a node belongs to, and how far that cluster's state had come.
// Only Run calls it.
type Membership interface {
	// LastSeen returns nil for a node that has yet to join a cluster.
	LastSeen() *heddlev1.StatePosition
	// Saw is told of a position before the commands that came with it are carried out.
	Saw(*heddlev1.StatePosition)
}

type inMemory struct{ latest *heddlev1.StatePosition }

func (m *inMemory) LastSeen() *heddlev1.StatePosition { return m.latest }
func (m *inMemory) Saw(p *heddlev1.StatePosition)     { m.latest = p }
