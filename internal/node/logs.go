package node

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/logs"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	chunkBytes = 128 << 10
	// The wait before another WatchLogReads is random, up to a bound that doubles with each failure.
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = time.Second
)

// serveLogs answers readers, and writers of input, until ctx ends. Each has its own stream and its own goroutine.
func (a *Agent) serveLogs(ctx context.Context) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		reads, err := a.client.WatchLogReads(ctx, &heddlev1.WatchLogReadsRequest{Node: string(a.spec.ID)})
		for err == nil {
			var read *heddlev1.WatchLogReadsResponse
			read, err = reads.Recv()
			if err == nil {
				a.workers.Go(func() {
					answer := a.answer
					if read.GetInputContainerId() != "" {
						answer = a.receiveInput
					} else if read.GetExecContainerId() != "" {
						answer = a.serveExec
					}
					if err := answer(ctx, read); err != nil {
						a.log.Debug("a stream of output or input broke off", "app", read.GetRequest().GetAppId(), "error", err)
					}
				})
			}
		}
		wait := rand.N(backoff)
		if status.Code(err) == codes.Unauthenticated {
			wait += nodeclient.RenewalInterval
		}
		if !sleep.For(ctx, wait) {
			return
		}
	}
}

func (a *Agent) answer(ctx context.Context, read *heddlev1.WatchLogReadsResponse) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.client.SendLogs(ctx)
	if err != nil {
		return err
	}
	if err := stream.Send(&heddlev1.SendLogsRequest{Node: string(a.spec.ID), ReadId: read.GetReadId()}); err != nil {
		return err
	}
	appFinished := make(chan struct{}, 1)
	go func() {
		defer cancel()
		for word, err := stream.Recv(); err == nil; word, err = stream.Recv() {
			if word.GetAppFinished() && len(appFinished) == 0 {
				appFinished <- struct{}{}
			}
		}
	}()

	request := read.GetRequest()
	r := &reading{
		request: request, send: stream.Send, positions: logs.NewPositions(request.GetPositions()),
		versions: map[string]uint64{}, buffer: make([]byte, chunkBytes),
	}
	if request.GetPace() {
		r.marks = newReadMarks(int64(a.options.LogLimit))
		a.workers.Go(func() { r.marks.renew(ctx) })
	}
	if err := r.run(ctx, &a.tasks, newAppKey(request.GetAppId(), read.GetAppSubmitTime()), appFinished); err != nil {
		return err
	}
	if err := stream.CloseSend(); err != nil {
		return err
	}
	<-ctx.Done() // To cancel before the server has ended the stream would drop what is on its way.
	return nil
}

// reading is one reader's progress through this node's part of an app.
type reading struct {
	request   *heddlev1.ReadLogsRequest
	send      func(*heddlev1.SendLogsRequest) error
	positions logs.Positions
	// versions are those at which the tasks were last read.
	versions map[string]uint64
	buffer   []byte
	// marks is nil unless tasks wait for this reader.
	marks *readMarks
}

func (r *reading) run(ctx context.Context, catalog *catalog, app appKey, appFinished <-chan struct{}) error {
	changed, stop := catalog.watch(app)
	defer stop()
	for isLast := !r.request.GetFollow(); ; {
		tasks, live := catalog.of(app), false
		for _, t := range tasks {
			if !r.wants(t) {
				continue
			}
			live = live || t.exit == nil
			r.mark(t)
		}
		for _, t := range tasks {
			if !r.wants(t) {
				continue
			}
			if err := r.catchUp(t); err != nil {
				return err
			}
		}
		if isLast && len(tasks) == 0 {
			return r.sendProblem("it no longer has any of this app's output")
		}
		if isLast && (!live || !r.request.GetFollow()) {
			return nil
		}
		select {
		case <-changed:
		case <-appFinished:
			isLast = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *reading) wants(t taskSnapshot) bool {
	group := r.request.GetGroup()
	return (group == "" || group == t.Group) && (r.request.Index == nil || r.request.GetIndex() == t.Index)
}

// mark tells a task that waits for this reader how far it has got.
func (r *reading) mark(t taskSnapshot) {
	switch {
	case r.marks == nil:
	case t.exit != nil:
		r.marks.forget(t.dir)
	default:
		r.marks.advance(t.dir, r.positions[t.Container].GetStdoutOffset())
	}
}

// catchUp sends what is new of a task. The snapshot is older than the read, so an end in it comes
// after all the output.
func (r *reading) catchUp(t taskSnapshot) error {
	position := r.positions[t.Container]
	if position.GetEnded() || r.versions[t.Container] == t.version {
		return nil
	}
	r.versions[t.Container] = t.version
	for _, stream := range []struct {
		stored supervisor.Stream
		named  heddlev1.LogStream
	}{{supervisor.Stdout, heddlev1.LogStream_LOG_STREAM_STDOUT}, {supervisor.Stderr, heddlev1.LogStream_LOG_STREAM_STDERR}} {
		var sendErr error
		err := t.dir.ReadPieces(stream.stored, logs.Offset(position, stream.named), r.buffer, func(piece supervisor.Piece) error {
			entry := t.entry()
			entry.Content = &heddlev1.LogEntry_Chunk{Chunk: &heddlev1.LogChunk{
				Stream: stream.named, Offset: piece.Offset, Data: slices.Clone(piece.Data), UnwrittenBytes: piece.Unwritten,
			}}
			sendErr = r.sendEntry(entry)
			if sendErr == nil {
				r.mark(t)
			}
			return sendErr
		})
		if err != nil && sendErr == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
			sendErr = r.sendProblem(err.Error())
		}
		if sendErr != nil {
			return sendErr
		}
	}
	if t.exit == nil {
		return nil
	}
	entry := t.entry()
	entry.Content = &heddlev1.LogEntry_End{End: &heddlev1.Completion{
		ContainerId: t.Container, Outcome: wire.Outcomes.Value(t.exit.Outcome), ExitCode: t.exit.Code, Message: protocol.Clip(t.exit.Message),
	}}
	return r.sendEntry(entry)
}

func (i *identity) entry() *heddlev1.LogEntry {
	return &heddlev1.LogEntry{ContainerId: i.Container, Group: i.Group, Index: i.Index, Attempt: i.Attempt}
}

func (r *reading) sendEntry(entry *heddlev1.LogEntry) error {
	r.positions.Advance("", entry)
	return r.send(&heddlev1.SendLogsRequest{Event: &heddlev1.SendLogsRequest_Entry{Entry: entry}})
}

func (r *reading) sendProblem(problem string) error {
	return r.send(&heddlev1.SendLogsRequest{Event: &heddlev1.SendLogsRequest_Problem{Problem: protocol.Clip(problem)}})
}
