package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

const (
	// tolerance is the part of an expected quantity by which it may be missed.
	tolerance = 0.001
	// roundingError lets a computed share match 0.
	roundingError = 1e-9
)

// Failure is an expectation that was not met. It has Want and Got, or else a Message.
type Failure struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
	// Step counts from 1, and At is in seconds.
	Step    int     `json:"step"`
	At      float64 `json:"at"`
	Path    string  `json:"path"`
	Want    string  `json:"want,omitempty"`
	Got     string  `json:"got,omitempty"`
	Message string  `json:"message,omitempty"`
}

func (f Failure) String() string {
	at := time.Duration(math.Round(f.At * float64(time.Second)))
	return fmt.Sprintf("%s:%d: step %d (at %v): %s: %s", cmp.Or(f.File, "scenario"), f.Line, f.Step, at, f.Path,
		cmp.Or(f.Message, "want "+f.Want+", got "+f.Got))
}

// checker compares a step's expectations with the state after it. It walks the JSON forms by
// reflection, so whatever `heddle sim` prints can be expected, and nothing else can.
type checker struct {
	run      *run
	state    *State
	number   int
	checks   int
	failures []Failure
}

// expectation is a part of the state, and what is expected of it.
type expectation struct {
	path string
	want yamldoc.Node
	got  reflect.Value
	// kind is set if the part is an amount of a resource.
	kind resource.Name
}

func (r *run) check(number int, s *step, state *State) (checks int, failures []Failure) {
	c := &checker{run: r, state: state, number: number}
	c.refusal(s)
	expect := s.expect.Detach()
	c.fields(expectation{want: expect, got: reflect.ValueOf(state).Elem()})
	problems, _ := errors.AsType[yamldoc.Problems](expect.Err())
	for _, problem := range problems {
		message := yamldoc.Problem{Message: problem.Message, Remedy: problem.Remedy}.String()
		c.add(Failure{Line: problem.Line, Path: cmp.Or(problem.Field, "expect"), Message: message})
	}
	slices.SortStableFunc(c.failures, func(a, b Failure) int { return cmp.Compare(a.Line, b.Line) })
	return c.checks, c.failures
}

func (c *checker) add(failure Failure) {
	failure.File, failure.Step, failure.At = c.run.file, c.number, c.state.At
	c.failures = append(c.failures, failure)
}

// judge counts one check.
func (c *checker) judge(s expectation, met bool, want, got string) {
	c.checks++
	if !met {
		c.add(Failure{Line: s.want.Line(), Path: s.path, Want: want, Got: got})
	}
}

func (c *checker) refusal(s *step) {
	got := "no refusal"
	if c.state.Refused != "" {
		got = "the refusal: " + strings.ReplaceAll(c.state.Refused, "\n", "; ")
	}
	if s.refused.IsSet() {
		text := s.refused.Text("")
		c.judge(expectation{path: s.verb.key, want: s.refused}, strings.Contains(c.state.Refused, text),
			"a refusal with "+strconv.Quote(text), got)
	} else if c.state.Refused != "" {
		c.add(Failure{Line: s.argument.Line(), Path: s.verb.key, Want: "no refusal", Got: got})
	}
}

func (c *checker) value(s expectation) {
	switch kind := s.got.Kind(); {
	case s.want.IsNull():
		c.judge(s, isAbsent(s.got), "nothing", s.show())
	case kind == reflect.Pointer && s.got.IsNil():
		c.judge(s, false, s.want.Text("a value"), "nothing")
	case kind == reflect.Pointer:
		s.got = s.got.Elem()
		c.value(s)
	case kind == reflect.Struct:
		c.fields(s)
	case kind == reflect.Map:
		c.entries(s)
	case kind == reflect.Slice:
		c.items(s)
	default:
		c.scalar(s)
	}
}

func (s expectation) child(key string, want yamldoc.Node, got reflect.Value) expectation {
	return expectation{path: strings.TrimPrefix(s.path+"."+key, "."), want: want, got: got}
}

func (c *checker) fields(s expectation) {
	var keys []string
	values := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(s.got.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys, values[key] = append(keys, key), s.got.FieldByIndex(field.Index)
		}
	}
	wanted := s.want.Fields(keys...)
	for _, key := range keys {
		if want := wanted.Get(key); want.Exists() {
			c.value(s.child(key, want, values[key]))
		}
	}
}

