package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// ErrLost says that the manager no longer knows an app that it knew.
var ErrLost = errors.New("the manager has lost")

// Submit sends a job until the manager admits or refuses it. The key makes that safe: the manager
// admits one app for it, however often it hears it.
func (m *Manager) Submit(ctx context.Context, job *model.Job, key string) (*heddlev1.SubmitAppResponse, error) {
	request := &heddlev1.SubmitAppRequest{Job: wire.Job(job), IdempotencyKey: key}
	if err := wire.CheckJobSize(request, request.GetJob()); err != nil {
		return nil, err
	}
	return Call(ctx, m.Retry, m.SubmitApp, request)
}

// Await tells seen of an app's states until it finishes, and returns the last. It watches again
// when the connection breaks, and gives up when its patience runs out.
func (m *Manager) Await(ctx context.Context, id model.AppID, seen func(*model.AppStatus)) (*model.AppStatus, error) {
	var last *model.AppStatus
	for lost := time.Now(); ; {
		before := last
		err := m.watch(ctx, id, func(app *model.AppStatus) error {
			if last != nil && app.Submitted != last.Submitted {
				return fmt.Errorf("%w %s, and given its id to another app", ErrLost, id)
			}
			last = app
			seen(app)
			return nil
		})
		if last != nil && last.State.Finished() {
			return last, nil
		}
		if last != nil && status.Code(err) == codes.NotFound {
			return nil, fmt.Errorf("%w %s; how it ended is not known", ErrLost, id)
		}
		if last != before {
			lost = time.Now()
		}
		// A watcher that was too slow is dropped, and may simply come back.
		passing := Unanswered(err) || status.Code(err) == codes.ResourceExhausted
		if !passing || ctx.Err() != nil || time.Since(lost) >= m.Retry.Patience {
			return nil, err
		}
		if Unanswered(err) {
			tell(m.Retry.OnOutage, err)
		}
		if !pause(ctx, retryInterval) {
			return nil, err
		}
	}
}

// watch returns why the stream ended, which is never nil.
func (m *Manager) watch(ctx context.Context, id model.AppID, seen func(*model.AppStatus) error) error {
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
