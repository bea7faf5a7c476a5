package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// comparison sets two futures of one snapshot side by side.
type comparison struct {
	snapshot *scheduler.Snapshot
	// successors gives the new path of each live queue that carries on.
	successors    map[config.Path]config.Path
	before, after *simulation
}

// figures are a queue in one simulation.
type figures struct {
	path                  config.Path
	share, max, allocated model.Amounts
	apps                  int
	draining              bool
}

func (f *simulation) figures() (inOrder []*figures, byPath map[config.Path]*figures) {
	byPath = make(map[config.Path]*figures, len(f.start.Queues))
	for i := range f.start.Queues {
		q := &f.start.Queues[i]
		inOrder = append(inOrder, &figures{
			path: q.Path, share: f.start.Amounts(&q.Share), max: f.start.Amounts(&q.Max), draining: q.State == model.QueueDraining,
		})
		byPath[q.Path] = inOrder[i]
	}
	for i := range f.end.Queues {
		q := &f.end.Queues[i]
		byPath[q.Path].allocated, byPath[q.Path].apps = f.end.Amounts(&q.Allocated), q.AppsPending+q.AppsRunning
	}
	return inOrder, byPath
}

// queues lists those that carry on or are new, and then those that go.
func (c *comparison) queues() []*heddlev1.QueueEffect {
	olds, _ := c.before.figures()
	news, byPath := c.after.figures()
	earlier := map[config.Path]*figures{}
	var kept, gone []*heddlev1.QueueEffect
	for _, was := range olds {
		if path := c.successors[was.path]; byPath[path] != nil {
			earlier[path] = was
		} else {
			gone = append(gone, &heddlev1.QueueEffect{Queue: string(was.path), Before: was.message()})
		}
	}
	for _, is := range news {
		was, over := earlier[is.path], is.overMax()
		if was == nil || over != nil || !is.equal(was) {
			kept = append(kept, &heddlev1.QueueEffect{
				Queue: string(is.path), Before: was.message(), After: is.message(), Draining: is.draining, OverMax: over,
				AlreadyDraining: is.draining && was != nil && was.draining,
			})
		}
	}
	return append(kept, gone...)
}

func (f *figures) message() *heddlev1.QueueFigures {
	if f == nil {
		return nil
	}
	return &heddlev1.QueueFigures{Share: wire.Amounts(f.share), Max: wire.Amounts(f.max), Allocated: wire.Amounts(f.allocated), Apps: int32(f.apps)}
}

func (f *figures) equal(other *figures) bool {
	same := func(a, b model.Amounts) bool { return maps.EqualFunc(a, b, near) }
	return f.draining == other.draining && same(f.share, other.share) && same(f.max, other.max) && same(f.allocated, other.allocated)
}

// near allows for the rounding of shares that were summed in another order.
func near(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(a, b) }

func (f *figures) overMax() *heddlev1.Amounts {
	over := model.Amounts{}
	for kind, held := range f.allocated {
		if most := f.max[kind]; held > most && !near(held, most) {
			over[kind] = held - most
		}
	}
	if len(over) == 0 {
		return nil
	}
	return wire.Amounts(over)
}

func (c *comparison) apps() (effects []*heddlev1.AppEffect) {
	for i := range c.snapshot.Apps {
		app := &c.snapshot.Apps[i]
		was, is := c.before.apps[app.ID], c.after.apps[app.ID]
		change := changeOf(was, is)
		if change == heddlev1.AppChange_APP_CHANGE_UNSPECIFIED {
			continue
		}
		effect := &heddlev1.AppEffect{
			App: app.ID.String(), Name: app.Job.Name, User: string(app.User), Queue: string(c.successors[app.Queue]), Change: change,
			RunningBefore: int32(was.running), RunningAfter: int32(is.running), Reason: wire.Reasons.Value(is.reason), Message: protocol.Clip(is.message),
		}
		if change == heddlev1.AppChange_APP_CHANGE_STARTS {
			effect.StartDelay = protocol.Duration(is.startedAt.Sub(c.snapshot.Now))
		}
		effects = append(effects, effect)
	}
	return effects
}

