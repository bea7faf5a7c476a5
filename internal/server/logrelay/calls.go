package logrelay

import (
	"context"
	"crypto/rand"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// calls are the streams of one kind that nodes have been asked to open, and have not.
type calls[Stream any] struct {
	mu   sync.Mutex
	byID map[string]*call[Stream]
}

// call is one caller's wait for one node.
type call[Stream any] struct {
	node     model.NodeID
	answered chan Stream
	// over is closed when the caller has no more use for the stream.
	over chan struct{}
}

// open makes a call that a node can answer, until hangUp.
func (cs *calls[Stream]) open(node model.NodeID) (id string, answered <-chan Stream, hangUp func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byID == nil {
		cs.byID = map[string]*call[Stream]{}
	}
	id = rand.Text()
	c := &call[Stream]{node: node, answered: make(chan Stream, 1), over: make(chan struct{})}
	cs.byID[id] = c
	return id, c.answered, func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.byID, id)
		close(c.over)
	}
}

// deliver hands a node's stream to its caller, and returns when the caller is done with it.
func (cs *calls[Stream]) deliver(ctx context.Context, node model.NodeID, id string, stream Stream) error {
	cs.mu.Lock()
	c := cs.byID[id]
	if c != nil && c.node == node {
		delete(cs.byID, id)
	}
	cs.mu.Unlock()
	if c == nil || c.node != node {
		return status.Error(codes.NotFound, "nobody waits for this read from this node")
	}
	c.answered <- stream
	select {
	case <-c.over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
