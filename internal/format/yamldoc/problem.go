package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxProblems is how many problems are listed for one document.
const MaxProblems = 1000

// maxQuoted is how many characters of a file's text a message repeats.
const maxQuoted = 64

// Problem is one thing that is wrong with a document. Its text is safe to print.
type Problem struct {
	File string `json:"file,omitempty"`
	// Line counts from 1, and is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
	// Subject is what Node.About named, such as a queue.
	Subject string `json:"subject,omitempty"`
	// Field is the way to the value from the subject or the top, such as tasks[0].count.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// String writes the problem on one line.
func (p Problem) String() string {
	line := ""
	if p.Line > 0 {
		line = "line " + strconv.Itoa(p.Line)
	}
	parts := []string{p.File, line, p.Subject, p.Field, p.Message}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
	if p.Remedy == "" {
		return text
	}
	return text + "; " + p.Remedy
}

// Problems is everything that is wrong with a document, in the order of its lines.
type Problems []Problem

// Error writes one problem on each line.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// report collects the problems of the nodes that share it.
type report struct {
	file       string
	problems   Problems
	seen       map[Problem]bool
	overflowed bool
}

func (r *report) add(p Problem) {
	if r.overflowed {
		return
	}
	p.File = r.file
	for _, text := range []*string{&p.File, &p.Subject, &p.Field, &p.Message, &p.Remedy} {
		*text = printable(*text)
	}
	if r.seen[p] {
		return
	}
	if len(r.problems) == MaxProblems {
		r.overflowed = true
		return
	}
	if r.seen == nil {
		r.seen = map[Problem]bool{}
	}
	r.seen[p] = true
	r.problems = append(r.problems, p)
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	problems := slices.Clone(r.problems)
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.overflowed {
		problems = append(problems, Problem{
			File:    printable(r.file),
			Message: fmt.Sprintf("there are more than %d problems", MaxProblems),
			Remedy:  "fix these to see the rest",
		})
	}
	return problems
}

// Quote writes a file's text for a message: in quotes, escaped, and cut short if it is long.
func Quote(text string) string { return strconv.Quote(shorten(text)) }

func shorten(text string) string { return clip(text, maxQuoted) }

func clip(text string, characters int) string {
	for i := range text {
		characters--
		if characters < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

// printable escapes whatever a terminal would act on or hide.
func printable(text string) string {
	var safe strings.Builder
	for _, c := range text {
		if unicode.IsPrint(c) {
			safe.WriteRune(c)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return safe.String()
}
