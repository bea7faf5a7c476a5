package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostSimulated bounds the work of the trials for one answer, which run on the live state.
const mostSimulated = 5000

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
	accept := func(_ *ask, placed []*container) (work int) {
		pl.addToTrial(r, placed)
		return 0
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

func (pl *placer) addToTrial(r *trial, placed []*container) {
	r.steps = append(r.steps, trialStep{slices.Clone(placed), pl.advance(placed[0].ask)})
}

// list shows the trial's containers on their nodes and asks as if they had just been granted, so that
// their ends can be foreseen.
func (r *trial) list(now model.Time, lastSerial uint64) (unlist func()) {
	var listed []*container
	for _, step := range r.steps {
		listed = append(listed, step.placed...)
	}
	for i, c := range listed {
		c.granted, c.id.Serial, c.askSlot = now, lastSerial+1+uint64(i), int32(len(c.ask.containers))
		c.ask.app.leaf.members.setRunning(c.ask.app, true)
		c.node.containers, c.ask.containers = append(c.node.containers, c), append(c.ask.containers, c)
	}
	return func() {
		for _, c := range listed {
			ordered.SwapOut(&c.node.containers, len(c.node.containers)-1)
			ordered.SwapOut(&c.ask.containers, len(c.ask.containers)-1)
		}
	}
}

func (pl *placer) takeBack(r *trial) {
	for _, step := range slices.Backward(r.steps) {
		a := step.placed[0].ask.app
		pl.undo(step.placed)
		a.leaf.members.setRunning(a, a.AllocatedContainers() > 0)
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
