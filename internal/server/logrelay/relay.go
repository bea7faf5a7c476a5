// Package logrelay carries tasks' output from the nodes that keep it to those who read it, and
// their input the other way. It stores nothing, and works beside the manager's loop and never on it.
//
// Each reader has a stream of its own from each node, and the relay takes the next message from
// that stream only when the reader has taken the last. So a slow reader slows only its own streams.
package logrelay

import (
	"context"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Relay introduces readers to nodes. Its zero value is ready for use.
type Relay struct {
	mu    sync.Mutex
	nodes map[model.NodeID]*listener
	// arrived is closed when a node starts to listen. It is nil while nobody waits for that.
	arrived chan struct{}

	reads  calls[Answer]
	writes calls[Receiver]
	execs  calls[ExecServer]
}

// listener is a node's WatchLogReads.
type listener struct {
	reads chan *heddlev1.WatchLogReadsResponse
	// gone ends with the stream.
	gone   context.Context
	cancel context.CancelFunc
}

// Answer is a node's SendLogs, after its first message.
type Answer interface {
	Recv() (*heddlev1.SendLogsRequest, error)
	Send(*heddlev1.SendLogsResponse) error
}

// Listen passes a node each read that is for it, until ctx ends or another listens in its name.
func (r *Relay) Listen(ctx context.Context, node model.NodeID, send func(*heddlev1.WatchLogReadsResponse) error) error {
	l := &listener{reads: make(chan *heddlev1.WatchLogReadsResponse)}
	l.gone, l.cancel = context.WithCancel(ctx)
	r.enter(node, l)
	defer r.leave(node, l)
	for {
		select {
		case read := <-l.reads:
			if err := send(read); err != nil {
				return err
			}
		case <-l.gone.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return status.Error(codes.Aborted, "a newer stream serves this node's logs")
		}
	}
}

func (r *Relay) enter(node model.NodeID, l *listener) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.nodes == nil {
		r.nodes = map[model.NodeID]*listener{}
	}
	if old := r.nodes[node]; old != nil {
		old.cancel()
	}
	r.nodes[node] = l
	if r.arrived != nil {
		close(r.arrived)
		r.arrived = nil
	}
}

func (r *Relay) leave(node model.NodeID, l *listener) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l.cancel()
	if r.nodes[node] == l {
		delete(r.nodes, node)
	}
}

// find returns a node's listener, or else a channel that says when to look again.
func (r *Relay) find(node model.NodeID) (*listener, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.nodes[node]; l != nil {
		return l, nil
	}
	if r.arrived == nil {
		r.arrived = make(chan struct{})
	}
	return nil, r.arrived
}

// Deliver hands a node's answer to its reader, and returns when the reader is done with it.
func (r *Relay) Deliver(ctx context.Context, node model.NodeID, readID string, answer Answer) error {
	return r.reads.deliver(ctx, node, readID, answer)
}
