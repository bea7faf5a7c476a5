package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"
)

func queues(children string) string { return "root: {queues: {" + children + "}}" }

func rule(text string) string { return placementTree + "placement: [" + text + "]" }

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

var refusals = []struct {
	text  string
	queue Path
	field string
	says  string
}{
	{"", "", "", "empty"},
	{"# soon\n", "", "", "only comments"},
	{"holds: {}", "", "", `"root" is missing`},
	{"roo", "", "", "expected a mapping"},
	{"root: {}\nplacment: []", "", "", `did you mean "placement"?`},
	{"root: {guarantee: 100%}", "root", "guarantee", "whole cluster"},
	{"root: {weight: 1}", "root", "weight", "whole cluster"},
	{"root: {formerly: a}", "root", "formerly", "cannot be moved"},
	{"root: {queues: [a, b]}", "root", "queues", "queues by name"},
	{queues("a: {}, a: {}"), "root", "queues", "repeated"},
	{queues("a.b: {}"), "root", "", "a dot separates levels"},
	{queues("a b: {}"), "root", "", "letters, digits"},
	{queues(strings.Repeat("a", 256) + ": {}"), "root", "", "1 to 255"},
	{queues("a: 50%"), "root.a", "", "{guarantee: 50%}"},
	{queues("a: {gaurantee: 5%}"), "root.a", "", `did you mean "guarantee"?`},
	{queues("a: {x-note: 1}"), "root.a", "", "unknown key"},
	{queues("a: {guarantee: 60}"), "root.a", "guarantee", "no percent sign"},
	{queues("a: {guarantee: 101%}"), "root.a", "guarantee", "0% to 100%"},
	{queues("a: {max: }"), "root.a", "max", "missing"},
	{queues("a: {users: {max: }}"), "root.a", "users.max", "missing"},
	{queues("a: {max: 4Gi}"), "root.a", "max", "names no resource"},
	{queues("a: {max: {memory: 4}}"), "root.a", "max.memory", "needs a unit"},
	{queues("a: {maxContainer: {cpu: 5%}}"), "root.a", "maxContainer.cpu", "percentage is not allowed"},
	{queues("a: {weight: -1}"), "root.a", "weight", "out of range"},
	{queues("a: {weight: 1e-300}"), "root.a", "weight", "too small"},
	{queues("a: {maxApps: -1}"), "root.a", "maxApps", "out of range"},
	{queues("a: {state: draining}"), "root.a", "state", "running, stopped"},
	{queues("a: {users: {max: 2}}"), "root.a", "users.max", "2x"},
	{queues("a: {users: {max: 0x}}"), "root.a", "users.max", "above 0"},
	{queues("a: {users: {weights: {ana: 0}}}"), "root.a", "users.weights.ana", "out of range"},
	{queues(`a: {users: {weights: {"*": 2}}}`), "root.a", "users.weights.*", "name each user"},
	{queues("a: {acl: {submit: [ana]}}"), "root.a", "acl.submit", "{users: [ana]"},
	{queues(`a: {acl: {admin: {groups: ["*"]}}}`), "root.a", "acl.admin.groups[0]", "pattern"},
	{queues("a: {preemption: {grace: 1s}}"), "root.a", "preemption", `unknown key "grace"`},
	{queues("t: {queues: {a: {guarantee: 60%}, b: {guarantee: 40.06%}}}"), "root.t", "", "total 100.06% (a 60%, b 40.06%)"},
	{queues("a: {guarantee: 60%}, b: {guarantee: {cpu: 10%, gpu: 50%}}"), "root", "", "the gpu guarantees of its children total 110%"},
	{"root: {policy: fifo, queues: {a: {guarantee: 5%}}}", "root.a", "guarantee", "root is a fifo queue"},
	{"root: {policy: fifo, queues: {a: {queues: {b: {weight: 1}}}}}", "root.a.b", "weight", "root.a is a fifo queue"},
	{"root: {policy: fifo, autoCreate: {template: {weight: 2}}}", "root", "autoCreate.template.weight", "fifo"},
	{"root: {state: stopped, queues: {a: {queues: {b: {state: running}}}}}", "root.a.b", "state", "parent is stopped"},
	{"root: {preemption: {protected: true}, queues: {a: {preemption: {protected: false}}}}", "root.a", "preemption.protected", "covers every queue"},
	{"root: {autoCreate: true}", "root", "autoCreate", "autoCreate: {}"},
	{"root: {autoCreate: {limit: 0}}", "root", "autoCreate.limit", "from 1 to"},
	{"root: {autoCreate: {template: {queues: {a: }}}}", "root", "autoCreate.template.queues", "leaf"},
	{"root: {autoCreate: {template: {autoCreate: }}}", "root", "autoCreate.template.autoCreate", "leaf"},
	{"root: {autoCreate: {template: {guarantee: 1%}}}", "root", "autoCreate.template.guarantee", "guarantee the parent"},
	{"root: {autoCreate: {template: {formerly: a}}}", "root", "autoCreate.template.formerly", "not one queue"},
	{queues("a: {formerly: root}"), "root.a", "formerly", "root cannot be moved"},
	{queues("a: {formerly: a}"), "root.a", "formerly", "own path"},
	{queues("a: {formerly: b}, b: "), "root.a", "formerly", "root.b is still in the file"},
	{queues("a: {formerly: a.b, queues: {b: }}"), "root.a", "formerly", "root.a.b is still in the file"},
	{queues("a: {formerly: old}, b: {formerly: root.old}"), "root.b", "formerly", "root.a, on line 1, already takes"},
	{queues("a: {formerly: root..x}"), "root.a", "formerly", "not the path of a queue"},
	{"root: {max: {a: 1, b: 1, c: 1, d: 1, e: 1}}\nallocation: {max: {f: 1}}", "", "allocation.max.f", "at most 8 kinds"},
	{"root:\nallocation: {min: {cpu: 2}, max: {cpu: 1}}", "", "allocation.min", "2 cpu is above allocation.max, 1 cpu"},
	{"root:\nallocation: {step: {cpu: 2}, max: {cpu: 1}}", "", "allocation.step", "above allocation.max"},
	{"root:\npreemption: {after: 30}", "", "preemption.after", "needs a unit"},
	{"root:\npreemption: {interval: 0s}", "", "preemption.interval", "maxKills: 0"},
	{"root:\npreemption: true", "", "preemption", "expected a mapping"},
	{rule("{user: ana}"), "", "placement[0]", "does nothing"},
	{rule("{queue: c, reject: true}"), "", "placement[0]", "keep one"},
	{rule(`{user: "", queue: c}`), "", "placement[0].user", "empty"},
	{rule(`{user: "svc-*", queue: c}`), "", "placement[0].user", "pattern"},
	{rule(`{app: "a[", queue: c}`), "", "placement[0].app", "not a valid pattern"},
	{rule("{queue: {requested}}"), "", "placement[0].queue", `"{requested}"`},
	{rule("{queue: a}"), "", "placement[0].queue", "root.a is a parent"},
	{rule("{queue: users}"), "", "placement[0].queue", `"root.users.{user}"`},
	{rule("{queue: x}"), "", "placement[0].queue", "root.a.x, root.b.x"},
	{rule("{queue: a.elt}"), "", "placement[0].queue", `did you mean "root.a.etl"?`},
	{rule("{queue: users.a.b}"), "", "placement[0].queue", "there is no queue"},
	{rule(`{queue: "c.{user}"}`), "", "placement[0].queue", "matches no leaf"},
	{rule(`{queue: "users.{group}.{user}"}`), "", "placement[0].queue", "matches no leaf"},
	{rule(`{queue: "users.u-{user}"}`), "", "placement[0].queue", "a whole part"},
	{rule(`{queue: "users.{requested}"}`), "", "placement[0].queue", "the whole path"},
	{nested(MaxDepth + 1), Root + Path(strings.Repeat(".q", MaxDepth)), "", "more than 32 levels"},
}

