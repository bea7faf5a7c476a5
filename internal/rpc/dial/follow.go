package dial

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// refusedInterval spares a server that refuses the watch, and its audit log.
const refusedInterval = 5 * time.Second

// follower watches several servers, and sends calls to the one that leads in the highest epoch.
type follower struct {
	// connect makes a link to a leader that was not given. It is nil if none is to be followed.
	connect  func(address string) (*link, error)
	closed   context.Context
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex
	servers []*watchedServer
	// conn is the latest leader's. It outlasts that leader's claim, so that the calls which a
	// leader answers as it resigns are not cut short.
	conn *leaderConn
	// leader is nil while no server claims to lead.
	leader *watchedServer
	// changed is closed, and replaced, at any news.
	changed chan struct{}
}

// watchedServer is one server, and its latest answer. The follower's lock guards that.
type watchedServer struct {
	*link
	// At most one of these is set, and neither until the server has answered or failed to.
	leadership *heddlev1.WatchLeadershipResponse
	failure    error
	// rewatch ends the present watch.
	rewatch context.CancelFunc
	// unwatch ends all of them.
	unwatch context.CancelFunc
	// cluster is that of the server which named this one, and is empty for one that was given.
	cluster string
}

func (c *Conn) follow() *follower {
	f := &follower{changed: make(chan struct{})}
	if !c.options.Direct {
		f.connect = func(address string) (*link, error) { return newLink(address, newSecurity(c.options), c.extra) }
	}
	f.closed, f.stop = context.WithCancel(context.Background())
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range c.links {
		f.add(&watchedServer{link: l})
	}
	return f
}

// add needs f.mu.
func (f *follower) add(m *watchedServer) {
	ctx, cancel := context.WithCancel(f.closed)
	f.servers, m.unwatch = append(f.servers, m), cancel
	f.watching.Go(func() { f.keepWatching(ctx, m) })
}

func (f *follower) Close() error {
	f.stop()
	f.watching.Wait()
	var errs []error
	for _, m := range f.servers {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}

func (f *follower) keepWatching(ctx context.Context, m *watchedServer) {
	for {
		interval := retryInterval
		if refused(f.watch(ctx, m)) {
			interval = refusedInterval
		}
		if !sleep.For(ctx, interval) {
			return
		}
	}
}

// refused reports whether a server will not have the caller, which waiting does not cure.
func refused(err error) bool {
	return status.Code(err) == codes.Unauthenticated || status.Code(err) == codes.PermissionDenied
}

func (f *follower) watch(ctx context.Context, m *watchedServer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.mu.Lock()
	m.rewatch = cancel
	f.mu.Unlock()

	stream, err := heddlev1.NewAdminServiceClient(m).WatchLeadership(ctx, &heddlev1.WatchLeadershipRequest{})
	for err == nil {
		var leadership *heddlev1.WatchLeadershipResponse
		leadership, err = stream.Recv()
		if err == nil {
			f.update(ctx, m, leadership, nil)
		}
	}
	f.update(ctx, m, nil, err)
	return err
}

// update notes what a watch brought, and chooses the leader again.
func (f *follower) update(watch context.Context, from *watchedServer, leadership *heddlev1.WatchLeadershipResponse, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if watch.Err() != nil {
		return
	}
	if from.cluster != "" && leadership.GetClusterId() != "" && leadership.GetClusterId() != from.cluster {
		leadership, failure = nil, errOtherCluster
	}
	if from == f.leader && leadership.GetEpoch() < from.leadership.GetEpoch() {
		f.recheckOthers()
	}
	from.leadership, from.failure = leadership, failure
	f.discover(leadership)

	if f.leader != nil && !f.leader.leads() {
		f.leader = nil
	}
	for _, m := range f.servers {
		if m.leads() && (f.leader == nil || m.leadership.GetEpoch() > f.leader.leadership.GetEpoch()) {
			f.leader = m
		}
	}
	if f.leader != nil && (f.conn == nil || f.conn.link != f.leader.link) {
		if f.conn != nil {
			f.conn.end(status.Errorf(codes.Unavailable, "%s has taken over from %s", f.leader.address, f.conn.address))
		}
		f.conn = newLeaderConn(f.leader.link)
	}
	close(f.changed)
	f.changed = make(chan struct{})
}

// recheckOthers makes the servers whose claims the leader outranked state them again, now that it
// has gone. One that is frozen will not.
func (f *follower) recheckOthers() {
	for _, m := range f.servers {
		if m != f.leader && m.leadership.GetLeading() {
			m.leadership = nil
			m.rewatch()
		}
	}
}

// await returns the present leaderConn. It waits for one as long as some server might yet lead.
func (f *follower) await(ctx context.Context) (*leaderConn, error) {
	var timeout <-chan time.Time
	for {
		conn, changed, err := f.current()
		if conn != nil || err != nil {
			return conn, err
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

// current returns the leaderConn, or else a channel to wait on, or else why there is no use in waiting.
func (f *follower) current() (*leaderConn, <-chan struct{}, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader != nil {
		return f.conn, nil, nil
	}
	for _, m := range f.servers {
		if m.failure == nil {
			return nil, f.changed, nil
		}
	}
	return nil, nil, f.unreachable()
}

func (f *follower) reach(ctx context.Context) error {
	_, err := f.await(ctx)
	return err
}

func (f *follower) explain(error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unreachable()
}

// unreachable says what was last heard from each server.
func (f *follower) unreachable() error {
	unreachable := &UnreachableError{}
	for _, m := range f.servers {
		attempt := Attempt{Address: m.address, Answered: m.leadership != nil, Passing: m.leadership != nil}
		switch {
		case refused(m.failure):
			return m.failure
		case m.failure != nil:
			attempt = m.attempt(m.failure)
		case m.leadership == nil:
			attempt.Cause = "no answer"
		case m.leads():
			attempt.Cause = "it says that it leads, but takes no calls"
		case m.leadership.GetLeading():
			attempt.Cause, attempt.Passing = "it leads, but does not say which cluster", false
		case m.leadership.GetLeaderAddress() == "":
			attempt.Cause = "it does not lead, and knows of no leader"
		case !f.mayFollow(m.leadership.GetLeaderAddress()):
			attempt.Cause = fmt.Sprintf("it does not lead, and says that %q was elected: %s", m.leadership.GetLeaderAddress(), addTheLeader)
			attempt.Passing = false
		default:
			attempt.Cause = fmt.Sprintf("it does not lead, and says that %q was elected", m.leadership.GetLeaderAddress())
		}
		unreachable.Attempts = append(unreachable.Attempts, attempt)
	}
	return unreachable
}
