package dial

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func (f *fake) standBy(leader string) {
	f.mu.Lock()
	f.elected = leader
	f.mu.Unlock()
	f.lead(0)
}

func (f *fake) names() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.elected
}

func (f *fake) WatchApp(*heddlev1.WatchAppRequest, heddlev1.ApplicationService_WatchAppServer) error {
	if epoch, _, _ := f.leadership(); epoch == 0 {
		return protocol.NotLeading("this server is a standby", f.names())
	}
	return nil
}

func (s *trio) open(options Options) *Conn {
	options.Insecure = true
	conn, err := New(options, grpc.WithContextDialer(s.dial))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestAStandbyIsFollowedToEachLeader(t *testing.T) {
	onTrio(t, func(_ *testing.T, s *trio) {
		s.b.lead(1)
		s.a.standBy("b:8032")
		s.c.standBy("b:8032")
		s.wantLeader(s.mustConnect("a"), "b")
		s.wantLeader(s.mustConnect("a,c"), "b")
		conn := s.open(Options{Server: "a"})
		s.wantLeader(conn, "b")

		s.a.server.Stop()
		s.c.lead(2)
		s.b.standBy("c:8032")
		s.wantLeader(conn, "c")
	})
}

func TestAStreamFindsTheLeader(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		s.b.lead(1)
		s.a.standBy("b:8032")
		served := func(conn *Conn) bool {
			stream, err := heddlev1.NewApplicationServiceClient(conn).WatchApp(t.Context(), &heddlev1.WatchAppRequest{})
			if err == nil {
				_, err = stream.Recv()
			}
			return errors.Is(err, io.EOF)
		}
		if !served(s.mustConnect("a")) {
			t.Error("a command's first stream did not reach the leader")
		}
		daemon, direct := s.open(Options{Server: "a"}), s.open(Options{Server: "a", Direct: true})
		if first, second := served(daemon), served(daemon); !first && !second {
			t.Error("a daemon's second stream did not reach the leader")
		}
		if first, second := served(direct), served(direct); first || second {
			t.Error("a direct connection left its server")
		}
	})
}

func TestALeaderOfAnotherClusterGetsNoCall(t *testing.T) {
	for cluster, want := range map[string]string{"theirs": "it is of another cluster", "": "does not say which cluster"} {
		onTrio(t, func(t *testing.T, s *trio) {
			s.b.cluster = cluster
			s.b.lead(1)
			s.a.standBy("b:8032")
			_, err := heddlev1.NewAdminServiceClient(s.mustConnect("a")).Reserve(t.Context(), &heddlev1.ReserveRequest{})
			if s.b.reserves.Load() > 0 || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("it got %d calls, and the error is %v", s.b.reserves.Load(), err)
			}
		})
	}
}

func TestOldLeadersAreForgotten(t *testing.T) {
	onTrio(t, func(t *testing.T, s *trio) {
		conn := s.open(Options{Server: "a,c"})
		for i := range 3 * maxServers {
			s.a.standBy(fmt.Sprintf("gone-%d:8032", i))
		}
		s.b.lead(1)
		s.a.standBy("b:8032")
		s.wantLeader(conn, "b")
		synctest.Wait()
		if watched := len(conn.route.(*follower).servers); watched != 2*maxServers {
			t.Errorf("%d servers are watched", watched)
		}
	})
}
