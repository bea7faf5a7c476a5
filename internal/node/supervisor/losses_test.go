package supervisor

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
)

func TestALossIsToldFromTheLimit(t *testing.T) {
	dir := Dir(t.TempDir())
	log := newCappedLog(dir, Stderr, 4*segments)
	defer log.close()
	lose := func(text string) {
		if log.file == nil {
			if err := log.rotate(); err != nil {
				t.Fatal(err)
			}
		}
		log.file.Close() // Its writes now fail.
		log.append([]byte(text))
	}
	expect := func(from int64, want string) {
		t.Helper()
		got := ""
		err := dir.ReadPieces(Stderr, from, make([]byte, 64), func(p Piece) error {
			if p.Offset > from {
				got += fmt.Sprintf("[%d missing, %d unwritten]", p.Offset-from, p.Unwritten)
			}
			got, from = got+string(p.Data), p.Offset+int64(len(p.Data))
			return nil
		})
		if err != nil || got != want {
			t.Errorf("got %q, want %q: %v", got, want, err)
		}
	}
	lose("123")
	expect(0, "[3 missing, 3 unwritten]")
	log.append([]byte("ab"))
	for range 2 * maxLosses {
		lose("x")
	}
	expect(0, "[3 missing, 3 unwritten]ab[128 missing, 128 unwritten]")
	expect(100, "[33 missing, 33 unwritten]")
	expect(133, "")
	const full = "0123456789abcdefghijklmnopqrstuv"
	log.append([]byte(full))
	expect(0, "[133 missing, 131 unwritten]"+full)
	if _, err := os.Stat(dir.lossFile(Stderr)); err != nil || dir.Losses(Stdout).End() != 0 {
		t.Errorf("the losses are not those of stderr alone: %v", err)
	}
}

func TestAProcessThatWillNotDieIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dying := 5
		if left := killUntilGone(func() int { dying--; return dying }); left != 0 {
			t.Errorf("it gave up on %d that were dying", left)
		}
		if left := killUntilGone(func() int { return 2 }); left != 2 {
			t.Errorf("it says that %d are left, want 2", left)
		}
	})
}
