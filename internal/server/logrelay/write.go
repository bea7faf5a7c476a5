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
	receiver, err := offer(ctx, r, target.Node, answered, &heddlev1.WatchLogReadsResponse{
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
	reports := receiveAll(ctx, receiver.Recv, func() { fail(errNodeLeft()) })
	for {
		select {
		case report := <-reports:
			if err := writer.Report(report.GetProgress()); err != nil {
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
func offer[Stream any](ctx context.Context, r *Relay, node model.NodeID, answered <-chan Stream, question *heddlev1.WatchLogReadsResponse) (none Stream, _ error) {
	l, arrived := r.find(node)
	for ; l == nil; l, arrived = r.find(node) {
		select {
		case <-arrived:
		case <-ctx.Done():
			return none, context.Cause(ctx)
		}
	}
	for questions := l.reads; ; {
		select {
		case questions <- question:
			questions = nil
		case stream := <-answered:
			return stream, nil
		case <-l.gone.Done():
			return none, errNodeLeft()
		case <-ctx.Done():
			return none, context.Cause(ctx)
		}
	}
}

// receiveAll brings a stream's messages one at a time, and calls ended after the last has been taken.
func receiveAll[Message any](ctx context.Context, receive func() (Message, error), ended func()) <-chan Message {
	messages := make(chan Message)
	go func() {
		defer ended()
		for message, err := receive(); err == nil; message, err = receive() {
			select {
			case messages <- message:
			case <-ctx.Done():
				return
			}
		}
	}()
	return messages
}

// Receive hands a node's stream to the writer of input, and returns when the writer is done with it.
func (r *Relay) Receive(ctx context.Context, node model.NodeID, readID string, receiver Receiver) error {
	return r.writes.deliver(ctx, node, readID, receiver)
}
