package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
)

// maxSearched is the largest text that is parsed again to find the line of a syntax error.
const maxSearched = 256 << 10

var parserPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// jsonStart matches text that was meant as JSON, of which the YAML parser may blame a sound part.
var jsonStart = regexp.MustCompile(`^\s*(?://|\{\s*(?:"|//))`)

func syntaxProblem(text []byte, err error) *Problem {
	if jsonStart.Match(text) {
		syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
		if ok {
			return &Problem{
				Line:    1 + bytes.Count(text[:syntax.Offset-1], []byte("\n")),
				Message: "not valid JSON: " + syntax.Error(),
				Remedy:  "correct it, here or just above: JSON has no comments, and no comma after a last item",
			}
		}
	}
	prefix := parserPrefix.FindStringSubmatch(err.Error())
	cause := strings.TrimPrefix(err.Error(), prefix[0])
	line, _ := strconv.Atoi(prefix[1]) // 0 if the parser named none
	var above, source string
	if len(text) <= maxSearched {
		line, above, source = faultyLine(text)
	}
	return &Problem{Line: line, Message: "not valid YAML: " + clip(cause, 2*maxQuoted), Remedy: syntaxRemedy(cause, above, source)}
}

// faultyLine finds the first line by which the text fails as it does whole. The parser's own
// figure is the start of the enclosing block, which may be pages above the fault.
func faultyLine(text []byte) (number int, above, source string) {
	// With a blank line first, the parser's message does not depend on where the text ends.
	lines := bytes.SplitAfter(append([]byte("\n"), text...), []byte("\n"))
	failure := func(last int) string {
		if _, err := decode(bytes.Join(lines[:last+1], nil)); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines) - 1)
	number = sort.Search(len(lines)-1, func(last int) bool { return last > 0 && failure(last) == whole })
	return number, string(lines[number-1]), string(lines[number])
}

const falseSpaceRemedy = "replace the no-break or wide spaces, which come with text pasted from a page, with plain ones"

// hasFalseSpace reports whether text holds what looks like a space and is not one to YAML.
func hasFalseSpace(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return c != ' ' && unicode.Is(unicode.Zs, c) })
}

func syntaxRemedy(cause, above, source string) string {
	says := func(words string) bool { return strings.Contains(cause, words) }
	indent := source[:len(source)-len(strings.TrimLeft(source, " \t"))]
	switch {
	case says("control characters"):
		return "remove them, and save the file as UTF-8"
	case says("tab character"), strings.Contains(indent, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(source, "```"):
		return "remove the Markdown fence around the YAML"
	case hasFalseSpace(above + source):
		return falseSpaceRemedy
	case says("cannot start any token"):
		return "put quotes around text that starts with %, @ or `"
	case says("unknown anchor"):
		return "define the anchor above its first use, or put quotes around text that starts with *"
	case says("alphabetic or numeric"):
		return `put quotes around text that starts with * or &, as in "*"`
	case says("expected ','"):
		return `close each { and [, separate items with commas, and put quotes around text that holds one, as in "root.users.{user}"`
	case says("end of stream"):
		return "close the quotes"
	case says("escape"), says("hexdecimal"):
		return "use single quotes around text that holds a backslash"
	case says("max depth"):
		return "nest values at most " + strconv.Itoa(MaxDepth) + " deep"
	case says("incompatible YAML"):
		return "remove the %YAML line"
	}
	return "check the indentation here and on the line above, and that a space follows each key's colon"
}
