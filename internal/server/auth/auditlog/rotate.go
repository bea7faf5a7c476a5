package auditlog

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
)

const (
	maxFileBytes = 64 << 20
	// oldFiles is how many full files are kept, as PATH.1 and so on, newest first.
	oldFiles = 3
)

// rotatingFile appends to a path. It never rotates a pipe, a device or a link, such as /dev/stderr.
type rotatingFile struct {
	path  string
	limit int64
	file  *os.File
}

func (r *rotatingFile) open() (err error) {
	r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return err
}

func (r *rotatingFile) close() error {
	if r.file == nil {
		return nil
	}
	defer func() { r.file = nil }()
	return r.file.Close()
}

func (r *rotatingFile) write(data []byte) error {
	if info, err := os.Lstat(r.path); err == nil && info.Mode().IsRegular() && info.Size()+int64(len(data)) > r.limit {
		if err := r.rotate(); err != nil {
			return err
		}
	}
	if !r.isCurrent() {
		_ = r.close() // All that was written to it has been reported on.
		if err := r.open(); err != nil {
			return err
		}
	}
	_, err := r.file.Write(data)
	return err
}

// isCurrent is false once the open file has been moved or deleted, by rotate or by anyone else.
func (r *rotatingFile) isCurrent() bool {
	named, err := os.Stat(r.path)
	if err != nil || r.file == nil {
		return false
	}
	open, err := r.file.Stat()
	return err == nil && os.SameFile(named, open)
}

func (r *rotatingFile) rotate() error {
	for age := oldFiles; age > 0; age-- {
		newer := r.path
		if age > 1 {
			newer += "." + strconv.Itoa(age-1)
		}
		if err := os.Rename(newer, r.path+"."+strconv.Itoa(age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
