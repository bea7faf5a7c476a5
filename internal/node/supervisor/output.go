package supervisor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Stream is one of a task's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string { return [...]string{Stdout: "stdout", Stderr: "stderr"}[s] }

const (
	// segments is how many files a stream's limit is divided among. The oldest is dropped whole.
	segments = 8
	// maxPipeBytes is the most that a pipe can be made to hold without privilege.
	maxPipeBytes = 1 << 20
	// A stream's buffer grows with what the task writes at once, so a quiet task costs little.
	minReadBytes = 1 << 10
	maxReadBytes = 64 << 10
)

func (d Dir) segment(stream Stream, start int64) string {
	return d.Path(stream.String() + "." + strconv.FormatInt(start, 10))
}

// segments returns the offsets at which a stream's files start, in order.
func (d Dir) segments(stream Stream) ([]int64, error) {
	entries, err := os.ReadDir(string(d))
	var starts []int64
	for _, entry := range entries {
		number, isSegment := strings.CutPrefix(entry.Name(), stream.String()+".")
		if start, err := strconv.ParseInt(number, 10, 64); isSegment && err == nil {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return starts, err
}

// ReadOutput passes on what a stream holds now from an offset on, in pieces of at most the
// buffer's size. The offsets that it gives jump over what has been dropped.
func (d Dir) ReadOutput(stream Stream, from int64, buffer []byte, each func(offset int64, data []byte) error) error {
	for {
		starts, err := d.segments(stream)
		if err != nil {
			return err
		}
		for len(starts) > 1 && starts[1] <= from {
			starts = starts[1:]
		}
		overtaken := false
		for _, start := range starts {
			file, err := os.Open(d.segment(stream, start))
			overtaken = errors.Is(err, fs.ErrNotExist)
			if overtaken {
				continue
			} else if err != nil {
				return err
			}
			from, err = readSegment(file, start, max(from, start), buffer, each)
			if err != nil {
				return err
			}
		}
		if !overtaken { // Or else even the newest was dropped meanwhile, and there are newer ones.
			return nil
		}
	}
}

func readSegment(file *os.File, start, from int64, buffer []byte, each func(int64, []byte) error) (int64, error) {
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return from, err
	}
	for end := start + info.Size(); from < end; {
		count, err := file.ReadAt(buffer[:min(int64(len(buffer)), end-from)], from-start)
		if err != nil {
			return from, err
		}
		if err := each(from, buffer[:count]); err != nil {
			return from, err
		}
		from += int64(count)
	}
	return from, nil
}

// cappedLog keeps the end of a stream.
type cappedLog struct {
	dir         Dir
	stream      Stream
	segmentSize int64
	// kept are the files that it has, and file is the last of them if it has room.
	kept   []segment
	held   int64
	file   *os.File
	offset int64
	losses Losses
	// untold is set while the record of the losses is behind.
	untold bool
	// pacer is nil unless a reader is waited for.
	pacer *pacer
}

type segment struct{ start, size int64 }

func newCappedLog(dir Dir, stream Stream, limit int64) *cappedLog {
	return &cappedLog{dir: dir, stream: stream, segmentSize: max(limit/segments, 1)}
}

// append never fails, since a full disk must not stop the task. What cannot be stored is a loss.
func (l *cappedLog) append(data []byte) {
	if l.offset == 0 {
		l.dir.reserveLosses(l.stream)
	}
	// A reader who meets a gap must find its cause on record.
	if l.recordLosses() == nil {
		data = l.write(data)
	}
	if len(data) > 0 {
		l.losses.add(l.offset, l.offset+int64(len(data)))
		l.offset, l.untold = l.offset+int64(len(data)), true
		_ = l.recordLosses() // It is tried again with more output, and at the task's end.
	}
}

func (l *cappedLog) recordLosses() (err error) {
	if l.untold {
		err = l.dir.storeLosses(l.stream, &l.losses)
		l.untold = err != nil
	}
	return err
}

// write returns what it could not store.
func (l *cappedLog) write(data []byte) []byte {
	for len(data) > 0 && (l.file != nil || l.rotate() == nil) {
		last := &l.kept[len(l.kept)-1]
		count, err := l.file.Write(data[:min(int64(len(data)), l.segmentSize-last.size)])
		data = data[count:]
		last.size, l.held, l.offset = last.size+int64(count), l.held+int64(count), l.offset+int64(count)
		if err != nil || last.size == l.segmentSize {
			l.close()
		}
		if err != nil {
			if last.size == 0 { // Empty files must not push out those that hold something.
				l.drop(len(l.kept) - 1)
			}
			break
		}
	}
	return data
}

func (l *cappedLog) rotate() (err error) {
	for l.held > (segments-1)*l.segmentSize || len(l.kept) >= maxLosses {
		// What the reader was sent last may be lost on its way, and be asked for again.
		if l.pacer != nil && !l.pacer.await(min(l.kept[0].start+3*l.segmentSize, l.offset)) {
			break
		}
		l.drop(0)
	}
	l.file, err = os.OpenFile(l.dir.segment(l.stream, l.offset), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		l.kept = append(l.kept, segment{start: l.offset})
	}
	return err
}

func (l *cappedLog) drop(i int) {
	_ = os.Remove(l.dir.segment(l.stream, l.kept[i].start)) // At worst it goes with the directory.
	l.held -= l.kept[i].size
	l.kept = slices.Delete(l.kept, i, i+1)
}

func (l *cappedLog) close() {
	if l.file != nil {
		_ = l.file.Close() // Every write has been checked.
		l.file = nil
	}
}

// capture copies one of a task's streams to its log.
type capture struct {
	pipe *os.File
	// log is the copier's alone until done is closed.
	log  *cappedLog
	done chan struct{}
}

func (s *supervision) startCapture(stream Stream, pipe *os.File) *capture {
	c := &capture{pipe: pipe, log: newCappedLog(s.dir, stream, s.spec.LogLimit), done: make(chan struct{})}
	if s.spec.PacedStdout && stream == Stdout {
		c.log.pacer = newPacer(s.dir, s.spec.Grace)
	}
	go func() {
		defer close(c.done)
		defer c.log.close()
		drain(pipe, func(data []byte) {
			s.files.write(stream, data)
			c.log.append(data)
			s.board.noteOutput()
		})
	}()
	return c
}

// drain passes on what comes through a pipe until its end, or after its deadline what it still holds.
func drain(pipe *os.File, each func([]byte)) {
	buffer := make([]byte, minReadBytes)
	for _, from := range []io.Reader{pipe, io.LimitReader(nonblockingReader{pipe}, maxPipeBytes)} {
		for count, _ := from.Read(buffer); count > 0; count, _ = from.Read(buffer) {
			each(buffer[:count])
			if count == len(buffer) && count < maxReadBytes {
				buffer = make([]byte, 4*count)
			}
		}
	}
}

// finish stores what the pipe still holds. It does not wait for the pipe's end, since the task may
// have passed it to a process that is not its own.
func (c *capture) finish() {
	_ = c.pipe.SetReadDeadline(time.Now()) // Pipes have deadlines.
	if c.log.pacer != nil {
		c.log.pacer.finish()
	}
	<-c.done
	_ = c.pipe.Close() // Nothing was written to it.
}

// nonblockingReader reads what a pipe holds, past its deadline and without waiting for more.
type nonblockingReader struct{ pipe *os.File }

func (r nonblockingReader) Read(buffer []byte) (count int, err error) {
	raw, err := r.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	var readErr error
	err = raw.Control(func(fd uintptr) { count, readErr = syscall.Read(int(fd), buffer) })
	if count <= 0 {
		return 0, errors.Join(io.EOF, err, readErr)
	}
	return count, nil
}
