package yamldoc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	textunicode "golang.org/x/text/encoding/unicode"
)

func mustParse(t *testing.T, text string) Node {
	t.Helper()
	doc, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// flatten writes each scalar of a value as "field@line=text".
func flatten(n Node) (lines []string) {
	switch {
	case n.IsMapping():
		for _, entry := range n.Entries() {
			lines = append(lines, flatten(entry.Value)...)
		}
	case n.IsList():
		for _, item := range n.Items() {
			lines = append(lines, flatten(item)...)
		}
	default:
		lines = []string{fmt.Sprintf("%s@%d=%s", n.field, n.Line(), n.Verbatim())}
	}
	return lines
}

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	const clean = "# café\n2024: 1.10\nno:\n  - é\n  - |\n    two\n    lines\n"
	want := []string{"2024@2=1.10", "no[0]@4=é", "no[1]@5=two\nlines\n"}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order textunicode.Endianness) string {
		text, err := textunicode.UTF16(order, textunicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            crlf,
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\uFEFF" + crlf,
		"UTF-16LE":        utf16(textunicode.LittleEndian),
		"UTF-16BE":        utf16(textunicode.BigEndian),
		"leading marker":  strings.Replace(clean, "# café", "---", 1),
		"trailing marker": clean + "---\n# nothing more\n",
		"end marker":      clean + "...\n",
		"Latin-1 comment": strings.Replace(clean, "café", "caf\xe9", 1),
	} {
		t.Run(name, func(t *testing.T) {
			doc := mustParse(t, text)
			if diff := cmp.Diff(want, flatten(doc)); diff != "" || doc.Err() != nil {
				t.Errorf("error %v, difference:\n%s", doc.Err(), diff)
			}
		})
	}
}

func TestDocumentsRead(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"alias", "a: &x [1]\nb: *x", "a[0]@1=1 b[0]@1=1"},
		{"own keys win wherever they stand", "{a: 1, <<: {a: 2, b: 2, c: 2}, c: 3}", "a@1=1 b@1=2 c@1=3"},
		{"the earlier merge wins", "<<: [{a: 1}, {a: 2, b: 2}]", "a@1=1 b@1=2"},
		{"merges nest", "x: &x {a: 1}\ny: &y {<<: *x, b: 2}\nz: {<<: *y}", "x.a@1=1 y.a@1=1 y.b@2=2 z.a@1=1 z.b@2=2"},
		{"a quoted merge key is a key", `"<<": 1`, "<<@1=1"},
		{"odd keys", "{null: a, true: b, 1.0: c, 010: d}", "null@1=a true@1=b 1.0@1=c 010@1=d"},
		{"standard tag", "a: !!str 1", "a@1=1"},
		{"version directive", "# c\n%YAML 1.2\n---\na: 1", "a@4=1"},
		{"version directive and CRLF", "# c\r\n\r\n%YAML 1.2\r\n---\r\n# d\r\n# e\r\na: 1 # f\r\n# g\r\n\r\nb: 2", "a@7=1 b@10=2"},
		{"JSON's escapes", `{"a\/b": "\/bin\/sh \ud83d\ude00 \\/"}`, `a/b@1=/bin/sh 😀 \/`},
		{"JSON's layout", "\t{\"a\"\r\n: 1.10,\r\n\"<<\": [true,\nnull]}", "a@1=1.10 <<[0]@3=true <<[1]@4=null"},
		{"JSON", "{\n\t\"a\": [1]\n}", "a[0]@2=1"},
	} {
		doc := mustParse(t, c.text)
		if got := strings.Join(flatten(doc), " "); got != c.want || doc.Err() != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, doc.Err(), c.want)
		}
	}
}

