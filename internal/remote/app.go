package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

const (
	// Patience is how long a manager that has stopped answering is tried again.
	Patience = 30 * time.Second

	attemptTimeout = 10 * time.Second
	retryInterval  = 250 * time.Millisecond
)

// Unanswered reports whether a call ended with no word from the manager, so that it may or may
// not have taken effect.
func Unanswered(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled
}

// Submit sends a job until the manager answers, or for as long as Patience. The key makes that
// safe: the manager admits one app for it, however often it hears it.
func (m *Manager) Submit(ctx context.Context, job *scheduler.Job, key string) (*heddlev1.SubmitAppResponse, error) {
	request := &heddlev1.SubmitAppRequest{Job: wire.Job(job), IdempotencyKey: key}
	for began := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		reply, err := m.SubmitApp(attempt, request)
		cancel()
		if !Unanswered(err) || time.Since(began) >= Patience || !pause(ctx) {
			return reply, err
		}
	}
}

// Await tells seen of an app's states until it finishes, and returns the last. It watches again
// when the connection breaks, and gives up after Patience without news.
func (m *Manager) Await(ctx context.Context, id scheduler.AppID, seen func(*scheduler.AppStatus)) (*scheduler.AppStatus, error) {
	var last *scheduler.AppStatus
	for lost := time.Now(); ; {
		before := last
		err := m.watch(ctx, id, func(app *scheduler.AppStatus) error {
			if last != nil && app.Submitted != last.Submitted {
				return fmt.Errorf("the manager has lost %s, and given its id to another app", id)
			}
			last = app
			seen(app)
			return nil
		})
		if last != nil && last.State.Finished() {
			return last, nil
		}
		if last != nil && status.Code(err) == codes.NotFound {
			return nil, fmt.Errorf("the manager has lost %s, as it does when it restarts; how it ended is not known", id)
		}
		if last != before {
			lost = time.Now()
		}
		// A watcher that was too slow is dropped, and may simply come back.
		passing := Unanswered(err) || status.Code(err) == codes.ResourceExhausted
		if !passing || time.Since(lost) >= Patience || !pause(ctx) {
			return nil, err
		}
	}
}

// watch returns why the stream ended, which is never nil.
func (m *Manager) watch(ctx context.Context, id scheduler.AppID, seen func(*scheduler.AppStatus) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := m.WatchApp(ctx, &heddlev1.WatchAppRequest{AppId: id.String()})
	for err == nil {
		var reply *heddlev1.WatchAppResponse
		if reply, err = stream.Recv(); err == nil {
			err = seen(new(wire.ReadApp(reply.GetApp())))
		}
	}
	if errors.Is(err, io.EOF) {
		return status.Error(codes.Unavailable, "it ended the watch")
	}
	return err
}

// pause waits before another attempt, and reports whether one is still wanted.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryInterval):
		return true
	}
}
