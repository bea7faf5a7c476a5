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
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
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
}

// Scheduler shares a cluster among queues. It is not safe for concurrent use.
type Scheduler struct {
	options Options
	config  *config.Config
	kinds   kindTable
	// width is how many positions of a vector can be other than 0.
	width int

	clock
	queueTree
	cluster
	catalogue
	backlog
	reviewer

	apps     map[model.AppID]*app
	appsByID ordered.Tree[model.AppID, *app]
	lastApp  model.AppID

	containers directory
	// lastSerial goes on from one epoch to the next.
	lastSerial uint64
	unstarted  expiryList
	// seat saves an allocation for each placement that is not a gang's.
	seat [1]*container

	// The caller reads one output while the other fills.
	output, lent Output
	changed      []*app
}

// New returns a scheduler with no nodes and no apps.
func New(cfg *config.Config, options Options, now model.Time) (*Scheduler, error) {
	s := newScheduler(options, now)
	if _, err := s.Reload(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

func newScheduler(options Options, now model.Time) *Scheduler {
	return &Scheduler{
		options:    options,
		kinds:      kindTable{resource.CPU, resource.Memory, resource.GPU},
		width:      builtInKinds,
		clock:      clock{now: now},
		cluster:    cluster{nodes: map[model.NodeID]*node{}, racks: map[model.Rack]*roster[*node]{}, pools: map[poolKey]*pool{}},
		catalogue:  newCatalogue(),
		backlog:    newBacklog(),
		reviewer:   reviewer{reviewAt: model.Never, reviewedAt: now},
		apps:       map[model.AppID]*app{},
		containers: newDirectory(),
	}
}

// Config returns the config in force.
func (s *Scheduler) Config() *config.Config { return s.config }

// Advance moves the clock, which never goes back, and does what has fallen due.
func (s *Scheduler) Advance(now model.Time) {
	s.now = max(s.now, now)
	s.runTimers()
	s.expireGrants()
	s.forgetIdleUsers()
}

// NextDeadline returns when Advance or Schedule next has something to do, if ever.
func (s *Scheduler) NextDeadline() (model.Time, bool) {
	if s.reviewDue() {
		return s.now, true
	}
	next := min(s.reviewAt, s.nextTimer(), s.nextGrantExpiry(), s.nextUserExpiry())
	return max(next, s.now), next != model.Never
}

// Schedule places waiting work, and once nothing more fits, reviews what still waits for
// preemption and holds. It stops after about budget units of work, of which a placement is one,
// and reports whether there may be more to do.
func (s *Scheduler) Schedule(budget int) (more bool) {
	for budget > 0 {
		// Room that has come free spares a victim before it goes to anyone else.
		s.liftNeedlessMarks()
		s.settle()
		if l := s.nextLine(); l != nil {
			budget -= s.serve(l, s.grant)
			continue
		}
		s.updateUserShares()
		if !s.reviewDue() {
			return false
		}
		budget -= s.review(budget)
	}
	return true
}

// settle works out all that follows from the commands since the last call. Commands only note
// what they disturbed, so that a batch of them pays once.
func (s *Scheduler) settle() {
	if s.clusterMoved {
		s.resizeCluster()
	}
	if s.sharesMoved {
		s.redivide()
	}
	s.updatePassers()
	s.offerFreedRoom()
	s.rerankTouched()
	if s.demandMoved {
		s.demandMoved = false
		s.updateUserShares()
	}
	s.discountExhaustedKinds()
}

// TakeOutput returns what happened since the last call. Its slices are valid until the next.
func (s *Scheduler) TakeOutput() Output {
	for _, a := range s.changed {
		a.changed = false
		s.output.Changed = append(s.output.Changed, a.id)
	}
	s.changed = emptied(s.changed)
	s.output, s.lent = Output{Events: emptied(s.lent.Events), Started: s.lent.Started[:0], Changed: s.lent.Changed[:0]}, s.output
	return s.lent
}

func (s *Scheduler) noteChange(a *app) {
	if !a.changed {
		a.changed = true
		s.changed = append(s.changed, a)
	}
}
