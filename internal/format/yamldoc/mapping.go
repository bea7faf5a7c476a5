package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Entry is one key of a mapping, as it was written, and its value.
type Entry struct {
	Key   string
	Value Node
}

// Entries returns the entries of a mapping in the order of the file, with those of merge keys
// (<<) in their place. An absent or null mapping has none.
func (n Node) Entries() []Entry {
	if !n.IsMapping() {
		if n.Exists() && !n.IsNull() {
			n.failShape("a mapping", `write "key: value" pairs, with a space after each colon`)
		}
		return nil
	}
	entries := make([]Entry, 0, len(n.raw.Content)/2)
	return n.appendEntries(entries, n.raw, map[string]bool{})
}

// appendEntries adds the entries of mapping whose keys are not yet taken. A mapping's own keys
// win over those that it merges, wherever they stand, and an earlier merge wins over a later.
func (n Node) appendEntries(entries []Entry, mapping *yaml.Node, taken map[string]bool) []Entry {
	pairs := n.pairs(mapping)
	pairs = slices.DeleteFunc(pairs, func(p pair) bool { return !p.merges && taken[p.key] })
	for _, p := range pairs {
		if !p.merges {
			taken[p.key] = true
		}
	}
	for _, p := range pairs {
		value := n.child(p.key, p.value, p.line)
		if !p.merges {
			entries = append(entries, Entry{p.key, value})
			continue
		}
		sources := []Node{value}
		if value.IsList() {
			sources = value.Items()
		}
		for _, source := range sources {
			if source.IsMapping() {
				entries = n.appendEntries(entries, source.raw, taken)
			} else if !source.IsNull() {
				source.failShape("a mapping to merge", "write <<: *name, or <<: [*first, *second]")
			}
		}
	}
	return entries
}

type pair struct {
	key    string
	line   int
	value  *yaml.Node
	merges bool
}

// pairs returns what is written in one mapping, less the keys that are repeated or unreadable.
func (n Node) pairs(mapping *yaml.Node) []pair {
	pairs := make([]pair, 0, len(mapping.Content)/2)
	firstLine := map[string]int{}
	for written := range slices.Chunk(mapping.Content, 2) {
		key := n
		key.raw, key.line = resolve(written[0]), written[0].Line
		if !key.is(yaml.ScalarNode) {
			key.failShape("a key", "put quotes around text that starts with { or [")
			continue
		}
		if !key.checkEncoding() {
			continue
		}
		p := pair{key: key.raw.Value, line: key.line, value: written[1], merges: key.raw.Tag == "!!merge"}
		if first, repeated := firstLine[p.key]; repeated {
			remedy := "keep one of them"
			if p.merges {
				remedy = "write <<: [*first, *second]"
			}
			key.Fail(fmt.Sprintf("the key %s is repeated from line %d", Quote(p.key), first), remedy)
			continue
		}
		firstLine[p.key] = p.line
		pairs = append(pairs, p)
	}
	return pairs
}

// Fields is a mapping whose keys are known beforehand.
type Fields struct {
	owner   Node
	entries []Entry
}

// Extensions is the known key that stands for every key starting with "x-". Such keys
// are ignored, which gives anchors somewhere to be defined.
const Extensions = "x-"

// Fields reads a mapping, and notes each key that is not a known one.
func (n Node) Fields(known ...string) Fields {
	entries := n.Entries()
	for _, entry := range entries {
		extension := strings.HasPrefix(entry.Key, Extensions) && slices.Contains(known, Extensions)
		if extension || slices.Contains(known, entry.Key) || n.report.overflowed {
			continue
		}
		key := n
		key.line = entry.Value.line
		key.Fail("unknown key "+Quote(entry.Key), keyRemedy(entry.Key, known))
	}
	return Fields{n, entries}
}

func keyRemedy(key string, known []string) string {
	known = slices.DeleteFunc(slices.Clone(known), func(key string) bool { return key == Extensions })
	if hasFalseSpace(key) {
		return falseSpaceRemedy
	}
	if strings.Contains(key, ":") {
		return "put a space after the colon"
	}
	if ours := keyFor(key); slices.Contains(known, ours) {
		return fmt.Sprintf("did you mean %q?", ours)
	}
	if nearest, ok := Nearest(key, known); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// Get returns the value of a key, which may be absent.
func (f Fields) Get(key string) Node {
	for _, entry := range f.entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return f.owner.child(key, nil, f.owner.line)
}

// Require is Get for a key that must be there.
func (f Fields) Require(key string) Node {
	value := f.Get(key)
	// A value that is no mapping has been refused already.
	if !value.Exists() && (f.owner.IsMapping() || f.owner.IsNull()) {
		f.owner.Fail(fmt.Sprintf("the key %q is missing", key), "add it")
	}
	return value
}
