package position

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// fileName is the file in a server's or an agent's directory.
const fileName = "last-seen"

// File keeps the latest position that a process has seen. It is safe for concurrent use.
type File struct {
	log *slog.Logger

	mu      sync.Mutex
	file    *os.File
	latest  Position
	failing bool
}

// Open reads the file in a directory, and makes an empty one if there is none. The caller calls Close.
func Open(dir string, log *slog.Logger) (*File, error) {
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	const limit = 256
	text, readErr := io.ReadAll(io.LimitReader(file, limit))
	latest, decodeErr := Decode(text)
	if err := cmp.Or(readErr, decodeErr); err != nil {
		_ = file.Close() // Nothing was written.
		return nil, fmt.Errorf("%s is damaged (%w): delete it, once you are sure that the cluster's state is the right one", file.Name(), err)
	}
	return &File{log: log, file: file, latest: latest}, nil
}

// Path returns the file's path.
func (f *File) Path() string { return f.file.Name() }

// Get returns the position.
func (f *File) Get() Position {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

// Set replaces the position. It runs at every commit, so it overwrites the line in place, within one
// sector, and waits for the disk only in a new epoch. A loss of power can leave an earlier position,
// which refuses no good state. For the same reason a failure is only logged.
func (f *File) Set(p Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p == f.latest {
		return
	}
	_, err := f.file.WriteAt(p.Encode(), 0)
	if err == nil && p.Epoch != f.latest.Epoch {
		err = f.file.Sync()
	}
	if err != nil && !f.failing {
		f.log.Warn("cannot record how far the cluster's state has come, so after a restart an older copy could go unnoticed", "error", err)
	}
	f.latest, f.failing = p, err != nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
