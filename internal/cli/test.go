package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/sim"
)

type testReport struct {
	Passed    int              `json:"passed"`
	Failed    int              `json:"failed"`
	Scenarios []scenarioReport `json:"scenarios"`
}

type scenarioReport struct {
	File     string        `json:"file"`
	Passed   bool          `json:"passed"`
	Checks   int           `json:"checks"`
	Failures []sim.Failure `json:"failures"`
	// Error says why the scenario could not be run.
	Error string `json:"error,omitempty"`
}

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Test a queue file with scenarios",
		Long: "Run scenario files in virtual time, with no server, and check what each expects. Exit 1 if any\n" +
			"fails. Given a folder, run every scenario under it.",
		Example: "  heddle test scenarios/",
		Args:    operands("FILE..."),
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var all testReport
		for _, path := range args {
			files, err := sim.Find(path)
			if err != nil {
				all.add(scenarioReport{File: path, Error: err.Error()})
			}
			for _, file := range files {
				all.add(testScenario(cmd.Context(), file))
				if err := cmd.Context().Err(); err != nil {
					return err
				}
			}
		}
		if err := out.print(cmd, all, all.draw); err != nil || all.Failed == 0 {
			return err
		}
		return errReported
	}
	return cmd
}

func testScenario(ctx context.Context, file string) scenarioReport {
	scenario, err := sim.Load(file)
	if err != nil {
		return scenarioReport{File: file, Error: err.Error()}
	}
	result, err := scenario.Test(ctx)
	if err != nil {
		return scenarioReport{File: file, Error: err.Error()}
	}
	return scenarioReport{File: file, Passed: len(result.Failures) == 0, Checks: result.Checks, Failures: result.Failures}
}

func (r *testReport) add(scenario scenarioReport) {
	scenario.Failures = report.List(scenario.Failures)
	r.Scenarios = append(r.Scenarios, scenario)
	if scenario.Passed {
		r.Passed++
	} else {
		r.Failed++
	}
}

func (r *testReport) draw(page *report.Page) {
	const indent = "      "
	for _, scenario := range r.Scenarios {
		if scenario.Passed {
			page.Line(report.Good.Text("ok    "), report.Plain.Text(scenario.File),
				report.Faint.Textf(" (%s)", report.Count(scenario.Checks, "check")))
			continue
		}
		page.Line(report.Bad.Text("FAIL  "), report.Plain.Text(scenario.File))
		for line := range strings.Lines(scenario.Error) {
			page.Linef("%s%s", indent, strings.TrimSuffix(line, "\n"))
		}
		for _, failure := range scenario.Failures {
			page.Linef("%s%s", indent, failure)
		}
	}
	page.Line()
	page.Linef("%d passed, %d failed.", r.Passed, r.Failed)
}
