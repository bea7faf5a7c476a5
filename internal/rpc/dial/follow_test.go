package dial

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// fake is a server whose leadership the test sets. It gives its name as its version.
type fake struct {
	heddlev1.UnimplementedAdminServiceServer
	heddlev1.UnimplementedApplicationServiceServer
	name, cluster     string
	watches, reserves atomic.Int32

	mu       sync.Mutex
	server   *grpc.Server
	listener *bufconn.Listener
	epoch    uint64
	refusal  error
	elected  string
	changed  chan struct{}
	// thawed is open while the server neither reads nor writes, as under SIGSTOP.
	thawed chan struct{}
}

func (f *fake) start() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.server, f.listener = grpc.NewServer(), bufconn.Listen(1<<16)
	heddlev1.RegisterAdminServiceServer(f.server, f)
	heddlev1.RegisterApplicationServiceServer(f.server, f)
	go f.server.Serve(freezable{f.listener, f}) //nolint:errcheck // It ends when it is stopped.
}

func (f *fake) claim(epoch uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.epoch, f.changed = epoch, make(chan struct{})
}

// lead returns once the claim has been heard.
func (f *fake) lead(epoch uint64) {
	f.claim(epoch)
	synctest.Wait()
}

func (f *fake) freeze() (thaw func()) {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	thawed := make(chan struct{})
	f.thawed = thawed
	return sync.OnceFunc(func() { close(thawed) })
}

func (f *fake) leadership() (uint64, <-chan struct{}, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.epoch, f.changed, f.refusal
}

func (f *fake) WatchLeadership(_ *heddlev1.WatchLeadershipRequest, stream heddlev1.AdminService_WatchLeadershipServer) error {
	f.watches.Add(1)
	for {
		epoch, changed, err := f.leadership()
		if err != nil {
			return err
		}
		if err := stream.Send(&heddlev1.WatchLeadershipResponse{Leading: epoch > 0, Epoch: epoch, LeaderAddress: f.names(), ClusterId: f.cluster}); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (f *fake) GetServerInfo(context.Context, *heddlev1.GetServerInfoRequest) (*heddlev1.GetServerInfoResponse, error) {
	if epoch, _, _ := f.leadership(); epoch == 0 {
		return nil, protocol.NotLeading("this server is loading", f.names())
	}
	return &heddlev1.GetServerInfoResponse{Version: f.name}, nil
}

func (f *fake) Reserve(context.Context, *heddlev1.ReserveRequest) (*heddlev1.ReserveResponse, error) {
	if epoch, _, _ := f.leadership(); epoch == 0 {
		return nil, protocol.NotLeading("this server is loading", f.names())
	}
	f.reserves.Add(1)
	return nil, status.Error(codes.Unavailable, "the write may have failed")
}

func (f *fake) DriveApp(stream heddlev1.ApplicationService_DriveAppServer) error {
	<-stream.Context().Done()
	return nil
}

type freezable struct {
	net.Listener
	*fake
}

func (l freezable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return freezableConn{conn, l.fake}, err
}

type freezableConn struct {
	net.Conn
	fake *fake
}

func (c freezableConn) wait() {
	c.fake.mu.Lock()
	thawed := c.fake.thawed
	c.fake.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
}

func (c freezableConn) Read(p []byte) (int, error) {
	defer c.wait()
	return c.Conn.Read(p)
}

func (c freezableConn) Write(p []byte) (int, error) {
	c.wait()
	return c.Conn.Write(p)
}

// trio is three servers, a, b and c, that stand by.
type trio struct {
	t       *testing.T
	a, b, c *fake
}

func onTrio(t *testing.T, test func(*testing.T, *trio)) {
	synctest.Test(t, func(t *testing.T) {
		start := func(name string) *fake {
			f := &fake{name: name, cluster: "ours", changed: make(chan struct{})}
			f.start()
			t.Cleanup(func() { f.server.Stop() })
			return f
		}
		test(t, &trio{t, start("a"), start("b"), start("c")})
	})
}

func (s *trio) dial(ctx context.Context, address string) (net.Conn, error) {
	f := map[string]*fake{"a:8032": s.a, "b:8032": s.b, "c:8032": s.c}[address]
	if f == nil {
		return nil, errors.New("no such host")
	}
	f.mu.Lock()
	listener := f.listener
	f.mu.Unlock()
	return listener.DialContext(ctx)
}

func (s *trio) connect(servers string) (*Conn, error) {
	conn, err := Connect(s.t.Context(), Options{Server: servers, Insecure: true}, grpc.WithContextDialer(s.dial))
	if err == nil {
		s.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func (s *trio) mustConnect(servers string) *Conn {
	s.t.Helper()
	conn, err := s.connect(servers)
	if err != nil {
		s.t.Fatal(err)
	}
	synctest.Wait()
	return conn
}

func (s *trio) wantLeader(conn *Conn, want string) {
	s.t.Helper()
	info, err := heddlev1.NewAdminServiceClient(conn).GetServerInfo(s.t.Context(), &heddlev1.GetServerInfoRequest{})
	if err != nil || info.GetVersion() != want {
		s.t.Errorf("the call reached %q, %v; want %s", info.GetVersion(), err, want)
	}
}

func TestANewLeaderEndsWhatIsOpenOnAFrozenOne(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		s.b.lead(1)
		conn := s.mustConnect("a,b,c")
		s.wantLeader(conn, "b")
		stream, err := heddlev1.NewApplicationServiceClient(conn).DriveApp(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		thaw := s.b.freeze()
		defer thaw()

		var open sync.WaitGroup
		wantUnavailable := func(what string, err error) {
			if status.Code(err) != codes.Unavailable || !strings.Contains(err.Error(), "c:8032 has taken over from b:8032") {
				t.Errorf("%s ended with %v", what, err)
			}
		}
		open.Go(func() { _, err := stream.Recv(); wantUnavailable("the stream", err) })
		open.Go(func() {
			large := &heddlev1.Attach{AppId: strings.Repeat("x", 1<<20)}
			for sent := true; sent; {
				sent = stream.Send(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Attach{Attach: large}}) == nil
			}
		})
		open.Go(func() {
			_, err := heddlev1.NewAdminServiceClient(conn).Reserve(t.Context(), &heddlev1.ReserveRequest{})
			wantUnavailable("a call that is not safe to repeat", err)
		})
		open.Go(func() { s.wantLeader(conn, "c") })
		time.Sleep(3 * time.Second)

		elected := time.Now()
		s.c.lead(2)
		open.Wait()
		if time.Since(elected) > retryInterval || s.c.reserves.Load() > 0 {
			t.Errorf("it took %v, and %d calls were repeated", time.Since(elected), s.c.reserves.Load())
		}
		thaw()
		s.b.lead(1)
		s.wantLeader(conn, "c")
	})
}

func TestAnOlderEpochMustAnswerAfreshOnceTheNewerHasGone(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		s.a.lead(5)
		conn := s.mustConnect("a,b,c")
		thaw := s.a.freeze()
		defer thaw()
		s.b.lead(6)
		s.b.server.Stop()
		synctest.Wait()
		_, err := heddlev1.NewAdminServiceClient(conn).Reserve(t.Context(), &heddlev1.ReserveRequest{})
		if _, ok := errors.AsType[*UnreachableError](err); !ok || !strings.Contains(err.Error(), "a:8032: no answer") {
			t.Errorf("got %v", err)
		}

		// As after a wipe, on a machine whose clock is behind.
		s.c.lead(2)
		s.wantLeader(conn, "c")
		thaw()
		synctest.Wait()
		s.wantLeader(conn, "a")
	})
}

