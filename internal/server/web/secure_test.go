package web_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/web"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newSecureCluster(t *testing.T) *cluster { return newClusterWith(t, func(*server.Options) {}) }

// signInPath returns a link for a new credential, relative to the dashboard.
func (c *cluster) signInPath(kind auth.Kind, name string, groups ...string) string {
	request := &heddlev1.IssueCredentialRequest{Holder: auth.Holder{Kind: kind, Name: name}.Message(), Groups: groups}
	issued, err := heddlev1.NewCredentialServiceClient(c.dialAsAdmin()).IssueCredential(c.t.Context(), request)
	must(c.t, err)
	file, err := credfile.Parse([]byte(issued.GetFile()))
	must(c.t, err)
	conn, err := dial.New(dial.Options{Server: c.server.Addr(), Source: credfile.Fixed(file)})
	must(c.t, err)
	defer conn.Close()
	link, err := heddlev1.NewCredentialServiceClient(conn).CreateSignInLink(c.t.Context(), &heddlev1.CreateSignInLinkRequest{})
	must(c.t, err)
	return "/" + link.GetSignInPath()
}

// serveLogs has a node answer every read with one piece of a container's standard error.
func (c *cluster) serveLogs(node, container, text string) {
	nodes := heddlev1.NewNodeServiceClient(c.dialAsAdmin())
	reads, err := nodes.WatchLogReads(c.t.Context(), &heddlev1.WatchLogReadsRequest{Node: node})
	must(c.t, err)
	var serving sync.WaitGroup
	c.t.Cleanup(serving.Wait)
	serving.Go(func() {
		for read, err := reads.Recv(); err == nil; read, err = reads.Recv() {
			answer, err := nodes.SendLogs(c.t.Context())
			if err != nil {
				return
			}
			chunk := &heddlev1.LogEntry_Chunk{Chunk: &heddlev1.LogChunk{Stream: heddlev1.LogStream_LOG_STREAM_STDERR, Data: []byte(text)}}
			// If any of these fails, the page lacks the text.
			_ = answer.Send(&heddlev1.SendLogsRequest{Node: node, ReadId: read.GetReadId()})
			_ = answer.Send(&heddlev1.SendLogsRequest{Event: &heddlev1.SendLogsRequest_Entry{Entry: &heddlev1.LogEntry{ContainerId: container, Content: chunk}}})
			_ = answer.CloseSend()
		}
	})
}

func showLogsToManagers(t *testing.T, browser chromium) {
	c := newSecureCluster(t)
	c.writeQueues(strings.Replace(queues, "dev: {", "dev: {acl: {admin: {groups: [leads]}}, ", 1))
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "work", "dev", 1)
	c.nextTask().Ended(model.Exit{Outcome: model.Failed, Code: 42, Message: "wrong password " + secret})
	tasks, err := c.admin().ListTasks(t.Context(), &heddlev1.ListTasksRequest{AppId: "app-1"})
	must(t, err)
	container := tasks.GetTasks()[0].GetContainerId()
	c.serveLogs("n-1", container, "\x1b[31m<u>Traceback\x1b[0m "+secret)

	b := openTab(t, browser, c.url+c.signInPath(auth.User, "ann")+"#/apps/app-1")
	b.excused = "Failed to load resource"
	b.see("footer", "config version 2")
	readsLogs := func() {
		b.see(".note", "wrong password "+secret)
		b.activate(card("Attempts"), "Logs")
		b.see(card("Logs")+" pre", "<u>Traceback "+secret)
		b.activate(card("Logs"), "Close")
		b.await("document.activeElement.textContent === 'Logs'")
	}
	signIn := func(path, query string) {
		b.awaitLoad(func() { do(b, chromedp.Navigate(c.url+path+"#/apps/app-1"+query)) })
	}
	readsLogs()
	signIn(c.signInPath(auth.User, "quinn", "leads"), "")
	readsLogs()
	for _, kind := range []auth.Kind{auth.User, auth.ReadOnly} {
		signIn(c.signInPath(kind, map[auth.Kind]string{auth.User: "bob", auth.ReadOnly: "ann"}[kind]), "?index=0&container="+container)
		b.see(".banner", "exit status 42")
		b.see(card("Logs"), "admin")
		b.check(fmt.Sprintf("!document.body.textContent.includes(%q) && !one('td.action')", secret))
	}

	must(t, c.server.Close())
	audit, err := os.ReadFile(filepath.Join(c.options.StateDir, "audit.log"))
	must(t, err)
	if !strings.Contains(string(audit), `ReadLogs","outcome":"ok","caller":{"kind":"user","name":"quinn"`) {
		t.Errorf("the admin's reading is not in the audit log:\n%s", audit)
	}
}

func replayCookie(t *testing.T, browser chromium) {
	c := newSecureCluster(t)
	cookies := make(chan string, 10)
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies <- r.Header.Get("Cookie")
		_, _ = fmt.Fprint(w, "another user's page")
	}))
	t.Cleanup(neighbour.Close)
	b := openTab(t, browser, c.url+c.signInPath(auth.User, "ann"))
	b.excused = "401"
	b.see(".tree", "dev")
	b.awaitLoad(func() { do(b, chromedp.Navigate(neighbour.URL)) })
	b.check("localStorage.length === 0")

	cookie := <-cookies
	for path, want := range map[string]int{"/": http.StatusOK, web.Prefix + "data/apps": http.StatusUnauthorized, "/v1/apps": http.StatusUnauthorized} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.url+path, nil)
		must(t, err)
		request.Header.Set("Cookie", cookie)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("with the cookie alone, %s gives %d", path, response.StatusCode)
		}
	}

	b.awaitLoad(func() { do(b, chromedp.Navigate(c.url)) })
	b.see(".tree", "dev")
	// A page that has lost its key ends at the sign-in page, by way of a reload.
	b.awaitPage("location.pathname === '/sign-in'", func() { b.run("localStorage.clear()") })
	b.see("main", "heddle dashboard")
}

// public is a listener on loopback that says it is bound to every address, so that it is served with TLS.
type public struct{ net.Listener }

func (l public) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func failOverHTTPS(t *testing.T, browser chromium) {
	etcd := etcdtest.Start(t)
	start := func() *cluster {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		c := newClusterWith(t, func(o *server.Options) { o.Etcd.Endpoints, o.HTTPListener = []string{etcd.Endpoint}, public{listener} })
		c.url = "https://" + listener.Addr().String()
		return c
	}
	leader := start()
	for began := time.Now(); leader.server.ConfigStatus() == nil && time.Since(began) < waitTimeout; {
		time.Sleep(20 * time.Millisecond)
	}
	standby := start()
	leader.submit("ann", "nightly", "etl", 2)

	b := openTab(t, browser, leader.url+leader.signInPath(auth.User, "ann")+"#/apps")
	b.see("tbody", "nightly")
	b.check("isSecureContext && location.protocol === 'https:'")
	b.awaitLoad(func() { do(b, chromedp.Navigate(standby.url+leader.signInPath(auth.User, "ann")+"#/apps")) })
	b.see(".empty", "This server is a standby.")
	must(t, leader.server.Close())
	b.see("tbody", "nightly")
}
