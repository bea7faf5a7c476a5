package auditlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func open(t *testing.T) (log *Log, path string, fallback *bytes.Buffer) {
	path, fallback = filepath.Join(t.TempDir(), "audit.log"), &bytes.Buffer{}
	log, err := Open(path, slog.New(slog.NewTextHandler(fallback, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return log, path, fallback
}

func read(t *testing.T, path string) (text string, lines []line) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for row := range bytes.Lines(data) {
		var l line
		if err := json.Unmarshal(row, &l); err != nil {
			t.Fatalf("%s: %v", row, err)
		}
		lines = append(lines, l)
	}
	return string(data), lines
}

func TestUsersTextStaysOnOneShortPlainLine(t *testing.T) {
	log, path, _ := open(t)
	const name = "a\n{\"outcome\":\"ok\"}\x1b[2J\u009b\u202e\U000e0041é"
	huge, _ := json.Marshal(strings.Repeat("é", 1<<20))
	log.Record(Entry{Caller: Caller{Name: name}, Error: string(huge), Action: "\xff", Request: huge, Reply: []byte("{")})
	text, lines := read(t, path)
	if len(lines) != 1 || lines[0].Caller.Name != name || len(text) > 4096 || strings.ContainsAny(text, "\x1b\u009b\u202e\U000e0041") {
		t.Errorf("got %q", text)
	}
}

func TestAFloodIsCountedAndHidesNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, path, _ := open(t)
		for port := range 10_000 {
			log.RecordRepetitive(Entry{Outcome: Unauthenticated, Peer: fmt.Sprint("192.0.2.1:", port)})
		}
		log.RecordRepetitive(Entry{Outcome: Unauthenticated, Peer: "192.0.2.2:1"})
		if _, lines := read(t, path); len(lines) != sourceBurst+1 || lines[sourceBurst].Peer != "192.0.2.2:1" {
			t.Fatalf("after one source's flood there are %d lines", len(lines))
		}
		for host := range 10_000 {
			log.RecordRepetitive(Entry{Outcome: Unauthenticated, Peer: fmt.Sprint(host, ":1")})
		}
		log.Record(Entry{Outcome: OK})
		time.Sleep(summaryDelay)
		synctest.Wait()
		_, lines := read(t, path)
		if len(lines) != totalBurst+2 || lines[totalBurst].Outcome != OK || lines[totalBurst+1].Count != 20_001-totalBurst {
			t.Errorf("there are %d lines, and the last is %+v", len(lines), lines[len(lines)-1])
		}
	})
}

func TestTheFilesAreBoundedAndKeepTheLatest(t *testing.T) {
	log, path, _ := open(t)
	log.file.limit = 1000
	for i := range 200 {
		log.Record(Entry{Action: fmt.Sprint(i)})
	}
	next := 199
	for _, suffix := range []string{"", ".1", ".2", ".3"} {
		text, lines := read(t, path+suffix)
		if len(text) > 1000 || lines[len(lines)-1].Action != fmt.Sprint(next) {
			t.Errorf("%s has %d bytes, and does not end at %d", path+suffix, len(text), next)
		}
		next -= len(lines)
	}
	if files, _ := filepath.Glob(path + "*"); len(files) != oldFiles+1 {
		t.Errorf("the files are %v", files)
	}
}

func TestAnEntryIsNotLostWithTheFile(t *testing.T) {
	log, path, fallback := open(t)
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Fatal(err)
	}
	log.Record(Entry{Action: "first"})
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	log.Record(Entry{Action: "second"})
	if _, lines := read(t, path); len(lines) != 1 || lines[0].Action != "second" || !strings.Contains(fallback.String(), "first") {
		t.Errorf("the file has %v, and the log %s", lines, fallback)
	}
}