func (c *checker) items(s expectation) {
	items := s.want.Items()
	if !s.want.IsList() {
		return
	}
	c.judge(s, len(items) == s.got.Len(), report.Count(len(items), "item"), report.Count(s.got.Len(), "item"))
	for i, item := range items[:min(len(items), s.got.Len())] {
		c.value(expectation{path: fmt.Sprintf("%s[%d]", s.path, i), want: item, got: s.got.Index(i)})
	}
}

func (c *checker) entries(s expectation) {
	entries := s.want.Entries()
	if len(entries) == 0 && s.want.IsMapping() {
		c.judge(s, isAbsent(s.got), "nothing", s.show())
	}
	for _, entry := range entries {
		if child, ok := c.lookUp(s, entry); ok {
			c.entry(child, s.got.Type().Elem())
		}
	}
}

// entry checks a value of a map, which is not valid if the map lacks it.
func (c *checker) entry(s expectation, valueType reflect.Type) {
	isRecord := valueType.Kind() == reflect.Struct
	switch {
	case isRecord && s.want.IsNull():
		c.judge(s, !s.got.IsValid(), "nothing", "a record")
		return
	case isRecord && len(s.want.Entries()) == 0:
		c.checks++ // It exists, which is all that was asked.
	}
	if !s.got.IsValid() {
		s.got = reflect.Zero(valueType)
	}
	c.value(s)
}

func (c *checker) scalar(s expectation) {
	switch {
	case s.got.CanFloat():
		if want, ok := readQuantity(s); ok {
			c.judge(s, math.Abs(s.got.Float()-want) <= tolerance*math.Abs(want)+roundingError, s.want.Text(""), s.show())
		}
	case s.got.CanInt(), s.got.CanUint():
		want := strconv.Itoa(s.want.Int(math.MinInt, math.MinInt32, math.MaxInt))
		// A value that is no whole number has been noted as such already.
		c.judge(s, want == s.show() || want == strconv.Itoa(math.MinInt), want, s.show())
	case s.got.Kind() == reflect.Bool:
		want := s.want.Bool(s.got.Bool())
		c.judge(s, want == s.got.Bool(), strconv.FormatBool(want), s.show())
	case strings.HasSuffix(s.path, ".message"), s.path == "refused":
		want := s.want.Text("")
		c.judge(s, strings.Contains(s.got.String(), want), "text with "+strconv.Quote(want), s.show())
	default:
		want := s.want.Text(s.got.String())
		c.judge(s, want == s.got.String(), want, s.show())
	}
}

// readQuantity reads a number in the unit of the JSON form, or an amount or a time as a job has it.
func readQuantity(s expectation) (float64, bool) {
	if s.want.IsScalar() {
		if number, ok := yamldoc.ParseNumber(s.want.Text("")); ok {
			return number, true
		}
	}
	if s.kind == "" {
		duration := s.want.Duration(-1)
		return duration.Seconds(), duration >= 0
	}
	quantity, ok := yamldoc.Kind{Name: s.kind, Value: s.want}.Quantity()
	return float64(quantity) / float64(s.kind.Unit()), ok
}

// isAbsent reports whether a value says nothing: it is 0 or empty, and so is all that it holds.
func isAbsent(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Map:
		for _, element := range value.Seq2() {
			if element.Kind() == reflect.Struct || !isAbsent(element) {
				return false
			}
		}
		return true
	case reflect.Struct:
		for _, field := range value.Fields() {
			if !isAbsent(field) {
				return false
			}
		}
		return true
	case reflect.Slice:
		return value.Len() == 0
	default:
		return value.IsZero()
	}
}

// show writes the value that was found, with enough digits to tell it from any that it misses.
func (s expectation) show() string {
	switch got := reflect.Indirect(s.got); {
	case !got.IsValid(), got.Kind() == reflect.String && got.IsZero():
		return "nothing"
	case got.Kind() == reflect.String:
		return got.String()
	case s.kind == resource.Memory && math.Mod(got.Float(), float64(resource.MiB)) == 0:
		return resource.FormatQuantity(s.kind, resource.Quantity(got.Float()))
	case s.kind == resource.Memory:
		return fmt.Sprintf("%s (%.0f bytes)", report.Amount(s.kind, got.Float()), got.Float())
	case got.CanFloat():
		return strconv.FormatFloat(math.Round(got.Float()*1e6)/1e6, 'f', -1, 64)
	default:
		text, _ := json.Marshal(got.Interface()) // These are the JSON forms.
		return fmt.Sprintf("%.200s", text)
	}
}
