package scheduler

import "slices"

// mostSimulated bounds the work of the trials for one answer, which run on the live state.
const mostSimulated = 50_000

// trial is placements that were made with the real code and told to nobody.
type trial struct {
	steps []trialStep
	// cutShort says that it ran out of budget.
	cutShort bool
}

type trialStep struct {
	placed  []*container
	started bool
}

// simulate goes on placing work until done, or until nothing more fits. The caller looks at the
// state that it leaves, and then takes it back.
func (pl *placer) simulate(budget *int, done func() bool) *trial {
	r := &trial{}
	accept := func(placed []*container) {
		r.steps = append(r.steps, trialStep{slices.Clone(placed), pl.advance(placed[0].ask)})
	}
	for !done() {
		pl.backlog.refresh()
		rg := pl.backlog.nextRequestGroup()
		r.cutShort = rg != nil && *budget <= 0
		if rg == nil || r.cutShort {
			break
		}
		*budget -= pl.serve(rg, accept)
	}
	pl.backlog.refresh()
	pl.backlog.updateUserShares()
	return r
}

func (pl *placer) takeBack(r *trial) {
	for _, step := range slices.Backward(r.steps) {
		a := step.placed[0].ask.app
		pl.undo(step.placed)
		if step.started {
			a.SetRunning(false)
		}
		pl.backlog.relieveLimits(a)
		pl.backlog.appChanged(a)
		for _, c := range step.placed {
			pl.cluster.nodeChanged(c.node)
		}
	}
	r.steps = nil
}

// served returns the apps that the trial placed work for, in order, but for one.
func (r *trial) served(except *app) (apps []*app) {
	seen := map[*app]bool{except: true}
	for _, step := range r.steps {
		if a := step.placed[0].ask.app; !seen[a] {
			seen[a], apps = true, append(apps, a)
		}
	}
	return apps
}
