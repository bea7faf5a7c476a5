package manager

import (
	"io/fs"
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/internal/server/state"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// app is what the manager keeps of an app beside the core, and after the core has forgotten it.
type app struct {
	*state.App
	name string
	user config.User
	// gangSize is 0 unless it is a gang.
	gangSize int32
	// gang and ranks describe its latest placement, and driver is set for a driven app, until it finishes.
	gang   *heddlev1.Gang
	ranks  map[scheduler.TaskKey]rank
	driver *driver
	// pacedStdout and umask are the job's. Input is nil unless the job has one.
	pacedStdout bool
	umask       *fs.FileMode
	input       *input
	// silentMarks keeps its marks from its nodes.
	silentMarks bool
	// changed is closed at its next change. It is nil while nobody watches.
	changed chan struct{}
	// look is its watchers' latest, if that is worth sharing.
	look *look
	// ended is closed when it has finished. It is nil while nobody waits for that.
	ended      chan struct{}
	lastLaunch encodedLaunch
	// largeLaunches are by ask.
	largeLaunches map[int32]encodedLaunch
}

func (a *app) alias() string {
	if a.Final != nil {
		return a.Final.Annotations[model.AliasAnnotation]
	}
	return a.Annotations[model.AliasAnnotation]
}

type ticketKey struct {
	user config.User
	key  string
}

// registry holds every app that is live or remembered.
type registry struct {
	byID  map[model.AppID]*app
	byKey map[ticketKey]*state.Ticket
	// order rises, and may still hold the ids of forgotten apps.
	order    []model.AppID
	finished finishedApps
	// lone has the tickets of forgotten apps. They are in byKey too.
	lone ordered.Tree[endTime, *state.LoneTicket]
	// ports has those of the unfinished gangs.
	ports map[state.Rendezvous]bool
}

func newRegistry() registry {
	return registry{
		byID: map[model.AppID]*app{}, byKey: map[ticketKey]*state.Ticket{}, ports: map[state.Rendezvous]bool{},
		finished: finishedApps{users: map[config.User]*userHistory{}},
	}
}

func (r *registry) add(a *app) {
	r.byID[a.ID] = a
	r.order = append(r.order, a.ID)
	if a.Ticket != nil {
		r.byKey[ticketKey{a.user, a.Ticket.Key}] = a.Ticket
	}
}

func (r *registry) find(id model.AppID) (*app, error) {
	if a := r.byID[id]; a != nil {
		return a, nil
	}
	return nil, model.Refuse(model.NotFound, "", "there is no %s, or it finished too long ago", id)
}

func (r *registry) finish(a *app) {
	a.gang, a.ranks, a.driver, a.Unacknowledged, a.look = nil, nil, nil, nil, nil
	a.lastLaunch, a.largeLaunches = encodedLaunch{}, nil
	delete(r.ports, a.Rendezvous)
	r.finished.add(a)
}

// after yields the ids that come after one, or all of them after 0. Some may be forgotten.
func (r *registry) after(id model.AppID, newestFirst bool) iter.Seq2[int, model.AppID] {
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
