package credfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteSecret replaces a file with one that only its owner can read. A reader sees the old content
// or the new, never a part.
func WriteSecret(path, content string) error {
	draft, err := NewDraft(path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Commit(content)
}

// Draft is WriteSecret in two steps, for a secret that should not be made unless it can be kept.
type Draft struct {
	path string
	file *os.File
}

// NewDraft fails if path cannot be written. The caller calls Discard.
func NewDraft(path string) (*Draft, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("write %s: not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	if err != nil {
		return nil, err
	}
	return &Draft{path: path, file: file}, nil
}

// Commit puts the content in place.
func (d *Draft) Commit(content string) error {
	_, err := d.file.WriteString(content)
	if err := errors.Join(err, d.file.Sync(), d.file.Close()); err != nil {
		return err
	}
	return os.Rename(d.file.Name(), d.path)
}

// Discard removes a draft that was not committed.
func (d *Draft) Discard() {
	_ = d.file.Close() // After Commit, neither has anything to do.
	_ = os.Remove(d.file.Name())
}
