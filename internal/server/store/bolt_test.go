package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

func TestAStateDirectoryIsPrivateAndLocked(t *testing.T) {
	options := Options{Dir: filepath.Join(t.TempDir(), "new", "state")}
	s := mustOpen(t, options)
	for path, want := range map[string]os.FileMode{options.Dir: 0o700, filepath.Join(options.Dir, stateFile): 0o600} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
	_, err := Open(t.Context(), options)
	wantError(t, err, ErrInUse)
	wantMessage(t, err, options.Dir)
	check(t, s.Close())
	mustOpen(t, options)
}

// closedFile returns the bytes of a cleanly closed file with a few pages of records.
func closedFile(t *testing.T) ([]byte, model) {
	t.Helper()
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	var changes []Change
	for i := range 300 {
		changes = append(changes, Change{Key(fmt.Sprintf("app/%03d", i)), noise(byte(i), 40)})
	}
	check(t, mustLead(t, s).Commit(t.Context(), changes))
	check(t, s.Close())
	file, err := os.ReadFile(filepath.Join(dir, stateFile))
	check(t, err)
	return file, model{}.with(changes)
}

func dirWith(t *testing.T, file []byte) Options {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, stateFile), file, 0o600))
	program, err := os.Executable()
	check(t, err)
	return Options{Dir: dir, Program: program}
}

func TestACleanStopLeavesNoJournal(t *testing.T) {
	file, _ := closedFile(t)
	for row := range rowsOf(t, mustOpen(t, dirWith(t, file)).backend) {
		if strings.HasPrefix(row, journalSpace) {
			t.Errorf("%s is left", row)
		}
	}
}

func TestADamagedFileGivesAnErrorOrTheWholeState(t *testing.T) {
	t.Parallel()
	file, want := closedFile(t)
	page := os.Getpagesize()
	used := (len(bytes.TrimRight(file, "\x00")) + page - 1) / page
	random := rand.New(rand.NewPCG(3, 4))
	spoilt := map[string][]byte{"empty": {}, "text": []byte("not a database"), "noise": noise(1, 8*page)}
	overwrite := func(name string, at int, with []byte) {
		spoilt[name] = slices.Clone(file[:used*page])
		copy(spoilt[name][at:], with)
	}
	for n := range used {
		spoilt[fmt.Sprint("cut at page ", n)] = file[:n*page]
		overwrite(fmt.Sprint("zeros in page ", n), n*page, make([]byte, page))
		overwrite(fmt.Sprint("noise in page ", n), n*page, noise(byte(n), page))
		// The first bytes of a page say where all the rest are.
		overwrite(fmt.Sprint("page as its own first child ", n), n*page+24, binary.NativeEndian.AppendUint64(nil, uint64(n)))
		overwrite(fmt.Sprint("a far key in page ", n), n*page+32, binary.NativeEndian.AppendUint32(nil, 1<<29))
		for range *crashes / 15 {
			at, bit := n*page+random.IntN(96), random.IntN(8)
			overwrite(fmt.Sprint("a flip of bit ", bit, " at ", at), at, []byte{file[at] ^ 1<<bit})
		}
	}
	refused := 0
	for name, content := range spoilt {
		found := model{}
		s, err := Open(t.Context(), dirWith(t, content))
		if err == nil {
			var term *Term
			term, err = s.Lead(t.Context(), "")
			if err == nil {
				err = term.Load(t.Context(), "", func(key Key, value []byte) error {
					found[key] = value
					return nil
				})
			}
			check(t, s.Close())
		}
		if NeedsOperator(err) {
			refused++
		} else if err != nil || !found.equal(want) {
			t.Errorf("%s: loaded %d of %d records, with the error %v", name, len(found), len(want), err)
		}
	}
	if refused < used {
		t.Errorf("only %d of %d files were refused", refused, len(spoilt))
	}
}

func TestADamagedKeyCanBeSetAside(t *testing.T) {
	file, all := closedFile(t)
	// Out of order, where no search finds it; and the same as a valid key.
	for _, becomes := range []Key{"app/950", "app/151"} {
		s := mustOpen(t, dirWith(t, bytes.ReplaceAll(file, []byte("record/app/150"), []byte("record/"+becomes))))
		wantDamage(t, s, becomes)
		setAside(t, s, becomes)
		wantState(t, mustLead(t, s), all.with([]Change{{"app/150", nil}}))
	}
}

func TestAFileThatIsCutShortIsCalledSo(t *testing.T) {
	file, _ := closedFile(t)
	for _, pages := range []int{2, 3, 4} {
		_, err := Open(t.Context(), dirWith(t, file[:pages*os.Getpagesize()]))
		wantError(t, err, errDamagedFile)
		wantMessage(t, err, "cut short")
	}
}

// Long journal entries need runs of free pages, which short records must not be left to break up.
func TestTheFileStopsGrowingUnderSteadyTurnover(t *testing.T) {
	t.Parallel()
	const alive, rounds = 10_000, 150
	s := mustOpen(t, Options{Dir: t.TempDir()})
	s.checkpointPolicy = checkpointPolicy{bytes: math.MaxInt, entries: math.MaxInt, every: time.Hour}
	db := s.backend.(*boltBackend).db
	db.NoSync = true
	term, value, random := mustLead(t, s), noise(1, 40), rand.New(rand.NewPCG(1, 1))
	var sizes []int64
	for range rounds {
		for range 4 {
			changes := make([]Change, 1+random.IntN(alive/4))
			for i := range changes {
				changes[i] = Change{taskKey(random.IntN(alive)), value[:1+random.IntN(len(value))]}
			}
			check(t, term.Commit(t.Context(), changes))
		}
		now := term.snapshot()
		check(t, term.foldOldest(now, len(now.journal)-1, term.stepLimits))
		check(t, db.View(func(tx *bbolt.Tx) error { sizes = append(sizes, tx.Size()); return nil }))
	}
	if early, last := sizes[rounds/3], sizes[rounds-1]; last > early+early/20 {
		t.Errorf("the file went from %d to %d bytes", early, last)
	}
}
