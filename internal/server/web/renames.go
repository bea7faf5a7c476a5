package web

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
)

// move is a queue that got another path, with all under it.
type move struct{ from, to config.Path }

// rename is the moves that one version of the config made.
type rename struct {
	at time.Time
	// backward are the same moves, undone.
	forward, backward []move
}

// renames are oldest first.
type renames []rename

func (r request) renames() (all renames) {
	for _, record := range r.Configs.History() {
		version := record.GetVersion()
		next := rename{at: version.GetApplyTime().AsTime()}
		for _, moved := range version.GetChanges().GetMoved() {
			from, to := config.Path(moved.GetFrom()), config.Path(moved.GetTo())
			next.forward, next.backward = append(next.forward, move{from, to}), append(next.backward, move{to, from})
		}
		if len(next.forward) > 0 {
			all = append(all, next)
		}
	}
	return all
}

// afterMoves applies the move that is nearest above a path, if any is.
func afterMoves(path config.Path, moves []move) config.Path {
	var nearest move
	for _, m := range moves {
		if len(m.from) > len(nearest.from) && m.from.Contains(path) {
			nearest = m
		}
	}
	return nearest.to + path[len(nearest.from):]
}

// follow returns the path that a queue has now, given one that it had.
func (all renames) follow(path config.Path) config.Path {
	for _, r := range all {
		path = afterMoves(path, r.forward)
	}
	return path
}

// lineage is the paths that a queue has had, newest first, each with the time from which it did.
type lineage []era

type era struct {
	since time.Time
	path  config.Path
}

func (all renames) lineageOf(path config.Path) (eras lineage) {
	for _, r := range slices.Backward(all) {
		earlier := afterMoves(path, r.backward)
		if afterMoves(earlier, r.forward) != path {
			earlier = "" // The queue that had this path moved away, and this one is new.
		}
		if earlier != path {
			eras, path = append(eras, era{r.at, path}), earlier
		}
	}
	return append(eras, era{path: path})
}

func (l lineage) at(t time.Time) config.Path {
	return l[slices.IndexFunc(l, func(e era) bool { return !t.Before(e.since) })].path
}
