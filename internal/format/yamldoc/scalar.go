package yamldoc

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Each reader returns its fallback for a value that is not set, and for one that it refuses.

// scalar returns the text of a value that should be what want describes.
func (n Node) scalar(want, remedy string) (text string, ok bool) {
	switch {
	case !n.IsSet():
		return "", false
	case n.IsNull():
		n.Fail("the value is missing", remedy+", or remove the key")
		return "", false
	case !n.IsScalar():
		n.failShape(want, remedy)
		return "", false
	}
	return n.raw.Value, n.checkEncoding()
}

func (n Node) checkEncoding() bool {
	if strings.Contains(n.raw.Value, notText) {
		n.Fail(Quote(n.raw.Value)+" holds bytes that are not UTF-8", "save the file as UTF-8")
		return false
	}
	return true
}

const textRemedy = `write it in quotes if it holds a brace, a bracket or ": "`

// Text reads a scalar exactly as it was written.
func (n Node) Text(fallback string) string {
	if n.IsNull() && n.IsSet() {
		n.Fail("the value is missing", "write one, or remove the key")
	} else if text, ok := n.scalar("text", textRemedy); ok {
		return text
	}
	return fallback
}

// Name reads text that may not be empty, without the spaces around it.
func (n Node) Name() (name string, ok bool) {
	const remedy = "write a name"
	if n.IsMapping() || n.IsList() {
		n.failShape("a name", textRemedy)
		return "", false
	}
	text, ok := n.scalar("a name", remedy)
	name = strings.TrimSpace(text)
	if ok && name == "" {
		n.Fail("the name is empty", remedy+", or remove the key")
	}
	return name, ok && name != ""
}

// Verbatim is Text for places where null, ~ and nothing at all are text like any other.
func (n Node) Verbatim() string {
	if n.IsNull() {
		return n.raw.Value
	}
	return n.Text("")
}

// Strings reads a list of names. One name alone is a list of one.
func (n Node) Strings() []string {
	var texts []string
	for _, item := range n.Names() {
		texts = append(texts, item.Verbatim())
	}
	return texts
}

// Names is Strings for a caller that has more to check of each name.
func (n Node) Names() []Node {
	items := []Node{n}
	if !n.IsScalar() {
		items = n.Items()
	} else if strings.Contains(n.raw.Value, ",") {
		n.failShape("a list", "put brackets around the names, as in [a, b]")
		return nil
	}
	var names []Node
	for _, item := range items {
		switch {
		case item.IsMapping() || item.IsList():
			item.failShape("a name", textRemedy)
		case item.raw.Value == "":
			item.Fail("the name is empty", "write one, or remove the item")
		case item.checkEncoding():
			names = append(names, item)
		}
	}
	return names
}

// StringMap reads a mapping of text to text, each as it was written. It is nil if empty.
func (n Node) StringMap() map[string]string {
	entries := n.Entries()
	if len(entries) == 0 {
		return nil
	}
	texts := make(map[string]string, len(entries))
	for _, entry := range entries {
		if entry.Value.IsNull() && strings.ContainsAny(entry.Key, ":=") {
			entry.Value.Fail("the value is missing", `write "key: value", with a space after the colon`)
		}
		texts[entry.Key] = entry.Value.Verbatim()
	}
	return texts
}

// Bool reads true, yes or on, and false, no or off, in any case.
func (n Node) Bool(fallback bool) bool {
	const want, remedy = "true or false", "write true or false"
	text, ok := n.scalar(want, remedy)
	if !ok {
		return fallback
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	n.Fail(Quote(text)+" is neither true nor false", remedy)
	return fallback
}

// Enum reads one of the choices, in any case.
func Enum[T ~string](n Node, fallback T, choices ...T) T {
	if !n.IsSet() {
		return fallback
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	remedy := "write one of " + strings.Join(names, ", ")
	text, ok := n.scalar("a word", remedy)
	if !ok {
		return fallback
	}
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(text), string(choice)) {
			return choice
		}
	}
	if nearest, ok := Nearest(text, names); ok {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	n.Fail("unknown value "+Quote(text), remedy)
	return fallback
}

var decimal = regexp.MustCompile(`^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// ParseNumber reads a finite decimal number. A leading 0 does not make it octal.
func ParseNumber(text string) (number float64, ok bool) {
	text = strings.TrimSpace(text)
	if len(text) > maxQuoted || !decimal.MatchString(text) {
		return 0, false
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if number == 0 {
		number = 0 // not -0
	}
	return number, err == nil
}

// number reads text, which is all or part of the value, as a number from low to high.
func (n Node) number(text string, low, high float64, want, remedy string) (float64, bool) {
	number, ok := ParseNumber(text)
	switch {
	case !ok && strings.Contains(text, ","):
		n.Fail(Quote(n.raw.Value)+" has a comma", "write decimals with a point, and no thousands separator")
	case !ok:
		n.Fail(Quote(n.raw.Value)+" is not "+want, remedy)
	case number < low || number > high:
		n.Fail(Quote(n.raw.Value)+" is out of range", remedy)
	default:
		return number, true
	}
	return 0, false
}

// Number reads a number from low to high.
func (n Node) Number(fallback, low, high float64) float64 {
	if !n.IsSet() {
		return fallback
	}
	const want = "a number"
	remedy := "write a number from " + strconv.FormatFloat(low, 'f', -1, 64) + " to " + strconv.FormatFloat(high, 'f', -1, 64)
	if text, ok := n.scalar(want, remedy); ok {
		if number, ok := n.number(text, low, high, want, remedy); ok {
			return number
		}
	}
	return fallback
}

// maxExact is the largest whole number that no other rounds to as a float64.
const maxExact = 1<<53 - 1

// Int reads a whole number from low to high, and no further from 0 than 2^53.
func (n Node) Int(fallback, low, high int) int {
	if !n.IsSet() {
		return fallback
	}
	const want = "a whole number"
	least, most := max(float64(low), -maxExact), min(float64(high), maxExact)
	remedy := fmt.Sprintf("write a whole number from %.0f to %.0f", least, most)
	text, ok := n.scalar(want, remedy)
	if !ok {
		return fallback
	}
	number, ok := n.number(text, least, most, want, remedy)
	if !ok {
		return fallback
	}
	if number != math.Trunc(number) {
		n.Fail(Quote(text)+" is not "+want, remedy)
		return fallback
	}
	return int(number)
}

// IsPercent reports whether the value is written with a percent sign.
func (n Node) IsPercent() bool {
	return n.IsScalar() && strings.HasSuffix(strings.TrimSpace(n.raw.Value), "%")
}

// Percent reads "60%" or "60 %" as 60, from 0 to 100. Only 0 may go without the sign, because
// 0.5 could be either a half or half a percent.
func (n Node) Percent(fallback float64) float64 {
	const want, remedy = "a percentage", "write a percentage from 0% to 100%"
	text, ok := n.scalar(want, remedy)
	if !ok {
		return fallback
	}
	if number, bare := ParseNumber(text); bare && number != 0 {
		n.Fail(Quote(text)+" has no percent sign", remedy)
		return fallback
	}
	if number, ok := n.number(strings.TrimSuffix(strings.TrimSpace(text), "%"), 0, 100, want, remedy); ok {
		return number
	}
	return fallback
}
