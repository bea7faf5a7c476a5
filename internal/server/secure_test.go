package server_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestIdentityComesFromTheCredential(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		info, err := c.whoIs(c.ops)
		ok(t, err)
		equal(t, "the admin file's user", dial.ProcessUser(), info.GetUser())

		// The same name, on another credential, is no admin; nor does the metadata make one.
		claimant := dial.As(c.login(forUser(info.GetUser(), "sales")), "rooty", "eng")
		claimed, err := c.whoIs(claimant)
		ok(t, err)
		equal(t, "the caller", []any{info.GetUser(), []string{"sales"}, false}, []any{claimed.GetUser(), claimed.GetGroups(), claimed.GetClusterAdmin()})

		asAnn := &pb.SubmitAppRequest{Job: job("dev", 1), OnBehalfOf: &pb.Principal{User: "ann"}}
		refused(t, errorOf(c.apps.SubmitApp(c.login(forUser("rooty")), asAnn)), codes.PermissionDenied, "only a cluster admin")
		admitted, err := c.apps.SubmitApp(c.ops, asAnn)
		ok(t, err)
		equal(t, "the owner", "ann", c.app(admitted.GetAppId()).GetUser())
	})
}

func TestANodePrefixSpeaksForItsNamesOnly(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		rack := c.login(&issueRequest{Holder: auth.Holder{Kind: auth.Node, Name: "gpu-", Prefix: true}.Message()})
		ok(t, c.joinAs(rack, "gpu-1").end(), c.joinAs(rack, "gpu-2").end())
		refused(t, c.joinAs(rack, "cpu-gpu-1").end(), codes.PermissionDenied, `does not speak for node "cpu-gpu-1"`)
		refused(t, c.joinAs(c.login(forNode("gpu-1")), "gpu-10").end(), codes.PermissionDenied, "does not speak for")
	})
}

func TestOpenStreamsEndWithTheirCredential(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		doomed := c.issue(forNode("n1"))
		n1, n2, n3 := c.joinAs(c.bearing(doomed), "n1"), c.joinAs(c.login(lasting(time.Minute, forNode("n2"))), "n2"), c.joinAs(c.login(forNode("n3")), "n3")
		silent, err := pb.NewNodeServiceClient(c.conn).ConnectNode(c.bearing(doomed))
		ok(t, err, n1.end())

		c.revoke(doomed)
		refused(t, n1.end(), codes.Unauthenticated, "was revoked")
		refused(t, errorOf(silent.Recv()), codes.Unauthenticated, "was revoked")
		equal(t, "n1", pb.NodeState_NODE_STATE_DISCONNECTED, c.nodeState("n1"))
		pass(59 * time.Second)
		ok(t, n2.end())
		pass(time.Second)
		refused(t, n2.end(), codes.Unauthenticated, "expired at")

		ann := c.login(forUser("ann", "eng"))
		app, master := c.submitWithMaster(ann, n3)
		driver := c.attachAs(master, app)
		watch, err := c.apps.WatchApp(ann, &pb.WatchAppRequest{AppId: app})
		ok(t, err, errorOf(watch.Recv()), driver.end())
		c.revokeAllOf(holder(auth.User, "ann"))
		refused(t, driver.end(), codes.Unauthenticated, "was revoked")
		for err == nil {
			_, err = watch.Recv()
		}
		refused(t, err, codes.Unauthenticated, "was revoked")
		ok(t, n3.end(), errorOf(c.whoIs(c.login(forUser("ann")))))
	})
}

func TestCredentialsAndRevocationsOutliveTheServer(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		admin, ann, bob := c.adminFile(), c.issue(forUser("ann")), c.issue(forUser("bob"))
		unrecorded := c.DialAsNode("n1").Source.Current()
		c.revoke(bob)
		c.revokeAllOf(holder(auth.Node, "n1"))
		c.stop()

		c = startSecure(t, c.dir, "127.0.0.1")
		equal(t, "the admin file", admin, c.adminFile())
		ok(t, errorOf(c.whoIs(c.bearing(ann))))
		refused(t, errorOf(c.whoIs(c.bearing(bob))), codes.Unauthenticated, "was revoked")
		refused(t, errorOf(c.whoIs(c.bearing(unrecorded))), codes.Unauthenticated, "was revoked")
		other := startSecure(t, t.TempDir(), "127.0.0.1")
		refused(t, errorOf(other.whoIs(c.bearing(ann))), codes.Unauthenticated, "another cluster")
	})
}

