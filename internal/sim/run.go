package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Result is what came of a scenario or of a trace.
type Result struct {
	// Steps is empty for a trace, and Problems for a scenario.
	Steps    []State         `json:"steps"`
	Summary  Summary         `json:"summary"`
	Problems []trace.Problem `json:"problems,omitempty"`

	// Checks counts what a scenario expects. Failures are the expectations that were not met, and
	// the refusals that were not expected.
	Checks   int       `json:"-"`
	Failures []Failure `json:"-"`
	// Scheduler is the core as the last step left it, and Apps has the id of each app by name.
	Scheduler *scheduler.Scheduler   `json:"-"`
	Apps      map[string]model.AppID `json:"-"`

	// waits has the wait of each job of a trace that started, by its line in the log.
	waits map[int]time.Duration
}

// State is the state after one step.
type State struct {
	At      float64                      `json:"at"`
	Refused string                       `json:"refused,omitempty"`
	Apps    map[string]report.App        `json:"apps"`
	Queues  map[config.Path]report.Queue `json:"queues"`
	Users   map[string]report.Usage      `json:"users"`

	// The same again, in the form that a terminal page is drawn from.
	action   string
	totals   *model.Totals
	statuses []model.AppStatus
}

// run is a scenario in progress.
type run struct {
	*cluster
	file      string
	ids       map[string]model.AppID
	finished  []model.AppStatus
	endStates map[model.AppID]model.AppState
	refused   int
	// Every node and user that the scenario has named, to tell a 0 from a slip of the pen.
	nodes map[model.NodeID]bool
	users map[config.User]bool
}

// Run takes the steps, and checks what each expects. An error means that it could not go on.
func (s *Scenario) Run(ctx context.Context) (*Result, error) {
	r := &run{
		file: s.file, ids: map[string]model.AppID{}, endStates: map[model.AppID]model.AppState{},
		nodes: map[model.NodeID]bool{}, users: map[config.User]bool{},
	}
	var err error
	r.cluster, err = newCluster(s.config, func(app *model.AppStatus) {
		r.finished, r.endStates[app.ID] = append(r.finished, *app), app.State
	})
	if err != nil {
		return nil, s.errorAt(0, err)
	}
	for _, group := range s.nodes {
		if err := r.addGroup(group); err != nil {
			return nil, s.errorAt(group.line, err)
		}
	}

	result := &Result{Scheduler: r.core, Apps: r.ids}
	for i := range s.steps {
		step := &s.steps[i]
		state, err := r.take(ctx, step)
		if err != nil {
			return nil, s.errorAt(step.line, err)
		}
		checks, failures := r.check(i+1, step, &state)
		result.Steps = append(result.Steps, state)
		result.Checks += checks
		result.Failures = append(result.Failures, failures...)
	}
	result.Summary = r.tally.summarize(r.now, r.liveApps())
	result.Summary.Refused = r.refused
	return result, nil
}

// Test is Run for a scenario that is meant to check something.
func (s *Scenario) Test(ctx context.Context) (*Result, error) {
	result, err := s.Run(ctx)
	if err == nil && result.Checks == 0 && len(result.Failures) == 0 {
		return nil, s.errorAt(0, errors.New("the scenario checks nothing; give a step an expect or a refused"))
	}
	return result, err
}

func (s *Scenario) errorAt(line int, err error) error {
	if line > 0 {
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if s.file != "" {
		err = fmt.Errorf("%s: %w", s.file, err)
	}
	return err
}

func (r *run) addGroup(group nodeGroup) error {
	for _, node := range group.nodes {
		r.nodes[node.ID] = true
	}
	return r.addNodes(group.nodes)
}

// take runs one step. The action meets a cluster that is at rest, so that a step which only looks
// never changes what the next one does.
func (r *run) take(ctx context.Context, s *step) (State, error) {
	if err := r.runUntil(ctx, model.Time(s.at)); err != nil {
		return State{}, err
	}
	state := State{At: s.at.Seconds(), action: s.verb.key}
	if s.argument.Exists() {
		if refusal := s.verb.do(r, s.argument.Detach()); refusal != nil {
			state.Refused = r.describe(refusal)
		}
	}
	if err := r.runUntilIdle(ctx); err != nil {
		return State{}, err
	}

	state.totals = r.core.Totals()
	state.Queues, state.Users = report.NewQueues(state.totals), report.NewUsers(state.totals)
	state.statuses = slices.Concat(r.finished, r.liveApps())
	slices.SortFunc(state.statuses, func(a, b model.AppStatus) int { return cmp.Compare(a.ID, b.ID) })
	state.Apps = make(map[string]report.App, len(state.statuses))
	for i := range state.statuses {
		app := &state.statuses[i]
		state.Apps[appKey(app.Name, app.ID)] = report.NewApp(app)
	}
	return state, r.audit()
}

// appKey is what a scenario calls an app.
func appKey(name string, id model.AppID) string { return cmp.Or(name, id.String()) }

// describe leaves the scenario's own path out of a refusal, where a step's `refused` could match it.
func (r *run) describe(refusal error) string {
	if r.file == "" {
		return refusal.Error()
	}
	ownPath := yamldoc.Problem{File: r.file}.String() + ": "
	return strings.ReplaceAll(refusal.Error(), ownPath, "")
}
