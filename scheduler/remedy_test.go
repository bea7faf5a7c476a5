package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// blockage is an app, always called "it", that a setting holds back.
type blockage struct {
	name, file string
	nodes      []string
	// others are submitted first, and prepare runs between them and the app.
	others  []string
	prepare func(*rig)
	it      string

	reason model.Reason
	limit  *model.Limit
	edits  []edit
}

// edit is a remedy, with the next smaller value if there is one.
type edit struct {
	queue       config.Path
	setting     model.Setting
	value, less string
}

var blockages = []blockage{{
	name: "max as amounts", file: "root: {queues: {dev: {max: {cpu: 40}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 10, 4)}, it: cpuJob("it, queue: dev", 1, 4),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 40, Used: 40, Wanted: 4},
	edits:  []edit{{"root.dev", "max", "{cpu: 44}", "{cpu: 43999m}"}},
}, {
	name: "max as a percentage", file: "root: {queues: {dev: {max: 30%}}}", nodes: []string{"cpu=30"},
	others: []string{cpuJob("a, queue: dev", 9, 1)}, it: cpuJob("it, queue: dev", 1, 1),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 9, Used: 9, Wanted: 1},
	edits:  []edit{{"root.dev", "max", "33.34%", "33.33%"}},
}, {
	name: "max on two kinds, beside one that is not asked for",
	file: "root: {queues: {dev: {max: {cpu: 4, memory: 4Gi, gpu: 0}}}}", nodes: []string{"cpu=16,memory=16Gi"},
	others: []string{"a, queue: dev, tasks: [{resources: {cpu: 4, memory: 4Gi}}]"},
	it:     "it, queue: dev, tasks: [{resources: {cpu: 1, memory: 2Gi}}]",
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 4, Used: 4, Wanted: 1},
	edits:  []edit{{"root.dev", "max", "{cpu: 5, memory: 6Gi, gpu: 0}", "{cpu: 5, memory: 6143Mi, gpu: 0}"}},
}, {
	name: "max of an ancestor", file: "root: {queues: {eng: {max: {cpu: 10}, queues: {web: {}, ml: {}}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: ml", 8, 1)}, it: cpuJob("it, queue: web", 1, 4),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.eng", Setting: "max", Resource: "cpu", Value: 10, Used: 8, Wanted: 4},
	edits:  []edit{{"root.eng", "max", "{cpu: 12}", "{cpu: 11999m}"}},
}, {
	// The leaf must hold 7 of the 12 that its parent will have.
	name: "max of a leaf and of its parent", nodes: []string{"cpu=100"},
	file:   "root: {queues: {eng: {max: {cpu: 10}, queues: {web: {max: 50%}, ml: {}}}}}",
	others: []string{cpuJob("a, queue: web", 5, 1), cpuJob("b, queue: ml", 5, 1)}, it: cpuJob("it, queue: web", 1, 2),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.eng.web", Setting: "max", Resource: "cpu", Value: 5, Used: 5, Wanted: 2},
	edits:  []edit{{"root.eng", "max", "{cpu: 12}", "{cpu: 11999m}"}, {"root.eng.web", "max", "58.34%", "58.33%"}},
}, {
	name: "max, behind other work", file: "root: {queues: {dev: {max: {cpu: 4}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 6, 1)}, it: cpuJob("it, queue: dev", 1, 1),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 4, Used: 4, Wanted: 1},
	edits:  []edit{{"root.dev", "max", "{cpu: 7}", "{cpu: 6999m}"}},
}, {
	name: "max, with an executor", file: "root: {queues: {dev: {max: {cpu: 4}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 2, 1)}, it: "it, queue: dev, tasks: [{resources: {cpu: 2}, executor: {cpu: 1}}]",
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 4, Used: 2, Wanted: 3},
	edits:  []edit{{"root.dev", "max", "{cpu: 5}", "{cpu: 4999m}"}},
}, {
	name: "max, taken up by a reservation", nodes: []string{"cpu=100"},
	file:    "root: {queues: {eng: {max: {cpu: 4}, queues: {web: {}, ml: {}}}}}",
	prepare: func(r *rig) { r.do(r.reserve(operator, "n-1", "cpu=3", "", "eng.ml")) },
	it:      cpuJob("it, queue: web", 1, 2),
	reason:  model.QueueMax,
	limit:   &model.Limit{Queue: "root.eng", Setting: "max", Resource: "cpu", Value: 4, Used: 3, Wanted: 2},
	edits:   []edit{{"root.eng", "max", "{cpu: 5}", "{cpu: 4999m}"}},
}, {
	name: "max, for a gang", file: "root: {queues: {dev: {max: {cpu: 4}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 2, 1)}, it: cpuJob("it, queue: dev, gang: true", 3, 2),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 4, Used: 2, Wanted: 6},
	edits:  []edit{{"root.dev", "max", "{cpu: 8}", "{cpu: 7999m}"}},
}, {
	name: "max and maxRunningApps", file: "root: {queues: {dev: {max: {cpu: 4}, maxRunningApps: 1}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 4, 1)}, it: cpuJob("it, queue: dev", 1, 1),
	reason: model.QueueMax,
	limit:  &model.Limit{Queue: "root.dev", Setting: "max", Resource: "cpu", Value: 4, Used: 4, Wanted: 1},
	edits:  []edit{{"root.dev", "max", "{cpu: 5}", "{cpu: 4999m}"}, {"root.dev", "maxRunningApps", "2", "1"}},
}, {
	name: "users.max as amounts", file: "root: {queues: {dev: {users: {max: {cpu: 6}}}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev, user: ana", 5, 1), cpuJob("b, queue: dev, user: bo", 6, 1)},
	it:     cpuJob("it, queue: dev, user: ana", 1, 3),
	reason: model.UserMax,
	limit:  &model.Limit{Queue: "root.dev", User: "ana", Setting: "users.max", Resource: "cpu", Value: 6, Used: 5, Wanted: 3},
	edits:  []edit{{"root.dev", "users.max", "{cpu: 8}", "{cpu: 7999m}"}},
}, {
	name: "users.max as a multiple", nodes: []string{"cpu=100"},
	file:   "root: {queues: {dev: {guarantee: 20%, users: {max: 1x}}, prod: {}}}",
	others: []string{cpuJob("a, queue: dev, user: ana", 20, 1)}, it: cpuJob("it, queue: dev, user: ana", 1, 5),
	reason: model.UserMax,
	limit:  &model.Limit{Queue: "root.dev", User: "ana", Setting: "users.max", Resource: "cpu", Value: 20, Used: 20, Wanted: 5},
	edits:  []edit{{"root.dev", "users.max", "1.25x", "1.24x"}},
}, {
	name: "maxRunningApps", file: "root: {queues: {dev: {maxRunningApps: 1}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 1, 1)}, it: cpuJob("it, queue: dev", 1, 1),
	reason: model.RunningAppsLimit,
	limit:  &model.Limit{Queue: "root.dev", Setting: "maxRunningApps", Value: 1, Used: 1, Wanted: 1},
	edits:  []edit{{"root.dev", "maxRunningApps", "2", "1"}},
}, {
	name: "maxRunningApps, third in line", file: "root: {queues: {dev: {maxRunningApps: 1}}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, queue: dev", 1, 1), cpuJob("b, queue: dev", 1, 1), cpuJob("c, queue: dev", 1, 2)},
	it:     cpuJob("it, queue: dev", 1, 1),
	reason: model.RunningAppsLimit,
	limit:  &model.Limit{Queue: "root.dev", Setting: "maxRunningApps", Value: 1, Used: 1, Wanted: 1},
	edits:  []edit{{"root.dev", "maxRunningApps", "4", "3"}},
}, {
	name: "maxRunningApps of an ancestor", nodes: []string{"cpu=100"},
	file:   "root: {queues: {eng: {maxRunningApps: 2, queues: {web: {}, ml: {}}}}}",
	others: []string{cpuJob("a, queue: ml", 1, 1), cpuJob("b, queue: ml", 1, 1)}, it: cpuJob("it, queue: web", 1, 1),
	reason: model.RunningAppsLimit,
	limit:  &model.Limit{Queue: "root.eng", Setting: "maxRunningApps", Value: 2, Used: 2, Wanted: 1},
	edits:  []edit{{"root.eng", "maxRunningApps", "3", "2"}},
}, {
	name: "users.maxRunningApps, second in line", file: "root: {users: {maxRunningApps: 1}}", nodes: []string{"cpu=100"},
	others: []string{cpuJob("a, user: ana", 1, 1), cpuJob("b, user: bo", 1, 1), cpuJob("c, user: ana", 1, 1), cpuJob("d, user: bo", 1, 1)},
	it:     cpuJob("it, user: ana", 1, 1),
	reason: model.RunningAppsLimit,
	limit:  &model.Limit{Queue: "root", User: "ana", Setting: "users.maxRunningApps", Value: 1, Used: 1, Wanted: 1},
	edits:  []edit{{"root", "users.maxRunningApps", "3", "2"}},
}, {
	name: "maxMasterShare", file: "root: {queues: {dev: {maxMasterShare: 20%}}}", nodes: []string{"cpu=10"},
	others: []string{"a, queue: dev, master: {resources: {cpu: 2}}"}, it: "it, queue: dev, master: {resources: {cpu: 2}}",
	reason: model.MasterLimit,
	limit:  &model.Limit{Queue: "root.dev", Setting: "maxMasterShare", Resource: "cpu", Value: 2, Used: 2, Wanted: 2},
	edits:  []edit{{"root.dev", "maxMasterShare", "40%", "39.99%"}},
}, {
	name: "strict", file: "root: {queues: {dev: {policy: fifo, strict: true}}}", nodes: []string{"cpu=4"},
	others: []string{cpuJob("a, queue: dev", 3, 1), cpuJob("head, queue: dev", 1, 2)}, it: cpuJob("it, queue: dev", 1, 1),
	reason: model.BehindStrictHead,
	edits:  []edit{{"root.dev", "strict", "false", ""}},
}, {
	name: "locality", file: "root: {}", nodes: []string{"cpu=1", "cpu=1"},
	others: []string{"a, tasks: [{resources: {cpu: 1}, prefer: {nodes: [n-2]}}]"},
	it:     "it, tasks: [{resources: {cpu: 1}, prefer: {nodes: [n-2]}}]",
	reason: model.LocalityWait,
	edits:  []edit{{"", "locality.nodeWait", "0s", "1ms"}, {"", "locality.rackWait", "0s", "1ms"}},
}, {
	name: "holds", file: "root: {}", nodes: []string{"cpu=4"},
	others: []string{cpuJob("a", 4, 1), cpuJob("wide", 1, 4)},
	prepare: func(r *rig) {
		r.wait(61 * time.Second)
		r.complete("a", 1, model.Succeeded)
	},
	it:     "it, tasks: [{resources: {cpu: 1}, timeout: 10h}]",
	reason: model.Held,
	edits:  []edit{{"", "holds.enabled", "false", ""}},
}}

