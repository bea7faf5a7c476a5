package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/sim/trace"
)

// Candidate is a queue file to run a trace under.
type Candidate struct {
	File   string
	Config *config.Config
}

// Comparison is what came of one trace under two queue files.
type Comparison struct {
	// Jobs counts those of the log that could be submitted.
	Jobs   int    `json:"jobs"`
	A      Side   `json:"a"`
	B      Side   `json:"b"`
	Common Common `json:"common"`
}

// Side is the run under one of the files.
type Side struct {
	File     string          `json:"file"`
	Summary  Summary         `json:"summary"`
	Problems []trace.Problem `json:"problems"`
}

// Common describes the jobs that started under both files. A file that refuses the hard jobs has
// short waits for that reason alone, and these figures are free of that.
type Common struct {
	Jobs      int     `json:"jobs"`
	MeanWaitA float64 `json:"meanWaitA"`
	MeanWaitB float64 `json:"meanWaitB"`
	// Sooner and Later count the jobs that start so under B.
	Sooner int `json:"sooner"`
	Later  int `json:"later"`
}

// Compare runs the trace under each candidate, in place of its own Config.
func (t *Trace) Compare(ctx context.Context, a, b Candidate) (*Comparison, error) {
	var results [2]*Result
	group, ctx := errgroup.WithContext(ctx)
	for i, candidate := range []Candidate{a, b} {
		group.Go(func() (err error) {
			run := *t
			run.Config = candidate.Config
			results[i], err = run.Run(ctx)
			if err != nil {
				return fmt.Errorf("under %s: %w", candidate.File, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &Comparison{
		Jobs:   len(t.Log.Jobs),
		A:      Side{File: a.File, Summary: results[0].Summary, Problems: report.List(results[0].Problems)},
		B:      Side{File: b.File, Summary: results[1].Summary, Problems: report.List(results[1].Problems)},
		Common: inCommon(t.Log, results[0], results[1]),
	}, nil
}

func inCommon(log *trace.Log, a, b *Result) (common Common) {
	for i := range log.Jobs {
		waitA, startedA := a.waits[log.Jobs[i].Line]
		waitB, startedB := b.waits[log.Jobs[i].Line]
		if !startedA || !startedB {
			continue
		}
		common.Jobs++
		common.MeanWaitA += waitA.Seconds()
		common.MeanWaitB += waitB.Seconds()
		if waitB < waitA {
			common.Sooner++
		} else if waitB > waitA {
			common.Later++
		}
	}
	common.MeanWaitA /= float64(max(common.Jobs, 1))
	common.MeanWaitB /= float64(max(common.Jobs, 1))
	return common
}

// Draw puts the two runs side by side, and then the jobs that did not succeed in each.
func (c *Comparison) Draw(page *report.Page) {
	runs := report.Table{Columns: append([]report.Column{{}, {Title: "FILE", Shrink: 12}}, figures("JOBS", "STARTED", "REFUSED", "UNFINISHED", "MAKESPAN")...)}
	for i, side := range []*Side{&c.A, &c.B} {
		s := &side.Summary
		runs.Row(cells(sideNames[i:i+1], side.File, strconv.Itoa(c.Jobs), strconv.Itoa(s.Apps), strconv.Itoa(s.Refused), strconv.Itoa(s.Unfinished), seconds(s.Makespan))...)
	}
	page.Table(&runs)
	if skipped := c.A.Summary.Skipped; skipped > 0 {
		page.Linef("Skipped %s of the log for want of a size or a time.", report.Count(skipped, "record"))
	}
	c.drawQueues(page)

	if common := &c.Common; common.Jobs > 0 {
		page.Line()
		page.Linef("%s started under both, with a mean wait of %s under A and %s under B.",
			report.Count(common.Jobs, "job"), seconds(common.MeanWaitA), seconds(common.MeanWaitB))
		page.Linef("Under B, %d of them started sooner and %d later.", common.Sooner, common.Later)
	}
	if c.Common.Jobs < max(c.A.Summary.Apps, c.B.Summary.Apps) {
		page.Line(report.Notice.Text("The two files start different jobs, so their figures are not for the same work."))
	}
	for i, side := range []*Side{&c.A, &c.B} {
		if len(side.Problems) > 0 {
			page.Line()
			page.Line(report.Bold.Textf("== Under %s, %s", sideNames[i:i+1], side.File))
			trace.DrawProblems(page, side.Problems)
		}
	}
}

const sideNames = "AB"

func (c *Comparison) drawQueues(page *report.Page) {
	paths := maps.Clone(c.A.Summary.Queues)
	maps.Copy(paths, c.B.Summary.Queues)
	if len(paths) == 0 {
		return
	}
	table := report.Table{Columns: []report.Column{{Title: "QUEUE", Shrink: 12}}}
	for _, title := range []string{"APPS", "MEAN WAIT", "P50", "P95", "UTILIZATION", "PREEMPTED", "SLOWDOWN"} {
		table.Columns = append(table.Columns, figures(title+" A", "B")...)
	}
	for _, path := range slices.SortedFunc(maps.Keys(paths), inTreeOrder) {
		row := []string{string(path)}
		a, b := c.A.figures(path), c.B.figures(path)
		for i := range a {
			row = append(row, a[i], b[i])
		}
		table.Row(cells(row...)...)
	}
	page.Line()
	page.Table(&table)
}

// figures returns a queue's cells. Where no app started there is no wait, which is not a wait of 0.
func (s *Side) figures(path config.Path) []string {
	q := s.Summary.Queues[path]
	if q.Apps == 0 {
		return []string{"0", "-", "-", "-", "-", "-", "-"}
	}
	return []string{
		strconv.Itoa(q.Apps), seconds(q.MeanWait), seconds(q.P50Wait), seconds(q.P95Wait), percent(q.Utilization), strconv.Itoa(q.Preempted),
		slowdown(q.MeanSlowdown),
	}
}

func figures(titles ...string) (columns []report.Column) {
	for _, title := range titles {
		columns = append(columns, report.Column{Title: title, Right: true})
	}
	return columns
}

func cells(texts ...string) (row []report.Text) {
	for _, text := range texts {
		row = append(row, report.Plain.Text(text))
	}
	return row
}
