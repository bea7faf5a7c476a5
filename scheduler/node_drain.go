package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A task with no time limit is taken to end before a planned drain only if it could run for drainMargin
// times as long as is guessed, since a wrong guess costs its work.
const drainMargin = 4

const drainedAway = "its node was drained"

// Drain stops new grants on a node, now or from a planned time. The containers that are still there
// at the deadline, or at that time, are killed, and their tasks wait again.
func (s *Scheduler) Drain(id model.NodeID, drain model.Drain) error {
	if err := admission.CheckDrain(&drain, s.now); err != nil {
		return err
	}
	return s.cluster.changeNode(id, func(n *node) {
		n.draining, n.drainReason = drain.At == 0, cmp.Or(drain.Reason, n.drainReason)
		if n.draining {
			s.cluster.setMissing(n, false) // It will take no work, so there is nothing to wait for.
		}
		at := drain.At
		if drain.Deadline != nil {
			at = s.now.Add(*drain.Deadline)
		}
		if drain.Deadline != nil && *drain.Deadline == 0 {
			s.apps.evacuate(n, drainedAway, true)
			at = 0
		}
		s.apps.drainAt(n, at)
	})
}

// Undrain lets a node take work again, now or when it returns, and calls off a planned drain.
func (s *Scheduler) Undrain(id model.NodeID) error {
	undrain := func(n *node) {
		n.draining, n.drainReason = false, ""
		s.apps.drainAt(n, 0)
	}
	if n := s.cluster.nodes[id]; n != nil && !n.present {
		undrain(n)
		s.cluster.forgetIfAbsent(n)
		return nil
	}
	return s.cluster.changeNode(id, undrain)
}

// drainAt sets the time at which a node's containers are killed, or with 0 clears it.
func (as *appSet) drainAt(n *node, at model.Time) {
	n.drainAt = at
	as.noteNode(n)
	as.cluster.trackPlannedDrain(n)
	if at == 0 || as.waives(at) {
		as.disarm(n.drainTimer)
		return
	}
	as.arm(&n.drainTimer, at, func() {
		n.draining = true
		if n.missing { // Its tasks may have ended in time, and must not run again.
			as.drainAt(n, as.now.Add(time.Second))
		} else {
			as.evacuate(n, drainedAway, true)
			as.drainAt(n, 0)
		}
		as.cluster.updateNode(n)
	})
}

func (n *node) hasPlannedDrain() bool { return n.drainAt != 0 && !n.draining }

func (cl *cluster) trackPlannedDrain(n *node) {
	if n.hasPlannedDrain() || cl.toBeDrained.Has(n) {
		cl.toBeDrained.Put(n, n.hasPlannedDrain())
		cl.drainsMoved = true
	}
}

// listDrainTimes follows a change in the planned drains.
func (cl *cluster) listDrainTimes() {
	cl.drainsMoved, cl.drainTimes = false, nil
	for _, n := range cl.toBeDrained.Items() {
		cl.drainTimes = append(cl.drainTimes, n.drainAt)
	}
	slices.Sort(cl.drainTimes)
	cl.drainTimes = slices.Compact(cl.drainTimes)
	cl.index.DropSubpools(func(v view) bool { return v.outlasts != 0 })
}

// lastDrainOutlasted returns the time of the last planned drain that the ask's unit would still be
// running at if it started now, or 0.
func (cl *cluster) lastDrainOutlasted(k *ask) model.Time { return cl.lastDrainOutlastedFrom(k, cl.now) }

func (cl *cluster) lastDrainOutlastedFrom(k *ask, start model.Time) model.Time {
	if len(cl.drainTimes) == 0 {
		return 0
	}
	var end model.Time
	for _, member := range k.unit() {
		limit := member.limitFrom(start)
		if limit == model.Never {
			limit = start.Add(drainMargin * min(member.firstGuess, math.MaxInt64/drainMargin))
		}
		end = max(end, limit)
	}
	before, _ := slices.BinarySearch(cl.drainTimes, end)
	if before == 0 {
		return 0
	}
	return cl.drainTimes[before-1]
}

// drainsBy reports whether the node has a planned drain at or before a time.
func (n *node) drainsBy(t model.Time) bool { return n.hasPlannedDrain() && n.drainAt <= t }
