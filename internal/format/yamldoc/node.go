package yamldoc

import (
	"fmt"
	"strconv"

	"gopkg.in/yaml.v3"
)

// Node is a value in a document, or the absence of one, with the place where it was looked for.
// The nodes of a document share one list of problems, so only one goroutine may read them.
type Node struct {
	raw            *yaml.Node // nil if absent, and never an alias
	line           int
	subject, field string
	report         *report
}

// Line is where the value's key, or the list item, is written. For an absent value it is the line
// of the mapping that lacks it.
func (n Node) Line() int { return n.line }

// File is the name that the document was loaded under, or empty.
func (n Node) File() string { return n.report.file }

// Exists reports whether the key is written, with a value or without.
func (n Node) Exists() bool { return n.raw != nil }

// IsNull reports whether the key is written with null, ~ or nothing after it.
func (n Node) IsNull() bool { return n.raw != nil && isNull(n.raw) }

// IsSet reports whether a scalar reader has anything to read. Writing null or ~ is the same as
// leaving the key out, but a key with nothing after it is set: the reader will refuse it.
func (n Node) IsSet() bool { return n.raw != nil && (!isNull(n.raw) || n.raw.Value == "") }

// IsScalar reports whether the value is text, a number or the like, and not null.
func (n Node) IsScalar() bool { return n.is(yaml.ScalarNode) && !n.IsNull() }

// IsMapping reports whether the value has keys.
func (n Node) IsMapping() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the value has items.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

func (n Node) is(kind yaml.Kind) bool { return n.raw != nil && n.raw.Kind == kind }

// Detach returns the value as a document of its own: it keeps its file, lines and aliases, its
// fields are named from here, and its problems go to a new list.
func (n Node) Detach() Node {
	return Node{raw: n.raw, line: n.line, report: &report{file: n.report.file}}
}

// About returns the value with its problems filed under a subject, and fields named from here.
func (n Node) About(subject string) Node {
	n.subject, n.field = subject, ""
	return n
}

// Fail notes a problem with the value. Pass the file's own text through Quote.
func (n Node) Fail(message, remedy string) {
	n.report.add(Problem{Line: n.line, Subject: n.subject, Field: n.field, Message: message, Remedy: remedy})
}

// Err returns the Problems noted so far anywhere in the document, or nil.
func (n Node) Err() error { return n.report.err() }

// Items returns the items of a list. An absent or null list has none.
func (n Node) Items() []Node {
	if !n.IsList() {
		if n.Exists() && !n.IsNull() {
			n.failShape("a list", `start each item with "- ", or write [a, b]`)
		}
		return nil
	}
	items := make([]Node, len(n.raw.Content))
	for i, raw := range n.raw.Content {
		items[i] = n
		items[i].raw, items[i].line = resolve(raw), raw.Line
		items[i].field += "[" + strconv.Itoa(i) + "]"
	}
	return items
}

func (n Node) child(key string, raw *yaml.Node, line int) Node {
	if n.field != "" {
		n.field += "."
	}
	n.field += shorten(key)
	n.raw, n.line = resolve(raw), line
	return n
}

func (n Node) failShape(want, remedy string) {
	var found string
	switch {
	case n.IsMapping():
		found = "a mapping"
	case n.IsList():
		found = "a list"
	default:
		found = Quote(n.raw.Value)
		if hasFalseSpace(n.raw.Value) {
			remedy = falseSpaceRemedy
		}
	}
	n.Fail(fmt.Sprintf("expected %s, found %s", want, found), remedy)
}

func resolve(raw *yaml.Node) *yaml.Node {
	if raw != nil && raw.Kind == yaml.AliasNode {
		return raw.Alias
	}
	return raw
}
