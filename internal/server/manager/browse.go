package manager

import (
	"context"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// LazyView is View, except that it lets an idle loop rest. While nothing changes, the counters that
// run with the clock stand still in it.
func (m *Manager) LazyView(ctx context.Context) (*View, error) {
	if view := m.publisher.latest.Load(); view != nil && view.version == m.publisher.version.Load() {
		return view, nil
	}
	return m.View(ctx)
}

// AppSearch picks one page of apps.
type AppSearch struct {
	AppFilter
	// Text is words, each of which must be the app's id, or occur in its name, user or queue, in
	// any letter case.
	Text string
	// After is the app that the page follows, or 0.
	After model.AppID
	Limit int
}

// FindApps returns a page of apps. It looks at a few thousand at a time, between which the loop
// goes on, and asks the core for the status of only those that it returns.
func (m *Manager) FindApps(ctx context.Context, search AppSearch) ([]*model.AppStatus, error) {
	terms, wanted := searchTerms(search.Text), search.Limit
	var found []*model.AppStatus
	for status, err := range stepwise(ctx, m, search.After, func(after model.AppID) (s step[*model.AppStatus, model.AppID]) {
		records, copies := 0, 0
		for _, id := range m.apps.after(after, search.NewestFirst) {
			if s.more = records >= recordsPerStep || copies >= copiesPerStep; s.more || wanted == 0 {
				break
			}
			s.last = id
			records += max(len(terms), 1)
			if a := m.apps.byID[id]; a != nil && m.matches(a, &search.AppFilter, terms) {
				status := m.status(a)
				s.items, copies, wanted = append(s.items, status), copies+costOf(status), wanted-1
			}
		}
		return s
	}) {
		if err != nil {
			return nil, err
		}
		found = append(found, status)
	}
	return found, nil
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
	if !filter.wants(state) || filter.Queue != "" && !filter.Queue.Contains(queue) {
		return false
	}
	return !slices.ContainsFunc(terms, func(term searchTerm) bool {
		in := func(text string) bool { return strings.Contains(strings.ToLower(text), term.word) }
		return term.id != a.ID && !in(a.name) && !in(string(a.user)) && !in(string(queue))
	})
}

// locate works out no reason, unlike status, so a search can afford it for every app.
func (m *Manager) locate(a *app) (config.Path, model.AppState) {
	if a.Final != nil {
		return a.Final.Queue, a.Final.State
	}
	standing, _ := m.core.Standing(a.ID)
	if standing.HasRun {
		return standing.Queue, model.AppRunning
	}
	return standing.Queue, model.AppPending
}

// AppContainers returns up to limit of an app's live containers, oldest first.
func (m *Manager) AppContainers(ctx context.Context, id model.AppID, limit int) ([]model.ContainerStatus, error) {
	return query(ctx, m, func() ([]model.ContainerStatus, error) { return m.core.SomeContainers(id, limit), nil })
}

// NodeContainers returns a node's live containers, oldest first.
func (m *Manager) NodeContainers(ctx context.Context, id model.NodeID) ([]model.ContainerStatus, error) {
	return query(ctx, m, func() ([]model.ContainerStatus, error) { return m.core.NodeContainers(id), nil })
}
