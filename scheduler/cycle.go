package scheduler

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// restPerLeaf sets the cycles of a very wide tree further apart, unless a claim could be waiting for one.
const restPerLeaf = 400 * time.Microsecond

func (s *Scheduler) cycleDue() bool { return s.preemptor.pass != nil || s.cycleAt <= s.now }

// runCycle attends to the work that placement could not serve. Each step that frees room gives way
// to placement, and the cycle starts again. It returns the work done.
func (s *Scheduler) runCycle(budget int) (work int) {
	s.tree.entitle()
	if s.preemptor.pass == nil {
		s.lastCycleAt, s.cycleAt = s.now, model.Never
		leaves := slices.Collect(s.tree.leavesInOrder())
		work, s.cycleRest = 1+len(leaves), 0
		if len(leaves) > mostWalked && !s.config.Preemption.Enabled {
			s.cycleRest = time.Duration(len(leaves)) * restPerLeaf
		}
		s.tree.watchStarvation(leaves)
		s.preemptor.revokeStaleClaims(budget)
		s.holds.revokeStale()
		s.marks.inDoubt = true
		s.marks.liftNeedlessMarks()
		if len(s.cluster.freed) > 0 || s.backlog.plansInDoubt {
			return work
		}
		if kills := s.preemptor.killOverdue(budget); kills > 0 {
			return work + kills
		}
		s.holds.anyOverdue = false
		work += s.holds.walk(leaves)
		if s.backlog.plansInDoubt {
			return work
		}
		lent, granted := s.holds.backfill()
		work += lent
		if granted {
			return work
		}
		s.preemptor.pass = s.preemptor.newPass(leaves)
	}
	if s.preemptor.pass != nil {
		work += s.preemptor.planClaims(s.preemptor.pass, budget)
		if len(s.preemptor.pass.queue) > 0 {
			return work + 1
		}
		s.preemptor.pass = nil
		s.backlog.refresh()
	}
	s.cycleAt = min(s.cycleAt, earliest(&s.marks.byDeadline))
	return work + 1
}
