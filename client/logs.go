package client

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/heddle-sched/heddle/internal/rpc/logs"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// ErrOutputMissing ends [Client.Logs] if a node could not be reached, or has dropped some output.
var ErrOutputMissing = errors.New("some of the output is missing")

// LogOptions pick output. The zero value picks all that has been written so far.
type LogOptions struct {
	// Follow goes on until the app has finished.
	Follow bool
	// Group and Index, if they are set, narrow it to some tasks.
	Group string
	Index *int
}

// LogChunk is a run of bytes that a task wrote. It may start or end within a line or a character.
type LogChunk struct {
	// Group and Index name the task, and Attempt is how often it had run before.
	Group          string
	Index, Attempt int
	Node           string
	// Stderr is false for standard output.
	Stderr bool
	Data   []byte
}

// Logs yields what an app's commands wrote, each byte once, to its owner and the admins of its
// queue. It ends after an error, which is [ErrOutputMissing] only after all that could be had.
func (c *Client) Logs(ctx context.Context, id AppID, options LogOptions) iter.Seq2[LogChunk, error] {
	request := &heddlev1.ReadLogsRequest{AppId: id.text(), Follow: options.Follow, Group: protocol.Clip(options.Group)}
	if options.Index != nil {
		request.Index = new(protocol.Int32(*options.Index))
	}
	return func(yield func(LogChunk, error) bool) {
		sink := &logSink{yield: yield}
		err := c.do(ctx, func(ctx context.Context, away *outage) error {
			sink.away = away
			return logs.Read(ctx, c.apps, away.policy(), request, sink)
		})
		if err == nil {
			err = sink.missing
		}
		if err != nil && !sink.unwanted {
			yield(LogChunk{}, err)
		}
	}
}

type logSink struct {
	yield    func(LogChunk, error) bool
	away     *outage
	unwanted bool
	// missing is about the latest gap.
	missing error
}

func (s *logSink) Entry(node string, entry *heddlev1.LogEntry, dropped int64) error {
	s.away.end()
	if dropped > 0 {
		s.Problem(node, fmt.Sprintf("%d bytes of task %d were dropped", dropped, entry.GetIndex()))
	}
	chunk := entry.GetChunk()
	s.unwanted = len(chunk.GetData()) > 0 && !s.yield(LogChunk{
		Group: entry.GetGroup(), Index: int(entry.GetIndex()), Attempt: int(entry.GetAttempt()), Node: node,
		Stderr: chunk.GetStream() == heddlev1.LogStream_LOG_STREAM_STDERR, Data: chunk.GetData(),
	}, nil)
	if s.unwanted {
		return context.Canceled
	}
	return nil
}

func (s *logSink) Problem(node, problem string) {
	s.missing = fmt.Errorf("%w: node %s: %s", ErrOutputMissing, node, problem)
}
