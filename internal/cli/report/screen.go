package report

import (
	"bytes"
	"io"
)

const (
	enterScreen = "\x1b[?1049h\x1b[?25l" // Switch to the alternate screen, and hide the cursor.
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

// Screen shows one page after another in the same place on a terminal. On any other output they
// follow each other, a blank line apart.
type Screen struct {
	w       io.Writer
	entered bool
	last    []byte
}

// NewScreen returns a screen that has drawn nothing. Close puts the terminal back as it was.
func NewScreen(w io.Writer) *Screen { return &Screen{w: w} }

// Show replaces what is shown, unless it is the same. Leaving a still screen alone lets people
// select text on it.
func (s *Screen) Show(page *Page) error {
	var frame, prelude bytes.Buffer
	if page.Interactive() {
		if !s.entered {
			s.entered = true
			prelude.WriteString(enterScreen)
		}
		page.paint(&frame)
	} else {
		if s.last != nil {
			prelude.WriteByte('\n')
		}
		if err := page.Print(&frame); err != nil {
			return err
		}
	}
	if bytes.Equal(frame.Bytes(), s.last) {
		return nil
	}
	s.last = frame.Bytes()
	_, err := s.w.Write(append(prelude.Bytes(), s.last...))
	return err
}

// Close leaves the screen. It may be called more than once.
func (s *Screen) Close() {
	if s.entered {
		s.entered = false
		_, _ = io.WriteString(s.w, leaveScreen) // If the terminal has gone, there is nothing to restore.
	}
}

// paint draws over the frame before, which does not flicker as clearing it first would.
func (p *Page) paint(out *bytes.Buffer) {
	out.WriteString(cursorHome)
	for i, line := range p.fitted(p.Height) {
		line = line.clipped(p.Width)
		p.render(out, line)
		// After a full line the cursor is on its last character, which clearing would take.
		full := line.width() == p.Width
		switch last := i == p.Height-1; {
		case !full && last:
			out.WriteString(clearLine)
		case !full:
			out.WriteString(clearLine + "\n")
		case !last:
			out.WriteString("\n")
		}
	}
	if len(p.lines) < p.Height {
		out.WriteString(clearBelow)
	}
}
