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
			if overtaken = errors.Is(err, fs.ErrNotExist); overtaken {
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
	// starts are those of the files that it has, and file is the last of them if it has room.
	starts []int64
	file   *os.File
	offset int64
}

func newCappedLog(dir Dir, stream Stream, limit int64) *cappedLog {
	return &cappedLog{dir: dir, stream: stream, segmentSize: max(limit/segments, 1)}
}

// append never fails, since a full disk must not stop the task. What cannot be stored is a gap.
func (l *cappedLog) append(data []byte) {
	for len(data) > 0 {
		if l.file == nil && l.rotate() != nil {
			break
		}
		room := l.starts[len(l.starts)-1] + l.segmentSize - l.offset
		count, err := l.file.Write(data[:min(int64(len(data)), room)])
		data, l.offset = data[count:], l.offset+int64(count)
		if err != nil || int64(count) == room {
			l.close()
		}
		if err != nil {
			break
		}
	}
	l.offset += int64(len(data))
}

func (l *cappedLog) rotate() (err error) {
	if len(l.starts) == segments {
		_ = os.Remove(l.dir.segment(l.stream, l.starts[0])) // At worst it goes with the directory.
		l.starts = l.starts[1:]
	}
	if l.file, err = os.OpenFile(l.dir.segment(l.stream, l.offset), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		l.starts = append(l.starts, l.offset)
	}
	return err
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
	done chan struct{}
}

// startCapture also returns the end of the pipe that the task writes to.
func startCapture(dir Dir, stream Stream, spec *Spec, announce func()) (*capture, *os.File, error) {
	pipe, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if spec.Account != nil {
		// On Linux only a pipe's owner can open it again as /dev/stdout. Elsewhere this fails.
		_ = theirs.Chown(spec.Account.UID, spec.Account.GID)
	}
	c := &capture{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		log := newCappedLog(dir, stream, spec.LogLimit)
		defer log.close()
		buffer := make([]byte, 64<<10)
		for _, from := range []io.Reader{pipe, io.LimitReader(impatientReader{pipe}, maxPipeBytes)} {
			for count, _ := from.Read(buffer); count > 0; count, _ = from.Read(buffer) {
				log.append(buffer[:count])
				announce()
			}
		}
	}()
	return c, theirs, nil
}

// finish stores what the pipe still holds. It does not wait for the pipe's end, since the task may
// have passed it to a process that is not its own.
func (c *capture) finish() {
	_ = c.pipe.SetReadDeadline(time.Now()) // Pipes have deadlines.
	<-c.done
}

// impatientReader reads what a pipe holds, past its deadline and without waiting for more.
type impatientReader struct{ pipe *os.File }

func (r impatientReader) Read(buffer []byte) (count int, err error) {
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
