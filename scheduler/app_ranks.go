package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// GangHost is a node of a running gang, with the members that were placed there.
type GangHost struct {
	Node    model.NodeID
	Members []TaskKey
}

// TaskKey names a task within its app.
type TaskKey struct{ Ask, Index int32 }

// GangHosts returns a running gang's members in order of rank: node by node, from that of its first
// task. Members that have finished count too, so the answer lasts as long as the attempt does.
func (s *Scheduler) GangHosts(id model.AppID) (hosts []GangHost) {
	a := s.apps.byID[id]
	if a == nil {
		return nil
	}
	places := map[model.NodeID]int{}
	for _, k := range a.asks {
		members := slices.Clone(k.finished)
		for _, c := range k.containers {
			members = append(members, finishedMember{c.task, c.id, c.node.Spec.ID})
		}
		slices.SortFunc(members, func(x, y finishedMember) int { return cmp.Compare(x.index, y.index) })
		for _, member := range members {
			if member.node == "" { // Format 1 did not store where a member had finished.
				continue
			}
			at, listed := places[member.node]
			if !listed {
				at, hosts = len(hosts), append(hosts, GangHost{Node: member.node})
				places[member.node] = at
			}
			hosts[at].Members = append(hosts[at].Members, TaskKey{k.number, member.index})
		}
	}
	return hosts
}
