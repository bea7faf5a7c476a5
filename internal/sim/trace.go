package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Trace is a job log, and the cluster to run it on.
type Trace struct {
	Config *config.Config
	Nodes  []model.NodeSpec
	Log    *trace.Log
	// Queue is the queue that every job asks for. If it is empty, the placement rules decide.
	Queue string
}

// Run submits each job at its time, and goes on until nothing more can happen.
func (t *Trace) Run(ctx context.Context) (*Result, error) {
	result := &Result{Steps: []State{}, waits: map[int]time.Duration{}}
	lines := map[model.AppID]int{}
	records := map[int]*appRecord{}
	noteOutcome := func(app *model.AppStatus) {
		if app.State != model.AppSucceeded {
			result.Problems = append(result.Problems,
				trace.Problem{Job: app.Name, Line: lines[app.ID], State: app.State, Reason: app.Reason, Message: app.Message})
		}
		delete(lines, app.ID)
	}
	c, err := newCluster(t.Config, noteOutcome)
	if err != nil {
		return nil, err
	}
	if err := c.addNodes(t.Nodes); err != nil {
		return nil, err
	}

	refused := 0
	for jobs := t.Log.Jobs; len(jobs) > 0; {
		arrival := jobs[0].Submit
		if err := c.runUntil(ctx, model.Time(arrival)); err != nil {
			return nil, err
		}
		// Jobs that arrive together are all admitted before any is placed.
		for ; len(jobs) > 0 && jobs[0].Submit == arrival; jobs = jobs[1:] {
			job := &jobs[0]
			if id, err := c.submit(job.Owner(), job.Gang(t.Queue)); err == nil {
				lines[id], records[job.Line] = job.Line, c.tally.live[id]
			} else {
				refused++
				result.Problems = append(result.Problems,
					trace.Problem{Job: job.Name(), Line: job.Line, State: trace.Refused, Message: err.Error()})
			}
		}
		if err := c.runUntilIdle(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.runOut(ctx); err != nil {
		return nil, err
	}

	stuck := c.liveApps()
	for i := range stuck {
		noteOutcome(&stuck[i])
	}
	for line, app := range records {
		if app.containers > 0 {
			result.waits[line] = app.wait
		}
	}
	slices.SortStableFunc(result.Problems, func(a, b trace.Problem) int { return cmp.Compare(a.Line, b.Line) })
	result.Summary = c.tally.summarize(c.now, stuck)
	result.Summary.Skipped, result.Summary.Refused = t.Log.Skipped, refused
	return result, c.audit()
}

// runOut goes on until every app has finished, or those that are left can never start: nothing
// runs, and nothing has changed for longer than any delay in the config.
func (c *cluster) runOut(ctx context.Context) error {
	idleLimit := longestDelay(c.core.Config())
	for c.tally.unfinished() > 0 {
		next, ok := c.next()
		if !ok || c.tally.running == 0 && next > c.tally.changed.Add(idleLimit) {
			break
		}
		if err := c.runUntil(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func longestDelay(cfg *config.Config) time.Duration {
	longest := max(cfg.Holds.After, cfg.Preemption.Interval)
	for queue := range cfg.Queues() {
		longest = max(longest, queue.MaxLifetime, queue.Preemption.After)
		if auto := queue.AutoCreate; auto != nil {
			longest = max(longest, auto.Idle, auto.Template.MaxLifetime, auto.Template.Preemption.After)
		}
	}
	return longest
}
