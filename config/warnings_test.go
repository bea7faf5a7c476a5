package config

import (
	"strings"
	"testing"
)

func TestWarnings(t *testing.T) {
	rules := func(text string) string { return "root:\nplacement: [" + text + "]" }
	for text, want := range map[string][]string{
		queues("a: {guarantee: 70%}, b: {guarantee: 30%}"):                            nil,
		queues("a: {guarantee: 99%, max: {gpu: 0}}, b: "):                             nil,
		queues("a: {guarantee: {gpu: 100%}}, b: {guarantee: {cpu: 1}}"):               nil,
		"root: {policy: fair, queues: {a: {guarantee: 0%}, b: {guarantee: 50%}}}":     nil,
		"root: {policy: fair, queues: {a: {weight: 0, guarantee: 5%}}}":               nil,
		queues("a: {guarantee: 100%}, b: {queues: {c: }}"):                            {"root.b: the queue has no share of cpu or memory, because its siblings'"},
		queues("a: {guarantee: 33.33%}, b: {guarantee: 66.66%}, c: "):                 {"root.c: the queue has no share"},
		queues("a: {guarantee: {gpu: 100%}}, b: "):                                    {"root.b: the queue has no share of cpu or memory"},
		queues("a: {guarantee: {cpu: 50%, memory: 100%}}, b: {guarantee: {gpu: 1}}"):  {"root.b: the queue has no share of memory,"},
		queues("a: {guarantee: {cpu: 0, memory: 1Gi}}"):                               {"root.a: the queue has no share of cpu, because its guarantee comes to 0"},
		queues("a: {weight: 0}, b: "):                                                 {"root.a: the queue has no share of cpu or memory, because its weight is 0"},
		queues("a: {max: {cpu: 0}}"):                                                  {"root.a: the queue has no share of cpu, because its max is 0"},
		queues("t: {guarantee: {cpu: 8}, queues: {a: {guarantee: {cpu: 8}}, b: }}"):   {"root.t.b: the queue has no share of cpu,"},
		queues("t: {guarantee: {gpu: 8}, queues: {a: {guarantee: {gpu: 9}}}}"):        {"root.t: its children are guaranteed more gpu than its share of at most 8"},
		"root: {autoCreate: , queues: {a: {guarantee: 100%}}}\nplacement: [queue: b]": {"root: autoCreate.template: the queue has no share"},

		queues("a: {guarantee: 60%, max: 50%}"):                                    {"root.a: guarantee: the guarantee comes to 60% of the cluster, and max allows 50%"},
		queues("a: {guarantee: 60%, max: {memory: 50%}}"):                          {"60% of the cluster's memory"},
		queues("a: {guarantee: {cpu: 8}, max: {cpu: 4}}"):                          {"the guarantee of 8 cpu is above the 4 cpu that max allows"},
		queues("t: {max: {cpu: 8}, queues: {a: {guarantee: {cpu: 6}, max: 50%}}}"): {"root.t.a: guarantee: the guarantee of 6 cpu is above the 4 cpu"},
		queues("t: {guarantee: 10%, queues: {a: {guarantee: 60%, max: 50%}}}"):     nil,
		queues("a: {guarantee: 10%, weight: 2}"):                                   {"root.a: weight: under a capacity parent"},

		queues("a: {preemption: {protected: true}, queues: {b: }}"):          {"root.a: preemption.protected: the queue is protected and has no max"},
		queues("a: {preemption: {protected: true}, max: 9%, queues: {b: }}"): nil,
		"root: {preemption: {protected: true}}\npreemption: {enabled: true}": {"nothing is ever preempted"},
		"root:\npreemption: {observeOnly: true}":                             {"nothing is observed"},

		queues("a: {max: {gpus: 1, tpu: 1}}, b: {max: {gpus: 1}}"): {`line 1: root.a: "gpus" counts as a resource of its own, and says nothing about gpu`},
		"root:\nallocation: {max: {cores: 1}}":                     {`allocation: "cores"`},

		rules(`{queue: default}, {user: a, reject: true}`):                                        {"line 2: placement[1]: the rule is never reached: placement[0]"},
		rules(`{user: "*", app: "*", queue: default}, {queue: "{requested}"}`):                    {"placement[1]: the rule is never reached"},
		rules(`{group: g, reject: true}, {user: a, group: g, queue: default}`):                    {"placement[1]: the rule is never reached"},
		rules(`{queue: "{requested}"}, {requested: old, queue: default}, {queue: default}`):       {"placement[1]: the rule is never reached"},
		rules(`{queue: "{group}"}, {queue: "{app}"}, {group: g, reject: true}, {queue: default}`): nil,
		rules(`{user: a, group: g, queue: default}, {group: g, reject: true}, {queue: default}`):  nil,

		"root: {autoCreate: }\nplacement: [{queue: '{group}'}, {queue: '{app}'}, {group: g, reject: true}, {queue: default}]": {
			"placement[2]: the rule is never reached: placement[0]",
		},

		queues("u: {autoCreate: }, a: ") + "\nplacement: [{queue: a}]":           {`root.u: autoCreate: no placement rule`},
		queues("u: {autoCreate: }") + "\nplacement: [{queue: '{group}.{user}'}]": nil,
		queues("u: {autoCreate: }") + "\nplacement: [{queue: '{requested}'}]":    nil,
	} {
		checkWarnings(t, text, want)
	}
}

