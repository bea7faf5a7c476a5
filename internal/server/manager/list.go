package manager

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// AppFilter picks apps. Its zero value picks all, oldest first.
type AppFilter struct {
	// Queue stands for its whole subtree.
	Queue  config.Path
	User   config.User
	States []model.AppState
	// Text is words, each of which must be the app's id, or occur in its name, alias, user or queue, in
	// any letter case.
	Text        string
	NewestFirst bool
	// After is the app that the list follows, or 0.
	After model.AppID
}

// Apps yields the apps that pass a filter. It reads a few at a time, between which the loop goes
// on, and asks the core for the status of only those that pass.
func (m *Manager) Apps(ctx context.Context, filter AppFilter) iter.Seq2[*model.AppStatus, error] {
	terms := searchTerms(filter.Text)
	return stepwise(ctx, m, filter.After, func(after model.AppID) (s step[*model.AppStatus, model.AppID]) {
		records, copies := 0, 0
		for _, id := range m.apps.after(after, filter.NewestFirst) {
			s.more = records >= recordsPerStep || copies >= copiesPerStep
			if s.more {
				break
			}
			s.last = id
			records += max(len(terms), 1)
			a := m.apps.byID[id]
			if a == nil || !m.matches(a, &filter, terms) {
				continue
			}
			status := m.status(a)
			s.items = append(s.items, status)
			if a.Final == nil {
				copies += costOf(status)
			}
		}
		return s
	})
}

// searchTerm is a word in lower case, and the app that it names, if it reads as an id.
type searchTerm struct {
	word string
	id   model.AppID
}

func searchTerms(text string) (terms []searchTerm) {
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		id, _ := model.ParseAppID(word) // It is 0, which no app has, for any other word.
		terms = append(terms, searchTerm{word, id})
	}
	return terms
}

func (m *Manager) matches(a *app, filter *AppFilter, terms []searchTerm) bool {
	if filter.User != "" && a.user != filter.User {
		return false
	}
	queue, state := m.locate(a)
	if len(filter.States) > 0 && !slices.Contains(filter.States, state) || filter.Queue != "" && !filter.Queue.Contains(queue) {
		return false
	}
	return !slices.ContainsFunc(terms, func(term searchTerm) bool {
		in := func(text string) bool { return strings.Contains(strings.ToLower(text), term.word) }
		return term.id != a.ID && !in(a.name) && !in(string(a.user)) && !in(string(queue)) && !in(a.alias())
	})
}

// locate works out no reason, unlike status, so a search can afford it for every app.
func (m *Manager) locate(a *app) (config.Path, model.AppState) {
	if a.Final != nil {
		return a.Final.Queue, a.Final.State
	}
	progress := m.core.AppProgress(a.ID)
	if progress.HasRun {
		return progress.Queue, model.AppRunning
	}
	return progress.Queue, model.AppPending
}

// AppContainers returns up to limit of an app's live containers, oldest first.
func (m *Manager) AppContainers(ctx context.Context, id model.AppID, limit int) ([]model.ContainerStatus, error) {
	return read(ctx, m, allowance.List, atOnce, func() ([]model.ContainerStatus, error) { return m.core.SomeContainers(id, limit), nil })
}

// NodeContainers returns a node's live containers, oldest first.
func (m *Manager) NodeContainers(ctx context.Context, id model.NodeID) ([]model.ContainerStatus, error) {
	return read(ctx, m, allowance.List, atOnce, func() ([]model.ContainerStatus, error) { return m.core.NodeContainers(id), nil })
}

// step is one bounded part of a list.
type step[Item, Key any] struct {
	items []Item
	// more means that the list goes on after last.
	more bool
	last Key
}

func stepwise[Item, Key any](ctx context.Context, m *Manager, after Key, next func(after Key) step[Item, Key]) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for s := (step[Item, Key]{more: true, last: after}); s.more; {
			from := s.last
			var err error
			s, err = readAtCost(ctx, m, allowance.List, allowance.StepCost, atOnce, func() (step[Item, Key], error) { return next(from), nil })
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range s.items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
