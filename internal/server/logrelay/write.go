package logrelay

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Receiver is a node's ReceiveInput, after its first message.
type Receiver interface {
	Recv() (*heddlev1.ReceiveInputRequest, error)
	Send(*heddlev1.ReceiveInputResponse) error
}

// Target is a container that takes input.
type Target struct {
	App       model.AppID
	Submitted model.Time
	Container model.ContainerID
	Attempt   int32
	Node      model.NodeID
}

// Writer is where a container's input comes from.
type Writer interface {
	// Next waits for a chunk. It may be called once more after Write has returned.
	Next() (*heddlev1.InputChunk, error)
	Report(*heddlev1.InputProgress) error
}

func errNodeLeft() error { return status.Error(codes.Aborted, "the node's stream has ended") }

// Write carries input to a container, and its progress back, until ctx ends or either side fails.
// Nothing is kept for another try: the writer has what the task has not taken.
func (r *Relay) Write(ctx context.Context, target Target, writer Writer) error {
	id, answered, hangUp := r.writes.open(target.Node)
	defer hangUp() // This ends the node's stream, and so whatever waits on it.
	receiver, err := r.offer(ctx, target.Node, answered, &heddlev1.WatchLogReadsResponse{
		ReadId: id, Request: &heddlev1.ReadLogsRequest{AppId: target.App.String()},
		AppSubmitTime: wire.Time(target.Submitted), InputContainerId: target.Container.String(),
	})
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := passChunks(writer, receiver); !errors.Is(err, io.EOF) { // A writer who has sent all still hears.
			fail(err)
		}
	}()
	progress := make(chan *heddlev1.InputProgress)
	go func() {
		defer fail(errNodeLeft())
		for message, err := receiver.Recv(); err == nil; message, err = receiver.Recv() {
			select {
			case progress <- message.GetProgress():
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		select {
		case now := <-progress:
			if err := writer.Report(now); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func passChunks(writer Writer, receiver Receiver) error {
	for {
		chunk, err := writer.Next()
		if err != nil {
			return err
		}
		if receiver.Send(&heddlev1.ReceiveInputResponse{Chunk: chunk}) != nil {
			return errNodeLeft()
		}
	}
}

// offer waits for a node for as long as that takes.
func (r *Relay) offer(ctx context.Context, node model.NodeID, answered <-chan Receiver, question *heddlev1.WatchLogReadsResponse) (Receiver, error) {
	l, arrived := r.find(node)
	for ; l == nil; l, arrived = r.find(node) {
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	for questions := l.reads; ; {
		select {
		case questions <- question:
			questions = nil
		case receiver := <-answered:
			return receiver, nil
		case <-l.gone.Done():
			return nil, errNodeLeft()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Receive hands a node's stream to the writer of input, and returns when the writer is done with it.
func (r *Relay) Receive(ctx context.Context, node model.NodeID, readID string, receiver Receiver) error {
	return r.writes.deliver(ctx, node, readID, receiver)
}
