package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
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
	Nodes   []NodeRecord
	Apps    []AppRecord
	History []HistoryRecord
	// Metrics, which needs Options.Durable, has the stored counters.
	Metrics *metrics.Stored

	// transient is nil if the records come from a store.
	transient *transientState
}

// Snapshot copies the state, along with all that is under way, so that the copy goes on to decide
// just what the original would.
func (s *Scheduler) Snapshot() *Snapshot {
	s.backlog.refresh()
	snapshot := &Snapshot{
		Config: s.config, Now: s.now, LastApp: s.apps.lastApp,
		Nodes: make([]NodeRecord, 0, len(s.cluster.nodes)), Apps: make([]AppRecord, 0, len(s.apps.byID)),
	}
	for _, q := range s.tree.root.subtree() {
		if q.draining || q.autoCreated {
			snapshot.Queues = append(snapshot.Queues, q.record())
		}
	}
	nodes := slices.SortedFunc(maps.Values(s.cluster.nodes), func(a, b *node) int { return cmp.Compare(a.Serial, b.Serial) })
	for _, n := range nodes {
		snapshot.Nodes = append(snapshot.Nodes, s.cluster.nodeRecord(n))
	}
	tasks := make([]TaskRecord, 0, s.apps.containers.count)
	for a := range s.apps.inOrder.All() {
		r := a.record()
		for i, k := range a.everyAsk {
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
	snapshot.History = s.tree.historyRecords()
	snapshot.transient = s.saveTransient(nodes)
	return snapshot
}
