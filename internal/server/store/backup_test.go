package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"testing"
)

func encodedBackup(t testing.TB, s *Store) []byte {
	t.Helper()
	backup, err := s.Check(t.Context())
	check(t, err)
	var file bytes.Buffer
	check(t, backup.Encode(&file))
	return file.Bytes()
}

// sampleBackup is taken under a leader, with some of the state in records and some in the journal.
func sampleBackup(t *testing.T, options Options, size int) ([]byte, model) {
	t.Helper()
	s := mustOpen(t, options)
	_, err := s.PutOnce(t.Context(), "auth/ca", []byte("authority"))
	check(t, err)
	term := mustLead(t, s)
	folded := []Change{{"a", []byte("1")}, {"b", []byte("2")}, {"empty", []byte{}}, {"large", noise(1, size)}}
	recent := []Change{{"a", nil}, {"c", []byte("3")}}
	check(t, term.Commit(t.Context(), folded))
	check(t, term.checkpoint())
	check(t, term.Commit(t.Context(), recent))
	return encodedBackup(t, s), model{}.with(folded).with(recent)
}

func TestABackupMovesStateBetweenBackEnds(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		file, want := sampleBackup(t, options, 3<<20)
		backup, err := ReadBackup(bytes.NewReader(file))
		check(t, err)
		for _, target := range []Options{{Dir: t.TempDir()}, etcdOptions(sharedEtcd(t))} {
			s := mustOpen(t, target)
			check(t, s.Restore(t.Context(), backup, false))
			wantState(t, mustLead(t, s), want)
			if ca, err := s.PutOnce(t.Context(), "auth/ca", []byte("another")); string(ca) != "authority" {
				t.Errorf("%s has the write-once record %q, %v", s, ca, err)
			}
			if !bytes.Equal(encodedBackup(t, s), file) {
				t.Errorf("a backup of %s differs from what was restored", s)
			}
		}
	})
}

func TestRestoreRefusesToReplaceUnasked(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		file, want := sampleBackup(t, Options{Dir: t.TempDir()}, 10)
		backup, err := ReadBackup(bytes.NewReader(file))
		check(t, err)
		s := mustOpen(t, options)
		_, err = s.PutOnce(t.Context(), "auth/other", []byte("old"))
		check(t, err)
		term := mustLead(t, s)
		check(t, term.Commit(t.Context(), []Change{{"old", []byte("1")}}))
		wantError(t, s.Restore(t.Context(), backup, true), ErrInUse)
		abandon(term)
		wantError(t, s.Restore(t.Context(), backup, false), ErrNotEmpty)

		term = mustLead(t, s)
		wantState(t, term, model{"old": []byte("1")})
		abandon(term)
		check(t, s.Restore(t.Context(), backup, true))
		wantState(t, mustLead(t, s), want)
		if !bytes.Equal(encodedBackup(t, s), file) {
			t.Error("something of the old state is left")
		}
	})
}

func TestAnInterruptedRestoreIsNeverTakenForState(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		file, want := sampleBackup(t, Options{Dir: t.TempDir()}, 300)
		backup, err := ReadBackup(bytes.NewReader(file))
		check(t, err)
		s, back := openFlaky(t, options)
		for write := 2; ; write++ {
			back.failAt(write, false)
			err := s.Restore(t.Context(), backup, false)
			if err == nil && write > 4 {
				break
			}
			wantError(t, err, errInjected)
			_, leadErr := s.Lead(t.Context(), "leader:1")
			_, putErr := s.PutOnce(t.Context(), "auth/ca", []byte("another"))
			_, backupErr := s.Backup(t.Context())
			for _, err := range []error{leadErr, putErr, backupErr} {
				wantError(t, err, errHalfRestored)
			}
		}
		back.failAt(0, false)
		wantState(t, mustLead(t, s), want)
	})
}

func TestEveryCutAndFlipInABackupIsRefused(t *testing.T) {
	file, _ := sampleBackup(t, Options{Dir: t.TempDir()}, 10)
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1
		for what, spoilt := range map[string][]byte{"cut": file[:i], "flipped": flipped, "padded": append(slices.Clone(file), file[i])} {
			if _, err := ReadBackup(bytes.NewReader(spoilt)); err == nil {
				t.Errorf("a backup %s at byte %d was accepted", what, i)
			}
		}
	}
}

// The checksum is made to match, so that the fuzzer gets past it.
func FuzzReadBackup(f *testing.F) {
	f.Add([]byte(encodeEntry([]Change{{"once/a", []byte("1")}, {"record/b", []byte{}}})))
	f.Add([]byte(encodeEntry([]Change{{"format", []byte("2")}})))
	f.Add([]byte(encodeEntry([]Change{{"record/b", nil}})))
	f.Fuzz(func(t *testing.T, body []byte) {
		file := append([]byte("heddle-backup 1\n"), body...)
		digest := sha256.Sum256(file)
		backup, err := ReadBackup(bytes.NewReader(append(file, digest[:]...)))
		if err != nil {
			return
		}
		s := mustOpen(t, Options{Dir: t.TempDir()})
		if err := s.Restore(t.Context(), backup, false); err == nil {
			_, err = s.Check(t.Context())
			if _, damaged := errors.AsType[*DamagedError](err); damaged || errors.Is(err, errNewerFormat) {
				t.Fatalf("a backup that was accepted gave: %v", err)
			}
		}
	})
}
