package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/heddle-sched/heddle/internal/atomicfile"
)

const stateFile = "state.db"

// pointsOutside is what a fault in the file's memory map means.
const pointsOutside = "it is cut short, or a page points outside it"

func openStateFile(dir, program string) (*bbolt.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, stateFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = createStateFile(path)
	case err == nil && info.Size() == 0:
		// bbolt would take it for a new one.
		err = damagedFile("it is empty")
	case err == nil && program != "":
		err = checkInChild(program, path)
	}
	if err != nil {
		return nil, err
	}
	return openBoltFile(path, false)
}

// createStateFile makes the file under another name, so that a crash or a full disk cannot leave
// half of one.
func createStateFile(path string) error {
	db, err := draftStateFile(path, nil, func(draft *atomicfile.Draft) error {
		// Unlike a rename, a link cannot replace the file of a process that got here first.
		if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return errors.Join(atomicfile.SyncDir(filepath.Dir(path)), atomicfile.SyncDir(filepath.Dir(filepath.Dir(path))))
	})
	if err != nil {
		return err
	}
	return db.Close()
}

// draftStateFile makes a file with these rows, has install put it at the path, and returns it, locked.
func draftStateFile(path string, rows map[string][]byte, install func(*atomicfile.Draft) error) (*bbolt.DB, error) {
	draft, err := atomicfile.New(path, 0o600)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	db, err := openBoltFile(draft.Name(), false)
	if err != nil {
		return nil, err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(boltBucket))
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			if err == nil {
				err = bucket.Put([]byte(row), rows[row])
			}
		}
		return err
	})
	if err == nil {
		err = install(draft)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func openBoltFile(path string, readOnly bool) (db *bbolt.DB, err error) {
	err = guarded(func() (err error) {
		// A timeout of zero would wait for the lock for ever. The array gives out the lowest free pages.
		// The map takes any, so it breaks up the runs that journal entries need, and the file keeps growing.
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{
			Timeout: time.Nanosecond, FreelistType: bbolt.FreelistArrayType, PreLoadFreelist: true, ReadOnly: readOnly,
		})
		return err
	})
	var errno syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w: is a server already running on it?", ErrInUse)
	case err != nil && !errors.As(err, &errno) && !errors.Is(err, errDamagedFile):
		return nil, damagedFile(err)
	}
	return db, err
}

// inBucket runs work in a transaction, which is the View or the Update of a file.
func inBucket(transact func(func(*bbolt.Tx) error) error, work func(*bbolt.Bucket) error) error {
	return guarded(func() error {
		return transact(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket([]byte(boltBucket))
			if bucket == nil {
				return damagedFile("it holds no state of Heddle's")
			}
			return work(bucket)
		})
	})
}

// guarded turns bbolt's answers to a damaged page, a panic or a fault in its memory map, into an error.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, fault := cause.(runtime.Error); fault {
			err = damagedFile(pointsOutside)
		} else if cause != nil {
			err = damagedFile(cause)
		}
	}()
	err = work()
	if errors.Is(err, bolterrors.ErrInvalidMapping) {
		return fmt.Errorf("%w: %w. Check the limit on address space (ulimit -v) and the free memory, and start the server again", errUnmapped, err)
	}
	return err
}

func damagedFile(cause any) error {
	return fmt.Errorf("%s: %w (%.200s): move it away, and run 'heddle state restore' with a backup",
		stateFile, errDamagedFile, fmt.Sprint(cause))
}
