package dial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// refusedInterval spares a server that refuses the watch, and its audit log.
const refusedInterval = 5 * time.Second

// follower watches several servers, and sends calls to the one that leads in the highest epoch.
type follower struct {
	members  []*member
	closed   context.Context
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu sync.Mutex
	// reign is the latest leader's. It outlasts that leader's claim, so that the calls which a
	// leader answers as it resigns are not cut short.
	reign *reign
	// leader is nil while no server claims to lead.
	leader *member
	// changed is closed, and replaced, at any news.
	changed chan struct{}
}

// member is one server, and the last word from it. The follower's lock guards that.
type member struct {
	*link
	// At most one of these is set, and neither until the server has answered or failed to.
	claim   *heddlev1.WatchLeadershipResponse
	failure error
	// rewatch ends the present watch.
	rewatch context.CancelFunc
}

func follow(links []*link) *follower {
	f := &follower{changed: make(chan struct{})}
	f.closed, f.stop = context.WithCancel(context.Background())
	for _, l := range links {
		f.members = append(f.members, &member{link: l})
	}
	for _, m := range f.members {
		f.watching.Go(func() { f.keepWatching(m) })
	}
	return f
}

func (f *follower) Close() error {
	f.stop()
	f.watching.Wait()
	var errs []error
	for _, m := range f.members {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}

func (f *follower) keepWatching(m *member) {
	for {
		interval := retryInterval
		if refused(f.watch(m)) {
			interval = refusedInterval
		}
		if !pause(f.closed, interval) {
			return
		}
	}
}

// refused reports whether a server will not have the caller, which waiting does not cure.
func refused(err error) bool {
	return status.Code(err) == codes.Unauthenticated || status.Code(err) == codes.PermissionDenied
}

func (f *follower) watch(m *member) error {
	ctx, cancel := context.WithCancel(f.closed)
	defer cancel()
	f.mu.Lock()
	m.rewatch = cancel
	f.mu.Unlock()

	stream, err := heddlev1.NewAdminServiceClient(m).WatchLeadership(ctx, &heddlev1.WatchLeadershipRequest{})
	for err == nil {
		var claim *heddlev1.WatchLeadershipResponse
		if claim, err = stream.Recv(); err == nil {
			f.hear(ctx, m, claim, nil)
		}
	}
	f.hear(ctx, m, nil, err)
	return err
}

// hear notes what a watch brought, and chooses the leader again.
func (f *follower) hear(watch context.Context, from *member, claim *heddlev1.WatchLeadershipResponse, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if watch.Err() != nil {
		return
	}
	if from == f.leader && claim.GetEpoch() < from.claim.GetEpoch() {
		f.doubtRivals()
	}
	from.claim, from.failure = claim, failure

	if f.leader != nil && !f.leader.claim.GetLeading() {
		f.leader = nil
	}
	for _, m := range f.members {
		if m.claim.GetLeading() && (f.leader == nil || m.claim.GetEpoch() > f.leader.claim.GetEpoch()) {
			f.leader = m
		}
	}
	if f.leader != nil && (f.reign == nil || f.reign.link != f.leader.link) {
		if f.reign != nil {
			f.reign.end(status.Errorf(codes.Unavailable, "%s has taken over from %s", f.leader.address, f.reign.address))
		}
		f.reign = newReign(f.leader.link)
	}
	close(f.changed)
	f.changed = make(chan struct{})
}

// doubtRivals makes the servers whose claims the leader outranked state them again, now that it
// has gone. One that is frozen will not.
func (f *follower) doubtRivals() {
	for _, m := range f.members {
		if m != f.leader && m.claim.GetLeading() {
			m.claim = nil
			m.rewatch()
		}
	}
}

// await returns the present reign. It waits for one as long as some server might yet lead.
func (f *follower) await(ctx context.Context) (*reign, error) {
	var timeout <-chan time.Time
	for {
		reign, changed, err := f.survey()
		if reign != nil || err != nil {
			return reign, err
		}
		if timeout == nil {
			timeout = time.After(leaderWait)
		}
		select {
		case <-changed:
		case <-timeout:
			return nil, f.explain(nil)
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		case <-f.closed.Done():
			return nil, status.Error(codes.Canceled, "the connection is closed")
		}
	}
}

// survey returns the reign, or else a channel to wait on, or else why there is no use in waiting.
func (f *follower) survey() (*reign, <-chan struct{}, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader != nil {
		return f.reign, nil, nil
	}
	for _, m := range f.members {
		if m.failure == nil {
			return nil, f.changed, nil
		}
	}
	return nil, nil, f.lastWords()
}

func (f *follower) reach(ctx context.Context) error {
	_, err := f.await(ctx)
	return err
}

func (f *follower) explain(error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lastWords()
}

// lastWords says what was last heard from each server.
func (f *follower) lastWords() error {
	unreachable := &UnreachableError{}
	for _, m := range f.members {
		attempt := Attempt{Address: m.address, Answered: m.claim != nil, Passing: m.claim != nil}
		switch {
		case refused(m.failure):
			return m.failure
		case m.failure != nil:
			attempt = m.attempt(m.failure)
		case m.claim == nil:
			attempt.Cause = "no answer"
		case m.claim.GetLeading():
			attempt.Cause = "it says that it leads, but takes no calls"
		case m.claim.GetLeaderAddress() == "":
			attempt.Cause = "it does not lead, and knows of no leader"
		case !slices.ContainsFunc(f.members, func(other *member) bool { return other.address == m.claim.GetLeaderAddress() }):
			attempt.Cause = fmt.Sprintf("it does not lead, and says that %q was elected: %s", m.claim.GetLeaderAddress(), wire.AddTheLeader)
			attempt.Passing = false
		default:
			attempt.Cause = fmt.Sprintf("it does not lead, and says that %q was elected", m.claim.GetLeaderAddress())
		}
		unreachable.Attempts = append(unreachable.Attempts, attempt)
	}
	return unreachable
}
