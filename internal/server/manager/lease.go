package manager

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// LeaseLength returns how long a node may run its tasks after a heartbeat. The rest of the expiry is
// for the node to pause them in, and for clocks that run at different rates.
func LeaseLength(nodeExpiry time.Duration) time.Duration {
	return nodeExpiry - min(nodeExpiry/4, time.Minute)
}

// noteAgent records, before any lease leaves, how long a later server must wait for the node.
func (m *Manager) noteAgent(n *node, directory string) {
	if directory != n.notes.Directory || directory != "" && n.expiry != n.notes.LeaseExpiry {
		n.notes.Directory, n.notes.LeaseExpiry = directory, n.expiry
		m.recorder.NoteNode(n.id, &n.notes)
	}
}

// renewLease answers a heartbeat that asks for a lease.
func (m *Manager) renewLease(s *NodeSession, stamp uint64) {
	n := s.node
	if n.notes.Directory == "" {
		return
	}
	// The node asks only once it has this server's lease in place of any longer one.
	if n.expiry != m.options.NodeExpiry && len(n.former) == 0 {
		n.expiry, n.notes.LeaseExpiry = m.options.NodeExpiry, m.options.NodeExpiry
		m.recorder.NoteNode(n.id, &n.notes)
	}
	// A manager that is deposed, and does not know it yet, can promise nothing.
	if !m.options.SoleServer {
		m.recorder.Fence()
	}
	s.lease(stamp)
}

func (s *NodeSession) lease(stamp uint64) {
	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Lease{Lease: &heddlev1.Lease{
		Stamp: stamp, Duration: durationpb.New(LeaseLength(s.manager.options.NodeExpiry)),
	}}})
}
