package exporter

import (
	"bufio"
	"strconv"
	"strings"
)

// metricType is as a TYPE line has it.
type metricType string

const (
	gauge   metricType = "gauge"
	counter metricType = "counter"
)

// label is a label as it is written: name="value".
type label string

// text writes the Prometheus text format, one family after another. The first error of the
// output stays in it, for its Flush to return.
type text struct {
	out     *bufio.Writer
	escaper *strings.Replacer
	// name is the present family's. Its header waits for a sample, since it may have none.
	name, header string
	line         []byte
}

func newText(out *bufio.Writer) *text {
	return &text{out: out, escaper: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)}
}

// label takes any valid UTF-8 for a value.
func (t *text) label(name, value string) label {
	return label(name + `="` + t.escaper.Replace(value) + `"`)
}

// family begins a family. The help must have no backslash or line break.
func (t *text) family(kind metricType, name, help string) {
	t.name = name
	t.header = "# HELP " + name + " " + help + "\n# TYPE " + name + " " + string(kind) + "\n"
}

// sample adds to the present family, with those of the labels that are not empty.
func (t *text) sample(value float64, labels ...label) {
	line := append(append(t.line[:0], t.header...), t.name...)
	separator := byte('{')
	for _, l := range labels {
		if l != "" {
			line, separator = append(append(line, separator), l...), ','
		}
	}
	if separator == ',' {
		line = append(line, '}')
	}
	t.line, t.header = append(appendValue(append(line, ' '), value), '\n'), ""
	_, _ = t.out.Write(t.line) // Flush tells.
}

func appendValue(line []byte, value float64) []byte {
	// Most values are small counts, which both ways spell alike.
	if value >= 0 && value < 1e6 && value == float64(int64(value)) {
		return strconv.AppendInt(line, int64(value), 10)
	}
	return strconv.AppendFloat(line, value, 'g', -1, 64)
}