func onlyProblem(t *testing.T, text string) Problem {
	t.Helper()
	cfg, err := Parse([]byte(text))
	problems, _ := errors.AsType[Problems](err)
	if cfg != nil || len(problems) != 1 {
		t.Errorf("%.200s\ngot %v; want one problem", text, err)
		return Problem{}
	}
	return problems[0]
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		got := onlyProblem(t, c.text)
		if got.Queue != c.queue || got.Field != c.field || got.Line == 0 || got.Remedy == "" || !strings.Contains(got.String(), c.says) {
			t.Errorf("%s\ngot %#v\nwant queue %q, field %q and the words %q", c.text, got, c.queue, c.field, c.says)
		}
	}
}

func TestLimitsCountWhatAliasesAndInheritanceMultiply(t *testing.T) {
	for says, text := range map[string]string{
		"more than 100000 queues": "x-a: &a {queues: {" + numbered("q%d: ,", 400) + "}}\n" + queues(numbered("p%d: *a,", 400)),
		"more than 10000 rules":   "x-r: &r {queue: default}\nroot:\nplacement: [" + strings.Repeat("*r,", MaxRules+1) + "]",
		"hold more than 1000000": "root: {users: {weights: {" + numbered("u%d: 1,", 1000) + "}}, queues: {" +
			numbered("q%d: {users: {weights: {a: 1}}},", 1100) + "}}",
	} {
		if got := onlyProblem(t, text); !strings.Contains(got.Message, says) {
			t.Errorf("got %v, want the words %q", got, says)
		}
	}
}

