package sim_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/testing/simtest"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestTasksThatEndTogetherAllEndBeforeAnyIsPlaced(t *testing.T) {
	// Were the first end followed by placement, small would take the cpu and wide would wait.
	simtest.Run(t, `
config: {root: {policy: fifo}}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - at: 0s
    submit:
      - {name: first, tasks: [{count: 2, resources: {cpu: 1}, duration: 10s}]}
      - {name: wide, tasks: [{resources: {cpu: 2}}]}
      - {name: small, tasks: [{resources: {cpu: 1}}]}
  - {at: 9.999s, expect: {apps: {first: {running: 2}}}}
  - {at: 10s, kill: first, expect: {apps: {first: {state: succeeded}, wide: {running: 1, startedAt: 10}, small: {running: 0}}}}`)
}

func TestAStepsJobsAreAllAdmittedBeforeAnyIsPlaced(t *testing.T) {
	simtest.Run(t, `
config: {root: {policy: fifo}}
nodes: [{name: n, resources: {cpu: 1}}]
steps:
  - at: 0s
    submit:
      - {name: early, tasks: &one [{resources: {cpu: 1}}]}
      - {name: bad, tasks: [{resources: {cpu: lots}}]}
      - {name: urgent, priority: 1, tasks: *one}
    refused: "job 2 of 3: line 8"
    expect: {apps: {early: {id: app-1, running: 0}, bad: null, urgent: {id: app-2, running: 1}}}
  - {at: 0s, submit: [{name: late, priority: 2, tasks: *one}], expect: {apps: {late: {running: 0}}}}`)
}

func TestTasksThatTakeNoTimeEndAtTheInstantTheyStart(t *testing.T) {
	simtest.Run(t, `
config: {root: {}}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - at: 5s
    submit: [{name: job, tasks: [{count: 1001, resources: {cpu: 1}, duration: 0s}]}]
    expect: {apps: {job: {state: succeeded, succeeded: 1001, endedAt: 5}}}`)
}

func TestNodesTakeCommandsAndTimeoutsEndThem(t *testing.T) {
	simtest.Run(t, `
config: {root: {}}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - at: 0s
    submit: [{name: job, tasks: [{resources: {cpu: 1}, command: [sleep, "1"], timeout: 1h}]}]
  - {at: 59m, expect: {apps: {job: {running: 1}}}}
  - {at: 2h, expect: {apps: {job: {state: failed, endedAt: 1h}}}}`)
}

func TestATaskThatRunsAgainTakesItsWholeDuration(t *testing.T) {
	simtest.Run(t, `
config: {root: {}}
nodes: [{name: n, resources: {cpu: 3}}]
steps:
  - {at: 0s, submit: [{name: job, tasks: [{count: 3, resources: {cpu: 1}, duration: 10s, retries: 1}]}]}
  - {at: 4s, fail: {app: job, count: 2}, expect: {apps: {job: {running: 3, failed: 0}}, queues: {root: {containersAllocated: 5}}}}
  - {at: 13s, expect: {apps: {job: {running: 2, succeeded: 1}}}}
  - {at: 13s, fail: {app: job, count: 3}, refused: the app has 2 running tasks}
  - {at: 13s, fail: {app: job}, expect: {apps: {job: {failed: 1}}}}`)
}

func TestActionsOnNodesAndApps(t *testing.T) {
	simtest.Run(t, `
config: {root: {acl: {submit: {users: [alice]}}, queues: {a: {}, b: {}}}}
nodes: [{name: n, count: 2, resources: {cpu: 1}}]
steps:
  - {at: 0s, submit: [{name: job, queue: a, tasks: &two [{count: 2, resources: {cpu: 1}}]}], refused: anon}
  - {at: 0s, drain: n-1}
  - {at: 0s, submit: [{name: job, user: alice, queue: a, tasks: *two}], expect: {apps: {job: {nodes: {n-1: 0, n-2: 1}}}}}
  - {at: 1s, undrain: n-1, expect: {apps: {job: {running: 2}}}}
  - {at: 2s, drain: {node: n-2, deadline: 10s}}
  - {at: 11s, expect: {apps: {job: {running: 2}}}}
  - {at: 12s, expect: {apps: {job: {nodes: {n-1: 1, n-2: 0}}}}}
  - {at: 13s, addNodes: [{name: n-1, resources: {cpu: 2}}], expect: {apps: {job: {nodes: {n-1: 2}}}}}
  - {at: 14s, move: {app: job, queue: b}, expect: {queues: {root.b: {allocated: {cpu: 2}}}}}
  - {at: 15s, kill: job, expect: {apps: {job: {state: killed}}}}
  - {at: 16s, kill: job}
  - {at: 16s, move: {app: job, queue: a}, refused: has finished}
  - {at: 16s, submit: [{name: job, user: alice, queue: a, tasks: *two}], refused: names are unique}`)
}

