package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// localTerminal is the caller's side of --pty. As a reader it is the keyboard, which it makes raw at
// the first read: until there is a command to send it to, Ctrl-C is for heddle itself.
type localTerminal struct {
	keyboard io.Reader
	// fd is -1 if standard input is no terminal.
	fd      int
	windows chan *heddlev1.WindowSize
	escape  escapeFilter
	hangUp  context.CancelFunc

	mu sync.Mutex
	// cooked is set while the terminal is raw.
	cooked *term.State
	closed bool
}

// openLocalTerminal returns a context that also ends with the terminal, or when the user types the
// escape. The terminal is restored then, or at close, which the caller calls.
func openLocalTerminal(cmd *cobra.Command) (context.Context, *localTerminal) {
	ctx, hangUp := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGQUIT)
	t := &localTerminal{keyboard: cmd.InOrStdin(), fd: -1, windows: make(chan *heddlev1.WindowSize), hangUp: hangUp}
	if file, ok := t.keyboard.(*os.File); ok && isTerminal(file) {
		t.fd = int(file.Fd())
		cmd.SetErr(rawWriter{t, cmd.ErrOrStderr()})
		resized := make(chan os.Signal, 1)
		signal.Notify(resized, syscall.SIGWINCH)
		go t.followWindow(ctx, resized)
	}
	context.AfterFunc(ctx, t.close)
	return ctx, t
}

func (t *localTerminal) size() *model.WindowSize {
	columns, rows, err := term.GetSize(t.fd)
	if err != nil {
		return &model.WindowSize{}
	}
	return &model.WindowSize{Rows: uint16(rows), Columns: uint16(columns)}
}

func (t *localTerminal) followWindow(ctx context.Context, resized chan os.Signal) {
	defer signal.Stop(resized)
	var to chan<- *heddlev1.WindowSize // It is nil while there is no news.
	for {
		select {
		case <-resized:
			to = t.windows
		case to <- wire.WindowSize(t.size()):
			to = nil
		case <-ctx.Done():
			return
		}
	}
}

func (t *localTerminal) Read(data []byte) (int, error) {
	if t.fd < 0 {
		return t.keyboard.Read(data)
	}
	if err := t.makeRaw(); err != nil {
		return 0, err
	}
	typed := make([]byte, len(data)-1) // The filter may have held a byte back.
	count, err := t.keyboard.Read(typed)
	passed, escaped := t.escape.filter(data[:0], typed[:count])
	if escaped {
		t.close()
	}
	return len(passed), err
}

func (t *localTerminal) makeRaw() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked == nil && !t.closed {
		t.cooked, err = term.MakeRaw(t.fd)
	}
	return err
}

func (t *localTerminal) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked != nil {
		_ = term.Restore(t.fd, t.cooked) // It fails if the terminal has gone.
	}
	t.cooked, t.closed = nil, true
	t.hangUp()
}

// rawWriter ends heddle's own lines as a raw terminal needs.
type rawWriter struct {
	terminal *localTerminal
	to       io.Writer
}

func (w rawWriter) Write(data []byte) (int, error) {
	w.terminal.mu.Lock()
	isRaw := w.terminal.cooked != nil
	w.terminal.mu.Unlock()
	if !isRaw {
		return w.to.Write(data)
	}
	_, err := w.to.Write(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
	return len(data), err
}

// escapeFilter looks for ~. at the start of a line, as ssh does. That is the way out of a raw
// terminal whose far end does not answer.
type escapeFilter struct{ midLine, held bool }

func (f *escapeFilter) filter(passed, typed []byte) (_ []byte, escaped bool) {
	for _, key := range typed {
		wasHeld := f.held
		f.held = !wasHeld && !f.midLine && key == '~'
		switch {
		case f.held:
			continue
		case wasHeld && key == '.':
			return passed, true
		case wasHeld && key != '~':
			passed = append(passed, '~')
		}
		passed, f.midLine = append(passed, key), key != '\r' && key != '\n'
	}
	return passed, false
}
