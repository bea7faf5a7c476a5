package watch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReadKnowsOfAWriterThatPauses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queues.yaml")
	must(t, write(path, "old"))
	file := New(path)
	defer file.Close()
	file.writers.watch(path)
	expect := func(text string, open bool) {
		t.Helper()
		content, err := file.Read()
		if err != nil || string(content.Data) != text || content.Open != open {
			t.Fatalf("got %q, open %t, error %v; want %q, open %t", content.Data, content.Open, err, text, open)
		}
		// This is all that a server has to go by if the file is not its own.
		if got := file.writers.wroteWithoutClosing(); got != open {
			t.Fatalf("without a lease, open is %t", got)
		}
	}
	expect("old", false)

	writer, err := os.Create(path)
	must(t, err)
	defer writer.Close()
	expect("", true)
	_, err = writer.WriteString("half")
	must(t, err, write(path+".other", "beside it"))
	expect("half", true)
	must(t, writer.Close())
	expect("half", false)

	abandoned, err := os.Create(path)
	must(t, err)
	defer abandoned.Close()
	must(t, os.Rename(path+".other", path))
	_, err = abandoned.WriteString("to a file that has no name any more")
	must(t, err)
	expect("beside it", false)
}
