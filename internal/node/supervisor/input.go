package supervisor

import (
	"context"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/heddle-sched/heddle/scheduler/model"
)

const inputSocket = "input"

// Chunk is a run of bytes for a task's standard input, and with End, the last.
type Chunk struct {
	Offset int64
	Data   []byte
	End    bool
	// Window, if set, is a new size for its terminal.
	Window *model.WindowSize
}

// Progress says how many bytes a task has been handed, and whether it takes no more.
type Progress struct {
	Offset int64
	Closed bool
}

// Input is an agent's connection to a task's standard input. To close it is no end of file.
type Input struct {
	conn     net.Conn
	chunks   *gob.Encoder
	progress *gob.Decoder
}

// OpenInput connects to a task that has started, and whose Spec has Stdin.
func (d Dir) OpenInput() (*Input, error) {
	conn, err := d.dial(inputSocket)
	if err != nil {
		return nil, err
	}
	return &Input{conn: conn, chunks: gob.NewEncoder(conn), progress: gob.NewDecoder(conn)}, nil
}

// Send waits while the task does not read. Bytes that the task has had are skipped, and a gap
// ends the connection.
func (in *Input) Send(chunk Chunk) error { return in.chunks.Encode(chunk) }

// Progress returns the next report. One comes at once, and one after each chunk.
func (in *Input) Progress() (progress Progress, err error) {
	err = in.progress.Decode(&progress)
	return progress, err
}

// Close interrupts Send and Progress.
func (in *Input) Close() { _ = in.conn.Close() } // What counts is what Progress has reported.

// feed writes a task's standard input. It alone counts the bytes, and lives as long as the task,
// so none is lost or doubled whatever happens to those who bring them.
type feed struct {
	// writing is held while the task is waited for.
	writing    sync.Mutex
	pipe       *os.File
	isTerminal bool
	progress   atomic.Pointer[Progress]
}

// startInput serves a feed until ctx ends, and then closes its pipe.
func startInput(ctx context.Context, dir Dir, f *feed) error {
	context.AfterFunc(ctx, func() { _ = f.pipe.Close() }) // Every write has been checked.
	listener, err := dir.listen(inputSocket)
	if err != nil {
		return fmt.Errorf("open the task's standard input: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // Nothing was written to it.
	f.progress.Store(&Progress{})
	go acceptAll(listener, func(conn net.Conn) {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		f.serve(conn)
	})
	return nil
}

func (f *feed) serve(conn net.Conn) {
	defer conn.Close()
	for reports, chunks := gob.NewEncoder(conn), gob.NewDecoder(conn); reports.Encode(f.progress.Load()) == nil; {
		var chunk Chunk
		if chunks.Decode(&chunk) != nil || !f.write(chunk) {
			return
		}
	}
}

// write reports false for a chunk that would leave a gap.
func (f *feed) write(chunk Chunk) bool {
	if chunk.Window != nil {
		resize(f.pipe, *chunk.Window)
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	now := *f.progress.Load()
	had := now.Offset - chunk.Offset
	switch {
	case now.Closed || had > int64(len(chunk.Data)):
		return true
	case had < 0:
		return false
	}
	count, err := f.pipe.Write(chunk.Data[had:])
	now.Offset += int64(count)
	now.Closed = chunk.End || err != nil
	if now.Closed { // It fails only if the task has closed its end.
		endInput(f.pipe, f.isTerminal)
	}
	f.progress.Store(&now)
	return true
}
