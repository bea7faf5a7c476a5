package jobfile

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const everyKey = `
x-small: &small {resources: {vcores: 500m}}
name: 2024
queue: root.prod.etl
priority: -3
gang: yes
requeue: false
tasks:
  - name: map
    count: 10
    resources: {cpu: 1, memory: 2 GB}
    command: [run, 010, 1.10, no, null, ~, "", 1e3]
    env: {DEBUG: True, VERSION: 3.10, EMPTY: }
    workdir: /srv
    timeout: 1h30m
    retries: 2
    selector: {ssd: yes, generation: 07}
    prefer: {nodes: [n-1, 42], racks: r1}
    executor: {memory: 1Gi}
  - *small
  - {<<: *small, duration: 0}
`

func TestEveryKey(t *testing.T) {
	small := model.Shape{Resources: resource.List{"cpu": 500}}
	want := &model.Job{
		Name: "2024", Queue: "root.prod.etl", Priority: -3, Gang: true, NoRequeue: true,
		Tasks: []model.TaskGroup{
			{
				Name: "map", Count: 10, Timeout: 90 * time.Minute, Retries: 2,
				Shape: model.Shape{
					Resources: resource.List{"cpu": 1000, "memory": 2 << 30},
					Selector:  model.Labels{"ssd": "yes", "generation": "07"},
					Prefer:    model.Preference{Nodes: []model.NodeID{"n-1", "42"}, Racks: []model.Rack{"r1"}},
					Executor:  resource.List{"memory": 1 << 30},
				},
				Process: model.Process{
					Command: []string{"run", "010", "1.10", "no", "null", "~", "", "1e3"},
					Env:     map[string]string{"DEBUG": "True", "VERSION": "3.10", "EMPTY": ""},
					Workdir: "/srv",
				},
			},
			{Count: 1, Shape: small},
			{Count: 1, Shape: small, Process: model.Process{Duration: new(time.Duration(0))}},
		},
	}
	got, err := Parse([]byte(everyKey))
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestMasterMakesADrivenApp(t *testing.T) {
	got, err := Parse([]byte("master: {resources: {cpu: 1}, command: [driver], retries: 3}"))
	want := &model.Job{Driven: true, Master: &model.TaskGroup{
		Count: 1, Retries: 3,
		Shape:   model.Shape{Resources: resource.List{"cpu": 1000}},
		Process: model.Process{Command: []string{"driver"}},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

var refusals = map[string]string{
	"":                                    "line 1: the file is empty",
	"[a]":                                 "line 1: expected a mapping, found a list",
	"name: a":                             "line 1: tasks: the job has no tasks",
	"name: a\ntasks: []":                  "line 2: tasks: the job has no tasks",
	"tasks: {count: 1}":                   "line 1: tasks: expected a list",
	"tasks: [{}]\nuser: ana":              `line 2: unknown key "user"`,
	"tasks: [{}]\npriority: 2147483648":   `line 2: priority: "2147483648" is out of range`,
	"tasks: [{}]\nmaster: {}":             "line 2: master: an app with a master",
	"master: {count: 2}":                  `line 1: master: unknown key "count"`,
	"tasks:\n- {}\n- resource: {}":        `line 3: tasks[1]: unknown key "resource"; did you mean "resources"?`,
	"tasks: [{count: 0}]":                 `line 1: tasks[0].count: "0" is out of range`,
	"tasks: [{count: 1000001}]":           `line 1: tasks[0].count: "1000001" is out of range`,
	"tasks: [{retries: -1}]":              `line 1: tasks[0].retries: "-1" is out of range`,
	"tasks: [{resources: {cpu: -1}}]":     `line 1: tasks[0].resources.cpu: "-1" is negative`,
	"tasks: [{resources: {memory: 512}}]": `line 1: tasks[0].resources.memory: "512" needs a unit`,
	"tasks: [{executor: {cpu: -1}}]":      `line 1: tasks[0].executor.cpu: "-1" is negative`,
	"tasks: [{timeout: 60}]":              `line 1: tasks[0].timeout: "60" needs a unit`,
	"tasks: [{command: python map.py}]":   "line 1: tasks[0].command: the command is one string, and no shell is there to split it; list the program",
	"tasks: [{command: []}]":              "line 1: tasks[0].command: the command is empty",
	"tasks:\n- command:\n":                "line 2: tasks[0].command: the command is empty",
	"tasks: [{command: [echo, a: b]}]":    "line 1: tasks[0].command[1]: expected text, found a mapping",
	"tasks:\n- command:\n  - a\n  - #b\n": "line 4: tasks[0].command[1]: the argument is missing",
	"tasks: [{env: [A=b]}]":               "line 1: tasks[0].env: expected a mapping",
	"tasks: [{workdir: ~}]":               "line 1: tasks[0].workdir: YAML reads ~ as nothing",
	"tasks: [{prefer: {node: [a]}}]":      `line 1: tasks[0].prefer: unknown key "node"; did you mean "nodes"?`,
	"tasks: [{prefer: {nodes: 'a, b'}}]":  "line 1: tasks[0].prefer.nodes: expected a list",
	"tasks: [{selector: {disk: [a, b]}}]": "line 1: tasks[0].selector.disk: expected text",
}

func TestRefusals(t *testing.T) {
	for text, want := range refusals {
		job, err := Parse([]byte(text))
		if problems, _ := errors.AsType[yamldoc.Problems](err); job != nil || len(problems) != 1 || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestSenseIsLeftToTheScheduler(t *testing.T) {
	const text = "tasks: [{name: a, resources: {}}, {name: a, resources: {gpus: 1}, command: [x], duration: 1s}]"
	job, err := Parse([]byte(text))
	if err != nil || job.Tasks[1].Resources["gpus"] != 1 {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestJobsInAScenario(t *testing.T) {
	doc, err := yamldoc.ParseNamed("s.yaml", []byte(`- {user: ana, groups: [eng, 100], tasks: &tasks [{count: 4}]}
- {tasks: *tasks}
- {tasks: [{count: many}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	items := doc.Items()
	for i, want := range []model.Caller{{User: "ana", Groups: []config.Group{"eng", "100"}}, {User: "anon"}} {
		job, caller, err := FromNode(items[i])
		if err != nil || job.Tasks[0].Count != 4 || !cmp.Equal(caller, want) {
			t.Errorf("job %d: got %+v from %+v, %v", i, job, caller, err)
		}
	}
	_, _, err = FromNode(items[2])
	if want := "s.yaml: line 3: tasks[0].count: "; err == nil || !strings.HasPrefix(err.Error(), want) || doc.Err() != nil {
		t.Errorf("got %v, and %v in the scenario; want %q and none", err, doc.Err(), want)
	}
}

func TestExamplesNameLeavesOfTheExampleQueueFile(t *testing.T) {
	cfg, err := config.Load("../../../examples/queues.yaml")
	if err != nil {
		t.Fatal(err)
	}
	files, err := filepath.Glob("../../../examples/job-*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, file := range files {
		job, err := Load(file)
		if err != nil {
			t.Error(err)
		} else if queue := cfg.Find(config.Rooted(job.Queue)); job.Queue != "" && (queue == nil || !queue.IsLeaf()) {
			t.Errorf("%s: %s is not a leaf", file, job.Queue)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKey))
	for text := range refusals {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		job, err := Parse(data)
		problems, _ := errors.AsType[yamldoc.Problems](err)
		if (job == nil) == (len(problems) == 0) {
			t.Fatalf("got job %v and error %v", job, err)
		}
		for _, p := range problems {
			if p.Message == "" || p.Remedy == "" || strings.ContainsFunc(p.String(), unicode.IsControl) {
				t.Errorf("unusable problem %#v", p)
			}
		}
		if job == nil {
			return
		}
		if job.Driven == (len(job.Tasks) > 0) {
			t.Errorf("the job should have either tasks or a master: %+v", job)
		}
		for _, group := range job.Tasks {
			if group.Count < 1 || group.Retries < 0 || group.Timeout < 0 {
				t.Errorf("unsound group %+v", group)
			}
		}
	})
}
