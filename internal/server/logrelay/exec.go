package logrelay

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// ExecServer is a node's ServeExec, after its first message.
type ExecServer interface {
	Recv() (*heddlev1.ServeExecRequest, error)
	Send(*heddlev1.ServeExecResponse) error
}

// ExecCaller is an Exec, after its first message.
type ExecCaller interface {
	// Next waits for input. It may be called once more after Exec has returned.
	Next() (*heddlev1.InputChunk, error)
	Output(*heddlev1.LogChunk) error
}

// Exec has a container's node run a command in it, and carries its input and output until it ends.
// If ctx ends first, or either side fails, the node hangs up on the command.
func (r *Relay) Exec(ctx context.Context, target Target, request *heddlev1.ExecRequest, caller ExecCaller) (*heddlev1.ExecEnd, error) {
	id, answered, hangUp := r.execs.open(target.Node)
	defer hangUp()
	node, err := offer(ctx, r, target.Node, answered, &heddlev1.WatchLogReadsResponse{
		ReadId: id, Request: &heddlev1.ReadLogsRequest{AppId: target.App.String()},
		AppSubmitTime: wire.Time(target.Submitted), ExecContainerId: target.Container.String(),
	})
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	window := make(chan struct{}, protocol.ExecWindow)
	go func() {
		if err := passInput(ctx, request, caller, node, window); err != nil {
			fail(err)
		}
	}()
	events := receiveAll(ctx, node.Recv, func() { fail(errNodeLeft()) })
	for {
		select {
		case event := <-events:
			switch {
			case event.GetEnd() != nil:
				return event.GetEnd(), nil
			case event.GetTookInput():
				if len(window) > 0 {
					<-window
				}
				continue
			case event.GetChunk() == nil:
				return nil, status.Errorf(codes.FailedPrecondition, "node %s: %s", target.Node, protocol.Clip(event.GetProblem()))
			}
			if err := caller.Output(event.GetChunk()); err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// passInput returns only the caller's failure. A node that takes no more may still have an end to tell.
func passInput(ctx context.Context, next *heddlev1.ExecRequest, caller ExecCaller, node ExecServer, window chan<- struct{}) error {
	for closed := false; node.Send(&heddlev1.ServeExecResponse{Request: next}) == nil && !closed; {
		chunk, err := caller.Next()
		closed = errors.Is(err, io.EOF)
		if closed {
			chunk = &heddlev1.InputChunk{End: true}
		} else if err != nil {
			return err
		}
		select {
		case window <- struct{}{}:
			next = &heddlev1.ExecRequest{Input: chunk}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// ServeExec hands a node's stream to the caller of Exec, and returns when the caller is done with it.
func (r *Relay) ServeExec(ctx context.Context, node model.NodeID, readID string, server ExecServer) error {
	return r.execs.deliver(ctx, node, readID, server)
}