// stage sets up all but the app itself.
func (b *blockage) stage(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, b.file, b.nodes...)
	r.submit(b.others...)
	if b.prepare != nil {
		b.prepare(r)
	}
	return r
}

// apply edits the queue file as an operator would, and reloads it.
func (r *rig) apply(remedies []model.Remedy) {
	r.t.Helper()
	var file map[string]any
	r.must(yaml.Unmarshal([]byte(r.file), &file))
	for _, remedy := range remedies {
		if remedy.Setting == "" {
			continue
		}
		path := strings.ReplaceAll(string(remedy.Queue), ".", ".queues.") + "." + string(remedy.Setting)
		keys, at := strings.Split(strings.TrimPrefix(path, "."), "."), file
		for _, key := range keys[:len(keys)-1] {
			if at[key] == nil {
				at[key] = map[string]any{}
			}
			at = at[key].(map[string]any)
		}
		var value any
		r.must(yaml.Unmarshal([]byte(remedy.Value), &value))
		at[keys[len(keys)-1]] = value
	}
	edited, err := yaml.Marshal(file)
	r.must(err)
	r.do(r.reload(string(edited)))
}

func TestRemedyStartsTheApp(t *testing.T) {
	for _, b := range blockages {
		t.Run(b.name, func(t *testing.T) {
			r := b.stage(t)
			r.submit(b.it)
			e := r.explain("it")
			r.equal("reason", e.Reason, b.reason)
			r.equal("limit", e.Limit, b.limit)
			if len(e.Remedies) != len(b.edits) {
				t.Fatalf("remedies are %+v, want %+v", e.Remedies, b.edits)
			}
			for i, want := range b.edits {
				got := e.Remedies[i]
				r.equal("remedy", got, model.Remedy{Text: got.Text, Queue: want.queue, Setting: want.setting, Value: want.value})
			}
			r.equal("state before", r.app("it").State, model.AppPending)
			r.apply(e.Remedies)
			r.equal("state after", r.app("it").State, model.AppRunning)
		})
	}
}

