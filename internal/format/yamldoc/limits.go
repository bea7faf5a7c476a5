package yamldoc

import (
	"bytes"
	"fmt"

	"gopkg.in/yaml.v3"
)

// Limits on one document. All but MaxSize count what an alias stands for each time it is used.
const (
	MaxSize   = 16 << 20  // bytes in the file
	MaxDepth  = 128       // mappings and lists inside each other
	maxValues = 4_000_000 // keys, scalars, mappings and lists
	maxText   = 64 << 20  // bytes in keys and scalars
)

// maxSeparators bounds the parser's work before it starts: it spends some 200 bytes on a value
// that takes two to write, and a line break, comma or bracket comes with nearly every one.
const maxSeparators = maxValues / 2

func checkSeparators(text []byte) *Problem {
	count := 0
	for _, separator := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(separator))
	}
	if count <= maxSeparators {
		return nil
	}
	return &Problem{
		Message: fmt.Sprintf("the file has more than %d lines and list items", maxSeparators),
		Remedy:  "check that it is the right file, or shorten it",
	}
}

// extent is how large a value would be with its aliases written out.
type extent struct{ values, text, depth int }

// extents remembers anchored values, so that measuring takes one visit to each however often it
// is used. An anchor that is being measured has the zero extent.
type extents map[*yaml.Node]extent

func checkExpansion(top *yaml.Node) *Problem {
	_, fault := extents{}.measure(top)
	return fault
}

func (known extents) measure(raw *yaml.Node) (extent, *Problem) {
	if raw.Kind == yaml.AliasNode {
		size, seen := known[raw.Alias]
		switch {
		case !seen: // Its anchor is in an earlier, empty document.
			return known.measure(raw.Alias)
		case size == extent{}:
			return size, &Problem{
				Line:    raw.Line,
				Message: fmt.Sprintf("the alias *%s is inside the value that it stands for", shorten(raw.Value)),
				Remedy:  "move it out of that value",
			}
		}
		return size, nil
	}
	if hasOwnTag(raw) {
		return extent{}, &Problem{
			Line:    raw.Line,
			Message: fmt.Sprintf("the tag %s is not supported", Quote(raw.Tag)),
			Remedy:  "remove it, or put quotes around text that starts with !",
		}
	}
	if raw.Anchor != "" {
		known[raw] = extent{}
	}
	size := extent{values: 1, text: len(raw.Value)}
	for _, child := range raw.Content {
		part, fault := known.measure(child)
		if fault != nil {
			return size, fault
		}
		size = extent{size.values + part.values, size.text + part.text, max(size.depth, part.depth+1)}
		if fault := size.check(child.Line); fault != nil {
			return size, fault
		}
	}
	if raw.Anchor != "" {
		known[raw] = size
	}
	return size, nil
}

func (e extent) check(line int) *Problem {
	const remedy = "use fewer aliases inside anchored values, or shorten the file"
	switch {
	case e.depth > MaxDepth:
		return &Problem{Line: line, Message: fmt.Sprintf("values are nested more than %d deep", MaxDepth), Remedy: "flatten them"}
	case e.values > maxValues:
		return &Problem{Line: line, Message: fmt.Sprintf("with its aliases written out, the file has more than %d values", maxValues), Remedy: remedy}
	case e.text > maxText:
		return &Problem{Line: line, Message: fmt.Sprintf("with its aliases written out, the file has more than %d MiB of text", maxText>>20), Remedy: remedy}
	}
	return nil
}
