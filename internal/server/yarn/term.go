package yarn

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/config"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/sleep"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// forgetInterval is how often the ids of apps that the manager has forgotten are dropped.
const forgetInterval = time.Hour

// term is the gateway during one period of leadership.
type term struct {
	*Gateway
	ctx     context.Context
	manager *manager.Manager
	logs    *logrelay.Relay
	// loaded is closed once apps has those of earlier terms.
	loaded chan struct{}
	// lastID counts the ids that have been handed out. With the epoch, each is like no other.
	lastID    atomic.Int32
	directory directoryCache
	workers   sync.WaitGroup

	mu      sync.Mutex
	apps    map[appKey]knownApp
	drivers map[model.AppID]*driver
	// ended means that no more drivers may start.
	ended bool
}

// appKey is YARN's id for an app.
type appKey struct {
	timestamp int64
	number    int32
}

func keyOf(id *hadooppb.AppId) appKey { return appKey{id.GetClusterTimestamp(), id.GetId()} }

// knownApp has no id while it is being submitted.
type knownApp struct {
	id    model.AppID
	owner config.User
}

// Lead has calls go to a manager from now on. The function that it returns drives the manager's YARN
// apps until ctx ends.
func (g *Gateway) Lead(ctx context.Context, m *manager.Manager, logs *logrelay.Relay) (run func()) {
	t := &term{
		Gateway: g, ctx: ctx, manager: m, logs: logs, loaded: make(chan struct{}),
		apps: map[appKey]knownApp{}, drivers: map[model.AppID]*driver{},
	}
	g.term.Store(t)
	return func() {
		if t.load() == nil { // It fails only as the term ends.
			close(t.loaded)
		}
		for sleep.For(ctx, forgetInterval) {
			t.forget()
		}
		g.term.CompareAndSwap(t, nil)
		t.mu.Lock()
		t.ended = true
		t.mu.Unlock()
		t.workers.Wait()
	}
}

func (g *Gateway) leading() (*term, error) {
	t := g.term.Load()
	if t == nil {
		return nil, errNotLeading
	}
	select {
	case <-t.loaded:
		return t, t.ctx.Err()
	case <-t.ctx.Done():
		return nil, errNotLeading
	}
}

func (t *term) load() error {
	for app, err := range t.manager.Apps(t.ctx, manager.AppFilter{}) {
		if err != nil {
			return err
		}
		record := t.records.open(app)
		if _, copied := t.apps[keyOf(record.GetApp())]; record == nil || copied {
			continue
		}
		known := knownApp{app.ID, app.User}
		t.apps[keyOf(record.GetApp())] = known
		if !app.State.Finished() {
			t.drive(known)
		}
	}
	return nil
}

func (t *term) forget() {
	t.mu.Lock()
	apps := maps.Clone(t.apps)
	t.mu.Unlock()
	for key, known := range apps {
		if _, err := t.manager.App(t.ctx, known.id); known.id != 0 && hasCode(err, model.NotFound) {
			t.mu.Lock()
			delete(t.apps, key)
			t.mu.Unlock()
		}
	}
}

func (t *term) lookUp(id *hadooppb.AppId) knownApp {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.apps[keyOf(id)]
}

// findApp returns any app by the id that YARN's clients know it by.
func (t *term) findApp(ctx context.Context, id *hadooppb.AppId) (*model.AppStatus, error) {
	known := t.lookUp(id).id
	if known == 0 {
		known = nativeAppOf(id)
	}
	app, err := t.manager.App(ctx, known)
	if hasCode(err, model.NotFound) {
		return nil, appNotFound.Errorf("there is no %s, or it finished too long ago", launch.AppName(id))
	}
	return app, err
}

// drive returns an app's driver, and starts one if it has none.
func (t *term) drive(app knownApp) *driver {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d := t.drivers[app.id]; d != nil {
		return d
	}
	d := newDriver(t, app)
	if t.ended {
		d.stop(errNotLeading)
		return d
	}
	t.drivers[app.id] = d
	t.workers.Go(func() {
		err := d.run()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.drivers, app.id)
		d.stop(err)
	})
	return d
}

func hasCode(err error, code model.Code) bool {
	refusal, refused := errors.AsType[*model.Refusal](err)
	return refused && refusal.Code == code
}

func isDenial(err error) bool { return hasCode(err, model.Denied) }
