package yarn_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	pb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const queues = `
root:
  maxMasterShare: 100%
  queues:
    default: {guarantee: 50%, maxContainer: {memory: 2Gi}}
    prod: {guarantee: 50%, acl: {submit: {groups: [eng]}}}
preemption: {enabled: true, after: 1ms, grace: 500ms}
locality: {nodeWait: 1h}`

// cluster is a secure server on loopback, and two nodes of two cores that run nothing. Their hosts are
// called host1 and host2, which the tests do not dial.
type cluster struct {
	*server.Server
	t       *testing.T
	options server.Options
	admin   *dial.Conn
	// relays has each node's address, by host.
	relays map[string]string

	mu    sync.Mutex
	tasks []*task
}

// task is a container that a node has been told to start.
type task struct {
	*nodeclient.Container
	spec *pb.Launch
	*heddlev1.Task
}

func (t *task) Kill()              { t.Ended(model.Exit{Outcome: model.Killed}) }
func (t *task) Mark(time.Duration) {}
func (t *task) Unmark()            {}

func (t *task) exit(code int32) {
	if code == 0 {
		t.Ended(model.Exit{Outcome: model.Succeeded})
	} else {
		t.Ended(model.Exit{Outcome: model.Failed, Code: code})
	}
}

// Start implements nodeclient.Runner.
func (c *cluster) Start(container *nodeclient.Container, l *heddlev1.Launch, which *heddlev1.Task) nodeclient.Task {
	spec, _ := launch.ReadSpec(l.GetProcess().GetEnv()) // It is nil for a task that is not YARN's.
	started := &task{container, spec, which}
	container.Started()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks = append(c.tasks, started)
	return started
}

// started waits for a task, and takes it off the list.
func (c *cluster) started() (next *task) {
	c.t.Helper()
	eventually(c.t, "a launch", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.tasks) > 0 {
			next, c.tasks = c.tasks[0], c.tasks[1:]
		}
		return next != nil
	})
	return next
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	c := &cluster{t: t, relays: map[string]string{}, options: server.Options{
		StateDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Yarn: server.YarnOptions{Listen: "127.0.0.1:0"}, NoWatch: true,
	}}
	must(t, os.WriteFile(filepath.Join(c.options.StateDir, "queues.yaml"), []byte(queues), 0o600))
	c.restart()
	c.options.Listen, c.options.Yarn.Listen = c.Addr(), c.YarnAddr()
	t.Cleanup(func() { must(t, c.Close()) })
	c.admin = c.dial(dial.Options{Credentials: c.options.StateDir})
	t.Cleanup(func() {
		audit, err := remote.New(c.admin).Audit(context.Background(), &heddlev1.AuditRequest{})
		if err != nil || len(audit.GetProblems()) > 0 {
			t.Errorf("the audit gave %v, %v", audit, err)
		}
	})
	c.addNode(1)
	c.addNode(2)
	c.awaitNodes()
	return c
}

func (c *cluster) awaitNodes() {
	eventually(c.t, "both nodes", func() bool {
		totals, err := remote.New(c.admin).Queues(c.t.Context(), "")
		return err == nil && totals.Nodes[model.NodeReady] == 2
	})
}

// restart tries until it has its ports, which some connection may have borrowed meanwhile.
func (c *cluster) restart() {
	if c.Server != nil {
		must(c.t, c.Close())
		defer c.awaitNodes()
	}
	eventually(c.t, "the server", func() bool {
		var err error
		c.Server, err = server.Start(context.Background(), c.options)
		if err != nil {
			c.t.Log(err)
		}
		return err == nil
	})
}

