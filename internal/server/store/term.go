package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heddle-sched/heddle/internal/rpc/position"
)

// A Term is one period of leadership. Since nothing else writes meanwhile, it keeps a copy of the
// back end's contents, and never reads them again.
type Term struct {
	writer           writer
	limits           limits
	checkpointPolicy checkpointPolicy
	damage           error

	ctx      context.Context // its cause is why the term ended
	end      context.CancelCauseFunc
	due      chan struct{} // a checkpoint is wanted
	resign   func()
	resigned chan struct{}
	released chan struct{}

	// committing is held for a whole commit, and writing for one transaction. They are channels
	// because those are fair: a commit waits for one of a checkpoint's transactions, no more.
	committing, writing chan struct{}

	// Track sets these.
	position atomic.Pointer[position.Position]
	stored   func(position.Position)

	mu           sync.Mutex
	contents     contents
	journalBytes int
	// trimmed is closed when the journal is next trimmed. It is nil while no commit waits for that.
	trimmed chan struct{}
}

func (s *Store) begin(ctx context.Context, address string, prepare Prepare) (*Term, error) {
	var last *Preview
	var preview func(rowReader)
	if prepare != nil {
		preview = func(rows rowReader) {
			last = nil // It may be large.
			if rows != nil {
				last = newPreview(ctx, rows, prepare)
			}
		}
	}
	w, err := s.backend.lead(ctx, address, preview)
	if err != nil {
		return nil, err
	}
	m, err := s.readAsLeader(ctx, w, last)
	if err != nil {
		w.release()
		return nil, err
	}
	t := &Term{
		writer: w, limits: s.backend.limits(), checkpointPolicy: s.checkpointPolicy, damage: m.damaged(), contents: m.contents,
		due: make(chan struct{}, 1), committing: make(chan struct{}, 1), writing: make(chan struct{}, 1),
		resigned: make(chan struct{}), released: make(chan struct{}),
	}
	if last != nil && m == last.image {
		last.use()
	} else {
		t.contents.folded = m.fold(nil, "")
	}
	t.resign = sync.OnceFunc(func() { close(t.resigned) })
	t.ctx, t.end = context.WithCancelCause(context.Background())
	for _, e := range m.journal {
		t.journalBytes += len(e)
	}
	return t, nil
}

// readAsLeader reads the state, and clears away a commit that was cut short. The preview may be nil.
func (s *Store) readAsLeader(ctx context.Context, w writer, preview *Preview) (*image, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deposed := w.deposed()
	go func() {
		select {
		case <-deposed:
			cancel(ErrDeposed)
		case <-ctx.Done():
		}
	}()
	rows := w.takeCopy()
	if rows == nil {
		rows = s.backend
	}
	m, err := preview.imageOf(ctx, rows)
	if err == nil && m.restoring {
		return nil, errHalfRestored
	}
	if err == nil && len(m.damage) == 0 {
		err = s.backend.verify()
	}
	if err == nil && m.torn && len(m.damage) == 0 {
		err = w.write(ctx, []op{rowSpan(journalRow(m.next())).delete()})
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return m, err
}

// run lasts as long as the term, and lets go of leadership however it ends.
func (t *Term) run(closing <-chan struct{}) {
	defer close(t.released)
	stop := make(chan struct{})
	var checkpoints sync.WaitGroup
	checkpoints.Go(func() { t.keepCheckpointing(stop) })
	select {
	case <-t.writer.deposed():
		t.end(ErrDeposed)
	case <-t.ctx.Done():
	case <-t.resigned:
	case <-closing:
	}
	if t.limits.shared {
		t.end(ErrResigned)
	}
	close(stop)
	checkpoints.Wait()
	t.committing <- struct{}{}
	if t.Err() == nil {
		// Nobody is waiting to lead, so leave no journal. If this fails, the journal is still there.
		t.end(orResigned(t.checkpoint()))
	}
	t.writer.release()
}

func orResigned(err error) error {
	if err != nil {
		return fmt.Errorf("%w, and the last checkpoint failed: %w", ErrResigned, err)
	}
	return ErrResigned
}

// Load calls each for every key under the prefix, in key order, with the values as they were when
// it began. A value may be kept, but not changed. If anything in the store is damaged, Load calls
// nothing and returns a *DamagedError that names all of it.
func (t *Term) Load(ctx context.Context, prefix Key, each func(Key, []byte) error) error {
	if err := t.usable(ctx); err != nil {
		return err
	}
	return t.snapshot().load(prefix, each)
}

// Commit makes all of the changes or none, in order, and returns once they are durable. It is safe
// for concurrent use. Any error ends the term, and the next term may or may not find the changes.
func (t *Term) Commit(ctx context.Context, changes []Change) error {
	if err := t.commit(ctx, changes); err != nil {
		t.end(err)
		return t.Err()
	}
	return nil
}

func (t *Term) commit(ctx context.Context, changes []Change) error {
	if err := t.usable(ctx); err != nil || len(changes) == 0 {
		return err
	}
	for _, change := range changes {
		if err := change.Key.check(); err != nil {
			return err
		}
	}
	e := encodeEntry(changes)
	defer context.AfterFunc(ctx, func() { t.end(context.Cause(ctx)) })()
	if err := t.awaitRoom(); err != nil {
		return err
	}
	if err := t.acquire(t.committing); err != nil {
		return err
	}
	defer func() { <-t.committing }()

	row := journalRow(t.snapshot().next())
	if err := t.writeCommit(t.limits.appendPut(nil, row, sealInPlace(row, e))); err != nil {
		return fmt.Errorf("writing the state: %w", err)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.contents.journal, t.contents.folded = append(t.contents.journal, e), nil
	t.journalBytes += len(e)
	if t.overdue() {
		t.askForCheckpoint()
	}
	return nil
}

func (t *Term) write(ctx context.Context, ops []op) error {
	if err := t.acquire(t.writing); err != nil {
		return err
	}
	defer func() { <-t.writing }()
	if err := t.Err(); err != nil {
		return err
	}
	err := t.writer.write(ctx, ops)
	if err != nil {
		// Before anything else is written: it is unknown whether these ops were.
		t.end(fmt.Errorf("writing the state: %w", err))
	}
	return err
}

func (t *Term) acquire(lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-t.ctx.Done():
		return t.Err()
	}
}

func (t *Term) usable(ctx context.Context) error {
	for _, err := range []error{t.damage, t.Err(), ctx.Err()} {
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Term) snapshot() contents {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.contents
	c.journal = slices.Clip(c.journal)
	return c
}

// Done is closed when the term has ended.
func (t *Term) Done() <-chan struct{} { return t.ctx.Done() }

// Err says why the term ended, and is nil until it has.
func (t *Term) Err() error { return context.Cause(t.ctx) }

// Resign ends the term, and returns when another may lead. It may be called more than once.
func (t *Term) Resign() {
	t.resign()
	<-t.released
}
