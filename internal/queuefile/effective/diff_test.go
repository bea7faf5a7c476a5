package effective

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/config"
)

func TestDiff(t *testing.T) {
	queues := func(text string) string { return "root: {queues: {" + text + "}}" }
	var many strings.Builder
	for i := range 20 {
		fmt.Fprintf(&many, "q%d: ,", i)
	}
	const sized = "root: {maxContainer: {memory: 32G}, autoCreate: {}}\nplacement: [reject: true]"
	for _, c := range []struct{ before, after, want string }{
		{sized, "# moved down\n\n" + strings.Replace(sized, "32G", "32768Mi", 1), "no changes"},
		{queues("a: , b: "), queues("b: , c: {queues: {d: }}"), "added root.c, root.c.d; removed root.a"},
		{"root:", queues("a: "), "added root.a; removed root.default"},
		{queues("a: {max: 5%}"), queues("a: {max: 6%, weight: 2}"), "changed root.a (weight, max)"},
		{queues("a: {queues: {b: }}"), queues("a: {state: stopped, queues: {b: }}"), "changed root.a (state), root.a.b (state)"},
		{queues("a: {autoCreate: }"), queues("a: {autoCreate: {template: {maxApps: 1}}}"), "changed root.a (autoCreate)"},
		{queues("a: "), queues("b: {formerly: a, weight: 2}"), "moved root.a to root.b; changed root.b (weight)"},
		{queues("a: , b: "), queues("b: {formerly: a}"), "removed root.a"},
		{queues("x: "), queues("x: , b: {formerly: a}"), "added root.b"},
		{queues("ml: "), queues("ml: {queues: {train: {formerly: ml}, serve: }}"), "added root.ml.serve; moved root.ml to root.ml.train"},
		{
			queues("a: {queues: {x: , y: , z: }}"), queues("b: {formerly: a, queues: {x: , y: }}, c: {formerly: a.y}"),
			"added root.b.y; removed root.a.z; moved root.a to root.b, root.a.x to root.b.x, root.a.y to root.c",
		},
		{"root:", "root:\nplacement: [reject: true]\nholds: {max: 1%}", "changed placement, holds"},
		{queues("a: "), queues("a: ," + many.String()), "added root.q0, root.q1, root.q2, root.q3, root.q4, root.q5, root.q6, root.q7, ... (20 in all)"},
	} {
		if got := Diff(parse(t, c.before), parse(t, c.after)).String(); got != c.want {
			t.Errorf("%s\nto %s\ngot  %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

// A field that is added to the types and not to Diff would change unannounced.
func TestDiffCoversEveryField(t *testing.T) {
	const identity, derived = 4, 3 // Path, Line, Children and Formerly; Root, Placement and Kinds
	if got, want := len(settings(&config.Queue{}, true)), reflect.TypeFor[config.Queue]().NumField()-identity; got != want {
		t.Errorf("Diff compares %d of a queue's %d settings", got, want)
	}
	if got, want := len(sections(&config.Config{}, nil)), reflect.TypeFor[config.Config]().NumField()-derived; got != want {
		t.Errorf("Diff compares %d of %d sections", got, want)
	}
}
