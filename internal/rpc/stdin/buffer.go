package stdin

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// maxSpoolBytes bounds the copy of an input that cannot be read twice.
const maxSpoolBytes = 1 << 30

// buffer holds the input that the task has not taken, and after keep, can also return the rest.
type buffer struct {
	// pending starts at the offset base.
	base    int64
	pending []byte

	keeping bool
	// earlier has what came before base: it is the source itself, or else the spool.
	earlier io.ReaderAt
	spool   *os.File
	// lost is why the keeping has stopped.
	lost error
}

// keep is called before the source is read.
func (b *buffer) keep(source io.Reader) {
	b.keeping = true
	file, ok := source.(*os.File)
	if !ok {
		return
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil {
			b.earlier = io.NewSectionReader(file, start, math.MaxInt64-start)
		}
	}
}

func (b *buffer) add(data []byte) { b.pending = append(b.pending, data...) }

// at returns the next chunk from an offset, which is empty if that is yet to be read.
func (b *buffer) at(offset int64) ([]byte, error) {
	switch {
	case offset > b.base+int64(len(b.pending)):
		return nil, errors.New("another process has written to the task's input")
	case offset >= b.base:
		rest := b.pending[offset-b.base:]
		return rest[:min(len(rest), chunkBytes)], nil
	case b.lost != nil:
		return nil, fmt.Errorf("the task runs again, and its input could not be kept for that: %w", b.lost)
	case b.earlier == nil:
		return nil, errors.New("the task runs again, and its input has been consumed")
	}
	data := make([]byte, min(b.base-offset, chunkBytes))
	if count, err := b.earlier.ReadAt(data, offset); count < len(data) {
		return nil, fmt.Errorf("the task runs again, and its input cannot be read again: %w", err)
	}
	return data, nil
}

// release lets go of what is before an offset.
func (b *buffer) release(offset int64) {
	count := min(offset-b.base, int64(len(b.pending)))
	if count <= 0 {
		return
	}
	if b.keeping && (b.earlier == nil || b.spool != nil) {
		b.lost = b.store(b.pending[:count])
		if b.lost != nil {
			b.close()
		}
	}
	b.base, b.pending = b.base+count, b.pending[count:]
}

func (b *buffer) store(data []byte) error {
	if b.base+int64(len(data)) > maxSpoolBytes {
		return fmt.Errorf("it is over %d GiB, and is not a file", maxSpoolBytes>>30)
	}
	if b.spool == nil {
		spool, err := os.CreateTemp("", "heddle-stdin-")
		if err != nil {
			return err
		}
		b.spool, b.earlier = spool, spool
		// Without a name, it goes however this process ends.
		if err := os.Remove(spool.Name()); err != nil {
			return err
		}
	}
	_, err := b.spool.Write(data)
	return err
}

func (b *buffer) close() {
	if b.spool != nil {
		_ = b.spool.Close() // It is not read again.
	}
	b.keeping, b.spool, b.earlier = false, nil, nil
}
