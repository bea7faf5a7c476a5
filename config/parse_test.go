package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/resource"
)

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	cfg, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

var ignoreLines = cmpopts.IgnoreFields(Queue{}, "Line")

const everyKey = `root:
  policy: Fair
  max: {cpu: 900}
  queues:
    team:
      guarantee: {vcores: 64, memory: 40 %}
      weight: 2.5
      order: Shortest
      max: 80%
      policy: FIFO
      strict: yes
      state: Stopped
      formerly: old.team
      maxContainer: {cpu: 8, memory: 32G}
      maxApps: 0
      maxRunningApps: 20
      maxLifetime: 1d
      maxMasterShare: 10%
      users: {minShare: 25%, max: 2x, maxRunningApps: 5, weights: {ana: 2, bo.li: 3}}
      acl: {submit: {users: ["*"], groups: eng}, admin: {}}
      preemption: {protected: on, byPriority: true, after: 1m, threshold: 80%, minRuntime: 5m}
      queues:
        heir:
        own: {maxContainer: {cpu: 16}, users: {max: {fpga: 1}, weights: {ana: 0.5}}, strict: no}
      autoCreate: {limit: 7, idle: 1h, template: {max: {gpu: 0}}}
placement:
  - {user: ana, group: eng, app: "etl-*", requested: "team.*", queue: heir}
  - {user: bo, reject: true}
preemption: {enabled: true, observeOnly: true, after: 1s, grace: 2s, minRuntime: 3s, threshold: 90%, maxKills: 4, interval: 5s}
holds: {enabled: false, after: 6s, max: 7%}
allocation: {min: {memory: 128Mi}, step: {cpu: 100m, gpu: 0}, max: {cpu: 64}, strategy: spread}
locality: {nodeWait: 8s, rackWait: 0}
metrics: {perUser: false, userIdle: 9m, maxUsers: 10}
`

func TestEveryKey(t *testing.T) {
	inherited := func(path Path, line int) *Queue {
		return &Queue{
			Path: path, Line: line, Policy: FIFO, Order: Shortest, Strict: true, Stopped: true, Weight: 1,
			MaxContainer: resource.List{"cpu": 8000, "memory": 32 << 30}, MaxLifetime: 24 * time.Hour, MaxMasterShare: 10,
			Users:      Users{MinShare: 25, Weights: map[User]float64{"ana": 2, "bo.li": 3}},
			Preemption: QueuePreemption{Protected: true, ByPriority: true, After: time.Minute, Threshold: 80, MinRuntime: 5 * time.Minute},
		}
	}
	own := inherited("root.team.own", 24)
	own.Strict, own.MaxContainer["cpu"], own.Users.Weights["ana"], own.Users.Max = false, 16_000, 0.5, resource.List{"fpga": 1}
	template := inherited("", 25)
	template.Max = Size{Kinds: map[resource.Name]Amount{"gpu": {}}}
	team := inherited("root.team", 5)
	team.Children = []*Queue{inherited("root.team.heir", 23), own}
	team.AutoCreate = &AutoCreate{Template: template, Limit: 7, Idle: time.Hour}
	team.Guarantee = Size{Kinds: map[resource.Name]Amount{"cpu": {Quantity: 64_000}, "memory": {Relative: true, Percent: 40}}}
	team.Formerly, team.Weight, team.Max = "root.old.team", 2.5, Size{All: new(Percent(80))}
	team.MaxApps, team.MaxRunningApps, team.Users.MaxRunningApps, team.Users.MaxMultiple = new(0), new(20), new(5), 2
	team.ACL = ACL{Submit: &Access{Users: []User{Everyone}, Groups: []Group{"eng"}}, Admin: &Access{}}

	want := &Config{
		Root: &Queue{
			Path: Root, Line: 1, Children: []*Queue{team}, Policy: Fair, Order: Oldest, Weight: 1, MaxMasterShare: 50,
			Max:        Size{Kinds: map[resource.Name]Amount{"cpu": {Quantity: 900_000}}},
			Preemption: QueuePreemption{After: time.Second, Threshold: 90, MinRuntime: 3 * time.Second},
		},
		Placement: []Rule{
			{Line: 27, User: "ana", Group: "eng", App: "etl-*", Requested: "team.*", Queue: "root.team.heir"},
			{Line: 28, User: "bo", Reject: true},
		},
		Preemption: Preemption{Enabled: true, ObserveOnly: true, Grace: 2 * time.Second, MaxKills: 4, Interval: 5 * time.Second},
		Holds:      Holds{After: 6 * time.Second, Max: 7},
		Allocation: Allocation{Min: resource.List{"memory": 128 << 20}, Step: resource.List{"cpu": 100}, Max: resource.List{"cpu": 64_000}, Strategy: Spread},
		Locality:   Locality{NodeWait: 8 * time.Second},
		Metrics:    Metrics{UserIdle: 9 * time.Minute, MaxUsers: 10},
		Kinds:      []resource.Name{"cpu", "memory", "fpga", "gpu"},
	}
	if diff := cmp.Diff(want, mustParse(t, everyKey)); diff != "" {
		t.Error(diff)
	}
}

