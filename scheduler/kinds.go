package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// withKinds returns the table with the given kinds in it, for adoptKinds to put in force. When
// it is full, kinds that nothing uses any more give up their places.
func (s *Scheduler) withKinds(names, keep []resource.Name, field string) (vec.Kinds, error) {
	table := s.kinds
	for _, name := range names {
		if table.Knows(name) {
			continue
		}
		k := slices.Index(table[:], "")
		for old := vec.BuiltIn; k < 0 && old < len(table); old++ {
			if !slices.Contains(names, table[old]) && !slices.Contains(keep, table[old]) && !s.kindInUse(old) {
				k = old
			}
		}
		if k < 0 {
			return table, model.Refuse(model.Exhausted, field, "no room for resource %q: a cluster has at most %d kinds, and these are in use: %s",
				name, resource.MaxKinds, &table)
		}
		table[k] = name
	}
	return table, nil
}

func (s *Scheduler) kindInUse(k int) bool {
	for _, n := range s.cluster.nodes {
		if n.Capacity[k] != 0 || slices.ContainsFunc(n.slices, func(sl *slice) bool { return sl.size[k] != 0 }) {
			return true
		}
	}
	for key := range s.shapes.byKey {
		if key.size[k] != 0 || key.executor[k] != 0 {
			return true
		}
	}
	return false
}

func (s *Scheduler) adoptKinds(table vec.Kinds) {
	for k := range table {
		if table[k] != s.kinds[k] {
			s.tree.treeChanged()
			if s.kinds[k] != "" {
				s.tree.closePeriods()
			}
			for _, q := range s.tree.queues {
				q.ForgetKind(k)
			}
		}
	}
	s.kinds, s.width = table, len(table.Names())
}
