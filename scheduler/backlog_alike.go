package scheduler

import (
	"iter"

	"github.com/heddle-sched/heddle/internal/ordered"
)

// In a fair leaf, every grant moves all of an app's asks. So that this costs a large job no more than a
// small one, only the first of its asks in each request group has a place there.

// mostRankedApart is how many asks an app may have for each to keep a place of its own.
const mostRankedApart = 16

// alikeAsks are the asks that one app has in a request group, in the app's order.
type alikeAsks struct {
	asks ordered.List[ask]
	// first is the one that the request group lists, at place.
	first *ask
	place ordered.Place
}

// all yields the asks of a request group, in order.
func (rg *requestGroup) all() iter.Seq[*ask] {
	return func(yield func(*ask) bool) {
		for first := range rg.asks.All() {
			alike := first.app.alike[rg]
			if alike == nil {
				if !yield(first) {
					return
				}
				continue
			}
			for k := range alike.asks.All() {
				if !yield(k) {
					return
				}
			}
		}
	}
}

// rerankLargeApp follows a change in the rank of an app that has many asks.
func (bl *backlog) rerankLargeApp(a *app) {
	if a.alike == nil {
		a.alike = map[*requestGroup]*alikeAsks{}
		for _, k := range a.asks {
			if rg := k.requestGroup; rg != nil {
				rg.asks.Remove(k, &k.place)
				bl.joinAlike(k)
			}
		}
	}
	for rg := range a.alike { // Each ends at the same place, whatever the order.
		bl.listFirstAlike(a, rg)
		bl.rerankRequestGroup(rg)
	}
}

func (bl *backlog) joinAlike(k *ask) {
	a, rg := k.app, k.requestGroup
	if a.alike[rg] == nil {
		a.alike[rg] = &alikeAsks{}
	}
	a.alike[rg].asks.Put(k, &k.place, ordered.Rank{Minor: uint64(k.index)}, ordered.None{})
	bl.listFirstAlike(a, rg)
}

func (bl *backlog) leaveAlike(k *ask, rg *requestGroup) {
	k.app.alike[rg].asks.Remove(k, &k.place)
	bl.listFirstAlike(k.app, rg)
}

func (bl *backlog) listFirstAlike(a *app, rg *requestGroup) {
	alike := a.alike[rg]
	if first := alike.asks.First(); first != alike.first {
		rg.asks.Remove(alike.first, &alike.place)
		alike.first = first
	}
	if alike.first == nil {
		delete(a.alike, rg)
		return
	}
	rg.asks.Put(alike.first, &alike.place, bl.tree.askRank(alike.first, a.Allocated()), ordered.None{})
}
