package store

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

var crashes = flag.Int("crashes", 30, "how many times the crash test fails each back end")

var errInjected = errors.New("injected failure")

// A flaky back end has tiny limits, and fails one write, before or after it takes effect.
type flaky struct {
	backend
	writer

	mu sync.Mutex
	// fuse counts down the writes to the one that fails. At 0, none does.
	fuse     int
	takeHold bool
	written  []op
}

func openFlaky(t *testing.T, options Options) (*Store, *flaky) {
	t.Helper()
	f := &flaky{backend: mustOpen(t, options).backend}
	s, err := open(t.Context(), f, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s, f
}

func (f *flaky) limits() limits {
	return limits{ops: 4, bytes: 200, piece: 64, shared: f.backend.limits().shared}
}

func (f *flaky) close() error { return nil }

func (f *flaky) lead(ctx context.Context, address string, preview func(rowReader)) (_ writer, err error) {
	w, err := f.backend.lead(ctx, address, preview)
	f.writer = w
	return f, err
}

func (f *flaky) failAt(write int, takeHold bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fuse, f.takeHold = write, takeHold
}

func (f *flaky) write(_ context.Context, ops []op) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(ops) > f.limits().ops {
		return fmt.Errorf("a transaction has %d ops", len(ops))
	}
	f.written = append(f.written, ops...)
	f.fuse--
	if f.fuse == 0 && !f.takeHold {
		return errInjected
	}
	err := f.writer.write(context.Background(), ops)
	if err == nil && f.fuse == 0 {
		return errInjected
	}
	return err
}

func randomChanges(random *rand.Rand) []Change {
	changes := make([]Change, 1+random.IntN(5))
	for i := range changes {
		// Some keys start with others, and some values fill their last piece exactly.
		changes[i].Key = Key(fmt.Sprint("k/", random.IntN(14)))
		if sizes := []int{0, 10, 10, 60, 61, 124, 300}; random.IntN(3) > 0 {
			changes[i].Value = noise(byte(random.IntN(3)), sizes[random.IntN(len(sizes))])
		}
	}
	return changes
}

func TestACrashAtAnyWriteLosesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		random := rand.New(rand.NewPCG(1, 2))
		s, back := openFlaky(t, options)
		// The state is as acknowledged, or has all of the one commit that failed as well.
		acknowledged, doubtful := model{}, model{}
		for crash := range *crashes {
			s.checkpointPolicy.entries = 1 + random.IntN(6)
			back.failAt(1+random.IntN(25), random.IntN(2) == 0)
			term, err := s.Lead(t.Context(), "leader:1")
			if errors.Is(err, errInjected) {
				continue
			}
			check(t, err)
			found := load(t, term, "")
			if !found.equal(acknowledged) && !found.equal(doubtful) {
				t.Fatalf("after crash %d the state is\n%x\nwant\n%x\nor\n%x", crash, found, acknowledged, doubtful)
			}
			for acknowledged = found; ; acknowledged = doubtful {
				changes := randomChanges(random)
				doubtful = acknowledged.with(changes)
				if err := term.Commit(t.Context(), changes); err != nil {
					wantError(t, err, errInjected)
					break
				}
			}
			term.Resign()
		}
	})
}

func TestKeysThatComeAndGoAreNeverRecords(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s, back := openFlaky(t, options)
		term := mustLead(t, s)
		check(t, term.Commit(t.Context(), []Change{{"brief", []byte("1")}, {"lasting", []byte("1")}}))
		check(t, term.Commit(t.Context(), []Change{{"brief", nil}, {"lasting", []byte("2")}}))
		check(t, term.checkpoint())
		var touched []string
		for _, o := range back.written {
			if strings.HasPrefix(o.row, recordSpace) {
				touched = append(touched, o.row)
			}
		}
		if fmt.Sprint(touched) != "[record/lasting]" {
			t.Errorf("the checkpoint wrote %q", touched)
		}
	})
}

func TestACheckpointUnderLoadSkipsKeysThatHaveChangedSince(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		s.checkpointPolicy.entries = 2
		term := mustLead(t, s)
		check(t, term.Commit(t.Context(), []Change{{"brief", []byte("1")}, {"lasting", []byte("1")}}))
		check(t, term.Commit(t.Context(), []Change{{"brief", nil}}))
		eventually(t, "a checkpoint", func() bool { return rowsOf(t, s.backend)[journalRow(1)] == nil })
		if rows := rowsOf(t, s.backend); rows["record/brief"] != nil || rows["record/lasting"] == nil || rows[journalRow(2)] == nil {
			t.Errorf("the rows are %q", rows)
		}
		abandon(term)
		wantState(t, mustLead(t, s), model{"lasting": []byte("1")})
	})
}

func TestTheJournalIsTrimmedInTheBackground(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		s.checkpointPolicy.bytes = 1000
		check(t, mustLead(t, s).Commit(t.Context(), []Change{{"a", noise(1, 1000)}}))
		eventually(t, "a checkpoint", func() bool {
			rows := rowsOf(t, s.backend)
			return rows["record/a"] != nil && rows[journalRow(1)] == nil
		})
	})
}
