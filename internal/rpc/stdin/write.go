// Package stdin sends a job's standard input through a manager, across breaks in the connection.
package stdin

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	chunkBytes = 64 << 10
	// windowBytes is how far the reading may be ahead of the task.
	windowBytes = 2 << 20
	// The wait before another stream doubles with each that brings nothing.
	firstBackoff = 5 * time.Millisecond
	maxBackoff   = 250 * time.Millisecond
)

// Options say what becomes of a task that has had input, and is to run again.
type Options struct {
	// ForbidRequeue has it fail instead, if it was preempted or lost.
	ForbidRequeue bool
	// Replay keeps the input, so that each attempt gets all of it.
	Replay bool
	// Windows brings each new size of the task's terminal. It may be nil.
	Windows <-chan *heddlev1.WindowSize
}

// SourceError says that the task cannot be given all of its input. It has had no end of file.
type SourceError struct{ error }

func (e SourceError) Unwrap() error { return e.error }

// Write gives an app's task each byte of the source once, at the task's pace, and returns when the
// app has finished. It sits through any outage. It reads nothing until the task has started, and
// may leave one read of the source behind.
func Write(ctx context.Context, client heddlev1.ApplicationServiceClient, app model.AppID, source io.Reader, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &writer{client: client, app: app, options: options}
	if options.Replay {
		w.buffer.keep(source)
		defer w.buffer.close()
	}
	w.reads = sync.OnceValue(func() <-chan read { return readAhead(ctx, source) })
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		accepted, err := w.stream(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		delay, throttled := protocol.Throttled(err)
		if !retry.Unanswered(err) && status.Code(err) != codes.Aborted && !throttled {
			return err
		}
		if accepted {
			backoff = firstBackoff
		}
		if !sleep.For(ctx, max(delay, backoff)) {
			return ctx.Err()
		}
	}
}

type read struct {
	data []byte
	err  error
}

// readAhead reads on a goroutine of its own, since a read of a terminal or a pipe cannot be cancelled.
func readAhead(ctx context.Context, source io.Reader) <-chan read {
	reads := make(chan read)
	go func() {
		for err := error(nil); err == nil; {
			data, count := make([]byte, chunkBytes), 0
			count, err = source.Read(data)
			select {
			case reads <- read{data[:count], err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return reads
}

type writer struct {
	client  heddlev1.ApplicationServiceClient
	app     model.AppID
	options Options
	reads   func() <-chan read
	buffer  buffer
	// ended says that the buffer has had all of the source.
	ended bool
	// window is the latest size, which each new stream repeats.
	window *heddlev1.WindowSize
}

// stream serves one container for as long as one call lasts. It returns io.EOF if the app has finished.
func (w *writer) stream(ctx context.Context) (accepted bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.client.WriteInput(ctx)
	if err != nil {
		return false, err
	}
	_ = stream.Send(&heddlev1.WriteInputRequest{AppId: w.app.String()}) // If the stream has ended, Recv says why.
	first, err := stream.Recv()
	if err != nil {
		return false, err
	}
	// Only the latest report matters, and none may wait for a Send that is held up.
	reports, broken := make(chan *heddlev1.InputProgress, 1), make(chan error, 1)
	go func() {
		for {
			reply, err := stream.Recv()
			if err != nil {
				broken <- err
				return
			}
			select {
			case <-reports:
			default:
			}
			reports <- reply.GetProgress()
		}
	}()

	progress := first.GetProgress()
	resize := func(offset int64) {
		if w.window != nil {
			_ = stream.Send(&heddlev1.WriteInputRequest{Chunk: &heddlev1.InputChunk{Offset: offset, Window: w.window}}) // Recv has any error.
		}
	}
	resize(progress.GetOffset())
	for sent, done := progress.GetOffset(), false; ; {
		w.buffer.release(progress.GetOffset())
		var reads <-chan read
		if !done && !progress.GetClosed() && sent-progress.GetOffset() < windowBytes {
			data, err := w.buffer.at(sent)
			if err != nil {
				return true, SourceError{err}
			}
			if len(data) > 0 || w.ended {
				chunk := &heddlev1.InputChunk{Offset: sent, Data: data, End: len(data) == 0}
				err := stream.Send(&heddlev1.WriteInputRequest{Chunk: chunk, ForbidRequeue: w.options.ForbidRequeue || w.buffer.lost != nil})
				sent, done = sent+int64(len(data)), chunk.GetEnd() || err != nil // Recv has the error.
				continue
			}
			reads = w.reads()
		}
		select {
		case progress = <-reports:
			sent = max(sent, progress.GetOffset()) // What an earlier stream sent may have arrived since.
		case next := <-reads:
			w.buffer.add(next.data)
			w.ended = errors.Is(next.err, io.EOF)
			if next.err != nil && !w.ended {
				return true, SourceError{next.err}
			}
		case w.window = <-w.options.Windows:
			resize(sent)
		case err := <-broken:
			return true, err
		}
	}
}