func TestOneStepLessThanTheRemedyIsNotEnough(t *testing.T) {
	for _, b := range blockages {
		for i, smaller := range b.edits {
			if smaller.less == "" {
				continue
			}
			t.Run(b.name, func(t *testing.T) {
				r := b.stage(t)
				r.submit(b.it)
				remedies := r.explain("it").Remedies
				remedies[i].Value = smaller.less
				r.apply(remedies)
				r.equal("state", r.app("it").State, model.AppPending)
			})
		}
	}
}

func TestRemedyGivesItsNumbersInWords(t *testing.T) {
	b := blockages[0]
	r := b.stage(t)
	r.submit(b.it)
	r.equal("text", r.explain("it").Remedies[0].Text, "raise root.dev max from 40 to 44 cpu")
}

// A user yields only when room is short, so the remedy decides who gets the next that comes free.
func TestRemedyForUserShareWinsTheNextRoom(t *testing.T) {
	for value, running := range map[string]int{"60.01%": 7, "60%": 6} {
		r := newRig(t, "root: {queues: {dev: {users: {minShare: 25%}}}}", "cpu=10")
		r.submit(cpuJob("it, queue: dev, user: ana", 30, 1), cpuJob("rival, queue: dev, user: bo", 30, 1))
		r.complete("it", 4, model.Succeeded)
		e := r.explain("it")
		r.equal("reason", e.Reason, model.UserShare)
		r.equal("limit", e.Limit, &model.Limit{
			Queue: "root.dev", User: "ana", Setting: "users.minShare", Resource: "cpu", Value: 5, Used: 6, Wanted: 1,
		})
		r.equal("value", e.Remedies[0].Value, "60.01%")
		e.Remedies[0].Value = value
		r.apply(e.Remedies)
		r.complete("rival", 1, model.Succeeded)
		r.equal("running with "+value, r.app("it").Running, running)
	}
}

