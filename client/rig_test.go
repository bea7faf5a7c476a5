package client_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/testing/clustertest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

const queues = `
root:
  queues:
    default: {guarantee: 50%}
    prod: {guarantee: 50%}
    one: {maxApps: 1}
    shut: {state: stopped}
    private: {acl: {submit: {users: [ops]}}}
preemption: {enabled: true, after: 1s, grace: 1m}
`

var oneCore = resource.List{resource.CPU: resource.Core}

// rig is a real manager with a state directory, and simulated nodes of one core, in virtual time.
type rig struct {
	*clustertest.Cluster
	t       *testing.T
	ctx     context.Context
	options server.Options
	heddle  *client.Client

	mu  sync.Mutex
	log strings.Builder
	// launched has every container that a node was told to start.
	launched sync.Map
	// marked has those whose mark a node was told of.
	marked sync.Map
}

func onRig(t *testing.T, nodes int, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		r := &rig{Cluster: clustertest.New(t), t: t, ctx: ctx, options: server.Options{StateDir: t.TempDir(), HeartbeatInterval: time.Minute}}
		r.restart()
		r.addNodes(nodes, nmsim.Faults{})
		r.heddle = r.connect("ann")
		test(t, r)
	})
}

func (r *rig) restart() { r.Start(queues, r.options) }

func (r *rig) addNodes(count int, faults nmsim.Faults) {
	overhear := interceptStreams(func(stream grpc.ClientStream) grpc.ClientStream { return nodeStream{stream, r} })
	if count > 0 {
		r.RunNodes(nmsim.Options{Shapes: []nmsim.Shape{{Count: count, Resources: oneCore}}, Faults: faults, DialOptions: []grpc.DialOption{overhear}})
		synctest.Wait()
	}
}

type nodeStream struct {
	grpc.ClientStream
	rig *rig
}

func (s nodeStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	for _, command := range message.(*heddlev1.ConnectNodeResponse).GetCommands() {
		s.rig.marked.Store(command.GetMark().GetContainerId(), true)
		for _, task := range command.GetLaunch().GetTasks() {
			s.rig.launched.Store(task.GetContainerId(), true)
		}
	}
	return err
}

func (r *rig) runs() (count int) {
	for range r.launched.Range {
		count++
	}
	return count
}

// outage cuts everyone off, and has the manager restart before they return.
func (r *rig) outage(length time.Duration) {
	r.Cut(true)
	r.restart()
	time.AfterFunc(length, func() { r.Cut(false) })
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

func (r *rig) connect(user string, extra ...grpc.DialOption) *client.Client {
	r.t.Helper()
	options := client.Options{Server: "manager.invalid", Insecure: true, User: user, Logger: slog.New(slog.NewTextHandler(r, nil))}
	heddle, err := client.NewWithDialOptions(options, append(extra, r.Dialer())...)
	r.must(err)
	r.t.Cleanup(func() { _ = heddle.Close() })
	return heddle
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantError(err error, kinds ...error) {
	r.t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			r.t.Errorf("got %v, want %v", err, kind)
		}
	}
}

func (r *rig) submit(job client.Job) client.AppID {
	r.t.Helper()
	admission, err := r.heddle.Submit(r.ctx, job)
	r.must(err)
	return admission.ID
}

func (r *rig) get(id client.AppID) client.App {
	r.t.Helper()
	app, err := r.heddle.Get(r.ctx, id)
	r.must(err)
	return app
}

func sleepers(queue string, count int, duration time.Duration) client.Job {
	return client.Job{Queue: queue, Tasks: []client.TaskGroup{{Count: count, Resources: oneCore, Duration: duration}}}
}
