package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/heddle-sched/heddle/resource"
)

// Escape makes any text safe to print on one line of a terminal. Control characters, marks that
// reorder text and bytes that are not UTF-8 are written as they would be in Go source.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, disruptive) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if disruptive(c) || (c == utf8.RuneError && size == 1) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			safe.WriteRune(c)
		}
		text = text[size:]
	}
	return safe.String()
}

func disruptive(c rune) bool {
	return unicode.IsControl(c) || (c >= utf8.RuneSelf && unicode.In(c, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// clip cuts text to at most width columns, the last of which is then an ellipsis.
func clip(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	if width <= 0 {
		return ""
	}
	head, _ := splitAt(text, width-1)
	return head + "…"
}

// splitAt cuts text after as many whole characters as fit in width columns.
func splitAt(text string, width int) (head, tail string) {
	for tail = text; tail != ""; {
		_, rest, columns, _ := uniseg.FirstGraphemeClusterInString(tail, -1)
		width -= columns
		if width < 0 {
			break
		}
		tail = rest
	}
	return text[:len(text)-len(tail)], tail
}

// Amount writes cores, bytes or a count for people to read, rounded: 0.25, 12, 1.5Gi.
func Amount(name resource.Name, value float64) string {
	if name != resource.Memory || value == 0 {
		return number(value)
	}
	unit := "B"
	for _, prefix := range "KMGTPE" {
		if math.Round(value) < 1024 {
			break
		}
		value, unit = value/1024, string(prefix)+"i"
	}
	return number(value) + unit
}

// number keeps every whole digit, and enough decimals to have about three in all.
func number(value float64) string {
	scale := 1.0
	for limit := 100.0; limit >= 1 && math.Abs(value) < limit; limit /= 10 {
		scale *= 10
	}
	return strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64)
}

// String lists the amounts that are not 0, as in "4 cpu, 8Gi memory".
func (r Resources) String() string {
	var parts []string
	for _, name := range r.names() {
		if r[name] != 0 {
			parts = append(parts, Amount(name, r[name])+" "+string(name))
		}
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

func (r Resources) names() []resource.Name {
	return slices.SortedFunc(maps.Keys(r), resource.CompareNames)
}

// Duration writes a length of time in its two largest units: 850ms, 42s, 3m05s, 2h10m, 4d03h.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Millisecond:
		return "0s"
	case d < time.Second:
		return fmt.Sprintf("%dms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// Count writes a number and a noun that takes an s: "1 node", "3 nodes".
func Count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
