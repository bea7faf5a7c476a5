// Package watch follows one file, however it is replaced, and knows whether it is being written.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// pollInterval is how soon a change is noticed where the system sends no event for it, as on a
// network file system, or when a directory further up is swapped.
const pollInterval = time.Second

// File is a path that may be rewritten, renamed over, deleted, or pointed elsewhere by a symlink.
type File struct {
	path    string
	writers writers
}

// New returns the file at an absolute path, which need not exist. The caller closes it.
func New(path string) *File { return &File{path: path} }

// Close frees what Run took.
func (f *File) Close() { f.writers.close() }

// Content is a file at one instant.
type Content struct {
	Data []byte
	// Open means that someone has the file open for writing, so that more may be on its way. Only
	// Linux can tell, and only of writers on this machine.
	Open bool
	// Changed is when the file was last written or put in place, whatever times a copy has preserved.
	Changed time.Time
}

// Read stops just past the size of the largest YAML document.
func (f *File) Read() (Content, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	var info unix.Stat_t
	err = unix.Fstat(int(file.Fd()), &info)
	if err == nil && info.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errors.New("not a regular file")
	}
	if err != nil {
		return Content{}, &fs.PathError{Op: "read", Path: f.path, Err: err}
	}
	// A writer may finish during the read, or begin during it.
	before := f.writers.have(file)
	data, err := yamldoc.ReadAll(file)
	return Content{Data: data, Open: before || f.writers.have(file), Changed: time.Unix(info.Ctim.Unix())}, err
}

// Run signals on changed, without waiting, at the start and whenever the file may have changed,
// until ctx ends. If the system will not send events, it tells degraded why, and only polls.
func (f *File) Run(ctx context.Context, changed chan<- struct{}, degraded func(error)) {
	follower := follower{file: f, degraded: degraded}
	var events <-chan fsnotify.Event
	var faults <-chan error
	if watcher, err := fsnotify.NewWatcher(); err != nil {
		degraded(err)
	} else {
		defer watcher.Close()
		follower.watcher, events, faults = watcher, watcher.Events, watcher.Errors
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for suspect := true; ; {
		if follower.follow() || suspect {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		suspect = follower.await(ctx, events, faults, poll.C)
		if ctx.Err() != nil {
			return
		}
	}
}

// follower keeps watches on the directories of a path, and of what it resolves to. A watch on the
// file itself would be lost when an editor renames another over it.
type follower struct {
	file     *File
	watcher  *fsnotify.Watcher
	degraded func(error)
	warned   bool
	// target is the path with its symlinks resolved, and info what was there; nil if nothing was.
	target string
	info   fs.FileInfo
}

// await waits for a cause to look again, and reports whether it concerns the file itself, whose
// content can change with neither its size nor its time doing so.
func (f *follower) await(ctx context.Context, events <-chan fsnotify.Event, faults <-chan error, poll <-chan time.Time) bool {
	for {
		select {
		case event := <-events:
			name := filepath.Clean(event.Name)
			if own := name == f.file.path || name == f.target; own || !event.Has(fsnotify.Write) {
				return own
			}
		case err := <-faults:
			return err != nil // Events were lost, and any of them may have been the file's.
		case <-poll:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// follow moves the watches to where the path leads now, and reports whether the file there
// differs from the last.
func (f *follower) follow() bool {
	if target, err := filepath.EvalSymlinks(f.file.path); err == nil {
		f.target = target
	}
	directories := []string{filepath.Dir(f.file.path)}
	if f.target != "" {
		directories = append(directories, filepath.Dir(f.target))
		f.file.writers.watch(f.target)
	}
	if f.watcher != nil {
		f.watch(directories)
	}
	before := f.info
	f.info, _ = os.Stat(f.file.path) // Read reports the error.
	if before == nil || f.info == nil {
		return (before == nil) != (f.info == nil)
	}
	return !os.SameFile(before, f.info) || before.Size() != f.info.Size() ||
		!before.ModTime().Equal(f.info.ModTime()) || before.Mode() != f.info.Mode()
}

func (f *follower) watch(directories []string) {
	watched := f.watcher.WatchList()
	for _, directory := range watched {
		if !slices.Contains(directories, directory) {
			_ = f.watcher.Remove(directory) // It may have gone already.
		}
	}
	for _, directory := range directories {
		if slices.Contains(watched, directory) {
			continue
		}
		if err := f.watcher.Add(directory); err != nil && !errors.Is(err, fs.ErrNotExist) && !f.warned {
			f.warned = true
			f.degraded(fmt.Errorf("watch %s: %w", directory, err))
		}
	}
}
