package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Terminal says what an output can show. The zero value is a pipe or a file: no colour, and no
// line is cut or wrapped.
type Terminal struct {
	Width, Height int
	Colour        bool
}

// TerminalOf finds out what w can show at this moment.
func TerminalOf(w io.Writer) Terminal {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return Terminal{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	return Terminal{Width: width, Height: height, Colour: os.Getenv("NO_COLOR") == ""}
}

// Interactive reports whether the output is a terminal that can be drawn on.
func (t Terminal) Interactive() bool { return t.Width > 0 }

// Style is a way of showing text. Nothing is said by style alone.
type Style string

// The styles, as the parameters of their escape sequences.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Bad    Style = "31"
	Good   Style = "32"
	Notice Style = "33"
	Accent Style = "36"
)

// Text is one line, or a part of one, in any styles. It is made only by Style.Text, which
// escapes, so whatever users wrote cannot reach a terminal as anything but text.
type Text []span

type span struct {
	style Style
	text  string
}

// Text returns text in the style.
func (s Style) Text(text string) Text { return Text{{s, Escape(text)}} }

// Textf is Text with formatting.
func (s Style) Textf(format string, args ...any) Text { return s.Text(fmt.Sprintf(format, args...)) }

// Join returns the parts as one text.
func Join(parts ...Text) Text {
	var joined Text
	for _, part := range parts {
		joined = append(joined, part...)
	}
	return joined
}

func spaces(count int) Text { return Text{{Plain, strings.Repeat(" ", max(count, 0))}} }

func (t Text) width() int {
	width := 0
	for _, span := range t {
		width += uniseg.StringWidth(span.text)
	}
	return width
}

// trimmed returns the text without the spaces at its end.
func (t Text) trimmed() Text {
	for end := len(t) - 1; end >= 0; end-- {
		if text := strings.TrimRight(t[end].text, " "); text != "" {
			return append(t[:end:end], span{t[end].style, text})
		}
	}
	return nil
}

// clipped cuts the text to at most width columns.
func (t Text) clipped(width int) Text {
	if t.width() <= width {
		return t
	}
	var kept Text
	for _, next := range t {
		columns := uniseg.StringWidth(next.text)
		if columns >= width {
			// Something follows or is cut, so this span must end in the ellipsis.
			return append(kept, span{next.style, clip(next.text+" ", width)})
		}
		kept, width = append(kept, next), width-columns
	}
	return kept
}

// wrapped breaks the text at spaces into lines of at most width columns, where it can.
func (t Text) wrapped(width int) []Text {
	lines, used := []Text{nil}, 0
	for _, word := range t.words() {
		if columns := word.trimmed().width(); used > 0 && columns > 0 && used+columns > width {
			lines, used = append(lines, nil), 0
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], word...)
		used += word.width()
	}
	return lines
}

// words cuts the text after each space. A word may change style on the way.
func (t Text) words() []Text {
	words := []Text{nil}
	for _, next := range t {
		for part := range strings.SplitAfterSeq(next.text, " ") {
			words[len(words)-1] = append(words[len(words)-1], span{next.style, part})
			if strings.HasSuffix(part, " ") {
				words = append(words, nil)
			}
		}
	}
	return words
}

// Page collects lines that are laid out for one terminal.
type Page struct {
	Terminal
	lines []Text
}

// NewPage returns an empty page for whatever w is.
func NewPage(w io.Writer) *Page { return &Page{Terminal: TerminalOf(w)} }

// Line adds the parts as one line; with none, an empty one.
func (p *Page) Line(parts ...Text) { p.lines = append(p.lines, Join(parts...).trimmed()) }

// Linef adds one plain line.
func (p *Page) Linef(format string, args ...any) { p.Line(Plain.Textf(format, args...)) }

// Hanging adds a label and then text, which wraps under its own start.
func (p *Page) Hanging(label Text, parts ...Text) {
	const narrowest = 20
	room := p.Width - label.width()
	if room < narrowest {
		p.Line(label, Join(parts...))
		return
	}
	for _, line := range Join(parts...).wrapped(room) {
		p.Line(label, line)
		label = spaces(label.width())
	}
}

// Warnings adds a line for each warning.
func (p *Page) Warnings(warnings []string) {
	for _, warning := range warnings {
		p.Hanging(Notice.Text("warning: "), Plain.Text(warning))
	}
}

// Append adds another page as exactly so many lines, cut or filled with empty ones.
func (p *Page) Append(other *Page, height int) {
	if height > 0 {
		lines := other.fitted(height)
		p.lines = slices.Concat(p.lines, lines, make([]Text, height-len(lines)))
	}
}

// fitted returns at most height lines. If any are cut, the last says so.
func (p *Page) fitted(height int) []Text {
	if len(p.lines) <= height {
		return p.lines
	}
	kept := height - 1
	return append(p.lines[:kept:kept], Faint.Textf("… and %d more lines", len(p.lines)-kept))
}

// Len is the number of lines so far.
func (p *Page) Len() int { return len(p.lines) }

// Print writes the page.
func (p *Page) Print(w io.Writer) error {
	var out bytes.Buffer
	for _, line := range p.lines {
		p.render(&out, line)
		out.WriteByte('\n')
	}
	_, err := w.Write(out.Bytes())
	return err
}

func (p *Page) render(out *bytes.Buffer, line Text) {
	const reset = "\x1b[0m"
	current := Plain
	for _, span := range line {
		if p.Colour && span.text != "" && span.style != current {
			if current != Plain {
				out.WriteString(reset)
			}
			current = span.style
			if current != Plain {
				out.WriteString("\x1b[" + string(current) + "m")
			}
		}
		out.WriteString(span.text)
	}
	if current != Plain {
		out.WriteString(reset)
	}
}
