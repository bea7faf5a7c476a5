package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/stdin"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// foregroundInterval is how often a run in the background looks whether it has the terminal again.
const foregroundInterval = 100 * time.Millisecond

// stdinNeed says what a task needs in order to read a source. Few that are run from a terminal read it.
func stdinNeed(source io.Reader) model.Stdin {
	file, isFile := source.(*os.File)
	if !isFile {
		return model.StdinRequired
	}
	if isTerminal(file) {
		return model.StdinOptional
	}
	info, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	if err == nil && nullErr == nil && os.SameFile(info, null) { // Under nohup it cannot even be read.
		return ""
	}
	return model.StdinRequired
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// foregroundReader returns the source itself, unless it is a terminal.
func foregroundReader(ctx context.Context, source io.Reader) io.Reader {
	file, isFile := source.(*os.File)
	if !isFile || !isTerminal(file) {
		return source
	}
	signal.Ignore(syscall.SIGTTIN) // A read from the background then fails, and does not stop this process.
	return terminalReader{file, ctx.Done()}
}

// terminalReader reads a terminal while this process is in its foreground, and otherwise waits.
type terminalReader struct {
	file *os.File
	stop <-chan struct{}
}

func (t terminalReader) Read(data []byte) (int, error) {
	for {
		count, err := t.file.Read(data)
		if !errors.Is(err, syscall.EIO) {
			return count, err
		}
		select {
		case <-time.After(foregroundInterval):
		case <-t.stop:
			return 0, context.Canceled
		}
	}
}

// writeInput feeds the task until the app has finished. If the task cannot have all of its input,
// the app is killed, so that it does not take a part for the whole.
func (r *run) writeInput(ctx context.Context, job *model.Job) error {
	var source io.Reader = r.terminal
	options := stdin.Options{ForbidRequeue: !r.requeue, Replay: r.requeue || job.Tasks[0].Retries > 0}
	if r.terminal != nil {
		options.Windows = r.terminal.windows
	} else {
		source = foregroundReader(ctx, r.cmd.InOrStdin())
	}
	err := stdin.Write(ctx, r.manager, r.id, source, options)
	_, unreadable := errors.AsType[stdin.SourceError](err)
	switch code := status.Code(err); {
	case unreadable:
		err = fmt.Errorf("standard input: %w", err)
	case code == codes.Unimplemented:
		err = errors.New("the manager cannot pass on standard input: upgrade it, or run with --no-stdin")
	case code == codes.FailedPrecondition:
		err = errors.New(status.Convert(err).Message())
	default:
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if job.Stdin == model.StdinOptional && !unreadable {
		note(r.cmd, "the task's input is empty, since "+err.Error())
	} else {
		r.fail(err, "heddle run could not pass on its input")
	}
	return nil
}
