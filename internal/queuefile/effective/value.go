package effective

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
)

// value is a part of a queue file. Flow returns it as YAML on one line.
type value interface{ flow() string }

type (
	// literal is a number, true or false.
	literal string
	text    string
	list    []value
	// mapping keeps its keys in order. A key whose value is nil is not set, and is not written.
	mapping []entry
	// block is a mapping that is written with a line for each key.
	block mapping
	// rows is a list that is written with a line for each item.
	rows list
	// weights is put in order only when it is written, since many queues may inherit a long one.
	weights map[config.User]float64
	// commented is a value of a block, or a row, with comment lines above it.
	commented struct {
		comment string
		value
	}
)

type entry struct {
	key   string
	value value
}

func (m *mapping) set(key string, v value) { *m = append(*m, entry{key, v}) }

func (m mapping) get(key string) value {
	if i := slices.IndexFunc(m, func(e entry) bool { return e.key == key }); i >= 0 {
		return m[i].value
	}
	return nil
}

// written returns the keys that are set.
func (m mapping) written() mapping {
	return slices.DeleteFunc(slices.Clone(m), func(e entry) bool { return e.value == nil })
}

// orNil leaves an empty mapping out.
func (m mapping) orNil() value {
	if len(m.written()) == 0 {
		return nil
	}
	return m
}

func (w weights) sorted() (m mapping) {
	for _, user := range slices.Sorted(maps.Keys(w)) {
		m.set(string(user), number(w[user]))
	}
	return m
}

func boolean(b bool) value { return literal(strconv.FormatBool(b)) }
func integer(n int) value  { return literal(strconv.Itoa(n)) }

func percent(p config.Percent) value { return text(number(float64(p)) + "%") }

// number is exact, and has an exponent only where the zeros would be too many to read.
func number(n float64) literal {
	if n != 0 && n < 1e-6 {
		return literal(strconv.FormatFloat(n, 'e', -1, 64))
	}
	return literal(strconv.FormatFloat(n, 'f', -1, 64))
}

// duration writes 2h where package time writes 2h0m0s.
func duration(d time.Duration) value {
	written := d.String()
	if strings.HasSuffix(written, "m0s") {
		written = strings.TrimSuffix(written, "0s")
	}
	if strings.HasSuffix(written, "h0m") {
		written = strings.TrimSuffix(written, "0m")
	}
	return text(written)
}

var (
	plain = regexp.MustCompile(`^[\pL\d_][\pL\d_./%-]*$`)
	// typed is what other readers of YAML would not take as text.
	typed = regexp.MustCompile(`(?i)^(null|true|false|y|n|yes|no|on|off|[1-9]|\d[\d_.-]+)$`)
)

// Go's escapes are all YAML's too, and they keep control characters away from terminals.
func (t text) flow() string {
	if plain.MatchString(string(t)) && !typed.MatchString(string(t)) {
		return string(t)
	}
	return strconv.Quote(string(t))
}

func (l literal) flow() string { return string(l) }
func (b block) flow() string   { return mapping(b).flow() }
func (w weights) flow() string { return w.sorted().flow() }
func (r rows) flow() string    { return list(r).flow() }

func (l list) flow() string {
	items := make([]string, len(l))
	for i, item := range l {
		items[i] = item.flow()
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// longestKey is as far as a YAML parser looks for the colon after a key that has no "? " before it.
const longestKey = 1024

func (m mapping) flow() string {
	m = m.written()
	items := make([]string, len(m))
	for i, e := range m {
		key := text(e.key).flow()
		if len(key) >= longestKey {
			key = "? " + key
		}
		items[i] = key + ": " + e.value.flow()
	}
	return "{" + strings.Join(items, ", ") + "}"
}

func (b block) write(out *bytes.Buffer, indent string) {
	for _, e := range mapping(b).written() {
		v := writeComment(out, indent, e.value)
		out.WriteString(indent + text(e.key).flow() + ":")
		if inner, ok := v.(block); ok && len(inner) > 0 {
			out.WriteByte('\n')
			inner.write(out, indent+"  ")
		} else if items, ok := v.(rows); ok {
			out.WriteByte('\n')
			for _, row := range items {
				row = writeComment(out, indent+"  ", row)
				out.WriteString(indent + "  - " + row.flow() + "\n")
			}
		} else {
			out.WriteString(" " + v.flow() + "\n")
		}
	}
}

// writeComment writes a value's comment, if it has one, and returns the value without it.
func writeComment(out *bytes.Buffer, indent string, v value) value {
	c, ok := v.(commented)
	if !ok {
		return v
	}
	for line := range strings.Lines(c.comment) {
		out.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
	}
	return c.value
}

func appendJSON(out []byte, v value) []byte {
	switch v := v.(type) {
	case text:
		quoted, _ := json.Marshal(string(v)) // Every string can be written.
		return append(out, quoted...)
	case block:
		return appendJSON(out, mapping(v))
	case weights:
		return appendJSON(out, v.sorted())
	case rows:
		return appendJSON(out, list(v))
	case list:
		out = append(out, '[')
		for _, item := range v {
			out = append(appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case mapping:
		out = append(out, '{')
		for _, e := range v.written() {
			out = append(appendJSON(out, text(e.key)), ':')
			out = append(appendJSON(out, e.value), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	return append(out, v.flow()...)
}
