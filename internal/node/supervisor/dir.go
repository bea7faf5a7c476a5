package supervisor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/heddle-sched/heddle/internal/atomicfile"
)

const (
	recordFile       = "task.json"
	stateFile        = "state.json"
	socketLink       = "supervisor"
	acknowledgedFile = "acknowledged"
)

// Dir is one task's directory. Only the agent's account may enter it.
type Dir string

// Path returns the path of a file in the directory.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// State reads the task's stored state. Until it has an Exit, the news of a Link may be ahead of it.
// An end in the record comes first, then one in the state's own file, and then any damage to either.
func (d Dir) State() (state State, err error) {
	record, recordErr := os.ReadFile(d.Path(recordFile))
	if at := bytes.LastIndexByte(record, '\n'); at >= 0 && at+1 < len(record) {
		var end State
		if recordErr = d.decode(recordFile, record[at+1:], &end); recordErr == nil {
			return end, nil
		}
	}
	err = d.Load(stateFile, &state)
	if state.Exit != nil {
		return state, err
	}
	return state, cmp.Or(unlessMissing(err), unlessMissing(recordErr))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// appendEnd adds the last state to the record. That needs no new file, which is the dearest part
// of a short task, and so seldom any room on the disk. It may be tried again after an error.
func (d Dir) appendEnd(state *State) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return writeFile(d.Path(recordFile), syscall.O_APPEND, append([]byte{'\n'}, data...))
}

// LoadRecord reads what was given to Create.
func (d Dir) LoadRecord(record any) error {
	data, err := os.ReadFile(d.Path(recordFile))
	if err != nil {
		return err
	}
	data, _, _ = bytes.Cut(data, []byte{'\n'})
	return d.decode(recordFile, data, record)
}

// Conclude records the end of a task that has no supervisor to do so.
func (d Dir) Conclude(exit *Exit) error { return d.Store(stateFile, State{Exit: exit}, true) }

// Acknowledge notes that the manager has recorded the task's end.
func (d Dir) Acknowledge() error {
	// A second name for a file costs the disk less than a new one.
	if os.Link(d.Path(recordFile), d.Path(acknowledgedFile)) == nil {
		return nil
	}
	return os.WriteFile(d.Path(acknowledgedFile), nil, 0o600)
}

// IsAcknowledged reports whether Acknowledge has been called.
func (d Dir) IsAcknowledged() bool { return exists(d.Path(acknowledgedFile)) }

// exists is true if that cannot be told.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Load reads a JSON file of the directory.
func (d Dir) Load(name string, value any) error {
	data, err := os.ReadFile(d.Path(name))
	if err != nil {
		return err
	}
	return d.decode(name, data, value)
}

func (d Dir) decode(name string, data []byte, value any) error {
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", d.Path(name), err)
	}
	return nil
}

// Store replaces a JSON file of the directory in one step. Unless it is to be durable, a loss of
// power may leave it damaged.
func (d Dir) Store(name string, value any, durable bool) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if durable {
		return atomicfile.Write(d.Path(name), data, 0o600)
	}
	draft := d.Path("." + name + "." + strconv.FormatUint(rand.Uint64(), 36))
	err = writeFile(draft, syscall.O_TRUNC, data)
	if err == nil {
		err = os.NewSyscallError("rename", syscall.Rename(draft, d.Path(name)))
	}
	if err != nil {
		_ = os.Remove(draft) // It may never have been made.
	}
	return err
}

// Create makes the directory, with the agent's record, which a crash may leave damaged.
func (d Dir) Create(record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if os.Mkdir(string(d), 0o700) != nil { // It may exist, or the one above it may have been deleted.
		if err := os.MkdirAll(string(d), 0o700); err != nil {
			return err
		}
	}
	return writeFile(d.Path(recordFile), syscall.O_TRUNC, data)
}

func writeFile(path string, flag int, data []byte) error {
	file, err := openPlain(path, syscall.O_WRONLY|syscall.O_CREAT|flag)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// openPlain takes a third of the system calls of os.OpenFile, which offers each file to the poller.
func openPlain(path string, flag int) (*os.File, error) {
	fd, err := syscall.Open(path, flag|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// syncRecord makes the record outlast a loss of power.
func (d Dir) syncRecord() error {
	file, err := os.Open(d.Path(recordFile))
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), atomicfile.SyncDir(string(d)), atomicfile.SyncDir(filepath.Dir(string(d))))
}
