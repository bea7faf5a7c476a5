package manager

import (
	"bytes"
	"context"
	"iter"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// watchGap is the least time between two looks at a watched app, for each copy that one costs.
	watchGap = 20 * time.Millisecond
	// longestGap caps that. A waiting app is looked at so often even if it has not changed, since
	// its reason changes without notice.
	longestGap = time.Second
	// hugeGap is the cap for an app that is so large that one look is a pause for everybody.
	hugeGap = 5 * time.Second
)

// look is a watched app's status at one time. The watchers of a large app share each one.
type look struct {
	app     *app
	status  *model.AppStatus
	changed <-chan struct{}
	// The next look is not before next.
	taken, next time.Time
	// encoded returns the status as a WatchAppResponse.
	encoded func() ([]byte, error)
}

func (m *Manager) lookAt(a *app) *look {
	if a.look != nil && time.Now().Before(a.look.next) {
		return a.look
	}
	if a.changed == nil {
		a.changed = make(chan struct{})
	}
	l := &look{app: a, changed: a.changed, taken: time.Now()}
	l.status = m.status(a)
	l.encoded = sync.OnceValues(func() ([]byte, error) {
		return proto.MarshalOptions{Deterministic: true}.Marshal(&heddlev1.WatchAppResponse{App: wire.App(l.status)})
	})
	gap := min(watchGap*time.Duration(costOf(l.status)), longestGap)
	a.look = nil
	if gap > watchGap && a.Final == nil {
		gap = max(gap, min(allowance.LoopCost(time.Since(l.taken)), hugeGap))
		a.look = l
	}
	l.next = l.taken.Add(gap)
	return l
}

// looks reads the next only when the last has been taken, so a slow watcher costs the loop nothing.
func (m *Manager) looks(ctx context.Context, id model.AppID) iter.Seq2[*look, error] {
	return func(yield func(*look, error) bool) {
		var watched *app // It is held on to, so that forgetting the app cannot lose its last state.
		for {
			seen, err := storedQuery(ctx, m, func() (*look, error) {
				if watched != nil {
					return m.lookAt(watched), nil
				}
				a, err := m.apps.find(id)
				if err != nil {
					return nil, err
				}
				return m.lookAt(a), nil
			})
			if !yield(seen, err) || err != nil || seen.status.State.Finished() {
				return
			}
			watched = seen.app
			if err := m.awaitChange(ctx, seen); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Watch yields an app's status now, and whenever it may have changed, up to the final one. For a
// large app, even the first may be as old as the gap between two.
func (m *Manager) Watch(ctx context.Context, id model.AppID) iter.Seq2[*model.AppStatus, error] {
	return func(yield func(*model.AppStatus, error) bool) {
		for seen, err := range m.looks(ctx, id) {
			if err != nil {
				yield(nil, err)
			} else if !yield(seen.status, nil) {
				return
			}
		}
	}
}

// WatchEncoded is Watch for a stream, and leaves out a status that is the same as the last. Each is
// an encoded WatchAppResponse, which watchers share.
func (m *Manager) WatchEncoded(ctx context.Context, id model.AppID) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var last []byte
		for seen, err := range m.looks(ctx, id) {
			var encoded []byte
			if err == nil {
				encoded, err = seen.encoded()
			}
			if (err != nil || !bytes.Equal(encoded, last)) && !yield(encoded, err) {
				return
			}
			last = encoded
		}
	}
}

func (m *Manager) awaitChange(ctx context.Context, last *look) error {
	if err := m.sleep(ctx, time.Until(last.next)); err != nil {
		return err
	}
	waiting := ctx
	if last.status.Pending > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, last.taken.Add(longestGap))
		defer cancel()
	}
	if err := m.await(waiting, last.changed); waiting.Err() == nil {
		return err
	}
	return ctx.Err()
}

// wakeWatchers tells those who watch an app that it has changed.
func (m *Manager) wakeWatchers(a *app) {
	if a.changed != nil {
		m.effects.signal(a.changed)
		a.changed = nil
	}
}
