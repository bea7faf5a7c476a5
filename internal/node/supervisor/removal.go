package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// OutputSize returns how many bytes of output are stored. What cannot be seen is not counted.
func (d Dir) OutputSize() (bytes int64) {
	for _, stream := range []Stream{Stdout, Stderr} {
		starts, _ := d.segments(stream)
		for _, start := range starts {
			if info, err := os.Stat(d.segment(stream, start)); err == nil {
				bytes += info.Size()
			}
		}
	}
	return bytes
}

func (d Dir) removalNote(stream Stream) string { return d.Path("removed-" + stream.String()) }

// RemoveOutput deletes the output of a task that has ended. Its readers are then told so.
func (d Dir) RemoveOutput() (err error) {
	for _, stream := range []Stream{Stdout, Stderr} {
		starts, listErr := d.segments(stream)
		err = errors.Join(err, listErr)
		for _, start := range starts {
			// Each file becomes the note, which so needs no room on the disk and is never late.
			note := d.removalNote(stream)
			err = errors.Join(err, cmp.Or(os.Rename(d.segment(stream, start), note), os.Truncate(note, 0)))
		}
	}
	return err
}

func (d Dir) checkNotRemoved(stream Stream) error {
	if _, err := os.Lstat(d.removalNote(stream)); err == nil {
		return fmt.Errorf("the %s of container %s was removed, to keep the node within its --total-output-limit", stream, filepath.Base(string(d)))
	}
	return nil
}
