package manager

import (
	"crypto/sha256"
	"iter"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

// app is what the manager keeps of an app beside the core, and after the core has forgotten it.
type app struct {
	id   scheduler.AppID
	name string
	user config.User
	// gangSize is 0 unless it is a gang.
	gangSize int32
	// ticket is set if it was submitted with an idempotency key.
	ticket *ticket
	// gang describes its latest placement, and driver is set for a driven app, until it finishes.
	gang   *heddlev1.Gang
	driver *driver
	// changed is closed at its next change. It is nil while nobody watches.
	changed chan struct{}
	// final is set once it has finished, and never changes.
	final *scheduler.AppStatus
}

// ticket answers a submission that is sent again.
type ticket struct {
	key       string
	digest    [sha256.Size]byte
	admission scheduler.Admission
}

type ticketKey struct {
	user config.User
	key  string
}

// registry holds every app that is live or remembered.
type registry struct {
	byID  map[scheduler.AppID]*app
	byKey map[ticketKey]*ticket
	// order rises, and may still hold the ids of forgotten apps.
	order []scheduler.AppID
	// finished is in the order of finishing.
	finished []*app
}

func newRegistry() registry {
	return registry{byID: map[scheduler.AppID]*app{}, byKey: map[ticketKey]*ticket{}}
}

func (r *registry) add(a *app) {
	r.byID[a.id] = a
	r.order = append(r.order, a.id)
	if a.ticket != nil {
		r.byKey[ticketKey{a.user, a.ticket.key}] = a.ticket
	}
}

func (r *registry) find(id scheduler.AppID) (*app, error) {
	if a := r.byID[id]; a != nil {
		return a, nil
	}
	return nil, refuse(scheduler.NotFound, "", "there is no %s, or it finished too long ago", id)
}

func (r *registry) finish(a *app, final scheduler.AppStatus) {
	a.final, a.gang, a.driver = &final, nil, nil
	r.finished = append(r.finished, a)
}

// nextForgetting returns when the app that finished first is to be forgotten.
func (r *registry) nextForgetting(age time.Duration, most int) (scheduler.Time, bool) {
	switch {
	case len(r.finished) == 0:
		return 0, false
	case len(r.finished) > most:
		return r.finished[0].final.Ended, true
	}
	return r.finished[0].final.Ended.Add(age), true
}

// forget drops some of the finished apps that are too old, or too many.
func (r *registry) forget(now scheduler.Time, age time.Duration, most int) {
	for range forgetPerTurn {
		if due, ok := r.nextForgetting(age, most); !ok || due > now {
			break
		}
		a := r.finished[0]
		r.finished[0], r.finished = nil, r.finished[1:]
		delete(r.byID, a.id)
		if a.ticket != nil {
			delete(r.byKey, ticketKey{a.user, a.ticket.key})
		}
	}
	if len(r.order) > 2*len(r.byID) {
		r.order = slices.DeleteFunc(r.order, func(id scheduler.AppID) bool { return r.byID[id] == nil })
	}
}

// after yields the ids that come after one, or all of them after 0. Some may be forgotten.
func (r *registry) after(id scheduler.AppID, newestFirst bool) iter.Seq2[int, scheduler.AppID] {
	place, found := slices.BinarySearch(r.order, id)
	switch {
	case newestFirst && id == 0:
		return slices.Backward(r.order)
	case newestFirst:
		return slices.Backward(r.order[:place])
	case found:
		place++
	}
	return slices.All(r.order[place:])
}
