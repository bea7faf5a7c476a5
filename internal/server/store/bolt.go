package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/heddle-sched/heddle/internal/atomicfile"
)

const boltBucket = "heddle"

// boltBackend keeps the rows in one bucket of a file. The file's lock keeps other processes out, so
// leadership only has to keep this process's terms apart.
type boltBackend struct {
	dir     string
	db      *bbolt.DB
	leading chan struct{}
	address atomic.Pointer[string]
}

func openBolt(options Options) (*boltBackend, error) {
	dir := options.Dir
	if dir == "" {
		return nil, errors.New("neither a state directory nor an etcd endpoint is given")
	}
	if err := checkUnmarked(dir); err != nil && !options.ToRestore {
		return nil, err
	}
	b := &boltBackend{dir: dir, leading: make(chan struct{}, 1)}
	_, err := os.Stat(filepath.Join(dir, stateFile))
	if options.MustExist && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", b, ErrNoState)
	}
	b.db, err = openStateFile(dir, options.Program)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return b, nil
}

func (b *boltBackend) String() string { return "state directory " + b.dir }

// bbolt has no limits of its own to speak of. Pieces are small because it keeps up to four rows in a
// leaf whatever their size, and writes them all again when one changes: so would every commit after a large one.
func (b *boltBackend) limits() limits { return limits{ops: 2048, bytes: 4 << 20, piece: 32 << 10} }

func (b *boltBackend) read(_ context.Context, rows span, each func(string, []byte) error) error {
	return inBucket(b.db.View, func(bucket *bbolt.Bucket) error {
		cursor := bucket.Cursor()
		row, value := cursor.First()
		if rows.from != "" {
			row, value = cursor.Seek([]byte(rows.from))
		}
		for ; row != nil && (rows.to == "" || string(row) < rows.to); row, value = cursor.Next() {
			if err := each(string(row), value); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *boltBackend) create(ctx context.Context, row string, value []byte) (stored []byte, err error) {
	// Look first: a full disk must not stop a read.
	err = b.read(ctx, span{row, row + "\x00"}, func(_ string, found []byte) error {
		stored = append([]byte{}, found...)
		return nil
	})
	if err != nil || stored != nil {
		return stored, err
	}
	err = inBucket(b.db.Update, func(bucket *bbolt.Bucket) error {
		stored = bytes.Clone(bucket.Get([]byte(row)))
		if stored != nil {
			return nil
		}
		stored = value
		return bucket.Put([]byte(row), value)
	})
	return stored, err
}

func (b *boltBackend) lead(ctx context.Context, address string, _ func(rowReader)) (writer, error) {
	select {
	case b.leading <- struct{}{}:
		b.address.Store(&address)
		return b, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *boltBackend) leader(context.Context) (string, error) {
	if address := b.address.Load(); address != nil {
		return *address, nil
	}
	return "", nil
}

func (b *boltBackend) write(_ context.Context, ops []op) error {
	return inBucket(b.db.Update, func(bucket *bbolt.Bucket) error {
		for _, o := range ops {
			if err := applyToBucket(bucket, o); err != nil {
				return err
			}
		}
		return nil
	})
}

func applyToBucket(bucket *bbolt.Bucket, o op) error {
	if o.value != nil {
		return bucket.Put([]byte(o.row), o.value)
	}
	if o.end == "" {
		return bucket.Delete([]byte(o.row))
	}
	// A cursor skips rows if they are deleted under it, so list them first.
	var rows [][]byte
	cursor := bucket.Cursor()
	for row, _ := cursor.Seek([]byte(o.row)); row != nil && string(row) < o.end; row, _ = cursor.Next() {
		rows = append(rows, row)
	}
	for _, row := range rows {
		if err := bucket.Delete(row); err != nil {
			return err
		}
	}
	return nil
}

// rebuild copies the rows to a new file: a damaged name is out of order, where no search finds it.
func (b *boltBackend) rebuild(ctx context.Context) error {
	rows := map[string][]byte{}
	err := b.read(ctx, span{}, func(row string, value []byte) error {
		// A damaged name may now be that of a valid row.
		if _, valid := unseal(row, rows[row]); !valid && row != "" {
			rows[row] = append([]byte{}, value...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	rebuilt, err := draftStateFile(filepath.Join(b.dir, stateFile), rows, (*atomicfile.Draft).Commit)
	if err != nil {
		return err
	}
	b.db, rebuilt = rebuilt, b.db
	return rebuilt.Close()
}

func (b *boltBackend) takeCopy() rowReader { return nil }

func (b *boltBackend) deposed() <-chan struct{} { return nil }

func (b *boltBackend) release() {
	b.address.Store(nil)
	<-b.leading
}

func (b *boltBackend) close() error { return b.db.Close() }
