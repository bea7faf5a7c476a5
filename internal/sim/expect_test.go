package sim_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/internal/sim"
)

// busy leaves job with 3 tasks running on n-1 and 2 waiting, and done finished.
const busy = `config:
  root: {queues: {a: {}, b: {}, c: {}}}
nodes: [{name: n, count: 1, resources: {cpu: 10, memory: 10Gi}}, {name: tiny, resources: {cpu: 10m}}]
steps:
  - at: 0s
    submit:
      - {name: job, user: alice, queue: a, tasks: [{count: 5, resources: {cpu: 1, memory: 3Gi}}]}
      - {name: done, user: bob, queue: b, tasks: [{resources: {cpu: 1}, duration: 1s}]}
  - at: 90s
`

func run(t *testing.T, text string) *sim.Result {
	t.Helper()
	scenario, err := sim.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func failures(result *sim.Result) (lines []string) {
	for _, failure := range result.Failures {
		lines = append(lines, failure.String())
	}
	return lines
}

func TestExpectationsThatHold(t *testing.T) {
	for _, expect := range []string{
		`{apps: {job: {id: app-1, user: alice, state: running, running: 3, pending: 2, gang: false, reason: no-room}}}`,
		`{apps: {job: {}}}`,
		`{apps: {other: null}, queues: {root.d: null}, users: {root.c/alice: null}}`,
		`{apps: {done: {reason: null, nodes: {}, resources: null, startedAt: 0, endedAt: 1s}, job: {endedAt: null}}}`,
		`{apps: {job: {nodes: {n-1: 3, tiny: 0}, groups: [{count: 5}], receipts: []}}}`,
		`{apps: {job: {resources: {allocated: {vcores: 3000m, memory: 9 GB, gpu: 0}}}}}`,
		`{queues: {root.a: {allocated: {memory: 9663676416, gpu: null}}}}`,
		`{queues: {root.a: {share: {cpu: 3.334, memory: 3.333Gi}}}}`,
		`{queues: {root: {allocated: {cpu: 3.002}, appsSucceeded: 1, leaf: no}}}`,
		`{users: {root.a/alice: {allocatedContainers: 3}, root.c/alice: {allocated: {cpu: 0}, appsSubmitted: 0}}}`,
	} {
		if result := run(t, busy+"    expect: "+expect); len(result.Failures) > 0 || result.Checks == 0 {
			t.Errorf("%s: %d checks, and the failures %q", expect, result.Checks, failures(result))
		}
	}
}

func TestExpectationsThatFail(t *testing.T) {
	for expect, want := range map[string]string{
		`{apps: {job: {running: 4}}}`:                     `apps.job.running: want 4, got 3`,
		`{apps: {job: {running: null}}}`:                  `apps.job.running: want nothing, got 3`,
		`{apps: {job: {state: pending}}}`:                 `apps.job.state: want pending, got running`,
		`{apps: {job: {gang: true}}}`:                     `apps.job.gang: want true, got false`,
		`{apps: {done: {reason: no-room}}}`:               `apps.done.reason: want no-room, got nothing`,
		`{apps: {done: {message: room}}}`:                 `apps.done.message: want text with "room", got nothing`,
		`{apps: {job: {endedAt: 5s}}}`:                    `apps.job.endedAt: want 5s, got nothing`,
		`{apps: {job: {nodes: {}}}}`:                      `apps.job.nodes: want nothing, got {"n-1":3}`,
		`{apps: {job: {nodes: {tiny: 1}}}}`:               `apps.job.nodes.tiny: want 1, got 0`,
		`{apps: {job: {groups: []}}}`:                     `apps.job.groups: want 0 items, got 1 item`,
		`{apps: {job: {groups: [{running: 1}]}}}`:         `apps.job.groups[0].running: want 1, got 3`,
		`{apps: {done: null}}`:                            `apps.done: want nothing, got a record`,
		`{queues: {root.c: null}}`:                        `queues.root.c: want nothing, got a record`,
		`{queues: {root: {appsSubmitted: 1}}}`:            `queues.root.appsSubmitted: want 1, got 2`,
		`{queues: {root: {allocated: {cpu: 3.004}}}}`:     `queues.root.allocated.cpu: want 3.004, got 3`,
		`{queues: {root: {allocated: {memory: 9.01Gi}}}}`: `queues.root.allocated.memory: want 9.01Gi, got 9Gi`,
		`{queues: {root: {allocated: {gpu: 1}}}}`:         `queues.root.allocated.gpu: want 1, got 0`,
		`{users: {root.c/alice: {appsRunning: 1}}}`:       `users.root.c/alice.appsRunning: want 1, got 0`,

		// Each of these would pass if what is not understood were skipped, or taken as 0.
		`{aps: {job: {running: 3}}}`:                 `expect: unknown key "aps"; did you mean "apps"?`,
		`{apps: {job: {faild: 0}}}`:                  `apps.job: unknown key "faild"; did you mean "failed"?`,
		`{apps: {jobs: {failed: 0}}}`:                `apps.jobs: there is no app "jobs"; did you mean "job"?`,
		`{apps: {job: {nodes: {n-2: 0}}}}`:           `apps.job.nodes.n-2: there is no node "n-2"`,
		`{apps: {job: 3}}`:                           `apps.job: expected a mapping`,
		`{apps: {job: {running: 3.001}}}`:            `apps.job.running: "3.001" is not a whole number`,
		`{apps: {job: {running: {cpu: 3}}}}`:         `apps.job.running: expected a whole number`,
		`{apps: {job: {state: [running]}}}`:          `apps.job.state: expected text`,
		`{queues: {root.d: {appsRunning: 0}}}`:       `queues.root.d: there is no queue "root.d"`,
		`{queues: {a: null}}`:                        `queues.a: "a" is not the full path of a queue`,
		`{queues: {root: {pending: {gpus: 0}}}}`:     `queues.root.pending.gpus: there is no resource "gpus"; did you mean "gpu"?`,
		`{queues: {root: {pending: {memory: 6Gx}}}}`: `queues.root.pending.memory: "6Gx" has an unknown unit`,
		`{queues: {root: {pending: 0}}}`:             `queues.root.pending: expected a mapping`,
		`{users: {root.a/alise: {appsFailed: 0}}}`:   `users.root.a/alise: there is no user "alise"; did you mean "alice"?`,
		`{users: {root.d/alice: {appsFailed: 0}}}`:   `users.root.d/alice: there is no queue "root.d"`,
		`{users: {alice: null}}`:                     `users.alice: "alice" is not PATH/USER`,
		`[apps]`:                                     `expect: expected a mapping`,
	} {
		got := failures(run(t, busy+"    expect: "+expect))
		if want = "scenario:10: step 2 (at 1m30s): " + want; len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%s:\n got %q\nwant %q", expect, got, want)
		}
	}
}

