// Package tasklog prints the output of tasks for "heddle logs" and "heddle run".
package tasklog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxLineBytes is where a line with no end is broken, so that it cannot fill the memory.
const maxLineBytes = 1 << 20

// Format says how output is printed. Its zero value passes the bytes on unchanged.
type Format struct {
	// Label starts each line with its task's name.
	Label bool
	// Escape spells out, on a terminal, the control characters other than colours and white space.
	Escape bool
	// JSON prints one object on standard output for each line, and for each task's end.
	JSON bool
}

// Printer is a Sink that prints each of a task's streams on the like one of its own.
type Printer struct {
	format   Format
	out, err output
	note     func(string)
	// harmless matches what a terminal may be sent as it is, among the things that look like control.
	harmless *regexp.Regexp
	partial  map[source]*line
	// losing has the streams whose loss has been told, until they have output again.
	losing map[source]bool
	// rerunning has the containers that have been announced as a later attempt, until they end.
	rerunning map[string]bool
	// restarts is the number of the latest that has been announced.
	restarts int

	// LastEnd is that of the latest attempt that has ended, if one has.
	LastEnd     *heddlev1.Completion
	lastAttempt int32
	// Entries counts what was read, and Missing the nodes' parts and the gaps that could not be.
	Entries, Missing int
}

type output struct {
	io.Writer
	escape bool
}

type source struct {
	container string
	stream    heddlev1.LogStream
}

// line is the start of one, which waits for its end.
type line struct {
	about aboutJSON
	text  []byte
}

type aboutJSON struct {
	Node      string `json:"node"`
	Container string `json:"container"`
	Group     string `json:"group"`
	Index     int32  `json:"index"`
	Attempt   int32  `json:"attempt"`
}

type lineJSON struct {
	aboutJSON
	Stream string `json:"stream"`
	Text   string `json:"text"`
}

type endJSON struct {
	aboutJSON
	Outcome  model.Outcome `json:"outcome"`
	ExitCode int32         `json:"exitCode"`
	Message  string        `json:"message"`
}

// NewPrinter returns a printer that tells note what a person should know beside the output. The
// caller calls Flush at the end.
func NewPrinter(out, err io.Writer, format Format, note func(string)) *Printer {
	to := func(w io.Writer) output { return output{w, format.Escape && report.TerminalOf(w).Interactive()} }
	return &Printer{
		format: format, out: to(out), err: to(err), note: note,
		harmless: regexp.MustCompile(`[\t\r\n]|\x1b\[[0-9;]*[mK]`), partial: map[source]*line{},
		losing: map[source]bool{}, rerunning: map[string]bool{},
	}
}

// name is what --task takes, and the attempt if it is not the first.
func (a aboutJSON) name() string {
	name := report.TaskName(a.Group, a.Index)
	if a.Attempt > 0 {
		name += fmt.Sprintf(" attempt %d", a.Attempt)
	}
	return name
}

// Problem implements Sink.
func (p *Printer) Problem(node, problem string) {
	p.Missing++
	p.note(fmt.Sprintf("output from node %s is missing: %s", node, problem))
}

// Restarts announces those of an app's latest restarts that it has not yet.
func (p *Printer) Restarts(latest []model.Restart) {
	for i := range latest {
		restart := &latest[i]
		if restart.Number <= p.restarts {
			continue
		}
		if missed := restart.Number - p.restarts - 1; missed > 0 {
			p.note(report.Count(missed, "earlier restart") + " cannot be listed")
		}
		p.restarts = restart.Number
		task := report.TaskName(restart.Group, restart.Index)
		p.note(fmt.Sprintf("task %s restarts: attempt %d on %s %s", task, restart.Attempt, restart.Node, report.Ending(&restart.Exit)))
	}
}

// Entry implements Sink.
func (p *Printer) Entry(node string, entry *heddlev1.LogEntry, dropped int64) error {
	p.Entries++
	about := aboutJSON{node, entry.GetContainerId(), entry.GetGroup(), entry.GetIndex(), entry.GetAttempt()}
	if about.Attempt > 0 && !p.rerunning[about.Container] {
		p.rerunning[about.Container] = true
		p.note(fmt.Sprintf("task %s runs again on %s, as attempt %d", report.TaskName(about.Group, about.Index), node, about.Attempt))
	}
	if end := entry.GetEnd(); end != nil {
		delete(p.rerunning, about.Container)
		return p.end(about, end)
	}
	chunk := entry.GetChunk()
	from := source{about.Container, chunk.GetStream()}
	if dropped > 0 {
		p.Missing++
		if err := p.flush(from); err != nil {
			return err
		}
		p.noteGap(about, from, dropped, chunk.GetUnwrittenBytes())
	}
	if len(chunk.GetData()) == 0 {
		return nil
	}
	delete(p.losing, from)
	return p.write(about, from, chunk.GetData())
}