func aliasBomb(first string, levels int) string {
	text := "a0: &a0 " + first + "\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestDocumentsRefused(t *testing.T) {
	for _, c := range []struct {
		name, text string
		line       int
		says       string
	}{
		{"empty", "", 1, "empty"},
		{"comments", "---\n# soon\n", 1, "only comments"},
		{"two documents", "a: 1\n---\nb: 2\n", 2, "second YAML document"},
		{"repeated key", "a: 1\nb: 2\n'a': 3\n", 3, `"a" is repeated from line 1`},
		{"repeated key in JSON", "{\"a\": 1,\n\"a\": 2}", 2, `"a" is repeated from line 1`},
		{"UTF-16 with no mark", "a\x00:\x00 \x001\x00", 1, "save the file as UTF-8"},
		{"repeated key in a merge", "<<:\n  a: 1\n  a: 2\n", 3, "repeated from line 2"},
		{"two merge keys", "<<: {a: 1}\n<<: {b: 1}\n", 2, "<<: [*first, *second]"},
		{"merge of a scalar", "a: 1\n<<: b\n", 2, "a mapping to merge"},
		{"mapping as a key", "a: {{b}}", 1, "expected a key"},
		{"own tag", "a: 1\nb: !include other.yaml", 2, `"!include" is not supported`},
		{"Latin-1 value", "a: 1\nb: caf\xe9", 2, "save the file as UTF-8"},
		{"Latin-1 key", "caf\xe9: 1", 1, "save the file as UTF-8"},
		{"binary", "a: 1\n\x00\x01", 2, "control characters"},
		{"indentation, far below its block", "a:\n  b:\n    c: 1\n  d:\n    e: 1\n   f: 1\n  g: 1\n", 6, "indentation"},
		{"tab", "a:\n  b: 1\n\tc: 1\n", 3, "not tabs"},
		{"open brace", "a: 1\nb: {c: 1\nd: 1\ne: 1\n", 2, "close each {"},
		{"open quote", "a: 1\nb: \"c\nd: 1\n", 2, "close the quotes"},
		{"bare star", "a: 1\nb: *\n", 2, `as in "*"`},
		{"unknown anchor", "a: 1\nb: *c\nd: 1\n", 2, "define the anchor"},
		{"backslash", `a: "C:\dir"`, 1, "single quotes"},
		{"no-break space", "a:\u00a01\nb: 1\n", 2, "no-break"},
		{"Markdown fence", "```yaml\na: 1\n```\n", 1, "Markdown"},
		{"cycle", "a: &a\n  b: *a\n", 2, "inside the value that it stands for"},
		{"cycle by merge", "a: &a\n  <<: *a\n", 2, "inside the value that it stands for"},
		{"alias bomb", aliasBomb("x", 30), 8, "more than 4000000 values"},
		{"text bomb", aliasBomb(strings.Repeat("x", 1<<20), 3), 3, "more than 64 MiB of text"},
		{"deep", strings.Repeat("[", 200) + strings.Repeat("]", 200), 1, "more than 128 deep"},
		{"deep by alias", "a: &a " + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "\nb: " + strings.Repeat("[", 99) + "*a" + strings.Repeat("]", 99), 2, "more than 128 deep"},
		{"deeper than the parser goes", strings.Repeat("[", 20_000), 1, "at most 128 deep"},
		{"many items", "[" + strings.Repeat("a,", maxSeparators) + "]", 0, "lines and list items"},
		{"large", strings.Repeat("#", MaxSize+1), 0, "larger than 16 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			doc, err := Parse([]byte(c.text))
			if err == nil {
				flatten(doc)
				err = doc.Err()
			}
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != 1 || problems[0].Line != c.line || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v; want one problem on line %d that says %q", err, c.line, c.says)
			}
		})
	}
}

func TestEveryProblemIsListedInOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte("list:\n  - {wait: 5}\ntimout: 1s\nzebra: 1\nx-notes: 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	doc, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	fields := doc.Fields("name", "list", "timeout", Extensions)
	fields.Require("name")
	fields.Get("list").About("things").Items()[0].Fields("wait").Get("wait").Duration(0)
	want := Problems{
		{File: path, Line: 1, Message: `the key "name" is missing`, Remedy: "add it"},
		{File: path, Line: 2, Subject: "things", Field: "[0].wait", Message: `"5" needs a unit`, Remedy: durationRemedy},
		{File: path, Line: 3, Message: `unknown key "timout"`, Remedy: `did you mean "timeout"?`},
		{File: path, Line: 4, Message: `unknown key "zebra"`, Remedy: "the keys here are name, list, timeout"},
	}
	got, _ := errors.AsType[Problems](doc.Err())
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got, want := want[1].String(), path+`: line 2: things: [0].wait: "5" needs a unit; `+durationRemedy; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMissingFileIsNotAProblemList(t *testing.T) {
	if _, err := Load(filepath.Join(t.TempDir(), "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestProblemsAreCapped(t *testing.T) {
	doc := mustParse(t, "["+strings.Repeat("x,", 2*MaxProblems)+"]")
	for _, item := range doc.Items() {
		item.Bool(false)
	}
	problems, _ := errors.AsType[Problems](doc.Err())
	if len(problems) != MaxProblems+1 || !strings.Contains(problems[MaxProblems].Message, "more than 1000 problems") {
		t.Errorf("got %d problems, ending in %v", len(problems), problems[len(problems)-1])
	}
}

func TestDetachedNodeKeepsItsLinesAndOwnsItsProblems(t *testing.T) {
	doc := mustParse(t, "shared: &s {n: x}\nstep:\n  job: *s\n")
	job := doc.Fields("shared", "step").Get("step").Fields("job").Get("job").Detach()
	job.Fields("n").Get("n").Int(0, 0, 9)
	if got, want := fmt.Sprint(job.Err()), `line 1: n: "x" is not a whole number; write a whole number from 0 to 9`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := doc.Err(); err != nil {
		t.Errorf("the outer document has %v", err)
	}
}

func TestProblemsAreSafeToPrint(t *testing.T) {
	doc, err := ParseNamed("\x1b[2J.yaml", []byte(`{"\e]0;x\a": {"\u202e\n": "\x9b`+strings.Repeat("long", 1000)+`"}}`))
	if err != nil {
		t.Fatal(err)
	}
	outer := doc.Entries()[0]
	outer.Value.About(outer.Key).Entries()[0].Value.Bool(false)
	text := doc.Err().Error()
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) || len(text) > 200 {
		t.Errorf("got %q", text)
	}
	if want := `\x1b[2J.yaml: line 1: \x1b]0;x\a: \u202e\n: "\u009blong`; !strings.HasPrefix(text, want) {
		t.Errorf("got %q, want it to start with %q", text, want)
	}
}

func TestAFaultInJSONIsNamedAsOne(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\": \"\\ud83d\\ude00\",\n\"b\": 1,\n}": "line 3: not valid JSON: invalid character '}'",
		"{\n// why\n\"a\": {\n\"b\": 1]}":           "line 2: not valid JSON: invalid character '/'",
		"{\"a\": [1,\n":                             "line 1: not valid JSON: unexpected end",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
