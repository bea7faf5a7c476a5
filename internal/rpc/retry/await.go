package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// ErrLost says that the manager no longer knows an app that it knew.
var ErrLost = errors.New("the manager has lost")

// Await passes an app's states to seen until it has finished. It watches again when the connection
// breaks.
func Await(ctx context.Context, policy Policy, apps heddlev1.ApplicationServiceClient, id string, seen func(*heddlev1.App)) error {
	var last *heddlev1.App
	for heard := time.Now(); ; {
		before := last
		err := watch(ctx, apps, id, func(app *heddlev1.App) error {
			if last != nil && !proto.Equal(app.GetSubmitTime(), last.GetSubmitTime()) {
				return fmt.Errorf("%w %s, and given its id to another app", ErrLost, last.GetId())
			}
			last = app
			seen(app)
			return nil
		})
		switch last.GetState() {
		case heddlev1.AppState_APP_STATE_SUCCEEDED, heddlev1.AppState_APP_STATE_FAILED, heddlev1.AppState_APP_STATE_KILLED:
			return nil
		default:
		}
		if last != nil && status.Code(err) == codes.NotFound {
			return fmt.Errorf("%w %s; how it ended is not known", ErrLost, last.GetId())
		}
		if last != before {
			heard = time.Now()
		}
		// A watcher that was too slow is dropped, and may simply come back.
		transient := Unanswered(err) || status.Code(err) == codes.ResourceExhausted
		if !transient || ctx.Err() != nil || time.Since(heard) >= policy.Timeout {
			return err
		}
		if Unanswered(err) {
			tell(policy.OnOutage, err)
		}
		if !sleep.For(ctx, Interval) {
			return err
		}
	}
}

// watch returns why the stream ended, which is never nil.
func watch(ctx context.Context, apps heddlev1.ApplicationServiceClient, id string, seen func(*heddlev1.App) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := apps.WatchApp(ctx, &heddlev1.WatchAppRequest{AppId: id})
	for err == nil {
		var reply *heddlev1.WatchAppResponse
		reply, err = stream.Recv()
		if err == nil {
			err = seen(reply.GetApp())
		}
	}
	if errors.Is(err, io.EOF) {
		return status.Error(codes.Unavailable, "it ended the watch")
	}
	return err
}
