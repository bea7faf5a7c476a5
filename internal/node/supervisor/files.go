package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// openTimeout gives up on a file server that does not answer.
const openTimeout = time.Minute

// OutputFile gets a copy of one of a task's streams.
type OutputFile struct {
	// Path is absolute, or empty for none.
	Path string
	// Heading, if set, is a line that is added to what the file holds. Otherwise the file is emptied.
	Heading string
}

// outputFiles are the files of one task. They are opened and written with the rights of its account
// alone, so that permissions and quotas hold, and by one goroutine, which owns all but work.
type outputFiles struct {
	work  chan func()
	done  chan struct{}
	files [2]*os.File
	// failure is the first, after which nothing more is written.
	failure error
}

// openOutputFiles returns nil if the task has none. Otherwise the caller calls close.
func openOutputFiles(spec *Spec, umask fs.FileMode) (*outputFiles, error) {
	if spec.Files == [2]OutputFile{} {
		return nil, nil //nolint:nilnil // Most tasks have none.
	}
	if spec.Umask != nil {
		umask = *spec.Umask
	}
	f := &outputFiles{work: make(chan func()), done: make(chan struct{})}
	opened := make(chan error, 1)
	go func() {
		defer close(f.done)
		err := spec.Account.onThisThread(func() {
			opened <- f.open(spec.Files, umask)
			for write := range f.work {
				write()
			}
			for _, file := range f.files {
				if file != nil {
					f.failure = cmp.Or(f.failure, file.Close())
				}
			}
		})
		if err != nil {
			opened <- err
		}
	}()
	var err error
	select {
	case err = <-opened:
	case <-time.After(openTimeout):
		err = fmt.Errorf("the file system gave no answer within %s", openTimeout)
	}
	if err != nil {
		close(f.work)
		return nil, cannotRun{fmt.Errorf("cannot write its output: %w", err)}
	}
	return f, nil
}

// cannotRun is a failure to start that is the job's own fault, and would be the same on any node.
type cannotRun struct{ error }

func (f *outputFiles) open(wanted [2]OutputFile, umask fs.FileMode) (err error) {
	for stream, w := range wanted {
		if w.Path == "" || w.Path == os.DevNull {
			continue
		}
		f.files[stream], err = createOutput(w.Path, umask)
		if err != nil {
			return err
		}
		if Stream(stream) == Stdout || w.Path != wanted[Stdout].Path {
			err = prepareOutput(f.files[stream], w.Heading)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// createOutput sets the mode of a new file itself, since a process has one umask for all its tasks.
func createOutput(path string, umask fs.FileMode) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_APPEND | syscall.O_NONBLOCK | syscall.O_NOCTTY // A named pipe must not hold it up.
	if err := makeParents(filepath.Dir(path), umask); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, flags|os.O_CREATE|os.O_EXCL, 0o666&^umask)
	if errors.Is(err, fs.ErrExist) {
		return os.OpenFile(path, flags|os.O_CREATE, 0o666&^umask) // It may be a link to a file that is still to be made.
	} else if err == nil {
		widen(path, 0o666&^umask)
	}
	return file, err
}

func makeParents(dir string, umask fs.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return nil //nolint:nilerr // To open the file says what else is wrong.
	}
	if err := makeParents(filepath.Dir(dir), umask); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o777&^umask)
	if err == nil {
		widen(dir, 0o777&^umask)
	} else if !errors.Is(err, fs.ErrExist) { // Another task may have been first.
		return err
	}
	return nil
}

// widen gives back the permissions that the supervisor's own umask took away.
func widen(path string, permissions fs.FileMode) {
	if info, err := os.Stat(path); err == nil && info.Mode()&permissions != permissions {
		_ = os.Chmod(path, info.Mode()|permissions) // Some file systems have no modes.
	}
}

func prepareOutput(file *os.File, heading string) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file", file.Name())
	case heading == "":
		return file.Truncate(0)
	case info.Size() > 0:
		heading = "\n" + heading // The last attempt may have ended within a line.
	}
	_, err = file.WriteString(heading + "\n")
	return err
}

// write returns once the data is written, so the task goes no faster than its file.
func (f *outputFiles) write(stream Stream, data []byte) {
	if f == nil || f.files[stream] == nil {
		return
	}
	f.work <- func() {
		if f.failure == nil {
			_, f.failure = f.files[stream].Write(data)
		}
	}
	f.work <- func() {}
}

// close fails a task that has succeeded, if its files are not whole.
func (f *outputFiles) close(exit *Exit) {
	if f == nil {
		return
	}
	close(f.work)
	<-f.done
	if f.failure != nil && exit.Outcome == model.Succeeded {
		// Everyone may read this, so it does not name the file.
		exit.Outcome, exit.Message = model.Failed, fmt.Sprintf("its output file is incomplete: %v", cmp.Or(errors.Unwrap(f.failure), f.failure))
	}
}

// ownUmask must be called before anything else could create a file.
func ownUmask() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}
