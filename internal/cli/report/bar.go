package report

import (
	"math"
	"strings"
)

// The cells of a bar differ in shape as well as colour, so that it reads without colour.
const (
	usedCell    = "■"
	markedCell  = "×"
	pendingCell = "□"
	freeCell    = "·"
	limitMark   = "│"
)

// load is what a bar shows. Marked is a part of used.
type load struct {
	used, marked, pending float64
}

// bar draws the part of the load that lies between two amounts. An empty range is left blank.
func (l load) bar(from, to float64, cells int, used Style) Text {
	const rounding = 1e-9
	if to-from <= rounding*to {
		return spaces(cells)
	}
	// Anything at all takes a cell, and only a full range takes them all.
	reach := func(amount float64) int {
		switch part := (amount - from) / (to - from); {
		case part <= rounding:
			return 0
		case part >= 1-rounding:
			return cells
		default:
			return max(1, min(cells-1, int(math.Round(part*float64(cells)))))
		}
	}
	kept, held, wanted := reach(l.used-l.marked), reach(l.used), reach(l.used+max(l.pending, 0))
	kept = min(kept, held)
	if kept == held && held > 0 && l.marked > 0 && l.used-l.marked < to {
		kept--
	}
	return Join(
		used.Text(strings.Repeat(usedCell, kept)),
		Bad.Text(strings.Repeat(markedCell, held-kept)),
		Accent.Text(strings.Repeat(pendingCell, wanted-held)),
		Faint.Text(strings.Repeat(freeCell, cells-wanted)),
	)
}

// splitBar draws 0 to limit, a mark, and then limit to end, each side on a scale of its own. The
// mark is thus in the same place on every row, and a small queue is as legible as a large one.
type splitBar struct {
	before, after int
}

func newSplitBar(width int) splitBar {
	before := (width - 1) * 3 / 5
	return splitBar{before: before, after: width - 1 - before}
}

func (b splitBar) draw(l load, limit, end float64) Text {
	return Join(l.bar(0, limit, b.before, Good), Plain.Text(limitMark), l.bar(limit, end, b.after, Notice))
}
