// Package atomicfile replaces a file in one step, so that a reader sees the old content or the new,
// and never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file durably.
func Write(path string, content []byte, mode fs.FileMode) error {
	draft, err := New(path, mode)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Replace(content)
}

// Draft is a file's next content, under a hidden name beside it.
type Draft struct {
	*os.File
	path string
}

// New fails if path cannot be written. A symbolic link's target is what will be replaced. The caller
// calls Discard.
func New(path string, mode fs.FileMode) (*Draft, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("write %s: not a regular file", path)
	}
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:10])
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	if err != nil {
		return nil, err
	}
	return &Draft{File: file, path: path}, nil
}

// Replace writes the content and commits it.
func (d *Draft) Replace(content []byte) error {
	if _, err := d.Write(content); err != nil {
		return err
	}
	return d.Commit()
}

// Commit puts the draft in place, so that it outlasts a loss of power.
func (d *Draft) Commit() error {
	if err := d.Sync(); err != nil {
		return err
	}
	if err := d.CommitUnsynced(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(d.path))
}

// CommitUnsynced does not wait for the disk, so a loss of power may leave the file damaged.
func (d *Draft) CommitUnsynced() error {
	if err := d.Close(); err != nil {
		return err
	}
	return os.Rename(d.Name(), d.path)
}

// Discard removes the draft's own name. After a commit it has nothing to do.
func (d *Draft) Discard() {
	_ = d.Close()
	_ = os.Remove(d.Name())
}

// SyncDir makes a directory's entries durable, unless this process may not read the directory.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
