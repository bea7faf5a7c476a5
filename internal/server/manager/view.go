package manager

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// maxViewAge bounds the age of a view when nothing has changed, since some counters run with
	// the clock.
	maxViewAge = time.Second
	// After building a view the loop is spared another for minViewGap, or for viewCostFactor times
	// as long as it took, so that readers get a tenth of its time at most.
	minViewGap     = 20 * time.Millisecond
	viewCostFactor = 9
)

// View is the totals and the config at one instant. It is shared, and never changes.
type View struct {
	Totals *model.Totals
	Config *config.Config

	version     uint64
	built, next time.Time
}

// publisher shares views among readers, and has none built that nobody asks for.
type publisher struct {
	// version rises whenever the totals may have changed.
	version atomic.Uint64
	latest  atomic.Pointer[View]
	// building is held by the one reader who asks the loop, while the others wait for the result.
	building chan struct{}
}

// View returns a view with every change that was answered before the call. No crash takes its
// counters back.
func (m *Manager) View(ctx context.Context) (*View, error) {
	p := &m.publisher
	version, oldest := p.version.Load(), time.Now().Add(-maxViewAge)
	suits := func(view *View) bool { return view != nil && view.version >= version && view.built.After(oldest) }
	if view := p.latest.Load(); suits(view) {
		return view, nil
	}
	select {
	case p.building <- struct{}{}:
		defer func() { <-p.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	last := p.latest.Load()
	if suits(last) {
		return last, nil
	}
	if last != nil {
		if err := m.sleep(ctx, time.Until(last.next)); err != nil {
			return nil, err
		}
	}
	view, err := storedQuery(allowance.Exempt(ctx), m, func() (*View, error) {
		m.recorder.ShowCounters()
		view := &View{Config: m.core.Config(), version: p.version.Load(), built: time.Now()}
		view.Totals = m.core.Totals()
		if lost := len(m.lost.byID); lost > 0 {
			view.Totals.Nodes[model.NodeLost] = lost
		}
		view.next = time.Now().Add(max(minViewGap, viewCostFactor*time.Since(view.built)))
		return view, nil
	})
	if err == nil {
		p.latest.Store(view)
	}
	return view, err
}

// RecentView returns the latest view that anyone was given, however old it is.
func (m *Manager) RecentView(ctx context.Context) (*View, error) {
	if view := m.publisher.latest.Load(); view != nil {
		return view, nil
	}
	return m.View(ctx)
}

// FlushUsage returns once all usage until now is in the store.
func (m *Manager) FlushUsage(ctx context.Context) error {
	_, err := storedQuery(ctx, m, func() (struct{}, error) {
		m.recorder.ShowCounters()
		return struct{}{}, nil
	})
	return err
}

// Ping returns once the loop has turned.
func (m *Manager) Ping(ctx context.Context) error {
	_, err := query(ctx, m, func() (struct{}, error) { return struct{}{}, nil })
	return err
}

// LazyView is View, except that it lets an idle loop rest. While nothing changes, the counters that
// run with the clock stand still in it.
func (m *Manager) LazyView(ctx context.Context) (*View, error) {
	if view := m.publisher.latest.Load(); view != nil && view.version == m.publisher.version.Load() {
		return view, nil
	}
	return m.View(ctx)
}