func TestASettingThatCanHaveNoEffectDrawsAWarning(t *testing.T) {
	const on, byPriority = "\npreemption: {enabled: true}", "preemption: {byPriority: true}"
	for text, want := range map[string][]string{
		queues("b: {policy: fair, "+byPriority+"}") + on:                                                        {"line 1: root.b: preemption.byPriority: this has no effect, because a fair leaf"},
		queues("b: {"+byPriority+"}") + on:                                                                      nil,
		queues("b: {" + byPriority + "}"):                                                                       {"root.b: preemption.byPriority: this has no effect, because preemption is off"},
		queues("t: {policy: fair, "+byPriority+", queues: {a: , b: }}") + on:                                    {"root.t: preemption.byPriority"},
		queues("t: {policy: fair, "+byPriority+", queues: {a: , b: {policy: fifo}}}") + on:                      nil,
		queues("t: {"+byPriority+", queues: {a: , b: {policy: fair, preemption: {byPriority: false}}}}") + on:   nil,
		queues("b: {max: 5%, preemption: {protected: true, byPriority: true, minRuntime: 1m}}") + on:            {"minRuntime: this has no effect, because nothing is taken", "byPriority"},
		"root: {autoCreate: {template: {policy: fair, " + byPriority + "}}}\nplacement: [queue: '{user}']" + on: {"root: autoCreate.template.preemption.byPriority"},

		queues("a: {users: {weights: {ana: 2}}}"):                                             {"root.a: users.weights: this has no effect, because weights count only"},
		queues("t: {users: {weights: {ana: 2}}, queues: {a: , b: {users: {minShare: 10%}}}}"): nil,
		queues("t: {strict: true, queues: {a: {strict: false}}}"):                             {"root.t: strict: this has no effect, because every leaf below has its own"},
		queues("t: {maxPriority: 1, maxLifetime: 1h, queues: {a: {maxPriority: 2}}}"):         {"root.t: maxPriority"},
		queues("t: {acl: {submit: {users: ana}}, queues: {a: {acl: {submit: {users: bo}}}}}"): {"root.t: acl.submit"},
		queues("t: {acl: {submit: {}}, queues: {a: {acl: {submit: {users: bo}}}}}"):           nil,
		queues("t: {queues: {a: {weight: 2}}}, b: {weight: 2}"):                               {"root.t.a: weight: this has no effect, because the queue has no sibling"},

		queues("t: {maxApps: 5, queues: {a: {maxApps: 6}, b: {maxApps: 5}}}"):                   {"root.t.a: maxApps: this has no effect, because maxApps of root.t is lower"},
		queues("t: {maxApps: 0, queues: {a: {maxApps: 6}}}"):                                    nil,
		queues("a: {maxApps: 5, maxRunningApps: 6}"):                                            {"root.a: maxRunningApps"},
		queues("a: {maxRunningApps: 5, users: {maxRunningApps: 6}}"):                            {"root.a: users.maxRunningApps"},
		queues("t: {max: {cpu: 4}, queues: {a: {max: {cpu: 5}}, b: {users: {max: {cpu: 5}}}}}"): {"root.t.a: max.cpu", "root.t.b: users.max.cpu"},
		queues("t: {maxContainer: {cpu: 9}, queues: {a: }}") + "\nallocation: {max: {cpu: 8}}":  {"root.t: maxContainer.cpu: this has no effect, because allocation.max is lower"},

		"root:\npreemption: {grace: 1s, maxKills: 1, minRuntime: 1s}": {"preemption.grace", "preemption.maxKills", "root: preemption.minRuntime"},
		"root:\npreemption: {enabled: true, interval: 1s}":            {"preemption.interval: this has no effect"},
		"root:\nholds: {enabled: false, after: 1s, max: 1%}":          {"holds.after", "holds.max"},
	} {
		checkWarnings(t, text, want)
	}
}

func checkWarnings(t *testing.T, text string, want []string) {
	t.Helper()
	got := mustParse(t, text).Warnings()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		ok = strings.Contains(got[i].String(), want[i])
	}
	if !ok {
		t.Errorf("%s\ngot  %v\nwant %q", text, got, want)
	}
}