func TestCountsAreExactHoweverLarge(t *testing.T) {
	result := run(t, `
config: {root: {}}
steps:
  - at: 0s
    submit: [{name: job, tasks: [{count: 100000, resources: {cpu: 1}}]}]
    expect: {apps: {job: {pending: 100001, resources: {pending: {cpu: 100001}}}}}`)
	want := []string{"scenario:6: step 1 (at 0s): apps.job.pending: want 100001, got 100000"}
	if diff := cmp.Diff(want, failures(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRefusalsMustBeAsExpected(t *testing.T) {
	result := run(t, busy+`  - {at: 91s, kill: jib}
  - {at: 92s, kill: jib, refused: no app}
  - {at: 93s, kill: jib, refused: stopped}
  - {at: 94s, kill: job, refused: stopped}`)
	want := []string{
		`scenario:10: step 3 (at 1m31s): kill: want no refusal, got the refusal: line 10: there is no app "jib"; did you mean "job"?`,
		`scenario:12: step 5 (at 1m33s): kill: want a refusal with "stopped", got the refusal: line 12: there is no app "jib"; did you mean "job"?`,
		`scenario:13: step 6 (at 1m34s): kill: want a refusal with "stopped", got no refusal`,
	}
	if diff := cmp.Diff(want, failures(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAScenarioThatChecksNothingDoesNotPass(t *testing.T) {
	for _, ending := range []string{"", "    expect:", "    expect: {}"} {
		scenario, err := sim.Parse(busy + ending)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := scenario.Test(t.Context()); err == nil || !strings.Contains(err.Error(), "checks nothing") {
			t.Errorf("%q: got %v", ending, err)
		}
	}
}
