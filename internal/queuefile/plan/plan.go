// Package plan says what a new config would do to a cluster. It runs two copies of the cluster
// forward in virtual time, one under each config, through the scheduler's own code, and compares
// where they come to rest. It reads a snapshot, and touches nothing else.
package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The bounds on a plan's size.
const (
	mostSettingBytes = 64 << 20
	mostPreemptions  = 200_000
	mostLosses       = 20_000
)

// Request is what to plan.
type Request struct {
	Snapshot *scheduler.Snapshot
	Config   *config.Config
	// Caller is warned if they would lock themselves out.
	Caller model.Caller
	// Timeout bounds the real time for which each copy runs; 0 is no bound.
	Timeout time.Duration
}

// Make returns the plan, or the *model.Refusal that a reload would meet.
func Make(ctx context.Context, r Request) (*heddlev1.ConfigPlan, error) {
	old := r.Snapshot.Config
	changes := effective.Diff(old, r.Config)
	plan := &heddlev1.ConfigPlan{Changes: wire.Changes(&changes, mostSettingBytes)}
	for _, warning := range r.Config.Warnings() {
		plan.Warnings = append(plan.Warnings, warning.String())
	}

	if placesUnasked(old) && !placesUnasked(r.Config) {
		plan.Warnings = append(plan.Warnings, "apps that name no queue would be refused from now on; end the placement rules with one that gives them a leaf")
	}

	// The copies run one after the other, so that only one is in memory.
	after, successors, err := withChange(ctx, &r, plan)
	if err != nil {
		return nil, err
	}
	before, err := withoutChange(ctx, &r, after)
	if err != nil {
		return nil, err
	}

	c := comparison{snapshot: r.Snapshot, successors: successors, before: before, after: after}
	plan.Queues, plan.Apps, plan.Preemptions = c.queues(), c.apps(), c.preemptions()
	plan.AccessLosses = accessLosses(r.Snapshot, r.Config, successors)
	plan.SettleTime = protocol.Duration(after.lastEvent.Sub(r.Snapshot.Now))
	plan.Warnings = append(plan.Warnings, c.warnings(changes.Moved)...)
	if before.cut || after.cut {
		markPartial(plan, "the cluster had not come to rest when the plan reached its bound on work, so more may happen to apps and containers than it shows")
	}
	plan.Preemptions = trim(plan, plan.GetPreemptions(), mostPreemptions, "preemptions")
	plan.AccessLosses = trim(plan, plan.GetAccessLosses(), mostLosses, "losses of access")
	return plan, nil
}

// restore makes a copy in which nothing ends by the clock: no grant expires, and no timeout, lifetime
// or drain runs out.
func restore(snapshot *scheduler.Snapshot) (*scheduler.Scheduler, error) {
	core, err := scheduler.Restore(snapshot, scheduler.Options{Epoch: futureEpoch, NoDeadlines: true})
	if err != nil {
		// It must not pass for a refusal of the new config.
		return nil, errors.New("copy the cluster: " + err.Error())
	}
	return core, nil
}

// futureEpoch tells the containers that a copy grants from those that exist.
const futureEpoch model.Epoch = math.MaxUint64

func withChange(ctx context.Context, r *Request, plan *heddlev1.ConfigPlan) (*simulation, map[config.Path]config.Path, error) {
	core, err := restore(r.Snapshot)
	if err != nil {
		return nil, nil, err
	}
	successors := core.Successors(r.Config)
	warnings, err := core.Reload(r.Config)
	if err != nil {
		return nil, nil, err
	}
	plan.Warnings = append(plan.Warnings, warnings...)
	if missing := core.Missing(); missing > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf(
			"the server is recovering, and the plan shows no preemption while nodes have yet to report (%d now)", missing))
	}
	if core.AuthorizeAdmin(r.Caller) != nil {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("you (%s) would no longer be an admin of root, and could not roll this back", r.Caller.User))
	}
	f, err := simulate(ctx, core, r, math.MaxInt64)
	return f, successors, err
}

func withoutChange(ctx context.Context, r *Request, after *simulation) (*simulation, error) {
	core, err := restore(r.Snapshot)
	if err != nil {
		return nil, err
	}
	// If the other copy was cut short, going further would show differences that are only of time.
	until := model.Time(math.MaxInt64)
	if after.cut {
		until = after.end.At
	}
	return simulate(ctx, core, r, until)
}

func markPartial(plan *heddlev1.ConfigPlan, shortfall string) {
	plan.Partial, plan.Warnings = true, append(plan.Warnings, shortfall)
}

func trim[Item any](plan *heddlev1.ConfigPlan, items []Item, most int, what string) []Item {
	if len(items) <= most {
		return items
	}
	markPartial(plan, fmt.Sprintf("the plan lists only the first %d %s", most, what))
	return slices.Clip(items[:most])
}
