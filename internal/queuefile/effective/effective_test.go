package effective

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/heddle-sched/heddle/config"
)

type object = map[string]any

// author draws queue files, with every key, as JSON.
type author struct {
	*rapid.T
	moves int
}

func (a *author) pick(choices ...any) any { return rapid.SampledFrom(choices).Draw(a.T, "choice") }

// some returns about half of the keys.
func (a *author) some(all ...any) object {
	kept := object{}
	for i := 0; i < len(all); i += 2 {
		if rapid.Bool().Draw(a.T, "keep") {
			kept[all[i].(string)] = all[i+1]
		}
	}
	return kept
}

func (a *author) name() string {
	return a.pick("ana", "null", "~", "<<", "a: b", "#c", "x,y", "{z}", "1.10", "no", "é\u202e", "\x1b[2J", "q\"\\", "-", strings.Repeat("n", 300)).(string)
}

func (a *author) percent(most float64) string {
	return fmt.Sprint(rapid.Float64Range(0, most).Draw(a.T, "percent"), "%")
}

func (a *author) duration() any {
	return a.pick("1h30m", "2d", "10m", "1h0m5s", "1.5ms", "20s", fmt.Sprint(rapid.Int64Min(1).Draw(a.T, "nanoseconds"), "ns"))
}

func (a *author) amounts() object {
	return a.some("vcores", a.pick(2, "1500m"), "memory", a.pick("1.1Gi", "4G", 0), "example.com/fpga", 3)
}

func (a *author) size() any {
	return a.pick(a.percent(30), a.amounts(), object{"cpu": a.percent(30), "gpu": 0})
}

func (a *author) access() object {
	return a.some("users", []string{a.name(), "*"}, "groups", []string{a.name()})
}

func (a *author) settings() object {
	return a.some("policy", a.pick("capacity", "fair", "fifo"), "max", a.size(), "strict", a.pick(true, false),
		"state", a.pick("stopped", nil, nil), "maxContainer", a.amounts(), "maxApps", a.pick(0, 7), "maxRunningApps", 3,
		"history", a.some("halfLife", a.duration()), "maxLifetime", a.pick(0, a.duration()), "maxPriority", a.pick(0, 7), "maxMasterShare", a.percent(100),
		"users", a.some("minShare", a.percent(100), "max", a.pick("0.5x", "0.000001x", a.amounts()), "maxRunningApps", 0,
			"weights", object{a.name(): a.pick(2, 1e9, 1e-6)}),
		"acl", a.some("submit", a.access(), "admin", a.access()),
		"preemption", a.some("protected", a.pick(true, nil), "byPriority", a.pick(true, false),
			"after", a.duration(), "threshold", a.percent(100), "minRuntime", a.duration()))
}

func (a *author) queue(depth int, policy any) object {
	q := a.settings()
	if depth > 0 && policy != "fifo" {
		q["guarantee"], q["weight"] = a.pick(nil, a.size()), a.pick(nil, 0, 2.5)
	}
	a.moves++
	if depth > 0 {
		q["formerly"] = a.pick(nil, fmt.Sprint("old", a.moves))
	}
	if own, ok := q["policy"]; ok {
		policy = own
	}
	if a.pick(true, false, false) == true {
		template := a.settings()
		if policy != "fifo" {
			template["weight"] = a.pick(nil, 3)
		}
		q["autoCreate"] = a.some("template", template, "limit", 5, "idle", a.duration())
	}
	children := object{}
	for range rapid.IntRange(0, 2-depth).Draw(a.T, "children") {
		children[a.pick("a", "null", "2024", "-x", "größe", "template").(string)] = a.queue(depth+1, policy)
	}
	q["queues"] = children
	return q
}

func (a *author) config() *config.Config {
	rule := a.some("user", a.name(), "group", a.name(), "app", "etl-[a-z]*", "requested", "*")
	rule["queue"] = "{requested}"
	file := a.some("placement", []object{rule, {"reject": true}},
		"preemption", a.some("enabled", true, "observeOnly", true, "after", a.duration(), "grace", a.duration(),
			"minRuntime", a.duration(), "threshold", a.percent(100), "maxKills", 4, "interval", a.duration()),
		"holds", a.some("enabled", false, "after", a.duration(), "max", a.percent(100)),
		"allocation", a.some("min", a.amounts(), "step", a.some("cpu", 1, "licences", 0), "max", object{"cpu": 64}, "strategy", "spread"),
		"locality", a.some("nodeWait", a.duration(), "rackWait", 0),
		"metrics", a.some("perUser", false, "userIdle", a.duration(), "maxUsers", 9))
	file["root"] = a.queue(0, "capacity")
	written, err := json.Marshal(file)
	if err != nil {
		a.Fatal(err)
	}
	return parse(a, string(written))
}

func parse(t interface{ Fatalf(string, ...any) }, text string) *config.Config {
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return cfg
}

