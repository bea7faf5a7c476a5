package tasklog

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/internal/rpc/logs"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	stdout = heddlev1.LogStream_LOG_STREAM_STDOUT
	stderr = heddlev1.LogStream_LOG_STREAM_STDERR
)

func chunk(index int32, stream heddlev1.LogStream, offset int64, data string) *heddlev1.LogEntry {
	return &heddlev1.LogEntry{ContainerId: "c-1-" + string('1'+index), Group: "map", Index: index, Content: &heddlev1.LogEntry_Chunk{
		Chunk: &heddlev1.LogChunk{Stream: stream, Offset: offset, Data: []byte(data)},
	}}
}

// printed returns standard output, standard error and the notes.
func printed(t *testing.T, format Format, terminal bool, entries ...*heddlev1.LogEntry) []string {
	var out, err, notes strings.Builder
	p := NewPrinter(&out, &err, format, func(text string) { notes.WriteString(text + "\n") })
	p.out.escape = terminal
	positions := logs.Positions{}
	for _, entry := range entries {
		if err := p.Entry("n1", entry, positions.Advance("n1", entry)); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return []string{out.String(), err.String(), notes.String()}
}

func TestFormats(t *testing.T) {
	end := &heddlev1.LogEntry{ContainerId: "c-1-1", Group: "map", Content: &heddlev1.LogEntry_End{
		End: &heddlev1.Completion{Outcome: heddlev1.Outcome_OUTCOME_PREEMPTED, ExitCode: 143},
	}}
	mixed := []*heddlev1.LogEntry{
		chunk(0, stdout, 0, "caf\xc3"), chunk(1, stdout, 0, "one\nt"), chunk(0, stderr, 0, "oops"), chunk(0, stdout, 4, "\xa9\n\n"), chunk(1, stdout, 15, "end"), end,
	}
	const (
		gap       = "task map/1: 10 bytes of stdout are left out, since its node keeps only the end of a long output\n"
		preempted = "task map/0 on n1 was preempted\n"
		first     = `{"node":"n1","container":"c-1-1","group":"map","index":0,"attempt":0,`
	)
	for name, c := range map[string]struct{ got, want []string }{
		"plain": {printed(t, Format{}, false, mixed...), []string{"caf\xc3one\nt\xa9\n\nend", "oops", gap + preempted}},
		"labels": {
			printed(t, Format{Label: true}, false, mixed...),
			[]string{"[map/1] one\n[map/0] café\n[map/0] \n[map/1] t\n[map/1] end\n", "[map/0] oops\n", gap + preempted},
		},
		"json": {
			printed(t, Format{JSON: true}, false, mixed[0], mixed[2], chunk(0, stdout, 4, "\xa9\n"), end),
			[]string{first + `"stream":"stdout","text":"café\n"}` + "\n" + first + `"stream":"stderr","text":"oops"}` + "\n" +
				first + `"outcome":"preempted","exitCode":143,"message":""}` + "\n", "", ""},
		},
		"terminal": {
			printed(t, Format{}, true, chunk(0, stdout, 0, "\x1b[3"), chunk(0, stdout, 3, "1mred\t\x1b]0;title\a\u009b2J\r\n")),
			[]string{"\x1b[31mred\t" + `\x1b]0;title\a\u009b2J` + "\r\n", "", ""},
		},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestEndlessLineIsBrokenBetweenCharacters(t *testing.T) {
	long := strings.Repeat("é", maxLineBytes)
	got := printed(t, Format{Label: true}, false, chunk(0, stdout, 0, long+"\xc3"), chunk(0, stdout, int64(len(long))+1, "\xa9\n"))[0]
	if got != "[map/0] "+long+"\n[map/0] é\n" {
		t.Errorf("it printed %d bytes, which end in %q", len(got), got[len(got)-20:])
	}
}

func TestALossIsToldOnceForEachStream(t *testing.T) {
	lost := func(stream heddlev1.LogStream, offset, unwritten int64, data string) *heddlev1.LogEntry {
		entry := chunk(0, stream, offset, data)
		entry.GetChunk().UnwrittenBytes = unwritten
		return entry
	}
	const cause = " are lost, since node n1 could not write them: its disk may be full\n"
	got := printed(t, Format{}, false, lost(stdout, 5, 5, ""), lost(stderr, 7, 7, ""), lost(stdout, 9, 4, "a"), lost(stdout, 20, 8, "b"))
	want := []string{"ab", "", "task map/0: at least 5 bytes of stdout" + cause + "task map/0: at least 7 bytes of stderr" + cause +
		"task map/0: 2 bytes of stdout are left out, since its node keeps only the end of a long output\n" +
		"task map/0: at least 8 bytes of stdout" + cause}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestARerunIsAnnouncedOnce(t *testing.T) {
	entries := []*heddlev1.LogEntry{chunk(0, stdout, 0, "a"), chunk(0, stdout, 0, "b"), chunk(0, stdout, 1, "c")}
	for _, entry := range entries[1:] {
		entry.ContainerId, entry.Attempt = "c-1-9", 1
	}
	want := []string{"abc", "", "task map/0 runs again on n1, as attempt 1\n"}
	if diff := cmp.Diff(want, printed(t, Format{}, false, entries...)); diff != "" {
		t.Error(diff)
	}
}
