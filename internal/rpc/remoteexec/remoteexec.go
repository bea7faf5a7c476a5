// Package remoteexec is the caller's side of Exec, which runs a command in a task's container.
package remoteexec

import (
	"context"
	"errors"
	"fmt"
	"io"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const chunkBytes = 32 << 10

// Streams are a command's input and output.
type Streams struct {
	// Input is read once the command has been accepted, and one read may be left behind. Nil is empty.
	Input io.Reader
	// Windows brings each new size of the terminal. It may be nil.
	Windows <-chan *heddlev1.WindowSize
	// Output gets each chunk, and then the end.
	Output func(node string, entry *heddlev1.LogEntry) error
}

// Run runs a command, and returns its end. It is never tried again, since it may have run.
func Run(ctx context.Context, apps heddlev1.ApplicationServiceClient, request *heddlev1.ExecRequest, streams Streams) (*heddlev1.Completion, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stream, err := apps.Exec(ctx)
	if err != nil {
		return nil, err
	}
	_ = stream.Send(request) // If the stream has ended, Recv says why.
	if _, err := stream.Recv(); err != nil {
		return nil, err
	}
	chunks := make(chan *heddlev1.InputChunk)
	go func() {
		// A command must not take a part of its input for the whole.
		if err := read(ctx, streams.Input, chunks); err != nil {
			fail(fmt.Errorf("standard input: %w", err))
		}
	}()
	go func() {
		for err := error(nil); err == nil; {
			select {
			case chunk := <-chunks:
				err = stream.Send(&heddlev1.ExecRequest{Input: chunk})
			case size := <-streams.Windows:
				err = stream.Send(&heddlev1.ExecRequest{Input: &heddlev1.InputChunk{Window: size}})
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		reply, err := stream.Recv()
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, err
		}
		if err := streams.Output(reply.GetNode(), reply.GetEntry()); err != nil || reply.GetEntry().GetEnd() != nil {
			return reply.GetEntry().GetEnd(), err
		}
	}
}

func read(ctx context.Context, source io.Reader, chunks chan<- *heddlev1.InputChunk) error {
	for ended := false; !ended; {
		data, count, err := make([]byte, chunkBytes), 0, io.EOF
		if source != nil {
			count, err = source.Read(data)
		}
		ended = errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		select {
		case chunks <- &heddlev1.InputChunk{Data: data[:count], End: ended}:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
