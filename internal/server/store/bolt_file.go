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
)

const stateFile = "state.db"

func openStateFile(dir string) (*bbolt.DB, error) {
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
	}
	if err != nil {
		return nil, err
	}
	db, err := openBoltFile(path)
	if err != nil {
		return nil, err
	}
	if err := guarded(func() error { return db.View(checkBounds) }); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// createStateFile makes the file under another name, so that a crash or a full disk cannot leave
// half of one.
func createStateFile(path string) error {
	db, err := newBoltFile(filepath.Dir(path))
	if err != nil {
		return err
	}
	draft := db.Path()
	defer os.Remove(draft)
	if err := db.Close(); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a process that got here first.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(syncDir(filepath.Dir(path)), syncDir(filepath.Dir(filepath.Dir(path))))
}

// replaceStateFile puts a new file with these rows in place of the old, and returns it, locked.
func replaceStateFile(dir string, rows map[string][]byte) (*bbolt.DB, error) {
	db, err := newBoltFile(dir)
	if err != nil {
		return nil, err
	}
	err = inBucket(db.Update, func(bucket *bbolt.Bucket) error {
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			if err := bucket.Put([]byte(row), rows[row]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = os.Rename(db.Path(), filepath.Join(dir, stateFile))
	}
	if err == nil {
		err = syncDir(dir)
	}
	if err != nil {
		os.Remove(db.Path())
		db.Close()
		return nil, err
	}
	return db, nil
}

// newBoltFile makes a file with an empty bucket, under a name of its own.
func newBoltFile(dir string) (*bbolt.DB, error) {
	file, err := os.CreateTemp(dir, stateFile+".new-*")
	if err != nil {
		return nil, err
	}
	file.Close()
	db, err := openBoltFile(file.Name())
	if err == nil {
		err = db.Update(func(tx *bbolt.Tx) error {
			_, err := tx.CreateBucket([]byte(boltBucket))
			return err
		})
		if err != nil {
			db.Close()
		}
	}
	if err != nil {
		os.Remove(file.Name())
		return nil, err
	}
	return db, nil
}

func openBoltFile(path string) (db *bbolt.DB, err error) {
	err = guarded(func() (err error) {
		// A timeout of zero would wait for the lock for ever. The array gives out the lowest free pages.
		// The map takes any, so it breaks up the runs that journal entries need, and the file keeps growing.
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Nanosecond, FreelistType: bbolt.FreelistArrayType})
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

func syncDir(path string) error {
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
			err = damagedFile("it is cut short, or a page points outside it")
		} else if cause != nil {
			err = damagedFile(cause)
		}
	}()
	return work()
}

func damagedFile(cause any) error {
	return fmt.Errorf("%s: %w (%.200s): move it away, and run 'heddle state restore' with a backup",
		stateFile, errDamagedFile, fmt.Sprint(cause))
}
