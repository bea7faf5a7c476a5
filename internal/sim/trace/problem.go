package trace

import (
	"strconv"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Refused is the State of a Problem whose job never became an app.
const Refused model.AppState = "refused"

// problemsShown is how many problems a page lists. JSON has them all.
const problemsShown = 10

// Problem is a job of a log that was run, and did not succeed.
type Problem struct {
	Job  string `json:"job"`
	Line int    `json:"line"`
	// State is Refused, or the state that the job's app was left in.
	State   model.AppState `json:"state"`
	Reason  model.Reason   `json:"reason,omitempty"`
	Message string         `json:"message"`
}

// DrawProblems lists the first problems on a page, if there are any.
func DrawProblems(page *report.Page, problems []Problem) {
	if len(problems) == 0 {
		return
	}
	page.Line()
	page.Line(report.Bad.Textf("%s did not succeed:", report.Count(len(problems), "job")))
	table := report.Table{Columns: []report.Column{
		{Title: "JOB"}, {Title: "LINE", Right: true}, {Title: "STATE"}, {Title: "REASON", Optional: true}, {Title: "MESSAGE"},
	}}
	plain := report.Plain.Text
	for _, p := range problems[:min(len(problems), problemsShown)] {
		table.Row(plain(p.Job), plain(strconv.Itoa(p.Line)), plain(string(p.State)), plain(string(p.Reason)), plain(p.Message))
	}
	page.Table(&table)
	if more := len(problems) - problemsShown; more > 0 {
		page.Linef("... and %d more, which -o json lists.", more)
	}
}
