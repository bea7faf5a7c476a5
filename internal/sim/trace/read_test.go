package trace

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const clean = `; MaxProcs: 8

  1 100 -1 60  4 -1 -1 -1 -1 -1 1 7 2 -1 -1 -1 -1 -1
  2 130 -1  0 -1 -1 -1  8 -1 -1 1 9 3 -1 -1 -1 -1 -1
  3 140 -1 -1  2 -1 -1  2 -1 -1 5 9 3 -1 -1 -1 -1 -1
  4 150 -1 10  0 -1 -1 -1 -1 -1 5 9 3 -1 -1 -1 -1 -1
  5  -1 -1 10  1 -1 -1  1 -1 -1 5 9 3 -1 -1 -1 -1 -1
`

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func line(submit, runtime, processors string) string {
	return "1 " + submit + " -1 " + runtime + " " + processors + " -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
}

func TestHoweverItWasSavedALogReadsTheSame(t *testing.T) {
	want := &Log{Skipped: 3, Jobs: []Job{
		{Number: 1, Line: 3, Runtime: time.Minute, Tasks: 4, User: 7, Group: 2},
		{Number: 2, Line: 4, Submit: 30 * time.Second, Tasks: 8, User: 9, Group: 3},
	}}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":            clean,
		"gzip":             gzipped(clean),
		"two gzip members": gzipped(clean[:40]) + gzipped(clean[40:]),
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"titles":           strings.Replace(clean, "; MaxProcs: 8\n\n", "Jobs of May 2024\njob submit wait run procs\n", 1) + "job submit wait run procs\n",
		"UTF-16LE":         utf16(crlf, unicode.LittleEndian),
		"gzip of UTF-16BE": gzipped(utf16(clean, unicode.BigEndian)),
		"Latin-1 comment":  "; Universit\xe4t" + clean,
		"tabs":             strings.ReplaceAll(clean, " ", "\t"),
		"no final newline": strings.TrimSpace(clean),
		"decimals":         strings.NewReplacer(" 60 ", " 60.00 ", " 4 -1", " 4.0 -1", " 7 ", " 7.0 ").Replace(clean),
		"extra columns":    strings.ReplaceAll(clean, "-1\n", "-1 42 node7\n"),
		"trailing comment": strings.ReplaceAll(clean, "-1\n", "-1; checked\n"),
		"Unix times":       strings.NewReplacer(" 100 ", " 1700000100 ", " 130 ", " 1700000130 ").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(iotest.OneByteReader(strings.NewReader(text)))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestJobsAreInOrderOfSubmissionThenOfTheFile(t *testing.T) {
	var text string
	for _, submit := range []string{"1700000009.3", "1700000005.1", "1700000009.3", "1700000005.1", "1700000007"} {
		text += line(submit, "0.25", "1")
	}
	log, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var got [][2]int64
	for _, job := range log.Jobs {
		got = append(got, [2]int64{int64(job.Line), job.Submit.Microseconds()})
	}
	want := [][2]int64{{2, 0}, {4, 0}, {5, 1_900_000}, {1, 4_200_000}, {3, 4_200_000}}
	if !slices.Equal(got, want) {
		t.Errorf("lines and microseconds are %v, want %v", got, want)
	}
}

func TestATitleRowIsNoJob(t *testing.T) {
	got, err := Load("testdata/title-row.swf")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&Log{Jobs: []Job{{Number: 1, Line: 2, Runtime: time.Minute, Limit: time.Minute, Tasks: 2, User: 1, Group: 1}}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestACheckpointedJobCountsOnce(t *testing.T) {
	got, err := Read(strings.NewReader(`; Jobs 1 and 2 have a summary line, 3 has only parts, and the summary of 4 has no run time.
1  0 0 60 2 -1 -1 2 -1 -1 1 1 1 -1 -1 -1 -1 -1
1  0 0 20 2 -1 -1 2 -1 -1 2 1 1 -1 -1 -1 -1 -1
1 -1 5 40 2 -1 -1 2 -1 -1 3 1 1 -1 -1 -1 -1 -1
2 10 0 10 1 -1 -1 1 -1 -1 2 1 1 -1 -1 -1 -1 -1
2 10 5 20 1 -1 -1 1 -1 -1 4 1 1 -1 -1 -1 -1 -1
2 10 0 30 1 -1 -1 1 -1 -1 0 1 1 -1 -1 -1 -1 -1
3 20 0  7 4 -1 -1 4 -1 -1 2 1 1 -1 -1 -1 -1 -1
4 30 0 -1 1 -1 -1 1 -1 -1 0 1 1 -1 -1 -1 -1 -1
4 30 0 -1 1 -1 -1 1 -1 -1 4 1 1 -1 -1 -1 -1 -1
3 -1 9  8 4 -1 -1 4 -1 -1 3 1 1 -1 -1 -1 -1 -1
`))
	if err != nil {
		t.Fatal(err)
	}
	want := &Log{Skipped: 1, Jobs: []Job{
		{Number: 1, Line: 2, Runtime: time.Minute, Tasks: 2, User: 1, Group: 1},
		{Number: 2, Line: 7, Submit: 10 * time.Second, Runtime: 30 * time.Second, Tasks: 1, User: 1, Group: 1},
		{Number: 3, Line: 8, Submit: 20 * time.Second, Runtime: 15 * time.Second, Tasks: 4, User: 1, Group: 1},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	good := line("0", "1", "1")
	long := gzipped(strings.Repeat(good, 20_000))
	for _, test := range []struct{ text, want string }{
		{"", "no jobs"},
		{"; MaxProcs: 8\n", "no jobs"},
		{good + "2 5 -1 10", `line 2: a job is 18 numbers with white space between them, but "2 5 -1 10" has 4`},
		{good + line("0", "soon", "1"), `line 2: field 4 (run time): "soon" is not a number`},
		{line("NaN", "1", "1"), `line 1: field 2 (submit time): "NaN" is not a number`},
		{line("0", "1,5", "1"), `field 4 (run time): "1,5" has a comma`},
		{line("0", "1", "2.5"), `field 5 (processors allocated): "2.5" is not a whole number`},
		{line("0", "1", "1e12"), `field 5 (processors allocated): "1e12" is too large`},
		{line("1700000000000", "1", "1"), `field 2 (submit time): "1700000000000" is too large for a time in seconds`},
		{good + "job submit wait\n", `line 2: a job is 18 numbers`},
		{"x" + good + good, `line 1: field 1 (job number): "x1" is not a number`},
		{"job,submit\n" + strings.ReplaceAll(good, " ", ","), "line 2: a job is 18 numbers with white space between them"},
		{"root:\n", "line 1: a job is 18 numbers"},
		{good + "\ufeff" + good, "line 2: a byte-order mark is inside the log"},
		{"PK\x03\x04\x00\x00", "line 1: this is not text"},
		{good + strings.Repeat("1", maxLineLength+1), "line 2 is longer than"},
		{long[:len(long)/2], "the gzip data is cut short"},
		{gzipMagic + "rubbish and more", "the gzip data is damaged"},
		{strings.Repeat(gzipped(strings.Repeat(";"+strings.Repeat(" ", 1022)+"\n", 1024)), 4096), "more than 200 times its size"},
	} {
		_, err := Read(strings.NewReader(test.text))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want an error with %q", test.text, err, test.want)
		}
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bad.swf")
	if err := os.WriteFile(path, []byte("1 2 3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": line 1: ") {
		t.Errorf("got %v, want an error that starts with the file and line", err)
	}
}

func TestAJobIsAGangOfItsUser(t *testing.T) {
	job := Job{Number: 15, Runtime: time.Hour, Tasks: 4, User: 12, Group: 3}
	if diff := cmp.Diff(model.Caller{User: "u12", Groups: []config.Group{"g3"}}, job.Owner()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	gang := job.Gang("root.batch")
	tasks := gang.Tasks[0]
	if gang.Name != "job-15" || gang.Queue != "root.batch" || !gang.Gang ||
		tasks.Count != 4 || tasks.Resources.String() != "cpu=1" || *tasks.Duration != time.Hour {
		t.Errorf("got %+v", gang)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, gzipped(clean), utf16(clean, unicode.LittleEndian), line("1.5", "4e9", "3")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		var previous time.Duration
		for _, job := range log.Jobs {
			if job.Tasks <= 0 || job.Runtime < 0 || job.Submit < previous || job.Submit+job.Runtime < 0 {
				t.Fatalf("accepted %+v after a job at %v", job, previous)
			}
			previous = job.Submit
		}
	})
}
