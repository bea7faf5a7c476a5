// Package nodeclient is the node's side of the node stream. It keeps a node registered, passes the
// manager's commands to a Runner, and reports what becomes of each container until the manager
// has acknowledged it. Containers are not disturbed by the loss of a stream or of the manager.
//
// A node at rest costs one goroutine and one timer, so that a process can hold very many.
package nodeclient

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	random "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The wait before another stream is random, up to a bound that doubles with each failure. With
// the connection's own wait, the last bound has every node back within 2 s of a manager's return.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Second
)

// RenewalInterval is how often a node whose credential has ended sees if it has been given another.
const RenewalInterval = 5 * time.Second

// ErrReplaced ends a node whose name another process has registered.
var ErrReplaced = errors.New("another process has registered under this name")

// Instance tells this process from any other that uses a node's name. Nodes may share one.
type Instance struct {
	id string
	// streams counts those opened, so that the manager knows the later of two registrations.
	streams atomic.Uint64
}

// NewInstance returns one that is like no other.
func NewInstance() *Instance { return &Instance{id: rand.Text()} }

// Options describe a node.
type Options struct {
	Spec   model.NodeSpec
	Runner Runner
	// TakesInput says that the runner gives a task the standard input that its launch asks for.
	TakesInput bool
	// Features are what else it does.
	Features []heddlev1.NodeFeature
	// Instance defaults to a new one.
	Instance *Instance
	// Observer may be nil.
	Observer Observer
	// Acknowledged, if set, is told from Run of the containers whose ends the manager has recorded.
	Acknowledged func(containers []string)
	// Leaseholder is nil for a node that takes no leases.
	Leaseholder Leaseholder
	// Membership defaults to one that lasts as long as the Node.
	Membership Membership
}

// Observer is told how a node's streams fare. Its methods are called from Run, and must not block.
type Observer interface {
	// Registered says that the manager has accepted a stream.
	Registered(epoch model.Epoch)
	// Disconnected says that a stream has ended, or could not be opened. Another will be tried.
	Disconnected(wasRegistered bool, cause error)
	// Refused says that the manager could make no sense of something that the node sent.
	Refused(refusal error)
}

// Node is one node's containers, and its link to the manager.
type Node struct {
	client  heddlev1.NodeServiceClient
	options Options
	// epoch is the highest that a manager has announced. Only Run touches it.
	epoch model.Epoch

	mu   sync.Mutex
	live map[string]*Container
	// completed holds each completion until it is acknowledged.
	completed map[string]*completion
	problem   string
	// outbox is nil between streams. What changes then needs no message: Register states it.
	outbox *outbox
}

// New returns a node that has no containers.
func New(client heddlev1.NodeServiceClient, options Options) *Node {
	if options.Instance == nil {
		options.Instance = NewInstance()
	}
	if options.Membership == nil {
		options.Membership = &inMemory{}
	}
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	return &Node{
		client: client, options: options,
		live: map[string]*Container{}, completed: map[string]*completion{},
	}
}

// Run keeps the node registered until ctx ends, and then returns nil with its containers still
// running. An error means that the manager will not have the node.
//
// A credential that was never good is a mistake, and whoever started the node should hear of it.
// One that ends later is waited out, since its file may be renewed.
func (n *Node) Run(ctx context.Context) error {
	for backoff, wasAdmitted := firstBackoff, false; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		registered, err := n.serve(ctx)
		wasAdmitted = wasAdmitted || registered
		switch code := status.Code(err); {
		case ctx.Err() != nil:
			return nil
		case code == codes.AlreadyExists:
			return fmt.Errorf("node %s: %w", n.options.Spec.ID, ErrReplaced)
		case code == codes.InvalidArgument, code == codes.FailedPrecondition, code == codes.PermissionDenied,
			code == codes.Unauthenticated && !wasAdmitted:
			return fmt.Errorf("node %s was refused: %w", n.options.Spec.ID, err)
		}
		n.options.Observer.Disconnected(registered, err)
		// A manager that accepts streams only to drop them is no reason to hurry back.
		if registered && time.Since(began) > maxBackoff {
			backoff = firstBackoff
		}
		wait := random.N(backoff)
		if status.Code(err) == codes.Unauthenticated {
			wait += RenewalInterval
		}
		if !sleep.For(ctx, wait) {
			return nil
		}
	}
}

// SetHealth stops new containers for the given cause, or with none lets them come again.
func (n *Node) SetHealth(problem string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	problem = protocol.Clip(problem)
	if problem != n.problem {
		n.problem = problem
		n.report(func(h *heddlev1.Heartbeat) { h.Health = &heddlev1.Health{Problem: problem} })
	}
}

// KillAll kills every container. It must not be called during Run.
func (n *Node) KillAll() {
	for _, container := range n.containers() {
		container.task.Kill()
	}
}

type unobserved struct{}

func (unobserved) Registered(model.Epoch)   {}
func (unobserved) Disconnected(bool, error) {}
func (unobserved) Refused(error)            {}
