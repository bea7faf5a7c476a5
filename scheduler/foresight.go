package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Successors returns the path that each live queue would have after a reload, and leaves out those
// that would go. It means nothing for a config that Reload would refuse.
func (s *Scheduler) Successors(cfg *config.Config) map[config.Path]config.Path {
	d := draft{s: s, heirs: map[*queue]*blueprint{}}
	root := outline(cfg.Root)
	d.match(root)
	_ = d.keepBusy(root) // Reload says why it refuses.
	successors := make(map[config.Path]config.Path, len(d.heirs))
	for q, heir := range d.heirs {
		successors[q.path()] = heir.spec.Path
	}
	return successors
}

// LatestReceipts returns the receipts of an app's containers that were preempted at this instant.
func (s *Scheduler) LatestReceipts(id model.AppID) []model.Receipt {
	a := s.apps[id]
	if a == nil {
		return nil
	}
	first := len(a.receipts)
	for first > 0 && a.receipts[first-1].Killed == s.now {
		first--
	}
	return slices.Clone(a.receipts[first:])
}

// waives reports whether a deadline for work to end is not to be enforced.
func (s *Scheduler) waives(deadline model.Time) bool {
	return s.options.NoDeadlines && deadline > s.now
}