func TestAServerIsFoundSoonAfterALongOutage(t *testing.T) {
	onTrio(t, func(_ *testing.T, s *trio) {
		s.a.lead(1)
		conn := s.mustConnect("a,b")
		s.a.server.Stop()
		s.b.server.Stop()
		time.Sleep(2 * time.Minute)
		s.b.lead(2)
		s.b.start()
		time.Sleep(time.Second)
		conn.retries = false
		s.wantLeader(conn, "b")
	})
}

func TestACommandWaitsForALeaderAndThenSaysWhoWasTried(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		defer s.a.freeze()()
		s.b.server.Stop()
		began := time.Now()
		_, err := s.connect("a,b,c")
		for _, want := range []string{"at a:8032: no answer; or at b:8032: ", "; or at c:8032: it does not lead"} {
			if status.Code(err) != codes.Unavailable || !strings.Contains(err.Error(), want) || time.Since(began) != leaderWait {
				t.Errorf("got %v after %v, want %q", err, time.Since(began), want)
			}
		}
		time.AfterFunc(leaderWait/2, func() { s.c.claim(1) })
		s.wantLeader(s.mustConnect("a,b,c"), "c")
	})
}

func TestACommandDoesNotWaitInVain(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		s.a.server.Stop()
		s.b.server.Stop()
		s.c.refusal = status.Error(codes.Unauthenticated, "expired")
		began := time.Now()
		for servers, want := range map[string]codes.Code{"a,b": codes.Unavailable, "a,c": codes.Unauthenticated} {
			if _, err := s.connect(servers); status.Code(err) != want || time.Since(began) > 0 {
				t.Errorf("%s: got %v after %v", servers, err, time.Since(began))
			}
		}
	})
}

func TestOneServerIsNotWatchedButIsWaitedFor(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		admin := heddlev1.NewAdminServiceClient(s.mustConnect("a"))
		_, err := admin.Reserve(t.Context(), &heddlev1.ReserveRequest{})
		if want := "cannot reach a manager at a:8032: this server is loading"; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		time.AfterFunc(leaderWait/2, func() { s.a.claim(1) })
		_, err = admin.Reserve(t.Context(), &heddlev1.ReserveRequest{})
		if s.a.reserves.Load() != 1 || s.a.watches.Load() != 0 {
			t.Errorf("it ran %d times, with %d watches: %v", s.a.reserves.Load(), s.a.watches.Load(), err)
		}
	})
}

func TestOnlyAFailoverIsWorthWaitingFor(t *testing.T) {
	for leader, passing := range map[string]bool{"": true, "b:8032": true, "c:8032": false} {
		f := &follower{servers: []*watchedServer{
			{link: &link{address: "a:8032"}, leadership: &heddlev1.WatchLeadershipResponse{LeaderAddress: leader}},
			{link: &link{address: "b:8032"}},
		}}
		err, _ := errors.AsType[*UnreachableError](f.unreachable())
		if err.Passing() != passing || strings.Contains(err.Error(), addTheLeader) == passing {
			t.Errorf("with the leader %q, passing is %t: %v", leader, err.Passing(), err)
		}
	}
}
