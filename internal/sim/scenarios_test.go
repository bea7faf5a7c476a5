package sim_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/sim"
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
