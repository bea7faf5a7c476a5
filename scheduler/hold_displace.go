package scheduler

import (
	"math"
	"slices"
)

// A holder can wait for a task that never ends, such as a service. Its room is lent meanwhile, but that is
// of use only to work which fits in what is idle. Larger work needs a hold of its own, and so takes this one over.

// displaceMargin is how many times over the work must fit in the stalled holder's wait, since both are guesses.
const displaceMargin = 8

// isStalled reports whether a holder waits for a task that has far outrun its guess. While its room is
// closed, since others have often delayed it, it does not give way.
func (hp *holdPlanner) isStalled(k *ask) bool {
	return k.isHolder && k.hold.overrun && k.hold.closedUntil <= hp.now
}

// displace gives the unit a stalled holder's nodes, if it is expected to end long before that one could start.
// It reports whether holds are to change.
func (w *holdWalk) displace(k *ask, binding limit) bool {
	if k.isHolder && !k.hold.overrun || !k.isHolder && k.isCovered() || k.displaceAt > w.now || !w.needsHold(k) {
		return false
	}
	at := slices.IndexFunc(w.promises.holders, func(holder *ask) bool {
		if holder == k || !w.isStalled(holder) {
			return false
		}
		return binding.binds() && binding.hold().holder == holder.id() || !binding.binds() && holder.holdsNodeFor(k)
	})
	if at < 0 {
		return false
	}
	stalled, most := w.promises.holders[at], 1
	if k.app.gang {
		most = len(stalled.heldNodes())
		if w.hasOldestHold(stalled) {
			most = math.MaxInt
		}
	}
	k.displaceAt = w.now.Add(replanInterval)
	endsAsGuessed := func(_ *container, end expectedEnd) bool { return !end.overrun }
	restore := stalled.dropLimitHolds()
	p, steps := w.earliestPlan(k, slices.Concat(k.heldNodes(), stalled.heldNodes(), w.nodesFor(k)[len(k.heldNodes()):]), endsAsGuessed, most)
	restore()
	w.steps += steps
	if p == nil || w.endFrom(k, p.start()).at.Sub(w.now) > stalled.hold.start.Sub(w.now)/displaceMargin {
		return false
	}
	w.change = func() {
		w.promises.revokeAll(stalled, held)
		stalled.hold.displaced = true
		w.putInForce(k, p)
		// It takes over the other's place among the holds too, or holds.max could take its own away.
		others := slices.DeleteFunc(w.promises.holders, func(holder *ask) bool { return holder == k })
		w.promises.holders = slices.Insert(others, min(at, len(others)), k)
	}
	return true
}
