package store

import (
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
