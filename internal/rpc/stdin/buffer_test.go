package stdin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInputIsNeverReplayedInPart(t *testing.T) {
	for name, c := range map[string]struct {
		keep       bool
		tmp, fault string
	}{
		"kept":        {keep: true},
		"not kept":    {fault: "has been consumed"},
		"cannot keep": {keep: true, tmp: "missing", fault: "could not be kept"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("TMPDIR", filepath.Join(dir, c.tmp))
			var b buffer
			defer b.close()
			if c.keep {
				b.keep(strings.NewReader(""))
			}
			b.add([]byte("abcdef"))
			b.release(2)
			b.release(4)
			if rest, err := b.at(4); string(rest) != "ef" || err != nil {
				t.Errorf("the rest is %q, %v", rest, err)
			}
			switch start, err := b.at(0); {
			case c.fault == "" && (string(start) != "abcd" || err != nil), c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)):
				t.Errorf("the start is %q, %v", start, err)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("the copy has a name: %v", left)
			}
		})
	}
}
