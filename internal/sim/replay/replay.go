// Package replay submits the jobs of a log to a live manager, faster or slower than they came,
// and follows them to their ends.
package replay

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Options describe a replay.
type Options struct {
	Log *trace.Log
	// Queue is the queue that every job asks for. If it is empty, the placement rules decide.
	Queue string
	// Speed divides every submit time and run time. It must be above 0.
	Speed float64
	// Insecure says that the manager believes whoever a caller claims to be. Otherwise only a
	// cluster admin can submit as the log's users.
	Insecure bool
	// Observer may be nil.
	Observer Observer
}

// Observer follows a replay. It is given one call at a time.
type Observer interface {
	// Progress is called several times a second, and once more at the end.
	Progress(Progress)
	// Notice is given each kind of trouble when it first shows.
	Notice(message string)
}

// Progress counts jobs.
type Progress struct {
	// Done have ended in any way, or were refused.
	Jobs, Done, Running, Waiting int
}

type replay struct {
	Options
	manager *remote.Manager
	tracker *tracker
	// keyPrefix keeps this replay's idempotency keys apart from those of another.
	keyPrefix    string
	clusterAdmin bool
}

// Run replays a log. If it has to stop early, the summary comes with the error, and the jobs that
// were submitted go on.
func Run(ctx context.Context, manager *remote.Manager, options Options) (*Summary, error) {
	r := &replay{
		Options: options, manager: manager,
		tracker: newTracker(options.Log, options.Observer), keyPrefix: "replay-" + rand.Text() + "-",
	}
	info, err := retry.Call(ctx, r.retryPolicy(), manager.GetServerInfo, &heddlev1.GetServerInfoRequest{})
	if err != nil {
		return nil, err
	}
	r.clusterAdmin = info.GetClusterAdmin()
	if !r.clusterAdmin && !r.Insecure {
		return nil, fmt.Errorf("submitting as the log's users takes a cluster admin, which %s is not", info.GetUser())
	}

	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.submitAll(ctx, began) })
	group.Go(func() error { return r.follow(ctx) })
	err = group.Wait()
	return r.tracker.summarize(time.Since(began)), err
}

// submitAll submits one job at a time, since age in a queue is the order of admission.
func (r *replay) submitAll(ctx context.Context, began time.Time) error {
	for i := range r.Log.Jobs {
		job := &r.Log.Jobs[i]
		due := r.scale(job.Submit)
		if !sleep.For(ctx, due-time.Since(began)) {
			return ctx.Err()
		}
		if err := r.submit(ctx, job); err != nil {
			return fmt.Errorf("%s, on line %d: %w", job.Name(), job.Line, err)
		}
		r.tracker.noteLag(time.Since(began) - due)
	}
	return nil
}

// reportingMargin keeps a job that ends at its limit from timing out while its node reports the end.
const reportingMargin = 10 * time.Second

func (r *replay) submit(ctx context.Context, job *trace.Job) error {
	scaled := *job
	scaled.Runtime = r.scale(job.Runtime)
	if job.Limit > 0 {
		scaled.Limit = max(r.scale(job.Limit), scaled.Runtime+reportingMargin)
	}
	request := &heddlev1.SubmitAppRequest{
		Job: wire.Job(scaled.Gang(r.Queue)), IdempotencyKey: r.keyPrefix + strconv.Itoa(job.Line),
	}
	if owner := job.Owner(); r.clusterAdmin {
		request.OnBehalfOf = &heddlev1.Principal{User: string(owner.User), Groups: wire.Strings[string](owner.Groups)}
	}
	reply, err := retry.Call(r.withRights(ctx, job), r.retryPolicy(), r.manager.SubmitApp, request)
	if err == nil {
		r.tracker.admit(job, wire.ReadAdmission(reply).ID)
		return nil
	}
	refusal, refused := wire.ReadStatus(err)
	// A queue that does not exist would be met by every job of the log, however long that takes.
	if !refused || refusal.Code == model.NotFound && r.Queue != "" && r.tracker.isEmpty() {
		return err
	}
	r.tracker.refuse(job, refusal)
	return nil
}

// withRights returns a context in which the caller may manage a job.
func (r *replay) withRights(ctx context.Context, job *trace.Job) context.Context {
	if r.clusterAdmin {
		return ctx
	}
	owner := job.Owner()
	return dial.As(ctx, string(owner.User), wire.Strings[string](owner.Groups)...)
}

func (r *replay) scale(d time.Duration) time.Duration {
	return time.Duration(min(float64(d)/r.Speed, math.MaxInt64/2))
}

func (r *replay) retryPolicy() retry.Policy {
	return retry.Policy{
		Timeout: retry.DefaultTimeout,
		OnOutage: func(error) {
			r.tracker.notice(outage, fmt.Sprintf("the manager does not answer; trying again for up to %v", retry.DefaultTimeout))
		},
		OnThrottle: func(error) {
			r.tracker.notice(throttled, "the manager limits the rate of submissions, so some will be late")
		},
	}
}
