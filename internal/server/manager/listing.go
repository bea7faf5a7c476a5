package manager

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// listing has all the containers that a registration names. It is made off the loop, and in the order
// in which the core is likely to ask for them, since a node may have very many.
type listing struct {
	all []listed
	// next follows the entry that was found last.
	next int
}

type listed struct {
	id        model.ContainerID
	isRunning bool
	endedAgo  time.Duration
}

// newListing sorts the report's starts too.
func newListing(r *report) listing {
	slices.SortFunc(r.started, compareIDs)
	entries := make([]listed, 0, len(r.completed)+len(r.started))
	for _, c := range r.completed {
		entries = append(entries, listed{id: c.id, endedAgo: c.ago})
	}
	for _, id := range r.started {
		entries = append(entries, listed{id: id, isRunning: true})
	}
	slices.SortStableFunc(entries, func(x, y listed) int { return compareIDs(x.id, y.id) })
	return listing{all: slices.CompactFunc(entries, func(x, y listed) bool { return x.id == y.id })}
}

func (l *listing) find(id model.ContainerID) (entry listed, found bool) {
	at := l.next
	if at == len(l.all) || l.all[at].id != id {
		at, found = slices.BinarySearchFunc(l.all, id, func(e listed, id model.ContainerID) int { return compareIDs(e.id, id) })
		if !found {
			return listed{}, false
		}
	}
	l.next = at + 1
	return l.all[at], true
}

// lists reports whether the node has a container, be it running or ended.
func (l *listing) lists(id model.ContainerID) bool {
	_, found := l.find(id)
	return found
}

func (l *listing) runs(id model.ContainerID) bool {
	entry, _ := l.find(id)
	return entry.isRunning
}

// endedAgo is 0 for a container that runs.
func (l *listing) endedAgo(id model.ContainerID) (_ time.Duration, found bool) {
	entry, found := l.find(id)
	return entry.endedAgo, found
}
