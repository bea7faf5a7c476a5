package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const tree = `
root:
  queues:
    prod:
      queues: {etl: {}, web: {}}
    production: {}
    dev:
      queues: {web: {}}
`

// everyPage follows a list to its end.
func everyPage[Response interface{ GetNextPageToken() string }](t *testing.T, list func(token string) (Response, error), names func(Response) []string) (all []string) {
	t.Helper()
	for token := ""; ; {
		page, err := list(token)
		ok(t, err)
		all = append(all, names(page)...)
		if token = page.GetNextPageToken(); token == "" {
			return all
		}
	}
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

func (c *cluster) listApps(request *pb.ListAppsRequest) []string {
	c.t.Helper()
	return everyPage(c.t, func(token string) (*pb.ListAppsResponse, error) {
		request.PageToken = token
		return c.apps.ListApps(c.ctx, request)
	}, func(page *pb.ListAppsResponse) []string { return namesOf(page.GetApps(), (*pb.App).GetId) })
}

func TestListApps(t *testing.T) {
	inVirtualTime(t, tree, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("n1", 1)
		running := c.submit(job("etl", 1))
		dead := c.submitAs(c.as("bob"), job("prod.web", 1))
		similar := c.submit(job("production", 1))
		waiting := c.submitAs(c.as("bob"), job("dev.web", 1))
		c.kill(dead)
		for _, test := range []struct {
			request *pb.ListAppsRequest
			want    []string
		}{
			{&pb.ListAppsRequest{}, []string{running, dead, similar, waiting}},
			{&pb.ListAppsRequest{NewestFirst: true}, []string{waiting, similar, dead, running}},
			{&pb.ListAppsRequest{Queue: "prod"}, []string{running, dead}},
			{&pb.ListAppsRequest{Queue: "etl"}, []string{running}},
			{&pb.ListAppsRequest{Queue: "root.dev", User: "ann"}, nil},
			{&pb.ListAppsRequest{User: "bob"}, []string{dead, waiting}},
			{&pb.ListAppsRequest{States: []pb.AppState{pb.AppState_APP_STATE_KILLED, pb.AppState_APP_STATE_RUNNING}}, []string{running, dead}},
		} {
			for _, test.request.PageSize = range []int32{0, 1, 3} {
				equal(t, test.request.String(), test.want, c.listApps(test.request))
			}
		}
		list := func(request *pb.ListAppsRequest) error { return errorOf(c.apps.ListApps(c.ctx, request)) }
		refused(t, list(&pb.ListAppsRequest{Queue: "prdo"}), codes.NotFound, "prdo")
		refused(t, list(&pb.ListAppsRequest{Queue: "web"}), codes.InvalidArgument, "root.prod.web and root.dev.web")
		refused(t, list(&pb.ListAppsRequest{States: []pb.AppState{0}}), codes.InvalidArgument, "states[0]")
		refused(t, list(&pb.ListAppsRequest{PageSize: -1}), codes.InvalidArgument, "page_size")
		refused(t, list(&pb.ListAppsRequest{PageToken: "app-1"}), codes.InvalidArgument, "page_token")

		ok(t, errorOf(c.reload(strings.Replace(tree, "etl: {}, web: {}", "etl: {}", 1))))
		equal(t, "apps of a queue that has gone", []string{dead}, c.listApps(&pb.ListAppsRequest{Queue: "prod.web"}))
	})
}

