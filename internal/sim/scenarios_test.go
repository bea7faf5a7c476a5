package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/testing/simtest"
)

const scenarioFolder = "../../scenarios"

func TestScenarios(t *testing.T) {
	files, err := sim.Find(scenarioFolder)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		name := strings.TrimPrefix(filepath.ToSlash(file), scenarioFolder+"/")
		t.Run(strings.TrimSuffix(name, filepath.Ext(name)), func(t *testing.T) {
			scenario, err := sim.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			result, err := scenario.Test(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for _, failure := range result.Failures {
				t.Error(failure)
			}
		})
	}
}

func TestTheManualsScenario(t *testing.T) {
	page, err := os.ReadFile("../../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```yaml")
	example, _, _ := strings.Cut(rest, "```")
	if simtest.Run(t, example).Checks == 0 {
		t.Error("it checks nothing")
	}
}
