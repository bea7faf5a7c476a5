package sim

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/sim/trace"
)

// Draw puts the state after each step on a page, and then the summary.
func (r *Result) Draw(page *report.Page) {
	for i := range r.Steps {
		r.Steps[i].draw(page, i+1)
		page.Line()
	}
	if len(r.Steps) > 0 {
		page.Line(report.Bold.Text("== Summary"))
	}
	r.Summary.draw(page)
	trace.DrawProblems(page, r.Problems)
}

func (s *State) draw(page *report.Page, number int) {
	title := report.Bold.Textf("== Step %d, at %v", number, time.Duration(s.totals.At))
	if s.action != "" {
		title = report.Join(title, report.Bold.Text(": "+s.action))
	}
	page.Line(title)
	for line := range strings.Lines(s.Refused) {
		page.Hanging(report.Bad.Text("refused: "), report.Plain.Text(strings.TrimSuffix(line, "\n")))
	}
	page.Queues(s.totals)
	if len(s.statuses) > 0 {
		page.Line()
		page.Apps(s.statuses, s.totals.At)
	}
}

func (s *Summary) draw(page *report.Page) {
	page.Linef("%s and %s started in %s, using %s of the cluster.",
		report.Count(s.Apps, "app"), report.Count(s.Containers, "container"), seconds(s.Makespan), percent(s.Utilization))
	if s.Skipped > 0 {
		page.Linef("Skipped %s of the log for want of a size or a time.", report.Count(s.Skipped, "record"))
	}
	if len(s.Queues) == 0 {
		return
	}
	table := report.Table{Columns: append([]report.Column{{Title: "QUEUE", Shrink: 12}},
		figures("APPS", "CONTAINERS", "PREEMPTED", "MEAN WAIT", "P50", "P95", "MAX", "UTILIZATION", "SLOWDOWN")...)}
	for _, path := range slices.SortedFunc(maps.Keys(s.Queues), inTreeOrder) {
		q := s.Queues[path]
		table.Row(cells(string(path), strconv.Itoa(q.Apps), strconv.Itoa(q.Containers), strconv.Itoa(q.Preempted),
			seconds(q.MeanWait), seconds(q.P50Wait), seconds(q.P95Wait), seconds(q.MaxWait), percent(q.Utilization), slowdown(q.MeanSlowdown))...)
	}
	page.Line()
	page.Table(&table)
}

func inTreeOrder(a, b config.Path) int {
	return slices.Compare(strings.Split(string(a), "."), strings.Split(string(b), "."))
}

func seconds(value float64) string {
	return report.Duration(time.Duration(math.Round(value*1e3)) * time.Millisecond)
}

func percent(part float64) string { return strconv.FormatFloat(100*part, 'f', 1, 64) + "%" }

func slowdown(mean float64) string {
	if mean == 0 { // No app started.
		return "-"
	}
	return strconv.FormatFloat(mean, 'f', 2, 64)
}
