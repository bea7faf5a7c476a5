package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/internal/sim"
)

func writeFiles(t *testing.T, files map[string]string) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestAScenarioThatCannotStartNamesTheLine(t *testing.T) {
	const config, steps = "config: {root: {}}\n", "steps: [{at: 0s}]\n"
	for text, want := range map[string]string{
		steps:                                     `line 1: the key "config" is missing`,
		config:                                    `line 1: the key "steps" is missing`,
		"root: {}":                                "this is a queue file or a job, not a scenario",
		config + "steps: []":                      "line 2: steps: there are no steps",
		config + steps + "node: []":               `line 3: unknown key "node"; did you mean "nodes"?`,
		steps + "config: {root: {polcy: fair}}":   `line 2: root: unknown key "polcy"`,
		steps + "config: nowhere.yaml":            "line 2: open nowhere.yaml",
		config + "steps: [{kill: a}]":             `line 2: steps[0]: the key "at" is missing`,
		config + "steps: [{at: 5}]":               `line 2: steps[0].at: "5" needs a unit`,
		config + "steps: [{at: 5s}, {at: 4s}]":    "line 2: steps[1].at: 4s is before the step above, at 5s",
		config + "steps: [{at: 0s, expct: {}}]":   `unknown key "expct"; did you mean "expect"?`,
		config + "steps: [{at: 0s, refused: no}]": "the step has no action that could be refused",

		config + `steps: [{at: 0s, kill: a, refused: ""}]`:                                            "steps[0].refused: the text is empty",
		config + "steps: [{at: 0s, kill: a, loseNode: n}]":                                            "steps[0].loseNode: the step already has kill",
		config + steps + "nodes: [{name: n}]":                                                         `line 3: nodes[0]: the key "resources" is missing`,
		config + steps + "nodes: [{name: n, count: 1e9, resources: {}}]":                              "nodes[0].count: \"1e9\" is out of range",
		config + steps + "nodes:\n- {name: n, count: 2, resources: {}}\n- {name: n-2, resources: {}}": `line 5: nodes[1]: the node "n-2" is already on line 4`,
	} {
		if _, err := sim.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestQueueFilesAreFoundBesideTheScenario(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"queues/one.yaml": "root: {queues: {a: {}}}",
		"queues/two.yaml": "root: {queues: {a: {}, b: {}}}",
		"queues/bad.yaml": "root:\n  polcy: fair",
		"mistaken.yaml": `config: queues/one.yaml
steps:
  - {at: 0s, expect: {queues: {root.a: {}, root.b: null}}}
  - {at: 1s, reload: queues/two.yaml, expect: {queues: {root.b: {}}}}
  - {at: 2s, reload: queues/bad.yaml, refused: "bad.yaml: line 2"}
  - {at: 3s, reload: queues/gone.yaml, refused: gone.yaml}
  - {at: 4s, reload: {root: {polcy: fair}}, refused: mistaken}`,
	})
	scenario, err := sim.Load(filepath.Join(folder, "mistaken.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.Test(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// The scenario's own name is no part of a refusal.
	if got := result.Failures; len(got) != 1 || got[0].Line != 7 || got[0].File != filepath.Join(folder, "mistaken.yaml") {
		t.Errorf("got the failures %q, want one on line 7", failures(result))
	}
}

func TestFindListsWhateverMayBeAScenario(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"a.yaml": "steps: []", "deep/er/b.YML": "step: []", "broken.yaml": "{",
		"queues.yaml": "root: {}", "job.yaml": "tasks: []", "notes.md": "", ".#a.yaml": "", ".git/c.yaml": "", "none/x.txt": "",
	})
	got, err := sim.Find(folder)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{filepath.Join(folder, "a.yaml"), filepath.Join(folder, "broken.yaml"), filepath.Join(folder, "deep/er/b.YML")}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, empty := range []string{"none", "missing"} {
		if files, err := sim.Find(filepath.Join(folder, empty)); err == nil {
			t.Errorf("%s: found %q, want an error", empty, files)
		}
	}
}
