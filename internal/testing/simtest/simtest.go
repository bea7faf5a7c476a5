// Package simtest lets a Go test set a scheduler up, and check it, with a scenario.
package simtest

import (
	"testing"

	"github.com/heddle-sched/heddle/internal/sim"
)

// Run runs a scenario, and fails the test for each expectation that is not met and each refusal
// that is not expected. The result has the Scheduler as the last step left it, and the id of each
// app by name.
func Run(t testing.TB, text string) *sim.Result {
	t.Helper()
	scenario, err := sim.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, failure := range result.Failures {
		t.Error(failure)
	}
	return result
}
