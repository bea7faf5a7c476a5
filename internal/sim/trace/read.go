package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/heddle-sched/heddle/internal/format/textfile"
)

// Limits on a log.
const (
	maxBytes      = 4 << 30 // once unpacked
	maxLines      = 20_000_000
	maxLineLength = 64 << 10
	// maxExpansion is how many times its own size a gzipped log may unpack to, past the first
	// expansionGrace bytes. Real logs unpack to about ten times theirs.
	maxExpansion   = 200
	expansionGrace = 16 << 20
)

const gzipMagic = "\x1f\x8b"

// Load reads the log in a file.
func Load(path string) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	log, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// Read reads a log, gzipped or not, in UTF-8 or in UTF-16 with a byte-order mark.
func Read(source io.Reader) (*Log, error) {
	unpacked, err := unpack(source)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(textfile.NewReader(unpacked))
	lines.Buffer(nil, maxLineLength)
	lines.Split(splitLines)

	log, number := &builder{titles: map[string]bool{}, parts: map[int64]Job{}}, 0
	// After a failed read the scanner still hands over the half line that it holds.
	for lines.Scan() && lines.Err() == nil {
		number++
		if number > maxLines {
			return nil, fmt.Errorf("the log has more than %d lines", maxLines)
		}
		if err := log.add(lines.Text(), number); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %d bytes", number+1, maxLineLength)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the gzip data is cut short after line %d", number)
	case err != nil:
		return nil, err
	}
	return log.finish()
}

// order sorts the jobs by submit time, and starts the clock at the first.
func (l *Log) order() {
	slices.SortFunc(l.Jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.Line, b.Line))
	})
	for i := len(l.Jobs) - 1; i >= 0; i-- {
		l.Jobs[i].Submit -= l.Jobs[0].Submit
	}
}

// splitLines is a bufio.SplitFunc for lines that end in LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, !atEOF && string(data[end:]) == "\r":
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// unpack returns the bytes of the log, which fail once they pass a limit.
func unpack(source io.Reader) (io.Reader, error) {
	packed := &countingReader{source: source}
	buffered := bufio.NewReader(packed)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var plain io.Reader = buffered
	if string(magic) == gzipMagic {
		plain, err = gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("the gzip data is damaged: %w", err)
		}
	}
	return &boundedReader{plain: countingReader{source: plain}, packed: packed}, nil
}

type countingReader struct {
	source io.Reader
	count  int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	r.count += int64(n)
	return n, err
}

type boundedReader struct {
	plain  countingReader
	packed *countingReader
}

func (r *boundedReader) Read(buffer []byte) (int, error) {
	switch {
	case r.plain.count > maxBytes:
		return 0, fmt.Errorf("the log is larger than %d GiB", maxBytes>>30)
	case r.plain.count > expansionGrace+maxExpansion*r.packed.count:
		return 0, fmt.Errorf("the gzip data unpacks to more than %d times its size; if it really is a log, unpack it first",
			maxExpansion)
	}
	return r.plain.Read(buffer)
}
