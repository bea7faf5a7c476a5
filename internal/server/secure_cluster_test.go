package server_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const guardedQueues = `root:
  acl: {admin: {users: [rooty]}}
  queues:
    prod: {acl: {submit: {groups: [eng]}, admin: {users: [quinn]}}}
    dev: {acl: {admin: {users: [quinn]}}}
`

// secureCluster is a cluster with TLS. A call is whoever's token its context carries, and both
// ctx and ops carry that of the admin file.
type secureCluster struct {
	*cluster
	dir   string
	creds pb.CredentialServiceClient
	// webPort is in memory, whatever address it claims.
	webPort *bufconn.Listener
}

func secureInVirtualTime(t *testing.T, test func(*testing.T, *secureCluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, startSecure(t, t.TempDir(), "127.0.0.1")) })
}

// claiming is a listener that says it is bound to an address.
type claiming struct {
	net.Listener
	ip string
}

func (l claiming) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip), Port: 8088} }

func startSecure(t *testing.T, dir, webIP string) *secureCluster {
	rpc := bufconn.Listen(64 << 10)
	c := &secureCluster{cluster: &cluster{t: t}, dir: dir, webPort: bufconn.Listen(64 << 10)}
	ok(t, os.WriteFile(filepath.Join(dir, "queues.yaml"), []byte(guardedQueues), 0o644))
	var err error
	c.Server, err = server.Start(context.Background(), server.Options{
		StateDir: dir, Listener: rpc, HTTPListener: claiming{c.webPort, webIP}, NoWatch: true,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	ok(t, err)
	c.conn, err = grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(credentials.NewTLS(c.adminFile().TLS())),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return rpc.DialContext(ctx) }))
	ok(t, err)
	t.Cleanup(c.stop)
	c.apps, c.admin, c.creds = pb.NewApplicationServiceClient(c.conn), pb.NewAdminServiceClient(c.conn), pb.NewCredentialServiceClient(c.conn)
	c.ops = c.bearing(c.adminFile())
	c.ctx = c.ops
	return c
}

func (c *secureCluster) stop() {
	_ = c.conn.Close() // It may have been closed.
	ok(c.t, c.Close())
}

func (c *secureCluster) adminFile() *credfile.File {
	c.t.Helper()
	file, err := credfile.Load(filepath.Join(c.dir, credfile.AdminName))
	ok(c.t, err)
	return file
}

func (c *secureCluster) bearing(file *credfile.File) context.Context {
	return metadata.AppendToOutgoingContext(c.t.Context(), "authorization", "Bearer "+file.Token)
}

func (c *secureCluster) parse(text string) *credfile.File {
	c.t.Helper()
	file, err := credfile.Parse([]byte(text))
	ok(c.t, err)
	return file
}

type issueRequest = pb.IssueCredentialRequest

func holder(kind auth.Kind, name string) *pb.CredentialHolder {
	return auth.Holder{Kind: kind, Name: name}.Message()
}

func forUser(name string, groups ...string) *issueRequest {
	return &issueRequest{Holder: holder(auth.User, name), Groups: groups}
}

func forAdmin(name string) *issueRequest {
	return &issueRequest{Holder: holder(auth.User, name), ClusterAdmin: true}
}

func forNode(name string) *issueRequest { return &issueRequest{Holder: holder(auth.Node, name)} }

func forReader(name string) *issueRequest { return &issueRequest{Holder: holder(auth.ReadOnly, name)} }

func lasting(ttl time.Duration, request *issueRequest) *issueRequest {
	request.Ttl = durationpb.New(ttl)
	return request
}

func (c *secureCluster) issue(request *issueRequest) *credfile.File {
	c.t.Helper()
	response, err := c.creds.IssueCredential(c.ops, request)
	ok(c.t, err)
	return c.parse(response.GetFile())
}

// login returns a context that carries a new credential.
func (c *secureCluster) login(request *issueRequest) context.Context {
	c.t.Helper()
	return c.bearing(c.issue(request))
}

func (c *secureCluster) idOf(file *credfile.File) string {
	c.t.Helper()
	credential, err := auth.Inspect(file.Token)
	ok(c.t, err)
	return string(credential.ID)
}

func (c *secureCluster) revoke(file *credfile.File) {
	c.t.Helper()
	ok(c.t, errorOf(c.creds.RevokeCredentials(c.ops, &pb.RevokeCredentialsRequest{Target: &pb.RevokeCredentialsRequest_Id{Id: c.idOf(file)}})))
}

func (c *secureCluster) revokeAllOf(holder *pb.CredentialHolder) {
	c.t.Helper()
	ok(c.t, errorOf(c.creds.RevokeCredentials(c.ops, &pb.RevokeCredentialsRequest{Target: &pb.RevokeCredentialsRequest_Holder{Holder: holder}})))
}

func (c *secureCluster) whoIs(ctx context.Context) (*pb.GetServerInfoResponse, error) {
	return c.admin.GetServerInfo(ctx, &pb.GetServerInfoRequest{})
}

// joinAs is join with a credential of the node's own.
func (c *secureCluster) joinAs(ctx context.Context, name string) *node {
	c.t.Helper()
	as := *c.cluster
	as.ctx = ctx
	return as.join(name, 1000)
}

// submitWithMaster returns a driven app of the caller's, and the credential that its master is
// launched with on the node.
func (c *secureCluster) submitWithMaster(ctx context.Context, n *node) (id string, master context.Context) {
	c.t.Helper()
	n.news()
	id = c.submitAs(ctx, &pb.Job{Name: "driven", Queue: "prod", Driven: true, Master: &pb.TaskGroup{
		Shape: &pb.Shape{Resources: &pb.Resources{CpuMillis: 1}}, Process: &pb.Process{Command: []string{"secret-command"}},
	}})
	launches := pick(n.news(), (*pb.NodeCommand).GetLaunch)
	equal(c.t, "the number of launches", 1, len(launches))
	return id, c.bearing(c.parse(launches[0].GetCredential()))
}

func (c *secureCluster) auditText() string {
	c.t.Helper()
	synctest.Wait()
	text, err := os.ReadFile(filepath.Join(c.dir, "audit.log"))
	ok(c.t, err)
	return string(text)
}

// audited returns what work adds to the audit log.
func (c *secureCluster) audited(work func()) (entries []auditlog.Entry) {
	c.t.Helper()
	before := c.auditText()
	work()
	for line := range strings.Lines(c.auditText()[len(before):]) {
		var entry auditlog.Entry
		ok(c.t, json.Unmarshal([]byte(line), &entry))
		entries = append(entries, entry)
	}
	return entries
}
