package scheduler

import (
	"iter"
	"slices"
)

// mostWalked is how many of a leaf's apps, or of its waiting asks, are counted one by one. Past that its
// figures are estimates, so that no backlog can make a turn long.
const mostWalked = 2000

// members has a leaf's apps in no particular order, but for those that have containers, which come first.
type members struct {
	all     []*app
	running int
}

func (m *members) withContainers() []*app { return m.all[:m.running] }

func (m *members) swap(i, j int) {
	m.all[i], m.all[j] = m.all[j], m.all[i]
	m.all[i].memberSlot, m.all[j].memberSlot = i, j
}

func (m *members) add(a *app) {
	a.memberSlot, m.all = len(m.all), append(m.all, a)
	m.setRunning(a, a.AllocatedContainers() > 0)
}

func (m *members) remove(a *app) {
	m.setRunning(a, false)
	last := len(m.all) - 1
	m.swap(a.memberSlot, last)
	m.all[last], m.all = nil, m.all[:last]
}

func (m *members) setRunning(a *app, running bool) {
	switch {
	case running && a.memberSlot >= m.running:
		m.swap(a.memberSlot, m.running)
		m.running++
	case !running && a.memberSlot < m.running:
		m.running--
		m.swap(a.memberSlot, m.running)
	}
}

// sample returns about mostWalked of the apps, evenly spread.
func (m *members) sample() (apps []*app) {
	for i, step := 0, 1+len(m.all)/mostWalked; i < len(m.all); i += step {
		apps = append(apps, m.all[i])
	}
	return apps
}

// appsWithContainers yields those of a subtree.
func (q *queue) appsWithContainers() iter.Seq[*app] {
	return func(yield func(*app) bool) {
		for _, leaf := range q.subtree() {
			for _, a := range leaf.members.withContainers() {
				if !yield(a) {
					return
				}
			}
		}
	}
}

// firstWaitingApps returns up to mostWalked of a leaf's waiting apps.
func (q *queue) firstWaitingApps() (apps []*app) {
	for a := range q.waiting.All() {
		if len(apps) == mostWalked {
			break
		}
		apps = append(apps, a)
	}
	return apps
}

// runningAndFirstWaiting returns the apps of a leaf that have containers or are among its first that
// wait, by seniority.
func (q *queue) runningAndFirstWaiting() []*app {
	apps := append(q.firstWaitingApps(), q.members.withContainers()...)
	slices.SortFunc(apps, func(x, y *app) int { return x.seniority().Compare(y.seniority()) })
	return slices.Compact(apps)
}