// noteGap tells of a loss only once, since a follower hears of it for as long as it grows.
func (p *Printer) noteGap(about aboutJSON, from source, dropped, unwritten int64) {
	if dropped > unwritten {
		p.note(fmt.Sprintf("task %s: %d bytes of %s are left out, since its node keeps only the end of a long output",
			about.name(), dropped-unwritten, streamName(from.stream)))
	}
	if unwritten > 0 && !p.losing[from] {
		p.losing[from] = true
		p.note(fmt.Sprintf("task %s: at least %d bytes of %s are lost, since node %s could not write them: its disk may be full",
			about.name(), unwritten, streamName(from.stream), about.Node))
	}
}

func (p *Printer) end(about aboutJSON, end *heddlev1.Completion) error {
	if err := cmp.Or(
		p.flush(source{about.Container, heddlev1.LogStream_LOG_STREAM_STDOUT}),
		p.flush(source{about.Container, heddlev1.LogStream_LOG_STREAM_STDERR}),
	); err != nil {
		return err
	}
	if about.Attempt >= p.lastAttempt {
		p.LastEnd, p.lastAttempt = end, about.Attempt
	}
	outcome := wire.Outcomes.Word(end.GetOutcome())
	switch {
	case p.format.JSON:
		return encode(p.out, endJSON{about, outcome, end.GetExitCode(), end.GetMessage()})
	case end.GetMessage() != "":
		p.note(fmt.Sprintf("task %s on %s: %s", about.name(), about.Node, end.GetMessage()))
	case outcome == model.Preempted:
		p.note(fmt.Sprintf("task %s on %s was preempted", about.name(), about.Node))
	case outcome == model.Failed && p.format.Label:
		p.note(fmt.Sprintf("task %s on %s exited with status %d", about.name(), about.Node, end.GetExitCode()))
	}
	return nil
}

func (p *Printer) outputFor(stream heddlev1.LogStream) output {
	if stream == heddlev1.LogStream_LOG_STREAM_STDERR && !p.format.JSON {
		return p.err
	}
	return p.out
}

func (p *Printer) write(about aboutJSON, from source, data []byte) error {
	to := p.outputFor(from.stream)
	if !p.format.Label && !p.format.JSON && !to.escape {
		_, err := to.Write(data)
		return err
	}
	if p.partial[from] == nil {
		p.partial[from] = &line{about: about}
	}
	l := p.partial[from]
	l.text = append(l.text, data...)
	ends := "\n"
	if !p.format.Label {
		ends = "\r\n" // A progress bar should move.
	}
	whole := bytes.LastIndexAny(l.text, ends) + 1
	if len(l.text)-whole > maxLineBytes {
		for whole = len(l.text) - 1; whole > len(l.text)-utf8.UTFMax && !utf8.RuneStart(l.text[whole]); {
			whole--
		}
	}
	err := p.print(l.about, from.stream, l.text[:whole])
	l.text = append(l.text[:0], l.text[whole:]...)
	return err
}

// print writes lines, of which the last may lack its end.
func (p *Printer) print(about aboutJSON, stream heddlev1.LogStream, lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	to, label := p.outputFor(stream), "["+report.Escape(about.name())+"] "
	var page bytes.Buffer
	for text := range bytes.Lines(lines) {
		if p.format.JSON {
			if err := encode(&page, lineJSON{about, streamName(stream), string(text)}); err != nil {
				return err
			}
			continue
		}
		if to.escape {
			text = p.escape(text)
		}
		if p.format.Label {
			page.WriteString(label)
			page.Write(bytes.TrimSuffix(text, []byte("\n")))
			page.WriteByte('\n')
		} else {
			page.Write(text)
		}
	}
	_, err := to.Write(page.Bytes())
	return err
}

func (p *Printer) escape(text []byte) (safe []byte) {
	done := 0
	for _, match := range p.harmless.FindAllIndex(text, -1) {
		safe = append(append(safe, report.Escape(string(text[done:match[0]]))...), text[match[0]:match[1]]...)
		done = match[1]
	}
	return append(safe, report.Escape(string(text[done:]))...)
}

func (p *Printer) flush(from source) error {
	l := p.partial[from]
	if l == nil {
		return nil
	}
	delete(p.partial, from)
	return p.print(l.about, from.stream, l.text)
}

// Flush prints the lines that have not ended.
func (p *Printer) Flush() error {
	for _, from := range slices.SortedFunc(maps.Keys(p.partial), func(a, b source) int {
		return cmp.Or(cmp.Compare(a.container, b.container), cmp.Compare(a.stream, b.stream))
	}) {
		if err := p.flush(from); err != nil {
			return err
		}
	}
	return nil
}

func streamName(stream heddlev1.LogStream) string {
	if stream == heddlev1.LogStream_LOG_STREAM_STDERR {
		return "stderr"
	}
	return "stdout"
}

func encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
