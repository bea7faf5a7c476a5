package scheduler

import (
	"iter"
	"unsafe"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/internal/prefetch"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// prefetcher fetches records ahead of need. Fairness sends each grant to another queue, app and user
// than the last, and containers end in no order at all, so on a large cluster little of what they
// touch is in the cache. Each record therefore begins with what grants and ends read. A batch of those
// heads is begun with each grant or end, and drips in as that goes on. None of it bears on a decision.
type prefetcher struct {
	batch prefetch.Batch
	forecast
	anticipation
}

// How much of each record is fetched. Of a vector in the books, that is cpu and memory.
const (
	toPending   = unsafe.Offsetof(account{}.books.Gauges) + unsafe.Offsetof(metrics.Gauges{}.Pending) + gpuKind*unsafe.Sizeof(quantity(0))
	toAllocated = toPending - unsafe.Sizeof(vector{})

	// An app's first ask is at the start of it, so appHead serves for asks too.
	appHead    = unsafe.Offsetof(app{}.account) + toPending
	memberHead = unsafe.Offsetof(member{}.account) + toPending
	queueHead  = unsafe.Offsetof(queue{}.max)
	nodeHead   = unsafe.Offsetof(node{}.spec) + unsafe.Sizeof(model.NodeID(""))

	// An end reads less, and a walk through all the users or nodes more.
	memberAllocated = unsafe.Offsetof(member{}.account) + toAllocated
	queueAllocated  = unsafe.Offsetof(queue{}.account) + toAllocated
	containerLinks  = unsafe.Offsetof(container{}.ask)
	memberBooks     = unsafe.Offsetof(member{}.idle)
	nodeForHolds    = unsafe.Offsetof(node{}.problem)
)

// lead is how far ahead of a walk through a list its records are fetched.
const lead = 3

func (s *Scheduler) prefetchOutput() {
	if events := s.output.Events; len(events)+lead < cap(events) {
		prefetch.Value(&s.batch, &events[:cap(events)][len(events)+lead])
	}
}

func (a *app) prefetchMembers(b *prefetch.Batch, head uintptr) {
	prefetch.Head(b, a.member, head)
	for _, m := range &a.above {
		prefetch.Head(b, m, head)
	}
}

// prefetchAccounts is for a change to what an app asks for.
func (s *Scheduler) prefetchAccounts(a *app) {
	b := &s.batch
	b.Fetch()
	prefetch.Head(b, a, appHead)
	a.prefetchMembers(b, memberHead)
	prefetch.Head(b, a.leaf, queueHead)
	b.Begin()
}

// appsIn yields the apps of a list with their heads fetched.
func (s *Scheduler) appsIn(list *ordered.List[app]) iter.Seq[*app] {
	return list.Prefetched(&s.batch, appHead)
}

// prefetchBooks keeps ahead of a walk through all the queues and their users.
func (s *Scheduler) prefetchBooks(afterNext, next *queue) {
	prefetch.Value(&s.batch, afterNext)
	prefetch.Value(&s.batch, next.spec)
	s.prefetchUsers(next.byName)
}

func (s *Scheduler) prefetchUsers(users []*member) {
	for _, m := range users[:min(len(users), lead)] {
		prefetch.Head(&s.batch, m, memberBooks)
	}
	s.batch.Fetch()
}

// prefetchAhead is called at each step through a list.
func prefetchAhead[T any](b *prefetch.Batch, list []*T, at int, head uintptr) {
	if at+lead < len(list) {
		prefetch.Head(b, list[at+lead], head)
		b.Fetch()
	}
}
