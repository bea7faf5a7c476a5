package scheduler

import "github.com/heddle-sched/heddle/scheduler/model"

// ContainerFilter picks containers by what is cheap to know of them. One has changed if it is marked, or
// its app has had a new timeout.
type ContainerFilter func(id model.ContainerID, started, changed bool) bool

// NodeContainersWhere is NodeContainers for a node that may have very many. It copies only those that pass.
func (s *Scheduler) NodeContainersWhere(id model.NodeID, passes ContainerFilter) []model.ContainerStatus {
	var containers []*container
	if n := s.cluster.nodes[id]; n != nil {
		for _, c := range n.containers {
			if passes(c.id, c.started, c.marked || c.ask.app.timeoutChanged) {
				containers = append(containers, c)
			}
		}
	}
	return s.containerStatuses(containers)
}
