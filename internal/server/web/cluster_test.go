package web_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/web"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// waitTimeout is only ever used up by a test that fails.
const waitTimeout = time.Minute

// secret is in every task's command and environment.
const secret = "hunter2"

const queues = `
root:
  queues:
    prod:
      guarantee: 50%
      queues: {etl: {}, reports: {}}
    dev: {guarantee: 50%}
preemption: {enabled: true, after: 10ms, grace: 10ms}
`

// cluster is a real server on loopback, with nodes whose tasks run until the test ends them.
type cluster struct {
	t       *testing.T
	options server.Options
	server  *server.Server
	url     string
	started chan *nodeclient.Container
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t *testing.T) *cluster {
	return newClusterWith(t, func(o *server.Options) { o.Insecure, o.AdminUsers = true, []config.User{"ops"} })
}

func newClusterWith(t *testing.T, adjust func(*server.Options)) *cluster {
	dir := t.TempDir()
	c := &cluster{t: t, started: make(chan *nodeclient.Container, 1000), options: server.Options{
		ConfigPath: filepath.Join(dir, "queues.yaml"), StateDir: filepath.Join(dir, "state"), Listen: "127.0.0.1:0",
	}}
	adjust(&c.options)
	c.writeQueues(queues)
	c.start()
	t.Cleanup(func() { must(t, c.server.Close()) })
	return c
}

// start keeps the HTTP address of the server before.
func (c *cluster) start() {
	c.options.HTTP = cmp.Or(c.options.HTTP, "127.0.0.1:0")
	var err error
	c.server, err = server.Start(context.Background(), c.options)
	must(c.t, err)
	c.options.HTTP, c.url = c.server.HTTPAddr(), "http://"+c.server.HTTPAddr()
}

func (c *cluster) writeQueues(text string) {
	draft := c.options.ConfigPath + ".new"
	must(c.t, os.WriteFile(draft, []byte(text), 0o600))
	must(c.t, os.Rename(draft, c.options.ConfigPath))
}

func cores(count resource.Quantity) resource.List {
	return resource.List{resource.CPU: count * resource.Core, resource.Memory: count * resource.GiB}
}

// submit sends a job with one group of one-core tasks, named as the job is.
func (c *cluster) submit(user config.User, name, queue string, tasks int) {
	c.t.Helper()
	c.submitGroup(user, queue, model.TaskGroup{Name: name, Count: tasks, Shape: model.Shape{Resources: cores(1)}})
}

func (c *cluster) submitGroup(user config.User, queue string, group model.TaskGroup) {
	c.t.Helper()
	group.Process = model.Process{Command: []string{"login", secret}, Env: map[string]string{"PASSWORD": secret}, Workdir: "/" + secret}
	job := &model.Job{Name: group.Name, Queue: queue, Tasks: []model.TaskGroup{group}}
	_, err := c.admin().SubmitApp(c.t.Context(), &heddlev1.SubmitAppRequest{Job: wire.Job(job), OnBehalfOf: &heddlev1.Principal{User: string(user)}})
	must(c.t, err)
}

func (c *cluster) admin() *remote.Manager { return remote.New(c.dialAsAdmin()) }

func (c *cluster) dialAsAdmin() grpc.ClientConnInterface {
	options := dial.Options{Server: c.server.Addr(), Insecure: true, User: "ops"}
	if !c.options.Insecure {
		options = dial.Options{Server: c.server.Addr(), Credentials: filepath.Join(c.options.StateDir, credfile.AdminName)}
	}
	conn, err := dial.New(options)
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (c *cluster) kill(id string) {
	_, err := c.admin().KillApp(c.t.Context(), &heddlev1.KillAppRequest{AppId: id})
	must(c.t, err)
}

// addNode starts a node, of four cores unless the spec says otherwise.
func (c *cluster) addNode(spec model.NodeSpec) {
	spec.Workload = model.Commands
	if spec.Resources == nil {
		spec.Resources = cores(4)
	}
	conn, err := dial.New(c.server.DialAsNode(spec.ID))
	must(c.t, err)
	var running sync.WaitGroup
	running.Go(func() {
		defer conn.Close()
		if err := nodeclient.New(heddlev1.NewNodeServiceClient(conn), nodeclient.Options{Spec: spec, Runner: c}).Run(c.t.Context()); err != nil {
			c.t.Error(err)
		}
	})
	c.t.Cleanup(running.Wait)
}

func (c *cluster) Start(container *nodeclient.Container, _ *heddlev1.Launch, _ *heddlev1.Task) nodeclient.Task {
	container.Started()
	c.started <- container
	return task{container}
}

type task struct{ *nodeclient.Container }

func (t task) Kill()            { t.Ended(model.Exit{Outcome: model.Killed}) }
func (task) Mark(time.Duration) {}
func (task) Unmark()            {}

// nextTask returns the tasks in the order in which they started.
func (c *cluster) nextTask() *nodeclient.Container {
	c.t.Helper()
	select {
	case container := <-c.started:
		return container
	case <-time.After(waitTimeout):
		c.t.Fatal("no task started")
		return nil
	}
}

// get returns a path's status and body. The host, unless it is empty, goes in the Host header.
func (c *cluster) get(host, path string) (int, string) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.url+path, nil)
	must(c.t, err)
	request.Host, request.Close = host, true
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.StatusCode, string(body)
}

// await returns some data once it has the text in it.
func (c *cluster) await(path, text string) string {
	c.t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_, body := c.get("", web.Prefix+"data/"+path)
		if strings.Contains(body, text) {
			return body
		} else if time.Since(began) > waitTimeout {
			c.t.Fatalf("%s never had %q: %s", path, text, body)
		}
	}
}

func TestDataHoldsNoSecrets(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "fails", "dev", 1)
	c.nextTask().Ended(model.Exit{Outcome: model.Failed, Code: 127, Message: "command " + secret + " not found"})
	c.submit("ann", "runs", "dev", 5)
	c.writeQueues("# " + secret + "\n" + strings.Replace(queues, "dev: {", "dev: {acl: {admin: {users: ["+secret+"]}}, ", 1))
	for _, step := range [][2]string{
		{"status", `"config":2`}, {"app?id=app-1", `"exitCode":127`}, {"tasks?id=app-1", `"exitCode":127`}, {"tasks?id=app-2", `"node":"n-1"`}, {"apps", "runs"}, {"node?name=n-1", "app-2"},
		{"logs?id=app-1", "signed in"}, {"nodes", "n-1"}, {"queue?queue=dev", "ann"}, {"versions", "root.dev"}, {"version?version=2", `"withheld":true`},
	} {
		if body := c.await(step[0], step[1]); strings.Contains(body, secret) {
			t.Errorf("%s gives the secret away: %s", step[0], body)
		}
	}
}

func TestEveryRouteChecksTheHost(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, path := range []string{"/", web.Prefix + "static/main.js", web.Prefix + "data/status", web.Prefix + "data/apps"} {
		own, _ := c.get("", path)
		other, _ := c.get("rebound.example", path)
		if own != http.StatusOK || other/100 != 4 {
			t.Errorf("%s gives %d to its own host, and %d to another", path, own, other)
		}
	}
}
