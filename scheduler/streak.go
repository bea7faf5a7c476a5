package scheduler

import "github.com/heddle-sched/heddle/config"

// streak is a node that is being filled with containers of one shape. Under the pack strategy each
// makes it a better match for the next, so it needs no search while it has room, and its place in
// the index can wait until somebody else looks.
type streak struct {
	node  *node
	shape *shape
}

// bestNode is find, for a container that may go anywhere in its pool. Like the index, it knows of
// other changes to nodes only once they have been reindexed.
func (s *Scheduler) bestNode(sh *shape) *node {
	if s.streak.shape == sh && sh.cost.Fits(&s.streak.node.idle) {
		return s.streak.node
	}
	n := s.find(sh.pool, &sh.cost, nil)
	if n != nil && len(n.slices)+len(n.footholds) == 0 && s.config.Allocation.Strategy == config.Pack {
		s.streak = streak{n, sh}
	}
	return n
}

func (s *Scheduler) reindexAfterTaking(n *node, taken *vector) {
	if n != s.streak.node {
		s.reindex(n)
		return
	}
	s.idle.Sub(taken)
	n.counted.Sub(taken)
}

// endStreak comes before any search of the index, and any change to a node's room in it.
func (s *Scheduler) endStreak() {
	if n := s.streak.node; n != nil {
		s.streak = streak{}
		s.reshelve(n)
	}
}