func TestRemedyForAReservationSaysWhatToRelease(t *testing.T) {
	r := newRig(t, "root: {queues: {eng: {}, ads: {}}}", "cpu=12")
	r.do(r.reserve(operator, "n-1", "cpu=8", "", "eng"))
	r.submit(cpuJob("it, queue: ads", 1, 6))
	e := r.explain("it")
	r.equal("reason", e.Reason, model.Reserved)
	r.mentions(e.Remedies[0].Text, "release 2 cpu", "[root.eng]", "n-1")
	r.do(r.reserve(operator, "n-1", "cpu=1999m", "eng", ""))
	r.equal("state one step short", r.app("it").State, model.AppPending)
	r.do(r.reserve(operator, "n-1", "cpu=1m", "eng", ""))
	r.equal("state", r.app("it").State, model.AppRunning)
}

func TestRemedySaysWhenRaisingALimitIsNotAll(t *testing.T) {
	r := newRig(t, "root: {queues: {dev: {max: {cpu: 4}}, prod: {}}}", "cpu=8")
	r.submit(cpuJob("a, queue: dev", 4, 1), cpuJob("b, queue: prod", 3, 1), cpuJob("it, queue: dev", 1, 2))
	remedies := r.explain("it").Remedies
	r.equal("value", remedies[0].Value, "{cpu: 6}")
	if !slices.ContainsFunc(remedies, func(remedy model.Remedy) bool { return strings.Contains(remedy.Text, "1 cpu to come free on n-1") }) {
		t.Errorf("%+v does not say that the node lacks 1 cpu", remedies)
	}
	r.apply(remedies)
	r.complete("b", 1, model.Succeeded)
	r.equal("state", r.app("it").State, model.AppRunning)
}