func TestTheAdminFileComesBack(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		path := filepath.Join(c.dir, credfile.AdminName)
		for what, mishap := range map[string]func(){
			"revoked":               func() { c.revoke(c.adminFile()) },
			"revoked with its user": func() { c.revokeAllOf(holder(auth.User, dial.ProcessUser())) },
			"lost":                  func() { ok(t, os.Remove(path)) },
			"damaged":               func() { ok(t, os.Truncate(path, 300)) },
		} {
			before := c.adminFile()
			mishap()
			pass(5 * time.Second)
			c.ops = c.bearing(c.adminFile())
			info, err := os.Stat(path)
			ok(t, err, errorOf(c.creds.ListCredentials(c.ops, &pb.ListCredentialsRequest{})))
			if c.adminFile().Token == before.Token || info.Mode() != 0o600 {
				t.Errorf("%s: the file has mode %v, or its old token", what, info.Mode())
			}
		}
	})
}

func TestWhatIsAudited(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		ann, bob, quinn := c.login(forUser("ann", "eng")), c.login(forUser("bob")), c.login(forUser("quinn"))
		n := c.joinAs(c.login(forNode("n1")), "n1")
		mine, _ := c.submitWithMaster(ann, n)
		theirs, _ := c.submitWithMaster(ann, n)
		kill := func(ctx context.Context, app string) func() {
			return func() { _, _ = c.apps.KillApp(ctx, &pb.KillAppRequest{AppId: app}) }
		}
		submit := func(ctx context.Context, onBehalfOf *pb.Principal) func() {
			work := job("prod", 1)
			work.Tasks[0].Process = &pb.Process{Command: []string{"secret-command"}, Env: map[string]string{"A": "secret-value"}}
			return func() { _, _ = c.apps.SubmitApp(ctx, &pb.SubmitAppRequest{Job: work, OnBehalfOf: onBehalfOf}) }
		}
		c.ops = c.login(forAdmin("ops"))
		drain := func(node string) func() {
			return func() { _, _ = c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: node}) }
		}
		for _, test := range []struct {
			work func()
			want string
		}{
			{submit(ann, nil), ""},
			{kill(ann, mine), ""},
			{kill(bob, mine), ""}, // It has finished, so nothing is done.
			{kill(bob, theirs), `KillApp denied bob ann {"appId":"app-2"}`},
			{kill(t.Context(), theirs), "KillApp unauthenticated"},
			{func() { c.attachAs(c.ops, theirs).hangUp() }, `DriveApp ok ops ann {"appId":"app-2"}`},
			{kill(quinn, theirs), `KillApp ok quinn ann {"appId":"app-2"}`},
			{submit(bob, nil), "SubmitApp denied bob"},
			{submit(c.ops, &pb.Principal{User: "quinn"}), `SubmitApp ok ops {"onBehalfOf":{"user":"quinn"}} {"appId":"app-4","queue":"root.prod"}`},
			{drain("n1"), `DrainNode ok ops {"node":"n1"}`},
			{drain("n9"), `DrainNode failed ops {"node":"n9"}`},
			{func() { c.joinAs(c.ops, "n2") }, `ConnectNode ok ops {"node":"n2"}`},
			{func() { _, _ = c.reload(twoQueues) }, `ReloadConfig ok ops {"current":{"version":"2"},"changed":true}`},
		} {
			var got []string
			for _, e := range c.audited(test.work) {
				got = append(got, filepath.Base(e.Action), string(e.Outcome), e.Caller.Name, e.Owner, string(e.Request), string(e.Reply))
			}
			equal(t, "the audit log", strings.Fields(test.want), strings.Fields(strings.Join(got, " ")))
		}
		if text := c.auditText(); strings.Contains(text, "secret") || strings.Contains(text, "eyJ") {
			t.Errorf("the audit log holds a command, an environment or a token:\n%s", text)
		}
	})
}

func (c *secureCluster) fetch(url string, prepare func(*http.Request)) int {
	c.t.Helper()
	trust := c.adminFile().TLS()
	trust.ServerName = "" // As a browser does, it expects the host in the URL.
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: trust, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.webPort.DialContext(ctx) },
	}}
	request, err := http.NewRequest(http.MethodGet, url, nil)
	ok(c.t, err)
	if prepare != nil {
		prepare(request)
	}
	response, err := client.Do(request)
	ok(c.t, err)
	defer response.Body.Close()
	ok(c.t, errorOf(io.Copy(io.Discard, response.Body)))
	return response.StatusCode
}