func meaning() cmp.Options {
	return cmp.Options{cmpopts.IgnoreFields(config.Queue{}, "Line"), cmpopts.IgnoreFields(config.Rule{}, "Line"), cmpopts.EquateEmpty()}
}

func TestWhatIsWrittenParsesToTheSameConfig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := (&author{T: t}).config()
		if !json.Valid(JSON(cfg)) {
			t.Fatalf("not JSON: %s", JSON(cfg))
		}
		for _, written := range []string{string(YAML(cfg)), string(JSON(cfg))} {
			if diff := cmp.Diff(cfg, parse(t, written), meaning()); diff != "" {
				t.Fatalf("%s\n%s", written, diff)
			}
		}
		if changes := Diff(cfg, parse(t, string(Short(cfg, Comments{})))); !changes.IsEmpty() {
			t.Fatalf("%v in\n%s", changes, Short(cfg, Comments{}))
		}
		if strings.ContainsAny(string(YAML(cfg)), "\x1b\u202e") {
			t.Fatalf("a control character is written as it is")
		}
	})
}

// A field that the config gains must be written, and drawn by author, or the test above is blind to it.
func TestEveryFieldIsDrawn(t *testing.T) {
	seen := map[string]bool{}
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		v = reflect.Indirect(v)
		switch v.Kind() {
		case reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				name := v.Type().Name() + "." + v.Type().Field(i).Name
				seen[name] = seen[name] || !v.Field(i).IsZero()
				visit(v.Field(i))
			}
		default:
		}
	}
	configs := rapid.Custom(func(t *rapid.T) *config.Config { return (&author{T: t}).config() })
	for seed := range 100 {
		visit(reflect.ValueOf(configs.Example(seed)))
	}
	for name, drawn := range seen {
		if !drawn {
			t.Errorf("%s is never set", name)
		}
	}
}

func TestTheExampleAndAVeryLongNameReadBack(t *testing.T) {
	example, err := os.ReadFile("../../../examples/queues.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(example), "root: {users: {weights: {? " + strings.Repeat("u", 2000) + ": 2}}}"} {
		cfg := parse(t, text)
		if diff := cmp.Diff(cfg, parse(t, string(YAML(cfg))), meaning()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestEveryChangeIsSpelledOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := &author{T: t}
		before, after := a.config(), a.config()
		changes := Diff(before, after)
		found := changes.Settings
		for _, change := range changes.Changed {
			for _, key := range change.Keys {
				covered := false
				for _, d := range found {
					covered = covered || strings.HasPrefix(d.Key, key) && (d.Queue == change.Queue || d.Heirs > 0 && d.Queue.Contains(change.Queue))
				}
				if !covered {
					t.Fatalf("%s of %s is not among %v", key, change.Queue, found)
				}
			}
		}
	})
}

func TestDifferences(t *testing.T) {
	before := parse(t, `
root:
  queues:
    prod: {max: 50%, queues: {a: {max: 50%}, b: {}, c: {policy: fifo}}}
    old: {maxApps: 5, acl: {submit: {groups: [eng]}}}
placement: [{user: ana, queue: a}, {user: bo, queue: b}, {user: cy, queue: c}, {reject: true}]`)
	after := parse(t, `
root:
  queues:
    prod: {policy: fair, max: 60%, queues: {a: {max: 60%}, b: {}, c: {policy: fifo}, d: {weight: 2}}}
    new: {formerly: old, acl: {submit: {}}}
    users: {autoCreate: {template: {max: {cpu: 4}}}}
placement: [{user: cy, queue: c}, {user: ana, queue: a}, {user: bo, queue: b}, {reject: true}]
preemption: {enabled: true}`)
	want := []Difference{
		{Queue: "root.prod", Key: "policy", Before: "capacity", After: "fair", Heirs: 2},
		{Queue: "root.prod", Key: "max", Before: "50%", After: "60%"},
		{Queue: "root.prod.a", Key: "max", Before: "50%", After: "60%"},
		{Queue: "root.prod.d", Key: "weight", After: "2"},
		{Queue: "root.new", Key: "acl.submit", Before: "{groups: [eng]}", After: "{}"},
		{Queue: "root.new", Key: "maxApps", Before: "5"},
		{Queue: "root.users", Key: "autoCreate.limit", After: "1000"},
		{Queue: "root.users", Key: "autoCreate.idle", After: "5m"},
		{Queue: "root.users", Key: "autoCreate.template.max", After: "{cpu: 4}"},
		{Key: "preemption.enabled", Before: "false", After: "true"},
		{Key: "placement[2]", Before: "{user: cy, queue: root.prod.c}"},
		{Key: "placement[0]", After: "{user: cy, queue: root.prod.c}"},
	}
	if diff := cmp.Diff(want, Diff(before, after).Settings); diff != "" {
		t.Error(diff)
	}
}
