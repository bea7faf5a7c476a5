package server_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// leasing is the registration of an agent of one cpu that takes leases.
func leasing(name, directory string, running ...string) *pb.Register {
	r := registration(name, 1, running...)
	r.Instance, r.DirectoryId, r.LeaseStamp = directory, directory, 1
	return r
}

// stayAlive lets time pass while the node sends heartbeats.
func (n *node) stayAlive(d time.Duration) {
	for ; d > 0; d -= time.Minute {
		pass(min(d, time.Minute))
		n.report(&pb.Heartbeat{})
	}
}

func TestALeaseEndsBeforeTheExpiryAndFollowsTheKills(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.register(leasing("n1", "a"))
		c.submit(job("", 1))
		stale := n.start(1)
		n.report(&pb.Heartbeat{LeaseStamp: 7})
		equal(t, "the lease", []*pb.Lease{{Stamp: 7, Duration: durationpb.New(9 * time.Minute)}}, pick(n.news(), (*pb.NodeCommand).GetLease))

		pass(time.Hour)
		news := c.register(leasing("n1", "a", stale...)).news()
		equal(t, "that a lease follows", true, news[0].GetRegistered().GetLeaseFollows())
		equal(t, "the second command", stale, killed(news[1:2]))
		equal(t, "the third", 1, news[2].GetLease().GetStamp())

		equal(t, "leases for a node that asks for none", nil, pick(c.join("n2", 1).news(), (*pb.NodeCommand).GetLease))
		refused(t, c.register(leasing("n3", "")).end(), codes.InvalidArgument, "instance")
		nameless := leasing("n3", "a")
		nameless.DirectoryId = ""
		refused(t, c.register(nameless).end(), codes.InvalidArgument, "directory_id")
	})
}

func TestAShorterExpiryWaitsOutTheLeasesOfEarlierServers(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		for _, name := range []string{"away", "unanswered", "back"} {
			c.register(leasing(name, name))
		}
		c.options.NodeExpiry = time.Minute
		c = c.restart(0, oneQueue).restart(0, oneQueue)
		c.register(leasing("unanswered", "unanswered")) // It may never have got its new lease.
		c.register(leasing("back", "back")).report(&pb.Heartbeat{LeaseStamp: 2})
		pass(server.DefaultExpiry - time.Second)
		equal(t, "lost before the old expiry", []string{"back"}, c.listNodes(lost))
		pass(2 * time.Second)
		equal(t, "lost after it", []string{"away", "back", "unanswered"}, c.listNodes(lost))
	})
}

func TestAReplacedAgentsTasksWaitForItsWord(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		large := func(directory string) *pb.Register {
			r := leasing("n1", directory)
			r.Node.Resources = cpus(8)
			return r
		}
		first := c.register(large("a"))
		id := c.submit(job("", 3))
		ids := launched(first.news())
		first.report(&pb.Heartbeat{Started: ids[:2]}) // The third may have started too.

		second := c.register(large("b"))
		refused(t, first.end(), codes.AlreadyExists, "n1")
		equal(t, "launches in the handover", nil, launched(second.news()))
		second = c.register(large("b"))
		equal(t, "launches on its next stream", nil, launched(second.news()))

		ok(t, errorOf(pb.NewNodeServiceClient(c.conn).ReportReplaced(c.ctx, &pb.ReportReplacedRequest{
			Node: "n1", Instance: "a", Completed: append(completions(succeeded, ids[0]), completions(pb.Outcome_OUTCOME_KILLED, ids[1])...),
		})))
		second.start(2)
		c.expectTasks(id, &pb.TaskCounts{Running: 2, Succeeded: 1})
	})
}

func TestASilentReplacedAgentsTasksWaitForItsExpiry(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		first := c.register(leasing("n1", "a"))
		c.submit(job("", 1))
		first.start(1)
		first.hangUp()
		pass(4 * time.Minute)
		second := c.register(leasing("n1", "b"))
		second.stayAlive(6*time.Minute - time.Second)
		equal(t, "launches before the first would have expired", nil, launched(second.news()))
		pass(2 * time.Second)
		second.start(1)
	})
}

func TestAnAgentOnTheSameDirectoryGetsAMissedLaunchAtOnce(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		first := c.register(leasing("n1", "a"))
		c.submit(job("", 1))
		next := leasing("n1", "a")
		next.Instance = "next"
		equal(t, "the launch", launched(first.news()), c.register(next).start(1))
	})
}

func TestATaskRunsAgainOnlyOnceItsKilledCopyHasStopped(t *testing.T) {
	for name, stop := range map[string]func(c *cluster, old []string, other *node){
		"reported": func(c *cluster, old []string, other *node) {
			n := c.register(leasing("n1", "a", old...))
			equal(c.t, "launches while it is listed", nil, launched(other.news()))
			n.complete(pb.Outcome_OUTCOME_KILLED, old...)
		},
		"not listed": func(c *cluster, _ []string, _ *node) { c.register(leasing("n1", "a")) },
		"expired":    func(_ *cluster, _ []string, other *node) { other.stayAlive(server.DefaultExpiry + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, oneQueue, server.Options{GrantExpiry: time.Hour}, func(t *testing.T, c *cluster) {
				n := c.register(leasing("n1", "a"))
				c.submit(job("", 1))
				old := n.start(1)
				other := c.join("n2", 1)
				ok(t, errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n1", Deadline: durationpb.New(0)})))
				equal(t, "launches while the first copy may run", nil, launched(other.news()))

				c = c.restart(0, oneQueue)
				other = c.join("n2", 1)
				equal(t, "launches after a restart", nil, launched(other.news()))
				stop(c, old, other)
				other.start(1)
			})
		})
	}
}

func TestAGangRestartsWhenItsEndsComeTogether(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(_ *testing.T, c *cluster) {
		r := leasing("n1", "a")
		r.Node.Resources = cpus(2)
		n := c.register(r)
		gang := job("", 2)
		gang.Gang = true
		c.submit(gang)
		n.complete(pb.Outcome_OUTCOME_LOST, n.start(2)...)
		n.start(2)
	})
}