func TestLongListsAreWholeAndFitAMessage(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		wide := &pb.Job{}
		for i := range 60 {
			wide.Tasks = append(wide.Tasks, &pb.TaskGroup{Name: fmt.Sprintf("%0250d", i), Shape: &pb.Shape{Resources: cpus(1)}})
		}
		var apps, nodes []string
		for i := range 300 {
			apps = append(apps, c.submit(wide))
			nodes = append(nodes, fmt.Sprintf("n%03d", i))
		}
		equal(t, "apps", apps, c.listApps(&pb.ListAppsRequest{})) // The client has gRPC's default limit of 4 MiB.
		slices.Reverse(apps)
		equal(t, "apps, newest first", apps, c.listApps(&pb.ListAppsRequest{NewestFirst: true}))

		for _, name := range nodes {
			c.join(name, 1)
		}
		ok(t, errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n299"})))
		listNodes := func(states ...pb.NodeState) []string {
			return everyPage(t, func(token string) (*pb.ListNodesResponse, error) {
				return c.admin.ListNodes(c.ctx, &pb.ListNodesRequest{PageSize: 200, PageToken: token, States: states})
			}, func(page *pb.ListNodesResponse) []string {
				return namesOf(page.GetNodes(), func(n *pb.Node) string { return n.GetSpec().GetName() })
			})
		}
		equal(t, "nodes", nodes, listNodes())
		equal(t, "draining nodes", nodes[299:], listNodes(pb.NodeState_NODE_STATE_DRAINING))
	})
}

func TestRepliesNeverShowCommands(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		work := job("", 1)
		work.Tasks[0].Process = &pb.Process{Command: []string{"secret"}, Env: map[string]string{"secret": "secret"}, Workdir: "/secret"}
		id := c.submit(work)
		page, err := c.apps.ListApps(c.as("bob"), &pb.ListAppsRequest{})
		ok(t, err)
		equal(t, "apps", []*pb.App{c.app(id)}, page.GetApps())
		encoded, err := proto.Marshal(page)
		ok(t, err)
		equal(t, "shown", false, strings.Contains(string(encoded), "secret"))
	})
}

func TestFinishedAppsExpireByCountAndAge(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{FinishedApps: 2, FinishedAge: time.Hour}, func(t *testing.T, c *cluster) {
		var ids []string
		for range 9 {
			ids = append(ids, c.submit(job("", 1)))
		}
		for _, id := range slices.Backward(ids[1:]) {
			pass(time.Minute)
			c.kill(id)
		}
		equal(t, "the live one and the last to finish", ids[:3], c.listApps(&pb.ListAppsRequest{PageSize: 1}))
		pass(59 * time.Minute)
		equal(t, "an hour after one of them", ids[:2], c.listApps(&pb.ListAppsRequest{}))
		pass(time.Minute)
		equal(t, "an hour after both", ids[:1], c.listApps(&pb.ListAppsRequest{}))
	})
}

func TestListQueuesAndUsers(t *testing.T) {
	inVirtualTime(t, tree, server.Options{}, func(t *testing.T, c *cluster) {
		for _, user := range []config.User{"bob", "a/b"} {
			c.submitAs(c.as(user), job("etl", 1))
		}
		c.submitAs(c.as("bob"), job("production", 1))
		for _, size := range []int32{0, 1, 2} {
			queues := func(subtree string) []string {
				return everyPage(t, func(token string) (*pb.ListQueuesResponse, error) {
					return c.admin.ListQueues(c.ctx, &pb.ListQueuesRequest{PageSize: size, PageToken: token, Queue: subtree})
				}, func(page *pb.ListQueuesResponse) []string { return namesOf(page.GetQueues(), (*pb.Queue).GetPath) })
			}
			users := func(subtree, user string) []string {
				return everyPage(t, func(token string) (*pb.ListUsersResponse, error) {
					return c.admin.ListUsers(c.ctx, &pb.ListUsersRequest{PageSize: size, PageToken: token, Queue: subtree, User: user})
				}, func(page *pb.ListUsersResponse) []string {
					return namesOf(page.GetUsers(), func(u *pb.UserUsage) string { return u.GetQueue() + ":" + u.GetUser() })
				})
			}
			equal(t, "queues", strings.Fields("root root.prod root.prod.etl root.prod.web root.production root.dev root.dev.web"), queues(""))
			equal(t, "a subtree", strings.Fields("root.prod root.prod.etl root.prod.web"), queues("prod"))
			equal(t, "users", strings.Fields("root.prod:a/b root.prod:bob root.prod.etl:a/b root.prod.etl:bob"), users("prod", ""))
			equal(t, "one user", strings.Fields("root:bob root.prod:bob root.prod.etl:bob root.production:bob"), users("", "bob"))
		}

		page, err := c.admin.ListQueues(c.ctx, &pb.ListQueuesRequest{PageSize: 4})
		ok(t, err)
		token := page.GetNextPageToken()
		refused(t, errorOf(c.admin.ListUsers(c.ctx, &pb.ListUsersRequest{PageToken: token})), codes.InvalidArgument, "page_token")
		ok(t, errorOf(c.reload(strings.Replace(tree, "etl: {}, web: {}", "etl: {}", 1))))
		c.queues()
		refused(t, errorOf(c.admin.ListQueues(c.ctx, &pb.ListQueuesRequest{PageToken: token})), codes.Aborted, "root.prod.web")
	})
}