func changeOf(was, is appOutcome) heddlev1.AppChange {
	switch {
	case is.ended && !was.ended:
		return heddlev1.AppChange_APP_CHANGE_ENDS
	case is.started && !was.started:
		return heddlev1.AppChange_APP_CHANGE_STARTS
	case was.started && !is.started:
		return heddlev1.AppChange_APP_CHANGE_NO_LONGER_STARTS
	case is.running > was.running:
		return heddlev1.AppChange_APP_CHANGE_GROWS
	case is.running < was.running:
		return heddlev1.AppChange_APP_CHANGE_SHRINKS
	}
	return heddlev1.AppChange_APP_CHANGE_UNSPECIFIED
}

func (c *comparison) preemptions() (effects []*heddlev1.PreemptionEffect) {
	// Each copy numbers the containers that it grants for itself, so an id alone would pair strangers.
	type identity struct {
		id   model.ContainerID
		app  model.AppID
		node model.NodeID
	}
	withChange := map[identity]*heddlev1.PreemptionEffect{}
	for _, victim := range c.after.preempted {
		effect := c.preemption(&victim)
		effect.After = true
		withChange[identity{victim.ID, victim.App, victim.Node}], effects = effect, append(effects, effect)
	}
	for _, victim := range c.before.preempted {
		effect := withChange[identity{victim.ID, victim.App, victim.Node}]
		if effect == nil {
			effect = c.preemption(&victim)
			effects = append(effects, effect)
		}
		effect.Before = true
	}
	slices.SortStableFunc(effects, func(a, b *heddlev1.PreemptionEffect) int {
		return cmp.Compare(a.GetDelay().AsDuration(), b.GetDelay().AsDuration())
	})
	return effects
}

func (c *comparison) preemption(victim *preemptedContainer) *heddlev1.PreemptionEffect {
	app := c.app(victim.App)
	size := model.Amounts{}
	for kind, quantity := range victim.Group.Resources {
		size[kind] = float64(quantity) / float64(kind.Unit())
	}
	effect := &heddlev1.PreemptionEffect{
		Node: string(victim.Node), Resources: wire.Amounts(size), Delay: protocol.Duration(victim.at.Sub(c.snapshot.Now)),
		App: app.ID.String(), Name: app.Job.Name, User: string(app.User), Queue: string(c.successors[app.Queue]),
	}
	if victim.ID.Epoch != futureEpoch {
		effect.Container = victim.ID.String()
	}
	if r := victim.receipt; r != nil {
		effect.Claimant, effect.ClaimantQueue, effect.Rule = r.Claimant.App.String(), string(r.Claimant.Queue), wire.ClaimRules.Value(r.Rule)
		if claimant := c.app(r.Claimant.App); claimant != nil {
			effect.ClaimantQueue = string(c.successors[claimant.Queue])
		}
	}
	return effect
}

// app returns nil for one that had finished before the snapshot.
func (c *comparison) app(id model.AppID) *scheduler.AppRecord {
	i, found := slices.BinarySearchFunc(c.snapshot.Apps, id, func(app scheduler.AppRecord, id model.AppID) int { return cmp.Compare(app.ID, id) })
	if !found {
		return nil
	}
	return &c.snapshot.Apps[i]
}

// warnings has what neither the file nor the reload would say.
func (c *comparison) warnings(meant []effective.Move) (warnings []string) {
	for _, move := range meant {
		if c.successors[move.From] != move.To {
			warnings = append(warnings, fmt.Sprintf("%s would not move to %s: a queue moves only to a path that no live queue has", move.From, move.To))
		}
	}
	if c.after.observed > 0 {
		warnings = append(warnings, fmt.Sprintf("preemption is only observed, and would otherwise mark %d containers", c.after.observed))
	}
	return warnings
}