// Whatever mix of limits an app is under, a remedy that is all settings lets it go on.
func TestRemedyWorksUnderRandomLimits(t *testing.T) {
	applied := 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		limits := func() string {
			return pick("", "", "max: {cpu: 6}, ", "max: 30%, ", "max: {cpu: 50%}, ") + pick("", "", "", "maxRunningApps: 2, ") +
				pick("", "", "", "users: {max: {cpu: 4}}, ", "users: {max: 0.5x}, ", "users: {maxRunningApps: 1}, ") +
				pick("", "", "policy: fair, ", "strict: true, ")
		}
		file := fmt.Sprintf("root: {queues: {eng: {%squeues: {a: {%s}, b: {%s}}}, c: {%s}}}", limits(), limits(), limits(), limits())
		r := newRig(t, file, "cpu=30", "cpu=30")
		var jobs []string
		for i := range 6 {
			head := fmt.Sprintf("job-%d, queue: %s, user: %s, gang: %s", i, pick("a", "a", "b", "c"), pick("ana", "bo"), pick("no", "no", "yes"))
			jobs = append(jobs, cpuJob(head, 1+random.IntN(3), float64(1+random.IntN(3))))
		}
		r.submit(jobs...)
		name := fmt.Sprint("job-", 2+random.IntN(4))
		before, remedies := r.app(name), r.explain(name).Remedies
		if slices.ContainsFunc(remedies, func(remedy model.Remedy) bool { return strings.HasPrefix(remedy.Text, "perhaps more") }) {
			t.Errorf("seed %d: the search gave up among six apps: %+v", seed, remedies)
		}
		if before.Pending == 0 || slices.ContainsFunc(remedies, func(remedy model.Remedy) bool { return remedy.Setting == "" }) {
			continue
		}
		applied++
		if r.apply(remedies); r.app(name).Running == before.Running {
			t.Errorf("seed %d: %s still waits (%s) after %+v\n%s\n%s", seed, name, r.app(name).Message, remedies, file, strings.Join(jobs, "\n"))
		}
	}
	if applied < 100 {
		t.Errorf("only %d remedies were tried", applied)
	}
}

func TestRemedyDoesNotPayForWorkThatWouldBePassedOver(t *testing.T) {
	r := newRig(t, "root: {queues: {dev: {max: {cpu: 4}}}}", "cpu=1000")
	r.submit(cpuJob("a, queue: dev", 4, 1), cpuJob("wider, queue: dev", 100, 2), cpuJob("it, queue: dev", 1, 1))
	r.equal("value", r.explain("it").Remedies[0].Value, "{cpu: 5}")
}

// A created queue is not in the file. Listing it there must keep its apps.
func TestRemedyWorksForACreatedQueue(t *testing.T) {
	r := newRig(t, "root: {queues: {home: {autoCreate: {template: {max: {cpu: 2}}}}}}", "cpu=10")
	r.submit(cpuJob("it, queue: home.ana", 3, 1))
	r.apply(r.explain("it").Remedies)
	r.counts("it", model.TaskCounts{Running: 3})
}

func TestRemedyForACreatedLeafChangesItsTemplate(t *testing.T) {
	r := newRig(t, "root: {queues: {users: {autoCreate: {template: {max: {cpu: 2}}}}}}\nplacement: [{queue: 'root.users.{user}'}]", "cpu=16")
	r.submit(cpuJob("first, user: ana", 3, 1), cpuJob("second, user: ben", 3, 1))
	remedies := r.explain("second").Remedies
	r.equal("remedies", remedies, []model.Remedy{{
		Text:  "raise root.users autoCreate.template.max from 2 to 3 cpu",
		Queue: "root.users", Setting: "autoCreate.template.max", Value: "{cpu: 3}",
	}})
	r.counts("first", model.TaskCounts{Running: 2, Pending: 1})

	r.apply(remedies)
	r.counts("second", model.TaskCounts{Running: 3})
}
