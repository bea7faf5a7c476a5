package store

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"
)

func TestCommitsWaitForCheckpointsThatFallBehind(t *testing.T) {
	t.Parallel()
	const commits, records, bound = 60, 8, 1000
	s := mustOpen(t, Options{Dir: t.TempDir()})
	s.checkpointPolicy = checkpointPolicy{bytes: bound, entries: commits, every: time.Hour}
	term := mustLead(t, s)
	term.limits.ops = 2 // A checkpoint takes a transaction for each record, and a commit only one.

	want, longest := model{}, 0
	for i := range commits {
		var changes []Change
		for j := range records {
			changes = append(changes, Change{Key(fmt.Sprintf("k/%d/%d", i, j)), noise(byte(j), 50)})
		}
		check(t, term.Commit(t.Context(), changes))
		want = want.with(changes)
		term.mu.Lock()
		longest = max(longest, term.journalBytes)
		term.mu.Unlock()
	}
	wantState(t, term, want)
	if longest > (journalSlack+1)*bound {
		t.Errorf("the journal grew to %d bytes, with checkpoints due at %d", longest, bound)
	}
}

// A counted writer notes the largest transaction.
type counted struct {
	writer
	ops, trims int
}

func (c *counted) write(ctx context.Context, ops []op) error {
	if ops[0].row == journalSpace {
		c.trims++
	}
	c.ops = max(c.ops, len(ops))
	return c.writer.write(ctx, ops)
}

func TestACheckpointTakesSmallStepsUntilItFallsBehind(t *testing.T) {
	t.Parallel()
	const commits, records = 40, 10
	for bound, want := range map[int]struct{ ops, trims int }{2 * commits: {8, 5}, commits / 2: {64, 1}} {
		term := mustLead(t, mustOpen(t, Options{Dir: t.TempDir()}))
		state := model{}
		for i := range commits {
			var changes []Change
			for j := range records {
				changes = append(changes, Change{Key(fmt.Sprintf("k/%d/%d", i, j)), noise(byte(j), 50)})
			}
			check(t, term.Commit(t.Context(), changes))
			state = state.with(changes)
		}
		seen := &counted{writer: term.writer}
		// This term has no goroutine that would checkpoint too.
		alone := &Term{
			writer: seen, limits: limits{ops: 64, bytes: 1 << 20, piece: 1 << 10}, checkpointPolicy: checkpointPolicy{bytes: 1 << 20, entries: bound},
			ctx: term.ctx, end: term.end, writing: term.writing, contents: term.snapshot(), journalBytes: term.journalBytes,
		}
		check(t, alone.foldOldest(alone.snapshot(), commits, alone.stepLimits))
		if seen.ops != want.ops || seen.trims != want.trims {
			t.Errorf("with %d entries of %d, the largest step has %d ops and the trim takes %d, want %v", commits, bound, seen.ops, seen.trims, want)
		}
		wantState(t, alone, state)
	}
}

func TestASmallCommitDoesNotWriteALargeOneAgain(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, Options{Dir: t.TempDir()})
	term := mustLead(t, s)
	allocated := func() int64 { return new(s.backend.(*boltBackend).db.Stats()).TxStats.GetPageAlloc() }
	check(t, term.Commit(t.Context(), []Change{{"large", noise(1, 4<<20)}}))
	before := allocated()
	check(t, term.Commit(t.Context(), []Change{{"small", noise(1, 10)}}))
	if written := allocated() - before; written > 256<<10 {
		t.Errorf("a commit of 10 bytes wrote %d", written)
	}
}

func TestALongWriteOnceRecordIsRestoredWhole(t *testing.T) {
	t.Parallel()
	from, to := mustOpen(t, Options{Dir: t.TempDir()}), mustOpen(t, Options{Dir: t.TempDir()})
	value := noise(1, maxOnceSize)
	_, err := from.PutOnce(t.Context(), "long", value)
	check(t, err)
	backup, err := from.Backup(t.Context())
	check(t, err)
	check(t, to.Restore(t.Context(), backup, false))
	found, err := to.ListOnce(t.Context(), "")
	if check(t, err); !bytes.Equal(found["long"], value) {
		t.Errorf("it has %d bytes of %d", len(found["long"]), len(value))
	}
}
