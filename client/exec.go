package client

import (
	"context"
	"io"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/remoteexec"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// ExecOptions describe a command to run in a task's container.
type ExecOptions struct {
	// Group and Index, if they are set, narrow the choice of task. The first that is running is used.
	Group string
	Index *int
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// A nil Stdin is empty, and a nil Stdout or Stderr discards. One read of Stdin may outlast the call.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, if set, runs the command on a pseudo-terminal. All its output then goes to Stdout.
	Terminal *Terminal
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	// Type is the value of TERM.
	Type string
	Size WindowSize
	// Resized brings each new size. It may be nil.
	Resized <-chan WindowSize
}

// WindowSize is that of a terminal, in characters. The zero value is 24 by 80.
type WindowSize struct{ Rows, Columns uint16 }

func (w WindowSize) message() *heddlev1.WindowSize {
	return &heddlev1.WindowSize{Rows: uint32(w.Rows), Columns: uint32(w.Columns)}
}

// Exec runs a command beside a running task of one of the caller's apps, with the task's environment
// and within its limits. That the command failed is no error: see the result's Outcome and ExitCode.
// Unlike other calls it does not outlast an outage: the command then gets SIGHUP, as when ctx ends.
func (c *Client) Exec(ctx context.Context, id AppID, options ExecOptions) (end Completion, err error) {
	request := &heddlev1.ExecRequest{AppId: id.text(), Group: protocol.Clip(options.Group), Command: options.Command}
	if options.Index != nil {
		request.Index = new(protocol.Int32(*options.Index))
	}
	streams := remoteexec.Streams{Input: options.Stdin, Output: options.write}
	if t := options.Terminal; t != nil {
		request.Terminal, request.Term = t.Size.message(), t.Type
	}
	if err := checkSendable(request); err != nil {
		return end, err
	}
	err = c.do(ctx, func(ctx context.Context, _ *outage) error {
		if options.Terminal != nil {
			streams.Windows = options.Terminal.windows(ctx)
		}
		completion, err := remoteexec.Run(ctx, c.apps, request, streams)
		end = readCompletion(completion)
		return err
	})
	return end, err
}

func (o *ExecOptions) write(_ string, entry *heddlev1.LogEntry) (err error) {
	to, chunk := o.Stdout, entry.GetChunk()
	if chunk.GetStream() == heddlev1.LogStream_LOG_STREAM_STDERR {
		to = o.Stderr
	}
	if to != nil && chunk != nil {
		_, err = to.Write(chunk.GetData())
	}
	return err
}

func (t *Terminal) windows(ctx context.Context) <-chan *heddlev1.WindowSize {
	windows := make(chan *heddlev1.WindowSize)
	go func() {
		var to chan<- *heddlev1.WindowSize // It is nil while there is no news.
		var latest WindowSize
		for resized := t.Resized; ; {
			select {
			case size, open := <-resized:
				if open {
					latest, to = size, windows
				} else {
					resized = nil
				}
			case to <- latest.message():
				to = nil
			case <-ctx.Done():
				return
			}
		}
	}()
	return windows
}
