// Package scheduler is Heddle's core: a deterministic state machine that takes commands and the
// time, and gives out effects. It has no goroutines, locks, I/O or clock, so the server, the
// simulator and the tests all drive this same code.
//
// One turn of a caller's loop is, in this order:
//
//  1. Advance the clock.
//  2. Apply any number of commands: Submit, Complete, AddNode, Reload and so on.
//  3. Schedule, and again next turn if it says that there is more to do.
//  4. TakeOutput, and act on it.
//  5. Sleep until the next command, or until NextDeadline.
//
// Every error is a *Refusal, and a refused command changes nothing. Queries return copies.
//
// This package is not an API: it may change in any release.
package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Options are the settings that do not come from the queue file.
type Options struct {
	Epoch model.Epoch
	// GrantExpiry ends a container that has not started in time; 0 is never.
	GrantExpiry time.Duration
	// NoDeadlines is for a copy that looks ahead: no timeout, lifetime or drain runs out, unless it
	// has already.
	NoDeadlines bool
	// Durable says that the caller stores the counters: see TakeMetrics.
	Durable bool
}

// Scheduler shares a cluster among queues. It is not safe for concurrent use.
//
// Its exported methods are the commands and queries. The state belongs to the parts below, each of
// which uses only those that are listed before it.
type Scheduler struct {
	*env
	cluster   *cluster
	tree      *queueTree
	shapes    *shapeCatalog
	backlog   *backlog
	promises  *promiseSet
	marks     *markSet
	placer    *placer
	apps      *appSet
	preemptor *preemptor
	holds     *holdPlanner
	explainer *explainer
}

func newScheduler(options Options, now model.Time) *Scheduler {
	e := newEnv(options, now)
	cl := newCluster(e)
	qt := &queueTree{env: e, cluster: cl}
	sc := newShapeCatalog(cl)
	bl := newBacklog(qt, sc)
	pm := &promiseSet{env: e, cluster: cl, backlog: bl}
	mk := &markSet{env: e, cluster: cl, tree: qt, promises: pm}
	pl := &placer{env: e, cluster: cl, tree: qt, backlog: bl, promises: pm}
	as := &appSet{
		env: e, cluster: cl, tree: qt, shapes: sc, backlog: bl, promises: pm, marks: mk, placer: pl,
		byID: map[model.AppID]*app{}, containers: newDirectory(),
	}
	pr := &preemptor{env: e, cluster: cl, tree: qt, shapes: sc, backlog: bl, promises: pm, marks: mk, apps: as, lasting: map[*queue]*victims{}}
	hp := &holdPlanner{env: e, cluster: cl, tree: qt, shapes: sc, backlog: bl, promises: pm, placer: pl, apps: as}
	hp.spentUntil = now.Add(-mostStepsSaved * timePerStep)
	ex := &explainer{env: e, cluster: cl, tree: qt, backlog: bl, promises: pm, marks: mk, placer: pl, apps: as, holds: hp}
	return &Scheduler{e, cl, qt, sc, bl, pm, mk, pl, as, pr, hp, ex}
}

// New returns a scheduler with no nodes and no apps.
func New(cfg *config.Config, options Options, now model.Time) (*Scheduler, error) {
	s := newScheduler(options, now)
	if _, err := s.Reload(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Config returns the config in force.
func (s *Scheduler) Config() *config.Config { return s.config }

// Advance moves the clock, which never goes back, and does what has fallen due.
func (s *Scheduler) Advance(now model.Time) {
	s.now = max(s.now, now)
	s.journal.Advance(s.now)
	s.runTimers()
	s.apps.expireGrants()
	s.tree.forgetIdleUsers()
	s.tree.tidyHistories()
}

// NextDeadline returns when Advance or Schedule next has something to do, if ever.
func (s *Scheduler) NextDeadline() (model.Time, bool) {
	if s.cycleDue() || len(s.apps.endingApps)+len(s.apps.unmetApps) > 0 {
		return s.now, true
	}
	next := min(s.cycleAt, s.nextTimer(), s.apps.nextGrantExpiry(), s.tree.nextUserExpiry(), s.journal.NextDeadline(), s.tree.nextHistoryWork())
	return max(next, s.now), next != model.Never
}

// Schedule places waiting work, and once nothing more fits, runs a cycle of
// preemption and holds. It stops after about budget units of work, of which a placement is one,
// and reports whether there may be more to do.
func (s *Scheduler) Schedule(budget int) (more bool) {
	for hasEnded := false; budget > 0; {
		if len(s.apps.unmetApps) > 0 {
			budget -= s.apps.endUnmet()
			continue
		}
		// Room that has come free spares a victim before it goes to anyone else.
		s.marks.liftNeedlessMarks()
		s.backlog.refresh()
		// Half of each turn is left to the others.
		if len(s.apps.endingApps) > 0 && !hasEnded {
			budget -= s.apps.goOnEnding(budget/2 + 1)
			hasEnded = true
			continue
		}
		// Later work must not take the room before the work that is first in line has a planned start.
		if s.holds.due() {
			budget -= 1 + s.holds.walk(nil)
			continue
		}
		if rg := s.backlog.nextRequestGroup(); rg != nil {
			budget -= s.placer.serve(rg, s.holds.grantOrBackfill)
			continue
		}
		s.backlog.updateUserShares()
		if !s.cycleDue() {
			return len(s.apps.endingApps) > 0
		}
		budget -= s.runCycle(budget)
	}
	return true
}
