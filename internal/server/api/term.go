package api

import (
	"context"
	"errors"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Term is what a server serves during one spell of leadership.
type Term struct {
	Manager  *manager.Manager
	Reloader *reload.Reloader
	Store    *store.Term
	// Credentials is nil with --insecure.
	Credentials *auth.Registry
	Logs        logrelay.Relay
}

// explain gives a call that ended with the term the store's error, if that is what ended it.
func (t *Term) explain(err error) error {
	if t == nil || t.Store == nil || !errors.Is(err, manager.ErrStopped) {
		return err
	}
	cause := t.Store.Err()
	if cause == nil || errors.Is(cause, store.ErrResigned) || errors.Is(cause, context.Canceled) {
		return err
	}
	return status.Errorf(codes.Unavailable, "this server has ceased to lead: %v", cause)
}

// Standing says whether a server leads.
type Standing struct {
	// Term is nil unless it does. Why then completes the sentence "this server ...".
	Term *Term
	Why  string
	// Loading means that it has won the lead, and is loading its state.
	Loading bool
	// Leader is the leader's gRPC address, if it is known.
	Leader string
}

// Err returns UNAVAILABLE, which tells callers to try again or elsewhere, unless the server leads.
func (s Standing) Err() error {
	switch {
	case s.Term != nil:
		return nil
	case s.Leader != "":
		return wire.NotLeading("this server " + s.Why + "; the leader is at " + s.Leader + ": " + wire.AddTheLeader)
	}
	return wire.NotLeading("this server " + s.Why)
}

// Office holds a server's standing as terms come and go. It is safe for concurrent use.
type Office struct {
	mu       sync.RWMutex
	standing Standing
	changed  chan struct{}
}

// NewOffice returns the office of a server that has yet to lead.
func NewOffice() *Office {
	return &Office{standing: Standing{Why: "is starting"}, changed: make(chan struct{})}
}

// Standing returns the standing now, and a channel that is closed when it changes.
func (o *Office) Standing() (Standing, <-chan struct{}) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.standing, o.changed
}

// Set changes the standing.
func (o *Office) Set(standing Standing) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if standing != o.standing {
		close(o.changed)
		o.standing, o.changed = standing, make(chan struct{})
	}
}

type termKey struct{}

// enter ties a call to the present term, so that it never sees two.
func (o *Office) enter(ctx context.Context, method string) (context.Context, error) {
	standing, _ := o.Standing()
	if standing.Term == nil && needsTerm(method) {
		return nil, standing.Err()
	}
	return context.WithValue(ctx, termKey{}, standing.Term), nil
}

func needsTerm(method string) bool {
	return strings.HasPrefix(method, "/heddle.") && method != heddlev1.AdminService_WatchLeadership_FullMethodName
}

func termOf(ctx context.Context) *Term {
	return ctx.Value(termKey{}).(*Term) // The interceptors put it in every context.
}

func managerOf(ctx context.Context) *manager.Manager { return termOf(ctx).Manager }

func (a *admin) WatchLeadership(_ *heddlev1.WatchLeadershipRequest, stream grpc.ServerStreamingServer[heddlev1.WatchLeadershipResponse]) error {
	for {
		standing, changed := a.Office.Standing()
		news := &heddlev1.WatchLeadershipResponse{Leading: standing.Term != nil, LeaderAddress: standing.Leader}
		if standing.Term != nil {
			news.Epoch = uint64(standing.Term.Manager.Epoch())
		}
		if err := stream.Send(news); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-a.Stopping:
			return manager.ErrStopped
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}
