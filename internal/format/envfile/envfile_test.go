package envfile_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-sched/heddle/internal/format/envfile"
)

func load(t *testing.T, text string) (map[string]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "vars.env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return envfile.Load(path)
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	const text = "# a note\n\nexport A=1\nB = two words # why\nC=\"it's #3 \" # why\nD='pa$$\\n'\nE=\nF=a=b#c\nG=é"
	want := map[string]string{"A": "1", "B": "two words", "C": "it's #3 ", "D": `pa$$\n`, "E": "", "F": "a=b#c", "G": "é"}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), wide} {
		if got, err := load(t, saved); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
}

func TestABadLineIsNamedAndNotQuoted(t *testing.T) {
	for _, line := range []string{"secret", "=secret", "A B=secret", `A="secret`, `A="secret"x`, "A=secret\xe9"} {
		if _, err := load(t, "OK=1\n"+line); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
