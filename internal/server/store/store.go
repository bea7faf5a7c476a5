// Package store keeps the server's state: an ordered key-value store with atomic commits of any
// size and one writer at a time, the same over bbolt and etcd.
//
// A back end offers only small transactions, a consistent read and leadership. Above it, a commit
// is one entry in a journal, and checkpoints fold the journal into one record for each key.
// docs/durability.md describes the layout.
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
)

// A Key names a record, readably, such as "app/12/job". It has 1 to 16,384 bytes, none of them NUL.
type Key string

// A Change sets a key's value. A nil Value deletes the key; an empty one is a value.
type Change struct {
	Key   Key
	Value []byte
}

// A Reader gives records in key order. A Term is one, and so is a Backup.
type Reader interface {
	Load(ctx context.Context, prefix Key, each func(Key, []byte) error) error
}

// Options say where the state is kept.
type Options struct {
	// Dir holds the bbolt file. It is not used when Etcd.Endpoints is set.
	Dir string
	// MustExist makes Open fail with ErrNoState where it would make an empty state.
	MustExist bool
	// ToRestore lets Open have a directory for which it would fail with ErrOnEtcd.
	ToRestore bool
	// Program, if set, is run with CheckCommand on a bbolt file before that is opened. Without it, some
	// kinds of damage crash this process.
	Program string
	Etcd    EtcdOptions
	Logger  *slog.Logger
}

// A Store is an open back end. Reading and writing records takes a Term.
type Store struct {
	backend          backend
	log              *slog.Logger
	checkpointPolicy checkpointPolicy

	closing context.Context
	close   context.CancelFunc
	mu      sync.Mutex // orders terms.Add before Close's wait
	terms   sync.WaitGroup
}

// Open opens the state, and makes an empty one if there is none. It refuses a newer format. A
// state directory is locked until Close, and Open fails at once with ErrInUse if it already is.
func Open(ctx context.Context, options Options) (*Store, error) {
	log := options.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	var b backend
	var err error
	if len(options.Etcd.Endpoints) > 0 {
		b, err = openEtcd(ctx, options.Etcd, log)
	} else {
		b, err = openBolt(options)
	}
	if err != nil {
		return nil, err
	}
	if options.MustExist {
		exists := false
		err := b.read(ctx, rowSpan(formatRow), func(string, []byte) error {
			exists = true
			return nil
		})
		if err != nil || !exists {
			return nil, errors.Join(fmt.Errorf("%s: %w", b, cmp.Or(err, ErrNoState)), b.close())
		}
	}
	return open(ctx, b, log)
}

func open(ctx context.Context, b backend, log *slog.Logger) (*Store, error) {
	format, err := b.create(ctx, formatRow, []byte(currentFormat))
	if err == nil {
		err = checkFormat(string(format))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", b, err), b.close())
	}
	s := &Store{backend: b, log: log, checkpointPolicy: defaultCheckpointPolicy()}
	s.closing, s.close = context.WithCancel(context.Background())
	return s, nil
}

// String says where the state is kept.
func (s *Store) String() string { return s.backend.String() }

// Close resigns the term, if there is one, and lets go of the back end.
func (s *Store) Close() error {
	s.mu.Lock()
	again := s.closing.Err() != nil
	s.close()
	s.mu.Unlock()
	s.terms.Wait()
	if again {
		return nil
	}
	return s.backend.close()
}

// PutOnce stores the value if the key has none, and returns the value that is stored. It needs no
// leadership. These write-once records are apart from those that a Term loads and commits.
func (s *Store) PutOnce(ctx context.Context, key Key, value []byte) ([]byte, error) {
	if err := key.check(); err != nil {
		return nil, err
	}
	if len(value) > maxOnceSize {
		return nil, fmt.Errorf("the write-once record %q has %d bytes, and the limit is %d", key, len(value), maxOnceSize)
	}
	if err := s.checkWhole(ctx); err != nil {
		return nil, err
	}
	row := onceSpace + string(key)
	sealed, err := s.backend.create(ctx, row, seal(row, value))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	stored, valid := unseal(row, sealed)
	if !valid {
		return nil, &DamagedError{Keys: []Key{nameOf(row)}, Cause: errChecksum}
	}
	return stored, nil
}

// ListOnce returns the write-once records under a prefix. It needs no leadership.
func (s *Store) ListOnce(ctx context.Context, prefix Key) (map[Key][]byte, error) {
	if err := s.checkWhole(ctx); err != nil {
		return nil, err
	}
	records := map[Key][]byte{}
	from := onceSpace + string(prefix)
	err := s.backend.read(ctx, span{from, from + "\xff"}, func(row string, sealed []byte) error {
		value, valid := unseal(row, bytes.Clone(sealed))
		if !valid {
			return &DamagedError{Keys: []Key{nameOf(row)}, Cause: errChecksum}
		}
		records[Key(row[len(onceSpace):])] = value
		return nil
	})
	return records, err
}

func (s *Store) checkWhole(ctx context.Context) error {
	if err := s.backend.read(ctx, rowSpan(restoringRow), func(string, []byte) error { return errHalfRestored }); err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	return nil
}

// Lead waits until this process is the one writer, and reads the state. The address is what Leader
// tells others. The context bounds the wait, not the term.
func (s *Store) Lead(ctx context.Context, address string) (*Term, error) {
	return s.LeadPrepared(ctx, address, nil)
}

// LeadPrepared is Lead, and calls prepare whenever the leader seems to have gone. No call is under
// way when it returns.
func (s *Store) LeadPrepared(ctx context.Context, address string, prepare Prepare) (*Term, error) {
	s.mu.Lock()
	if s.closing.Err() != nil {
		s.mu.Unlock()
		return nil, errClosed
	}
	s.terms.Add(1)
	s.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	for {
		term, err := s.begin(ctx, address, prepare)
		if err == nil {
			go func() {
				defer s.terms.Done()
				term.run(s.closing.Done())
			}()
			return term, nil
		}
		if ctx.Err() != nil || !errors.Is(err, ErrDeposed) {
			s.terms.Done()
			if s.closing.Err() != nil {
				return nil, errClosed
			}
			return nil, fmt.Errorf("%s: %w", s, err)
		}
		s.log.Warn("lost leadership while reading the state; campaigning again", "error", err)
	}
}

// Leader returns the address that the leader gave to Lead, or "" if there is no leader.
func (s *Store) Leader(ctx context.Context) (string, error) { return s.backend.leader(ctx) }
