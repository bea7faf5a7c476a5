package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// reviewGap is the least time between two reviews. A review looks at all the work that waits, so
// a busy cluster must not have one for each release.
const reviewGap = 200 * time.Millisecond

// reviewer is the state of preemption and holds.
type reviewer struct {
	reviewAt, reviewedAt model.Time
	// round is the planning of claims, if it ran out of budget half way.
	round *round

	starving roster[*queue]
	lull     lull

	claimants roster[*foothold]
	// marks holds the marked containers by deadline.
	marks ordered.Tree[instant, *container]
	// markedCount includes the marks of a plan that is still being tried.
	markedCount int
	// slack holds the nodes whose marks may no longer all be needed.
	slack roster[*node]
	// marksInDoubt says that something away from their nodes may have made marks needless.
	marksInDoubt bool
	// The containers marked since windowStart count against preemption.maxKills.
	windowStart model.Time
	windowMarks int
	// observeAt is when observe-only mode next looks.
	observeAt model.Time

	// holders has the oldest hold first.
	holders       []*ask
	heldNodes     roster[*node]
	promisedGangs roster[*app]
	// While lendingHolds is set, held room counts as free.
	lendingHolds bool
	// borrower, if set, is who it is lent to.
	borrower *borrower
	// impatient is an app whose locality waits are waived, to see whether they are all that it waits for.
	impatient *app
}

// starvation is how long a queue has gone short.
type starvation struct {
	// A leaf is starved while it is under its entitlement with work that would fit within it, and
	// overdue once that has lasted preemption.after.
	starved, overdue bool
	starvedSince     model.Time
}

func (s *Scheduler) reviewDue() bool { return s.round != nil || s.reviewAt <= s.now }

func (s *Scheduler) requestReview() { s.reviewBy(s.now) }

func (s *Scheduler) reviewBy(at model.Time) {
	if at > s.reviewedAt {
		at = max(at, s.reviewedAt.Add(reviewGap))
	}
	s.reviewAt = min(s.reviewAt, at)
}

// matured reports whether a wait is over, and if not, has a review when it is.
func (s *Scheduler) matured(since model.Time, wait time.Duration) bool {
	if due := since.Add(wait); due > s.now {
		s.reviewBy(due)
		return false
	}
	return true
}

// review attends to the work that placement could not serve. Each step that frees room gives way
// to placement, and the review starts again. It returns the work done.
func (s *Scheduler) review(budget int) (work int) {
	s.entitle()
	if s.round == nil {
		s.reviewedAt, s.reviewAt = s.now, model.Never
		leaves := s.waitingLeaves()
		work = 1 + len(leaves)
		s.watchStarvation(leaves)
		s.revokeStaleClaims()
		s.revokeStaleHolds()
		s.marksInDoubt = true
		s.liftNeedlessMarks()
		if len(s.freed) > 0 {
			return work
		}
		if kills := s.killOverdue(budget); kills > 0 {
			return work + kills
		}
		if s.lendHeldRoom(leaves) {
			return work
		}
		s.round = s.newRound(leaves)
	}
	if s.round != nil {
		work += s.planClaims(s.round, budget)
		if len(s.round.queue) > 0 {
			return work + 1
		}
		s.round = nil
		s.settle()
	}
	work += s.takeHolds(budget)
	s.reviewAt = min(s.reviewAt, earliest(&s.marks))
	return work + 1
}

func (s *Scheduler) watchStarvation(waiting []*queue) {
	for _, leaf := range s.starving.snapshot() {
		if leaf.lines.Len() == 0 {
			s.setStarved(leaf, false)
		}
	}
	for _, leaf := range waiting {
		s.setStarved(leaf, s.isStarved(leaf))
	}
}

func (s *Scheduler) isStarved(leaf *queue) bool {
	bar := leaf.claimBar()
	under := kindsUnder(leaf.books.Allocated, &bar)
	if under == 0 {
		return false
	}
	for l := range leaf.lines.All() {
		k := l.first()
		cost := k.leastCost()
		if asked := kindsOf(cost); asked&under != 0 &&
			endsWithin(plus(leaf.books.Allocated, cost), &leaf.entitlement, asked) && !s.barsClaim(k) {
			return true
		}
	}
	return false
}

// claimBar returns what a leaf must be under in order to claim. A capacity queue may borrow up to
// its entitlement, but takes back only its share.
func (q *queue) claimBar() portion {
	bar := scaled(q.entitlement, q.spec.Preemption.Threshold.Of(1))
	if q.parent.spec.Policy == config.Capacity {
		for k := range bar {
			bar[k] = min(bar[k], q.share[k])
		}
	}
	return bar
}

func (s *Scheduler) setStarved(leaf *queue, starved bool) {
	if starved != leaf.starved {
		leaf.starved, leaf.starvedSince = starved, s.now
		s.starving.set(leaf, starved)
	}
	if overdue := starved && s.matured(leaf.starvedSince, leaf.spec.Preemption.After); overdue != leaf.overdue {
		leaf.overdue = overdue
		for q := range leaf.upwards() {
			if s.accrue(q); overdue {
				q.overdueLeaves++
			} else {
				q.overdueLeaves--
			}
		}
	}
}
