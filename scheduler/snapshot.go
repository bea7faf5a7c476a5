package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Snapshot is the records of a whole cluster. It shares nothing that changes, so it may be restored
// on another goroutine, and more than once.
type Snapshot struct {
	Config  *config.Config
	Now     model.Time
	LastApp model.AppID
	// Queues has parents before their children. Created leaves may be left out.
	Queues []QueueRecord
	// Nodes are in order of arrival, and Apps of admission.
	Nodes []NodeRecord
	Apps  []AppRecord

	// moment is nil if the records come from a store.
	moment *moment
}

// Snapshot copies the state, along with all that is under way, so that the copy goes on to decide
// just what the original would.
func (s *Scheduler) Snapshot() *Snapshot {
	s.settle()
	snapshot := &Snapshot{
		Config: s.config, Now: s.now, LastApp: s.lastApp,
		Nodes: make([]NodeRecord, 0, len(s.nodes)), Apps: make([]AppRecord, 0, len(s.apps)),
	}
	for _, q := range s.root.subtree() {
		if q.draining || q.autoCreated {
			snapshot.Queues = append(snapshot.Queues, q.record())
		}
	}
	nodes := slices.SortedFunc(maps.Values(s.nodes), func(a, b *node) int { return cmp.Compare(a.serial, b.serial) })
	for _, n := range nodes {
		snapshot.Nodes = append(snapshot.Nodes, s.nodeRecord(n))
	}
	tasks := make([]TaskRecord, 0, s.containers.count)
	for a := range s.appsByID.All() {
		r := a.record()
		for i, k := range a.asks {
			first := len(tasks)
			for _, c := range k.containers {
				tasks = append(tasks, s.containerRecord(c))
			}
			for _, t := range k.again {
				tasks = append(tasks, s.taskRecord(t))
			}
			for _, member := range k.finished {
				tasks = append(tasks, member.record())
			}
			r.Asks[i].Tasks = slices.Clip(tasks[first:])
		}
		snapshot.Apps = append(snapshot.Apps, r)
	}
	snapshot.moment = s.captureMoment(nodes)
	return snapshot
}