func TestAMalformedActionIsARefusalThatChangesNothing(t *testing.T) {
	for action, want := range map[string]string{
		`submit: []`:        "no jobs",
		`submit: {name: a}`: "expected a list",
		`reload: null`:      "root",
		`kill: null`:        "no app",
		`move: {app: job}`:  "queue",
		`move: {app: job, queue: b, force: true}`:          "unknown key",
		`fail: {app: job, count: 0}`:                       "out of range",
		`addNodes: []`:                                     "no nodes",
		`addNodes: [{name: m, resources: {cpu: 1}}, {}]`:   "name",
		`loseNode: n-9`:                                    "n-9",
		`drain: {node: n-1, deadline: soon}`:               "not a duration",
		`undrain: [n-1]`:                                   "expected text",
		`reserve: {node: n-1, resources: {cpu: x}, to: a}`: "not a number",
	} {
		result := run(t, busy+"  - {at: 90s, "+action+", refused: "+want+"}")
		if len(result.Failures) > 0 {
			t.Errorf("%s: %q", action, failures(result))
		}
		ignored := cmp.Options{cmpopts.IgnoreUnexported(sim.State{}), cmpopts.IgnoreFields(sim.State{}, "Refused")}
		if diff := cmp.Diff(result.Steps[1], result.Steps[2], ignored); diff != "" {
			t.Errorf("%s changed the state:\n%s", action, diff)
		}
	}
}

func TestSummary(t *testing.T) {
	// From 10s to 110s the cluster offers 4 cpu for 50s and 8 for 50s: 600 cpu-seconds.
	result := simtest.Run(t, `
config: {root: {policy: fifo, queues: {a: {queues: {x: {}, y: {}}}, b: {}}}}
nodes: [{name: n, resources: {cpu: 4, memory: 100Gi}}]
steps:
  - at: 10s
    submit:
      - {name: now, queue: x, tasks: [{count: 3, resources: {cpu: 1}, executor: {cpu: 1}, duration: 30s}]}
      - {name: next, queue: y, tasks: [{resources: {cpu: 3}}]}
      - {name: last, queue: b, tasks: [{resources: {cpu: 2}, duration: 15s}]}
      - {name: never, queue: b, tasks: [{resources: {cpu: 5}}]}
      - {name: bad, queue: c, tasks: [{resources: {cpu: 1}}]}
    refused: job 5
  - {at: 60s, addNodes: [{name: m, resources: {cpu: 4}}]}
  - {at: 110s, reload: {root: {policy: fifo, queues: {a: {queues: {y: {}}}, b: {}}}}, expect: {queues: {root.a.x: null}}}`)
	all := sim.Totals{Apps: 3, Containers: 5, MeanWait: 80.0 / 3, P50Wait: 30, P95Wait: 50, MaxWait: 50, MeanSlowdown: (1 + 100.0/70 + 65.0/15) / 3, Utilization: 360.0 / 600}
	want := sim.Summary{
		Totals: all, Refused: 1, Unfinished: 2, Makespan: 100,
		Queues: map[config.Path]sim.Totals{
			"root":     all,
			"root.a":   {Apps: 2, Containers: 4, MeanWait: 15, P95Wait: 30, MaxWait: 30, MeanSlowdown: (1 + 100.0/70) / 2, Utilization: 330.0 / 600},
			"root.a.x": {Apps: 1, Containers: 3, MeanSlowdown: 1, Utilization: 120.0 / 600},
			"root.a.y": {Apps: 1, Containers: 1, MeanWait: 30, P50Wait: 30, P95Wait: 30, MaxWait: 30, MeanSlowdown: 100.0 / 70, Utilization: 210.0 / 600},
			"root.b":   {Apps: 1, Containers: 1, MeanWait: 50, P50Wait: 50, P95Wait: 50, MaxWait: 50, MeanSlowdown: 65.0 / 15, Utilization: 30.0 / 600},
		},
	}
	if diff := cmp.Diff(want, result.Summary, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPreemptionsCountInTheVictimsQueue(t *testing.T) {
	summary := simtest.Run(t, `
config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 5s, grace: 5s}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: [{count: 4, resources: {cpu: 1}, duration: 100s}]}]}
  - {at: 10s, submit: [{name: owner, queue: b, tasks: [{count: 2, resources: {cpu: 1}, duration: 30s}]}]}
  - {at: 1h}`).Summary
	a, b := summary.Queues["root.a"], summary.Queues["root.b"]
	if summary.Preempted != 2 || a.Preempted != 2 || a.Containers != 6 || b.Preempted != 0 || b.MaxWait != 10 || summary.Makespan != 150 {
		t.Errorf("got %+v", summary)
	}
}

func TestTheResultGivesTheScheduler(t *testing.T) {
	result := simtest.Run(t, busy)
	explanation, err := result.Scheduler.Explain(result.Apps["job"])
	if err != nil || explanation.Reason != model.NoRoom {
		t.Errorf("got %+v, %v", explanation, err)
	}
}

func TestAScenarioAlwaysPrintsTheSameBytes(t *testing.T) {
	files, err := sim.Find(scenarioFolder)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		var printed [2]bytes.Buffer
		for i := range printed {
			scenario, err := sim.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			result, err := scenario.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			page := report.NewPage(&printed[i])
			result.Draw(page)
			if err := errors.Join(page.Print(&printed[i]), report.WriteJSON(&printed[i], result)); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(printed[0].Bytes(), printed[1].Bytes()) {
			t.Errorf("%s:\n%s", file, cmp.Diff(printed[0].String(), printed[1].String()))
		}
	}
}

func TestARunStopsWithItsContext(t *testing.T) {
	scenario, err := sim.Parse(busy)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := scenario.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
