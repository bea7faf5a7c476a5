package node

import (
	"github.com/heddle-sched/heddle/internal/rpc/position"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// membership keeps the node's cluster in the agent's directory. It implements nodeclient.Membership.
type membership struct {
	file *position.File
	// join is a cluster for which the node may leave its own.
	join position.ClusterID
}

func (m membership) LastSeen() *heddlev1.StatePosition {
	seen := m.file.Get()
	if m.join != "" && m.join != seen.Cluster {
		seen = position.Position{Cluster: m.join}
	}
	return seen.Proto()
}

func (m membership) Saw(sent *heddlev1.StatePosition) {
	if p, err := position.FromProto(sent); err == nil && p.Cluster != "" {
		m.file.Set(p)
	}
}
