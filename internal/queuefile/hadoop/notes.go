package hadoop

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// Fate is what became of a setting that an operator should know about.
type Fate string

// The fates.
const (
	Dropped  Fate = "dropped"  // it is not in the queue file
	Changed  Fate = "changed"  // it is there, but means something else in some case
	Repaired Fate = "repaired" // Hadoop would refuse it, but its meaning is plain
	Kept     Fate = "kept"     // it acts as in YARN, which may come as a surprise
)

// Note is about one setting. Its text is safe to print.
type Note struct {
	Fate Fate   `json:"fate"`
	File string `json:"file,omitempty"`
	// Line is 0 for a default of YARN's, which the file does not set.
	Line    int         `json:"line,omitempty"`
	Queue   config.Path `json:"queue,omitempty"`
	Setting string      `json:"setting"`
	// Value is as it was written, unless that is long or looks like a secret.
	Value   string `json:"value,omitempty"`
	Message string `json:"message"`
}

// String writes the note on one line.
func (n Note) String() string {
	parts := []string{n.File, "", string(n.Queue), n.subject(), string(n.Fate), n.Message}
	if n.Line > 0 {
		parts[1] = "line " + strconv.Itoa(n.Line)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (n Note) subject() string {
	if n.Value == "" {
		return n.Setting
	}
	return n.Setting + ` = "` + n.Value + `"`
}

// setting is a property or an element. A nil one is not set.
type setting struct {
	name, value string
	file        string
	line        int
	// queue is the one that the setting is for, if that is known.
	queue config.Path
	used  bool
}

func (s *setting) text() string {
	if s == nil {
		return ""
	}
	return strings.TrimSpace(s.value)
}

// about returns a copy whose notes are filed under a queue.
func (s *setting) about(queue config.Path) *setting {
	filed := *s
	filed.queue = queue
	return &filed
}

// orDefault returns s, or something to hang a note on if it is not set.
func (s *setting) orDefault(name string) *setting {
	return cmp.Or(s, &setting{name: name})
}

// journal collects the notes and the problems of an import.
type journal struct {
	file     string
	notes    []Note
	problems config.Problems
	// seen keeps a default that many queues read from being reported for each.
	seen map[Note]bool
}

var secret = regexp.MustCompile(`(?i)passw|secret|token|credential`)

func (j *journal) note(fate Fate, s *setting, format string, args ...any) {
	const maxName, maxValue, maxMessage = 400, 120, 800
	note := Note{
		Fate: fate, File: printable(cmp.Or(s.file, j.file), maxName), Line: s.line, Queue: s.queue,
		Setting: printable(s.name, maxName), Message: printable(fmt.Sprintf(format, args...), maxMessage),
	}
	if !secret.MatchString(s.name) {
		note.Value = printable(s.value, maxValue)
	}
	if !j.seen[note] {
		j.seen[note], j.notes = true, append(j.notes, note)
	}
}

func (j *journal) fail(s *setting, message, remedy string) {
	const maxText = 400
	problem := config.Problem{
		File: printable(cmp.Or(s.file, j.file), maxText), Line: s.line,
		Field: printable(s.name, maxText), Message: printable(message, maxText), Remedy: remedy,
	}
	if len(j.problems) < yamldoc.MaxProblems && !slices.Contains(j.problems, problem) {
		j.problems = append(j.problems, problem)
	}
}

func (j *journal) sortedNotes() []Note {
	slices.SortStableFunc(j.notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(min(a.Line, 1), min(b.Line, 1)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return j.notes
}

func (j *journal) sortedProblems() config.Problems {
	slices.SortStableFunc(j.problems, func(a, b config.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return j.problems
}

// printable escapes whatever could end a YAML comment or steer a terminal, and cuts long text short.
func printable(text string, most int) string {
	var safe strings.Builder
	for _, c := range text {
		switch {
		case safe.Len() >= most:
			return safe.String() + "..."
		case strconv.IsPrint(c):
			safe.WriteRune(c)
		default:
			safe.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return safe.String()
}