func TestDefaults(t *testing.T) {
	const spelledOut = `
root: {policy: capacity, strict: false, state: running, maxMasterShare: 50%, maxLifetime: 0, queues: {default: {weight: 1}}}
preemption: {enabled: false, observeOnly: false, after: 30s, grace: 15s, minRuntime: 0s, threshold: 100%, maxKills: 0, interval: 10s}
holds: {enabled: true, after: 60s, max: 25%}
allocation: {strategy: pack}
locality: {nodeWait: 3s, rackWait: 3s}
metrics: {perUser: true, userIdle: 1h, maxUsers: 10000}
`
	for _, text := range []string{spelledOut, "root: {}", "root:", "root: {queues: {}, max: null}\nplacement:\nholds:\nx-note: 1"} {
		if diff := cmp.Diff(Default(), mustParse(t, text), ignoreLines); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
	root := mustParse(t, "root:\n  policy: fair\n  autoCreate:\n").Root
	if auto := root.AutoCreate; len(root.Children) != 0 || auto.Limit != 1000 || auto.Idle != 5*time.Minute || auto.Template.Policy != Fair {
		t.Errorf("got children %v and %+v", root.Children, auto)
	}
	if leaf := mustParse(t, "root: {policy: fifo, strict: true}").Find(DefaultLeaf); leaf.Policy != FIFO || !leaf.Strict {
		t.Errorf("the default leaf should inherit, and is %+v", leaf)
	}
}

func TestAnchorsAndOddNames(t *testing.T) {
	cfg := mustParse(t, `
x-team: &team {guarantee: 20%, maxApps: 5, queues: {jobs: }}
root:
  queues:
    2024: *team
    no: {<<: *team, guarantee: 30%, maxApps: null}
    null:
    équipe: {}
`)
	var paths []Path
	for queue := range cfg.Queues() {
		paths = append(paths, queue.Path)
	}
	if want := []Path{"root", "root.2024", "root.2024.jobs", "root.no", "root.no.jobs", "root.null", "root.équipe"}; !slices.Equal(paths, want) {
		t.Errorf("got %v, want %v", paths, want)
	}
	if q := cfg.Find("root.2024"); *q.Guarantee.All != 20 || *q.MaxApps != 5 || q.Line != 5 {
		t.Errorf("got %+v", q)
	}
	if q := cfg.Find("root.no"); *q.Guarantee.All != 30 || q.MaxApps != nil {
		t.Errorf("got %+v", q)
	}
	for _, path := range []Path{"", "no", "root.n", "root.no.jobs.x", "root."} {
		if q := cfg.Find(path); q != nil {
			t.Errorf("Find(%q) gave %s", path, q.Path)
		}
	}
}

const placementTree = "root: {queues: {a: {queues: {etl: , x: }}, b: {queues: {x: , c: }}, c: , users: {autoCreate: , queues: {vip: }}}}\n"

func TestRuleQueuesBecomeFullPaths(t *testing.T) {
	for name, want := range map[string]string{
		"root.a.etl": "root.a.etl", "a.x": "root.a.x", "etl": "root.a.etl", "c": "root.c", "vip": "root.users.vip",
		"users.guests": "root.users.guests", "users.{user}": "root.users.{user}", "{group}.etl": "root.{group}.etl",
		"{user}": "root.{user}", "{group}.{app}": "root.{group}.{app}", "{requested}": "{requested}",
	} {
		if got := mustParse(t, placementTree+fmt.Sprintf("placement: [{queue: %q}]", name)).Placement[0].Queue; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func nested(depth int) string {
	return "root: " + strings.Repeat("{queues: {q: ", depth) + "{}" + strings.Repeat("}}", depth)
}

func TestAcceptedAtTheEdge(t *testing.T) {
	for _, text := range []string{
		"root: {queues: {a: {guarantee: 33.35%}, b: {guarantee: 33.35%}, c: {guarantee: 33.35%}}}",
		"root: {queues: {a: {guarantee: {cpu: 100%}}, b: {guarantee: {memory: 100%}}}}",
		"root: {queues: {a: {guarantee: {cpu: 999999}}, b: {guarantee: 100%}, c: {weight: 0}}}",
		"root: {queues: {a: {policy: fifo, guarantee: 10%, weight: 2, queues: {b: {max: 10%}}}}}",
		"root: {queues: {ml: {queues: {x: {queues: {train: {formerly: root.ml}}}}}}}",
		"root: {queues: {a: {formerly: default}}}",
		"root: {autoCreate: {template: {<<: {guarantee: 5%, weight: 2}, guarantee: null}}}",
		"root: {max: 50%, maxContainer: {a: 1, b: 1, c: 1, d: 1, e: 1, gpu: 1, cpu: 1}}",
		nested(MaxDepth),
	} {
		if _, err := Parse([]byte(text)); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}

func manyQueues(parents, leaves int) string {
	var text strings.Builder
	text.WriteString("root:\n  queues:\n")
	for p := range parents {
		fmt.Fprintf(&text, "    team%d:\n      guarantee: {cpu: 100, memory: 400Gi}\n      policy: fair\n      queues:\n", p)
		for l := range leaves {
			fmt.Fprintf(&text, "        leaf%d: {weight: 2, max: 50%%, maxApps: 100, users: {minShare: 25%%}}\n", l)
		}
	}
	return text.String()
}

func BenchmarkParse10000Queues(b *testing.B) {
	text := manyQueues(100, 99)
	for b.Loop() {
		mustParse(b, text)
	}
}

func BenchmarkWarnings10000Queues(b *testing.B) {
	cfg := mustParse(b, manyQueues(100, 99))
	for b.Loop() {
		if len(cfg.Warnings()) > 0 {
			b.Fatal("a sound config should draw no warning")
		}
	}
}

func TestMaxPriorityIsInherited(t *testing.T) {
	cfg, err := Parse([]byte(`
root:
  queues:
    free: {}
    capped:
      maxPriority: 0
      autoCreate: {}
      queues: {heir: {}, urgent: {maxPriority: 10}}
`))
	if err != nil {
		t.Fatal(err)
	}
	got := map[Path]*int32{"template": cfg.Root.Children[1].AutoCreate.Template.MaxPriority}
	for queue := range cfg.Queues() {
		got[queue.Path] = queue.MaxPriority
	}
	zero, ten := new(int32(0)), new(int32(10))
	want := map[Path]*int32{
		"root": nil, "root.free": nil, "root.capped": zero, "root.capped.heir": zero, "root.capped.urgent": ten, "template": zero,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
