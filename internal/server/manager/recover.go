package manager

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler"
)

// recover loads the state, and stores the new epoch. Every node and driven app is then as it would
// be if its stream had just broken, and is brought up to date in the same way when it returns.
func (m *Manager) recover(ctx context.Context, cfg *config.Config) error {
	decoded := m.options.Decoded
	m.options.Decoded = nil
	if decoded == nil {
		decoded = state.Decode(ctx, m.options.Store)
	}
	opened, err := decoded.Open(ctx, m.options.Store, cfg, scheduler.Options{Epoch: m.options.Epoch, GrantExpiry: m.options.GrantExpiry}, m.now)
	if err != nil {
		return err
	}
	m.core, m.recorder = opened.Core, opened.Recorder
	m.recoverNodes(opened)
	records := opened.Records
	var finished []*app
	for _, stored := range opened.Apps {
		if stored.Final != nil {
			a := &app{App: stored, name: stored.Final.Name, user: stored.Final.User}
			m.apps.add(a)
			finished = append(finished, a)
			continue
		}
		m.resume(m.admit(stored, records[0].User, records[0].Job))
		records = records[1:]
	}
	slices.SortStableFunc(finished, func(a, b *app) int { return cmp.Compare(a.Final.Ended, b.Final.Ended) })
	for _, a := range finished {
		m.apps.finish(a)
	}
	for _, ticket := range opened.LoneTickets {
		m.apps.addLone(ticket)
	}
	m.dispatch()
	for _, key := range opened.Orphans {
		m.log.Warn("dropping a record whose app or ask has none of its own", "key", key)
	}
	m.missing = m.core.Missing()
	if len(opened.Apps)+m.missing > 0 {
		m.log.Info("state loaded", "apps", len(opened.Records), "finished_apps", len(opened.Apps)-len(opened.Records), "nodes", m.missing)
	}
	m.options.Metrics.Missing(m.missing)
	return m.flush(ctx)
}

func (m *Manager) recoverNodes(opened *state.Opened) {
	for _, id := range opened.ExpectedNodes {
		n := m.newNode(id)
		if notes := opened.Notes[id]; notes != nil {
			n.notes, n.expiry = *notes, max(n.expiry, notes.LeaseExpiry)
		}
		for _, task := range n.notes.Stopping {
			m.reruns[task] = rerun{}
		}
		m.liveness.track(&n.heartbeat, &m.clock)
	}
	for _, notes := range opened.Notes {
		switch lost := notes.Lost; {
		case lost == nil:
		case lost.Since == 0:
			m.noteLost(&state.LostNode{Spec: lost.Spec, Since: m.now})
		default:
			m.lost.add(lost)
		}
	}
}

// resume works out again what the manager kept of an app's containers.
func (m *Manager) resume(a *app) {
	m.resumeGang(a)
	if a.driver == nil {
		return
	}
	for _, c := range m.core.AppContainers(a.ID) {
		if a.IsMaster(&c.Container) {
			m.liveness.track(&a.driver.heartbeat, &m.clock)
		} else {
			a.driver.grants[c.ID] = true
		}
	}
}

// followRecovery tells the operator how many nodes are still to report.
func (m *Manager) followRecovery() {
	if missing := m.core.Missing(); missing != m.missing {
		m.missing = missing
		m.options.Metrics.Missing(missing)
		if missing == 0 {
			m.log.Info("recovery is over: no node is missing", "after", m.clock.elapsed().Round(time.Millisecond).String())
		}
	}
}
