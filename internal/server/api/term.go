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
	"github.com/heddle-sched/heddle/internal/rpc/position"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/usage"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Term is what a server serves during one period of leadership.
type Term struct {
	Manager  *manager.Manager
	Reloader *reload.Reloader
	Store    *store.Term
	History  *history.Term
	Usage    *usage.History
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

// Leadership says whether a server leads.
type Leadership struct {
	// Term is nil unless it does. Why then completes the sentence "this server ...".
	Term *Term
	Why  string
	// Loading means that it has won the lead, and is loading its state.
	Loading bool
	// Leader is the leader's gRPC address, if it is known.
	Leader string
	// Cluster is set along with Leader, once the state has an id.
	Cluster position.ClusterID
}

// Err returns UNAVAILABLE, which tells callers to try again or elsewhere, unless the server leads.
func (s Leadership) Err() error {
	switch {
	case s.Term != nil:
		return nil
	case s.Leader != "":
		return protocol.NotLeading("this server "+s.Why+"; the leader is at "+s.Leader, s.Leader)
	}
	return protocol.NotLeading("this server "+s.Why, "")
}

// LeaderState holds a server's leadership as terms come and go. It is safe for concurrent use.
type LeaderState struct {
	mu         sync.RWMutex
	leadership Leadership
	changed    chan struct{}
}

// NewLeaderState returns the state of a server that has yet to lead.
func NewLeaderState() *LeaderState {
	return &LeaderState{leadership: Leadership{Why: "is starting"}, changed: make(chan struct{})}
}

// Get returns the leadership now, and a channel that is closed when it changes.
func (o *LeaderState) Get() (Leadership, <-chan struct{}) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.leadership, o.changed
}

// Set changes the leadership.
func (o *LeaderState) Set(leadership Leadership) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if leadership != o.leadership {
		close(o.changed)
		o.leadership, o.changed = leadership, make(chan struct{})
	}
}

type termKey struct{}

// enter ties a call to the present term, so that it never sees two.
func (o *LeaderState) enter(ctx context.Context, method string) (context.Context, error) {
	leadership, _ := o.Get()
	if leadership.Term == nil && needsTerm(method) {
		return nil, leadership.Err()
	}
	return context.WithValue(ctx, termKey{}, leadership.Term), nil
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
		leadership, changed := a.LeaderState.Get()
		news := &heddlev1.WatchLeadershipResponse{Leading: leadership.Term != nil, LeaderAddress: leadership.Leader, ClusterId: string(leadership.Cluster)}
		if leadership.Term != nil {
			news.Epoch = uint64(leadership.Term.Manager.Epoch())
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
