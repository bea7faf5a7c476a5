package store

import (
	"bytes"
	"slices"
	"time"
)

// checkpointPolicy says when to fold the journal. The longer it grows, the more keys come and go without ever
// being written as records, and the more the next term has to replay.
type checkpointPolicy struct {
	bytes, entries int
	every          time.Duration
}

func defaultCheckpointPolicy() checkpointPolicy {
	return checkpointPolicy{bytes: 64 << 20, entries: 16384, every: time.Minute}
}

// recent counts the newest entries that fit in half of the bounds.
func (p checkpointPolicy) recent(journal []entry) (count int) {
	size := 0
	for _, e := range slices.Backward(journal) {
		size += len(e)
		if size > p.bytes/2 || count == p.entries/2 {
			break
		}
		count++
	}
	return count
}

// overdue needs t.mu.
func (t *Term) overdue() bool {
	return t.journalBytes >= t.checkpointPolicy.bytes || len(t.contents.journal) >= t.checkpointPolicy.entries
}

// journalSlack is how many times its bounds the journal may grow to while checkpoints fall behind.
const journalSlack = 3

// awaitRoom holds a commit back while the journal is too long, since that is kept in memory and is
// replayed by the next term. A commit is one write and its checkpoint many, so they can outrun it.
func (t *Term) awaitRoom() error {
	for {
		t.mu.Lock()
		full := t.journalBytes/journalSlack >= t.checkpointPolicy.bytes || len(t.contents.journal)/journalSlack >= t.checkpointPolicy.entries
		if full && t.trimmed == nil {
			t.trimmed = make(chan struct{})
		}
		trimmed := t.trimmed
		t.mu.Unlock()
		if !full {
			return nil
		}
		t.askForCheckpoint()
		select {
		case <-trimmed:
		case <-t.ctx.Done():
			return t.Err()
		}
	}
}

func (t *Term) askForCheckpoint() {
	select {
	case t.due <- struct{}{}:
	default:
	}
}

func (t *Term) keepCheckpointing(stop <-chan struct{}) {
	timer := time.NewTimer(t.checkpointPolicy.every)
	defer timer.Stop()
	for {
		var err error
		select {
		case <-stop:
			return
		case <-timer.C:
			now := t.snapshot()
			err = t.foldOldest(now, len(now.journal), t.stepLimits)
		case <-t.due:
			// Commits ask again and again while a checkpoint runs.
			t.mu.Lock()
			overdue := t.overdue()
			t.mu.Unlock()
			if !overdue {
				continue
			}
			// Under load the recent entries stay, so that a task that runs for a few seconds is never
			// written as a record, not even if it is running now.
			now := t.snapshot()
			err = t.foldOldest(now, len(now.journal)-t.checkpointPolicy.recent(now.journal), t.stepLimits)
		}
		if err != nil {
			return
		}
		timer.Reset(t.checkpointPolicy.every)
	}
}

// stepLimits bound a checkpoint's next transaction. A commit may have to wait for it, so it is an
// eighth of the largest. It doubles with each quarter by which the journal is over its bounds, since
// otherwise the checkpoint would fall so far behind that all commits wait.
func (t *Term) stepLimits() limits {
	t.mu.Lock()
	defer t.mu.Unlock()
	quarters := max(4*t.journalBytes/t.checkpointPolicy.bytes, 4*len(t.contents.journal)/t.checkpointPolicy.entries)
	step, halvings := t.limits, 3-min(max(quarters-4, 0), 3)
	step.ops, step.bytes = max(step.ops>>halvings, 2), step.bytes>>halvings
	return step
}

// checkpoint folds the whole journal as fast as it can, for when no commit will come.
func (t *Term) checkpoint() error {
	now := t.snapshot()
	return t.foldOldest(now, len(now.journal), func() limits { return t.limits })
}

// foldOldest folds some entries into the records, and then trims them. It can stop anywhere: until
// the trim, the journal overrides every record that is touched. An error has ended the term.
func (t *Term) foldOldest(old contents, entries int, step func() limits) error {
	if entries == 0 || t.damage != nil {
		return nil
	}
	recent := old.journal[entries:]
	old.journal = old.journal[:entries]
	changes := old.fold(recent, "")
	batch := markedBatch{term: t, step: step, mark: mark{old.trimmed, uint64(len(old.records))}}
	records := make([]record, 0, len(old.records))
	for r, change := range join(old.records, changes) {
		switch {
		case change == nil, r != nil && r.value != nil && change.Value != nil && bytes.Equal(r.value, change.Value):
			records = append(records, *r)
		case change.Value != nil:
			records = append(records, batch.put(*change, r))
		case r != nil:
			batch.delete(r)
		}
		if err := batch.flush(t.limits.ops); err != nil {
			return err
		}
	}
	if err := batch.flush(0); err != nil {
		return err
	}
	if err := batch.trim(old.journal); err != nil {
		return err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.contents = contents{trimmed: batch.mark.trimmed, records: records, journal: slices.Clone(t.contents.journal[len(old.journal):])}
	for _, e := range old.journal {
		t.journalBytes -= len(e)
	}
	if t.trimmed != nil {
		close(t.trimmed)
		t.trimmed = nil
	}
	return nil
}

// A markedBatch writes records in transactions that each carry a true mark.
type markedBatch struct {
	term *Term
	step func() limits
	mark mark
	ops  []op
	// counts holds the number of records after each op.
	counts []uint64
}

func (b *markedBatch) put(change Change, old *record) record {
	row := recordSpace + string(change.Key)
	sealed := seal(row, change.Value)
	pieces := b.term.limits.pieces(sealed)
	b.ops = b.term.limits.appendPut(b.ops, row, sealed)
	if old == nil {
		b.mark.records++
	} else if old.long {
		b.ops = append(b.ops, span{pieceRow(row, pieces), rowSpan(row).to}.delete())
	}
	b.count()
	return record{change.Key, sealed[:len(change.Value):len(change.Value)], pieces > 1}
}

func (b *markedBatch) delete(old *record) {
	o := op{row: recordSpace + string(old.key)}
	if old.long {
		o = rowSpan(o.row).delete()
	}
	b.ops = append(b.ops, o)
	b.mark.records--
	b.count()
}

func (b *markedBatch) count() {
	for len(b.counts) < len(b.ops) {
		b.counts = append(b.counts, b.mark.records)
	}
}

// flush writes until no more than keep ops are waiting.
func (b *markedBatch) flush(keep int) error {
	for len(b.ops) > keep {
		n := b.step().fit(b.ops, 1)
		if err := b.term.write(b.term.ctx, append(b.ops[:n:n], mark{b.mark.trimmed, b.counts[n-1]}.put())); err != nil {
			return err
		}
		b.ops, b.counts = b.ops[n:], b.counts[n:]
	}
	return nil
}

// trim deletes the entries that were folded, oldest first. Those that are left agree with the records.
func (b *markedBatch) trim(folded []entry) error {
	const deletedPerWritten = 8 // To free a page costs much less than to write it.
	for len(folded) > 0 {
		step, n := b.step(), 0
		for size := 0; n < min(len(folded), step.ops) && size <= deletedPerWritten*step.bytes; n++ {
			size += len(folded[n])
		}
		folded, b.mark.trimmed = folded[n:], b.mark.trimmed+uint64(n)
		if err := b.term.write(b.term.ctx, []op{span{journalSpace, journalRow(b.mark.trimmed + 1)}.delete(), b.mark.put()}); err != nil {
			return err
		}
	}
	return nil
}
