package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A task's environment tells the witness how to play it.
const (
	// failuresVariable has one character for each time that the task fails before it succeeds.
	failuresVariable = "FAILURES"
	// drivenVariable marks a driven app's process, which is known only by its container.
	drivenVariable = "DRIVEN"
)

// A witness is the nodes of a cluster. It outlives every server, and checks all that they say
// against what has really run. No node is ever lost and nothing is preempted, so no container should
// be killed, and a task should run again only after it has failed.
type witness struct {
	t *testing.T

	mu         sync.Mutex
	containers map[string]*run
	tasks      map[taskID]*run // the latest of each
	succeeded  map[string]int  // by app
	// firstGrant is when a container of each epoch first started.
	firstGrant   map[model.Epoch]time.Time
	acknowledged int
	ran          time.Duration
}

type taskID struct {
	app, group string
	index      int32
	container  string
}

type run struct {
	task         taskID
	attempt      int32
	container    *nodeclient.Container
	outcome      model.Outcome
	ended, acked bool
	began        time.Time
}

func newWitness(t *testing.T) *witness {
	return &witness{
		t: t, containers: map[string]*run{}, tasks: map[taskID]*run{}, succeeded: map[string]int{},
		firstGrant: map[model.Epoch]time.Time{},
	}
}

// join runs a node with the label pool until the test ends.
func (w *witness) join(conn grpc.ClientConnInterface, name, pool string) {
	size, err := resource.ParseList("cpu=16,memory=64Gi")
	must(w.t, err)
	node := nodeclient.New(heddlev1.NewNodeServiceClient(tappedConn{conn, w}), nodeclient.Options{
		Spec:   model.NodeSpec{ID: model.NodeID(name), Resources: size, Labels: model.Labels{"pool": pool}, Workload: model.Simulated},
		Runner: w,
	})
	background(w.t, func(ctx context.Context) {
		if err := node.Run(ctx); err != nil {
			w.t.Errorf("the node %s was turned away: %v", name, err)
		}
	})
}

func (w *witness) Start(container *nodeclient.Container, launch *heddlev1.Launch, task *heddlev1.Task) nodeclient.Task {
	w.mu.Lock()
	defer w.mu.Unlock()
	id, process := task.GetContainerId(), launch.GetProcess()
	r := &run{task: taskID{app: launch.GetAppId(), group: launch.GetGroup(), index: task.GetIndex()}, attempt: task.GetAttempt(), container: container, began: time.Now()}
	if process.GetEnv()[drivenVariable] != "" {
		r.task.container = id
	}
	switch last := w.tasks[r.task]; {
	case w.containers[id] != nil:
		w.t.Errorf("the container %s of %v was started twice", id, r.task)
	case last == nil && r.attempt != 0, last != nil && r.attempt != last.attempt+1:
		w.t.Errorf("%v began attempt %d after %+v", r.task, r.attempt, last)
	case last != nil && (!last.ended || last.outcome != model.Failed):
		w.t.Errorf("%v ran again in %s, after %+v", r.task, id, last)
	}
	w.containers[id], w.tasks[r.task] = r, r
	if parsed, err := model.ParseContainerID(id); err == nil && w.firstGrant[parsed.Epoch].IsZero() {
		w.firstGrant[parsed.Epoch] = time.Now()
	}

	container.Started()
	if r.outcome = model.Succeeded; int(r.attempt) < len(process.GetEnv()[failuresVariable]) {
		r.outcome = model.Failed
	}
	if process.GetDuration() != nil {
		time.AfterFunc(process.GetDuration().AsDuration(), func() { w.end(r) })
	}
	return deafTask{}
}

func (w *witness) end(r *run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.ended = true; r.outcome == model.Succeeded {
		w.succeeded[r.task.app]++
	}
	w.ran += time.Since(r.began)
	r.container.Ended(model.Exit{Outcome: r.outcome})
}

// runTime sums that of the containers that have ended.
func (w *witness) runTime() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ran
}

// running returns an app's containers that have not ended.
func (w *witness) running(app string) (runs []*run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.containers {
		if r.task.app == app && !r.ended {
			runs = append(runs, r)
		}
	}
	return runs
}

func (w *witness) successes(app string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.succeeded[app]
}

// grantAfter waits for a container of a later epoch to start, and returns when the first one did.
func (w *witness) grantAfter(epoch model.Epoch) (first time.Time) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint("a grant after epoch ", epoch), func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		for later, began := range w.firstGrant {
			if later > epoch && (first.IsZero() || began.Before(first)) {
				first = began
			}
		}
		return !first.IsZero()
	})
	return first
}

// tally counts the containers that have started, and the completions that were acknowledged.
func (w *witness) tally() (started, acknowledged int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.containers), w.acknowledged
}

// hear sees each command before the node does, even one that the node would ignore.
func (w *witness) hear(command *heddlev1.NodeCommand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if kill := command.GetKill(); kill != nil {
		w.t.Errorf("a container was killed: %v, which is %+v", kill, w.containers[kill.GetContainerId()])
	}
	if refusal := command.GetRefusal(); refusal != nil {
		w.t.Errorf("a node's report was refused: %v", refusal)
	}
	for _, id := range command.GetAcknowledge().GetContainerIds() {
		if r := w.containers[id]; r == nil || !r.ended {
			w.t.Errorf("%s was acknowledged, and has not ended", id)
		} else if !r.acked {
			r.acked = true
			w.acknowledged++
		}
	}
}

// A deafTask ignores what the witness has already counted as a fault.
type deafTask struct{}

func (deafTask) Kill()              {}
func (deafTask) Mark(time.Duration) {}
func (deafTask) Unmark()            {}

type tappedConn struct {
	grpc.ClientConnInterface
	witness *witness
}

func (c tappedConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.ClientConnInterface.NewStream(ctx, desc, method, options...)
	return tappedStream{stream, c.witness}, err
}

type tappedStream struct {
	grpc.ClientStream
	witness *witness
}

func (s tappedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if response, ok := message.(*heddlev1.ConnectNodeResponse); ok && err == nil {
		for _, command := range response.GetCommands() {
			s.witness.hear(command)
		}
	}
	return err
}