func TestAReaderSeesItsOwnWrites(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		for submitted := range uint64(5) {
			equal(t, "apps submitted", submitted, c.queues()["root"].GetUsage().GetAppsSubmitted())
			c.submit(job("", 1))
		}
	})
}

func TestReservations(t *testing.T) {
	inVirtualTime(t, tree, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 4)
		c.join("n2", 1)
		request := &pb.ReserveRequest{Node: "n1", Resources: cpus(4), To: []string{"prod"}}
		refused(t, errorOf(c.admin.Reserve(c.ctx, request)), codes.PermissionDenied, "ann")
		ok(t, errorOf(c.admin.Reserve(c.ops, request)))
		ok(t, errorOf(c.admin.Reserve(c.ops, &pb.ReserveRequest{Node: "n2", Resources: cpus(1), To: []string{"root.dev"}})))
		refined, err := c.admin.Reserve(c.ops, &pb.ReserveRequest{Node: "n1", Resources: cpus(1), From: []string{"prod"}, To: []string{"prod", "prod.etl"}})
		ok(t, err)
		equal(t, "the node's slices", []*pb.Reservation{
			{Node: "n1", Owners: []string{"root.prod"}, Size: cpus(3), Idle: cpus(3)},
			{Node: "n1", Owners: []string{"root.prod", "root.prod.etl"}, Size: cpus(1), Idle: cpus(1)},
		}, refined.GetReservations())

		list := func(node, queue string) []string {
			return everyPage(t, func(token string) (*pb.ListReservationsResponse, error) {
				return c.admin.ListReservations(c.ctx, &pb.ListReservationsRequest{PageSize: 1, PageToken: token, Node: node, Queue: queue})
			}, func(page *pb.ListReservationsResponse) []string {
				return namesOf(page.GetReservations(), func(r *pb.Reservation) string { return fmt.Sprint(r.GetNode(), r.GetOwners()) })
			})
		}
		equal(t, "all", []string{"n1[root.prod]", "n1[root.prod root.prod.etl]", "n2[root.dev]"}, list("", ""))
		equal(t, "by node", []string{"n2[root.dev]"}, list("n2", ""))
		equal(t, "by queue", []string{"n1[root.prod root.prod.etl]"}, list("", "etl"))

		equal(t, "the reason", pb.Reason_REASON_RESERVED, c.app(c.submit(job("production", 1))).GetReason())
		c.submit(job("prod.web", 4))
		n.start(3)
		c.expectMetrics(map[string]float64{`heddle_queue_reserved_cpu_cores{queue="root.prod"}`: 1})
	})
}

func TestAListReadsAQueuesNameAsASubmissionDoes(t *testing.T) {
	const queues = "root: {queues: {prod: {queues: {etl: {}}}, users: {autoCreate: {}}}}"
	inVirtualTime(t, queues, server.Options{}, func(t *testing.T, c *cluster) {
		c.submit(job("root.users.etl", 1))
		id := c.submit(job("etl", 1))
		equal(t, "its queue", "root.prod.etl", c.app(id).GetQueue())
		equal(t, "the apps in etl", []string{id}, c.listApps(&pb.ListAppsRequest{Queue: "etl"}))
	})
}
