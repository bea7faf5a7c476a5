package server_test

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/test/bufconn"

	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/store"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// restoredCopy returns a new state directory that holds the cluster's state as it is now.
func (c *cluster) restoredCopy() string {
	stream, err := c.admin.BackupState(c.ops, &pb.BackupStateRequest{})
	ok(c.t, err)
	var data bytes.Buffer
	for part, err := stream.Recv(); err == nil; part, err = stream.Recv() {
		data.Write(part.GetData())
	}
	backup, err := store.ReadBackup(&data)
	ok(c.t, err)
	dir := c.t.TempDir()
	withStore(c.t, dir, func(db *store.Store) error { return db.Restore(c.ctx, backup, false) })
	return dir
}

func withStore(t *testing.T, dir string, work func(*store.Store) error) {
	t.Helper()
	db, err := store.Open(t.Context(), store.Options{Dir: dir})
	ok(t, err)
	ok(t, work(db), db.Close())
}

func accept(t *testing.T, dir string) {
	withStore(t, dir, func(db *store.Store) error { return history.Accept(t.Context(), db) })
}

func wantStartRefused(t *testing.T, dir string, want error) {
	t.Helper()
	running, err := server.Start(t.Context(), server.Options{
		StateDir: dir, Insecure: true, NoWatch: true, Listener: bufconn.Listen(1), HTTPListener: bufconn.Listen(1),
	})
	if err == nil {
		ok(t, running.Close())
	}
	if !errors.Is(err, want) {
		t.Fatalf("the start gave %v, want %v", err, want)
	}
}

// position returns what a node that registers now is sent.
func (c *cluster) position() *pb.StatePosition {
	observer := registration("observer", 1)
	observer.Health = &pb.Health{Problem: "it takes no work"}
	stream, err := pb.NewNodeServiceClient(c.conn).ConnectNode(c.ctx)
	ok(c.t, err, stream.Send(&pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_Register{Register: observer}}))
	response, err := stream.Recv()
	ok(c.t, err, stream.CloseSend())
	synctest.Wait()
	return response.GetPosition()
}

func returning(seen *pb.StatePosition, running ...string) *pb.Register {
	r := registration("n1", 2, running...)
	r.LastSeen = seen
	return r
}

func TestAnEmptyStateLeavesAnotherClustersNodeAlone(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		seen := c.position()
		n := c.join("n1", 2)
		c.submit(job("", 2))
		running := n.start(2)
		pass(time.Second)

		empty := startCluster(t, oneQueue, server.Options{NoWatch: true})
		n = empty.register(returning(seen, running...))
		equal(t, "the commands", nil, n.news())
		refused(t, n.end(), codes.Aborted, "belongs to cluster "+seen.GetClusterId())

		// A node that states no position is known by its containers, running or ended.
		ended := returning(nil)
		ended.Completed = completions(succeeded, running[0])
		for _, r := range []*pb.Register{returning(nil, running...), ended} {
			n = empty.register(r)
			equal(t, "the commands", nil, n.news())
			refused(t, n.end(), codes.Aborted, "heddle state accept")
		}
		equal(t, "the node, on the wrong server", pb.NodeState_NODE_STATE_UNSPECIFIED, empty.nodeState("n1"))
		refused(t, empty.register(returning(&pb.StatePosition{ClusterId: "\n"})).end(), codes.InvalidArgument, "last_seen")

		onPurpose := returning(&pb.StatePosition{ClusterId: empty.position().GetClusterId()}, running...)
		equal(t, "killed on joining", running, killed(empty.register(onPurpose).news()))
	})
}

func TestANodeStopsAServerOnAnOlderCopy(t *testing.T) {
	for name, statesPosition := range map[string]bool{"by its position": true, "by its containers": false} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
				n := c.join("n1", 2)
				c.submit(job("", 1))
				known := n.start(1)
				older := c.restoredCopy()
				c.submit(job("", 1))
				unknown := launched(n.news())
				back := returning(nil, known[0], unknown[0])
				if statesPosition {
					back.LastSeen = c.position()
				}
				ok(t, c.Close())

				// More terms and commits than were lost do not make up for them.
				c = startCluster(t, oneQueue, server.Options{NoWatch: true, StateDir: older})
				for range 10 {
					c.kill(c.submit(drivenJob("")))
				}
				c = c.restart(time.Second, oneQueue)
				c.endsWith = history.ErrOlderState
				equal(t, "the commands", nil, c.register(back).news())
				equal(t, "the server ended on the older state", true, errors.Is(c.Wait(), c.endsWith))
				wantStartRefused(t, older, history.ErrOlderState)

				accept(t, older)
				c = startCluster(t, oneQueue, c.options).restart(time.Second, oneQueue)
				equal(t, "killed once it is accepted", unknown, killed(c.register(back).news()))
			})
		})
	}
}

func TestAServerRefusesAStateThatIsNotTheOneItLeft(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		dir, id := c.options.StateDir, c.position().GetClusterId()
		put := func(from string) {
			data, err := os.ReadFile(filepath.Join(from, "state.db"))
			ok(t, err, os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600))
		}
		other := startCluster(t, oneQueue, server.Options{NoWatch: true}).restoredCopy()
		older := c.restoredCopy()
		app := c.submit(job("", 1))
		latest := c.restoredCopy()
		ok(t, c.Close())

		put(other)
		wantStartRefused(t, dir, history.ErrOtherCluster)
		put(older)
		wantStartRefused(t, dir, history.ErrOlderState)
		put(latest)
		c = startCluster(t, oneQueue, c.options)
		equal(t, "the app, with the right state back", app, c.app(app).GetId())
		ok(t, c.Close())

		// An acceptance is for one copy, and not for the next restore.
		for range 2 {
			put(older)
			wantStartRefused(t, dir, history.ErrOlderState)
			accept(t, dir)
			ok(t, startCluster(t, oneQueue, c.options).Close())
		}

		ok(t, os.Remove(filepath.Join(dir, "state.db")))
		wantStartRefused(t, dir, history.ErrOlderState)
		accept(t, dir)
		equal(t, "the id of an empty state that was accepted", id, startCluster(t, oneQueue, c.options).position().GetClusterId())
	})
}

func TestASilentConnectionDoesNotDelayTheExit(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		for _, port := range []net.Listener{c.options.Listener, c.options.HTTPListener} {
			conn, err := port.(*bufconn.Listener).Dial()
			ok(t, err)
			defer conn.Close()
		}
		pass(time.Second)
		began := time.Now()
		ok(t, c.Close())
		if waited := time.Since(began); waited > 2*time.Second {
			t.Errorf("the exit took %v of virtual time", waited)
		}
	})
}