func TestOnLoopbackTheHTTPPortChecksTheHost(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		for url, want := range map[string]int{
			"http://127.0.0.1:8088/metrics": 200, "http://LOCALHOST/metrics": 200, "http://[::1]:9/metrics": 200,
			"http://site.example:8088/metrics": 403, "http://127.0.0.1.site.example/": 403, "http://localhost.site.example/metrics": 403,
			"http://site.example/healthz": 200, "http://site.example/readyz": 200,
		} {
			equal(t, url, want, c.fetch(url, nil))
		}
	})
}

func TestOffLoopbackTheHTTPPortNeedsTLSAndACredential(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startSecure(t, t.TempDir(), "192.0.2.7")
		bearer := func(file *credfile.File) func(*http.Request) {
			return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+file.Token) }
		}
		const site = "https://192.0.2.7:8088"
		reader, user := c.issue(forReader("prometheus")), c.issue(forUser("ann"))
		for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 401, "/": 401, "/healthz/../metrics": 401} {
			equal(t, path, want, c.fetch(site+path, nil))
		}
		equal(t, "a reader", 200, c.fetch(site+"/metrics", bearer(reader)))
		equal(t, "a browser", 200, c.fetch(site+"/metrics", func(r *http.Request) { r.SetBasicAuth("", user.Token) }))
		equal(t, "a node", 401, c.fetch(site+"/metrics", bearer(c.issue(forNode("n1")))))
		equal(t, "without TLS", 400, c.fetch("http://192.0.2.7:8088/metrics", nil))
		c.revoke(reader)
		entries := c.audited(func() { equal(t, "a revoked reader", 401, c.fetch(site+"/metrics", bearer(reader))) })
		equal(t, "the refusal", "GET /metrics prometheus", entries[0].Action+" "+entries[0].Caller.Name)
	})
}

func startOnLoopback(t *testing.T, options server.Options) *server.Server {
	options.Listen, options.HTTP, options.NoWatch = anyPort, anyPort, true
	running, err := server.Start(t.Context(), options)
	ok(t, err)
	t.Cleanup(func() { ok(t, running.Close()) })
	return running
}

func callerSeen(ctx context.Context, options dial.Options) (*pb.GetServerInfoResponse, error) {
	conn, err := dial.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return pb.NewAdminServiceClient(conn).GetServerInfo(ctx, &pb.GetServerInfoRequest{})
}

func TestDialling(t *testing.T) {
	dir := t.TempDir()
	secure, foreign := startOnLoopback(t, server.Options{StateDir: dir}), startOnLoopback(t, server.Options{StateDir: t.TempDir()})
	open := startOnLoopback(t, server.Options{StateDir: t.TempDir(), Insecure: true})
	_, port, _ := net.SplitHostPort(secure.Addr())

	for _, servers := range []string{"", "localhost:" + port, foreign.Addr() + "," + open.Addr() + "," + secure.Addr()} {
		info, err := callerSeen(t.Context(), dial.Options{Credentials: dir, Server: servers})
		ok(t, err)
		equal(t, "who answered", secure.HTTPAddr(), info.GetHttpAddress())
	}
	for says, options := range map[string]dial.Options{
		"not of the cluster that issued this credential": {Credentials: dir, Server: foreign.Addr()},
		"pass --insecure here too":                       {Credentials: dir, Server: open.Addr()},
		"connect without --insecure":                     {Insecure: true, Server: secure.Addr()},
		"only on an insecure connection":                 {Credentials: dir, User: "ann"},
	} {
		if _, err := callerSeen(t.Context(), options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	info, err := callerSeen(t.Context(), dial.Options{Server: open.Addr(), Insecure: true, User: "ann", Groups: []string{"eng"}})
	ok(t, err)
	equal(t, "the caller", []string{"ann", "eng"}, append([]string{info.GetUser()}, info.GetGroups()...))

	// Other programs know the server by its address.
	file, err := credfile.Load(filepath.Join(dir, credfile.AdminName))
	ok(t, err)
	conn, err := tls.Dial("tcp", secure.Addr(), &tls.Config{RootCAs: file.TLS().RootCAs, NextProtos: []string{"h2"}})
	ok(t, err)
	ok(t, conn.Close())
}