func TestLoadListsEveryProblem(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = "placement: [{queue: nowhere}]\nroot:\n  queues:\n    a:\n      policy: fiar\n      users: {minShare: 2}\n"
	if err := os.WriteFile("q.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load("q.yaml")
	const want = `q.yaml: line 1: placement[0].queue: there is no queue "nowhere"; add the queue, or add autoCreate to its parent
q.yaml: line 5: root.a: policy: unknown value "fiar"; did you mean "fair"?
q.yaml: line 6: root.a: users.minShare: "2" has no percent sign; write a percentage from 0% to 100%`
	problems, ok := errors.AsType[Problems](err)
	if !ok || err.Error() != want {
		t.Fatalf("got:\n%v\nwant:\n%s", err, want)
	}
	const wantJSON = `{"file":"q.yaml","line":5,"queue":"root.a","field":"policy","message":"unknown value \"fiar\"","remedy":"did you mean \"fair\"?"}`
	if got, err := json.Marshal(problems[1]); string(got) != wantJSON {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := Load("none.yaml"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKey))
	f.Add([]byte("x-a: &a {guarantee: 10%}\r\nroot: {queues: {a: *a, b: {<<: *a, max: 5%}}}"))
	for _, c := range refusals {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cfg, err := Parse(data)
		problems, _ := errors.AsType[Problems](err)
		if (cfg == nil) == (len(problems) == 0) {
			t.Fatalf("got config %v and error %v", cfg, err)
		}
		if cfg != nil {
			checkSound(t, cfg)
			problems = cfg.Warnings()
		}
		for _, p := range problems {
			if p.Message == "" || p.Remedy == "" || strings.ContainsFunc(p.String(), unicode.IsControl) {
				t.Errorf("unusable problem %#v", p)
			}
		}
	})
}

func checkSound(t *testing.T, cfg *Config) {
	t.Helper()
	if cfg.Root.IsLeaf() {
		t.Error("root is a leaf")
	}
	for queue := range cfg.Queues() {
		if cfg.Find(queue.Path) != queue || !ValidName(queue.Path.Name()) || !(queue.Weight >= 0) {
			t.Errorf("unsound queue %+v", queue)
		}
	}
	for _, rule := range cfg.Placement {
		if rule.Reject == (rule.Queue != "") {
			t.Errorf("unsound rule %+v", rule)
		}
	}
}