func (c *cluster) dial(options dial.Options) *dial.Conn {
	conn, err := dial.New(options)
	must(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	return conn
}

func (c *cluster) addNode(number int) {
	name, host := model.NodeID(fmt.Sprint("n", number)), fmt.Sprint("host", number)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(c.t, err)
	c.relays[host] = listener.Addr().String()
	conn := c.dial(c.DialAsNode(name))
	node := nodeclient.New(heddlev1.NewNodeServiceClient(conn), nodeclient.Options{Runner: c, Spec: model.NodeSpec{
		ID: name, Workload: model.Commands, Resources: resource.List{resource.CPU: 2 * resource.Core, resource.Memory: 4 * resource.GiB},
		Labels: model.Labels{launch.NodeLabel: "true", launch.AddressLabel: host + ":8041"},
	}})
	var running sync.WaitGroup
	c.t.Cleanup(running.Wait)
	running.Go(func() { _ = node.Run(c.t.Context()) })
	running.Go(func() { relay.Serve(c.t.Context(), listener, name, heddlev1.NewYarnServiceClient(conn)) })
}

// user is someone with a credential, and a token that was made from it.
type user struct {
	hadoop
	*cluster
	t          *testing.T
	credential *credfile.File
}

func (c *cluster) login(name string, groups ...string) *user {
	issued, err := heddlev1.NewCredentialServiceClient(c.admin).IssueCredential(c.t.Context(),
		&heddlev1.IssueCredentialRequest{Holder: auth.Holder{Kind: auth.User, Name: name}.Message(), Groups: groups})
	must(c.t, err)
	u := &user{cluster: c, t: c.t}
	u.credential, err = credfile.Parse([]byte(issued.GetFile()))
	must(c.t, err)
	u.renew(time.Hour)
	return u
}

func (u *user) conn() *dial.Conn {
	return u.dial(dial.Options{Server: u.Addr(), Source: credfile.Fixed(u.credential)})
}

func (u *user) renew(ttl time.Duration) {
	issued, err := heddlev1.NewYarnServiceClient(u.conn()).CreateYarnToken(u.t.Context(), &heddlev1.CreateYarnTokenRequest{Ttl: durationpb.New(ttl)})
	must(u.t, err)
	token := &pb.Token{Identifier: issued.GetIdentifier(), Password: issued.GetPassword(), Kind: new(string(hadoopconf.UserToken))}
	u.hadoop = hadoop{u.t, issued.GetServers()[0].GetAddress(), clientProtocol, token}
}

func size(mib int64) *pb.Resource { return &pb.Resource{MemoryMib: &mib, Vcores: new(int32(1))} }

// launchContext has the tokens that Spark would copy: its own, and HDFS's.
func launchContext(own *pb.Token) *pb.LaunchContext {
	tokens := &hadoopconf.Tokens{}
	tokens.Put(own)
	tokens.Put(&pb.Token{Kind: new("HDFS_DELEGATION_TOKEN")})
	return &pb.LaunchContext{Command: []string{"java"}, Tokens: tokens.Encode()}
}

func (u *user) submission() *pb.Submission {
	id := call[pb.NewAppResponse](u.hadoop, "getNewApplication", &pb.Empty{}).GetApp()
	return &pb.Submission{App: id, Name: new("job"), Queue: new("default"), Type: new("SPARK"), MasterSize: size(1024), Master: launchContext(u.token)}
}

func (u *user) submit(s *pb.Submission) {
	u.t.Helper()
	call[pb.Empty](u.hadoop, "submitApplication", &pb.SubmitRequest{Submission: s})
}

func (u *user) report(app *pb.AppId) *pb.AppReport {
	u.t.Helper()
	return call[pb.AppReportResponse](u.hadoop, "getApplicationReport", &pb.AppReportRequest{App: app}).GetReport()
}

func (u *user) awaitState(app *pb.AppId, state pb.AppState) (report *pb.AppReport) {
	u.t.Helper()
	eventually(u.t, state.String(), func() bool {
		report = u.report(app)
		return report.GetState() == state
	})
	return report
}

// run submits an app, and returns its master, which has registered.
func (u *user) run() *master {
	u.submit(u.submission())
	return u.nextMaster().register("")
}

// master is one attempt of an application master, with all that its heartbeats have brought.
type master struct {
	hadoop
	cluster    *cluster
	task       *task
	app        *pb.AppId
	responseID int32
	news       *pb.AllocateResponse
}

func (c *cluster) nextMaster() *master {
	t := c.started()
	token := launch.Token(pb.Protocol_PROTOCOL_MASTER, t.spec.GetMasterClaims(), t.spec.GetMasterSecret(), t.GetAttempt()+1)
	return &master{
		hadoop: hadoop{c.t, c.YarnAddr(), masterProtocol, token}, cluster: c, task: t, app: t.spec.GetContainer().GetAttempt().GetApp(), news: &pb.AllocateResponse{},
	}
}

func (m *master) register(trackingURL string) *master {
	m.t.Helper()
	call[pb.RegisterResponse](m.hadoop, "registerApplicationMaster", &pb.RegisterRequest{Host: new("host1"), RpcPort: new(int32(7)), TrackingUrl: &trackingURL})
	m.responseID = 0
	return m
}

// want returns the entries for some containers, which are to be on the hosts if any are named.
func want(count int32, hosts ...string) *pb.AllocateRequest {
	request := &pb.AllocateRequest{}
	for _, place := range append(hosts, "*") {
		request.Asks = append(request.Asks, &pb.ResourceRequest{
			Priority: &pb.Priority{Priority: new(int32(3))}, RequestId: new(int64(9)), Size: size(1024), Place: &place, Count: &count,
		})
	}
	return request
}

func (m *master) allocate(request *pb.AllocateRequest) *pb.AllocateResponse {
	m.t.Helper()
	request.ResponseId = new(m.responseID)
	response := call[pb.AllocateResponse](m.hadoop, "allocate", request)
	m.responseID = response.GetResponseId()
	proto.Merge(m.news, response)
	return response
}

func (m *master) until(what string, holds func() bool) {
	m.t.Helper()
	eventually(m.t, what, func() bool {
		m.allocate(&pb.AllocateRequest{})
		return holds()
	})
}

// granted waits for some containers, and takes them from the news.
func (m *master) granted(count int) (containers []*pb.Container) {
	m.t.Helper()
	m.until(fmt.Sprint(count, " containers"), func() bool { return len(m.news.GetAllocated()) >= count })
	containers, m.news.Allocated = m.news.GetAllocated(), nil
	equal(m.t, "the number of containers", len(containers), count)
	return containers
}

// completed waits for the end of one container, and takes it from the news.
func (m *master) completed() (status *pb.ContainerStatus) {
	m.t.Helper()
	m.until("a completion", func() bool { return len(m.news.GetCompleted()) > 0 })
	status, m.news.Completed = m.news.GetCompleted()[0], m.news.GetCompleted()[1:]
	return status
}

// nodeOf returns the way to a container's node.
func (m *master) nodeOf(container *pb.Container) hadoop {
	for _, token := range m.news.GetNodeTokens() {
		if proto.Equal(token.GetNode(), container.GetNode()) {
			return hadoop{m.t, m.cluster.relays[container.GetNode().GetHost()], containersProtocol, token.GetToken()}
		}
	}
	m.t.Fatalf("no token came for %v", container.GetNode())
	return hadoop{}
}

func (m *master) starting(container *pb.Container) *pb.StartRequest {
	return &pb.StartRequest{Starts: []*pb.ContainerStart{{Token: container.GetToken(), Context: launchContext(m.token)}}}
}

func (m *master) start(container *pb.Container) *task {
	m.t.Helper()
	equal(m.t, "those started", len(call[pb.StartResponse](m.nodeOf(container), "startContainers", m.starting(container)).GetSucceeded()), 1)
	return m.cluster.started()
}

// wantContainers waits until the whole cluster has so many, and so many are waited for.
func (c *cluster) wantContainers(allocated, pending int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%d containers, and %d pending", allocated, pending), func() bool {
		totals, err := remote.New(c.admin).Queues(c.t.Context(), "")
		must(c.t, err)
		return totals.Queues[0].AllocatedContainers == allocated && totals.Queues[0].PendingContainers == pending
	})
}
