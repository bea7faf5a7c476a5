package web

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	appsPerPage = 50
	tasksShown  = 200
	groupsShown = 100
)

type appRow struct {
	ID        string           `json:"id"`
	Name      string           `json:"name"`
	User      config.User      `json:"user"`
	Queue     config.Path      `json:"queue"`
	State     model.AppState   `json:"state"`
	Reason    model.Reason     `json:"reason,omitempty"`
	Submitted float64          `json:"submitted"`
	Started   float64          `json:"started,omitempty"`
	Ended     float64          `json:"ended,omitempty"`
	Allocated report.Resources `json:"allocated"`
	report.TaskCounts
}

func newAppRow(app *model.AppStatus) appRow {
	row := appRow{
		ID: app.ID.String(), Name: app.Name, User: app.User, Queue: app.Queue, State: app.State, Reason: app.Reason,
		Submitted: report.Seconds(app.Submitted), Allocated: report.NewResources(app.Resources.Allocated), TaskCounts: report.TaskCounts(app.TaskCounts),
	}
	if app.HasStarted {
		row.Started = report.Seconds(app.Started)
	}
	if app.State.Finished() {
		row.Ended = report.Seconds(app.Ended)
	}
	return row
}

// appsForm is a page of apps, newest first, and whether there are more on either side.
type appsForm struct {
	Apps  []appRow `json:"apps"`
	Newer bool     `json:"newer"`
	Older bool     `json:"older"`
}

func (r request) appID(name string) (model.AppID, error) {
	id, err := model.ParseAppID(r.Get(name))
	if err != nil {
		return 0, invalid("%v", err)
	}
	return id, nil
}

func (r request) appSearch() (manager.AppSearch, error) {
	text, err := r.search()
	search := manager.AppSearch{Text: text, Limit: appsPerPage + 1, AppFilter: manager.AppFilter{User: config.User(r.Get("user")), NewestFirst: true}}
	if queue := r.Get("queue"); queue != "" {
		search.Queue = config.Rooted(queue)
	}
	switch state := model.AppState(r.Get("state")); state {
	case "":
	case "active":
		search.States = []model.AppState{model.AppPending, model.AppRunning}
	case model.AppPending, model.AppRunning, model.AppSucceeded, model.AppFailed, model.AppKilled:
		search.States = []model.AppState{state}
	default:
		return search, invalid("%.64q is not a state of an app", state)
	}
	var cursorErr error
	if r.Has("before") {
		search.After, cursorErr = r.appID("before")
	} else if r.Has("after") {
		search.After, cursorErr = r.appID("after")
		search.NewestFirst = false
	}
	return search, errors.Join(err, cursorErr)
}

func listApps(ctx context.Context, r request) (*appsForm, error) {
	search, err := r.appSearch()
	if err != nil {
		return nil, err
	}
	apps, err := r.Manager.FindApps(ctx, search)
	if err == nil && !search.NewestFirst && len(apps) <= appsPerPage {
		// Going back has reached the first page, which should be a whole one.
		search.After, search.NewestFirst = 0, true
		apps, err = r.Manager.FindApps(ctx, search)
	}
	if err != nil {
		return nil, err
	}
	form := &appsForm{Apps: firstAs(apps, appsPerPage, newAppRow).Items, Newer: search.After != 0, Older: len(apps) > appsPerPage}
	if !search.NewestFirst {
		slices.Reverse(form.Apps)
	}
	return form, nil
}

type appDetail struct {
	appRow
	Priority int32 `json:"priority"`
	Gang     bool  `json:"gang"`
	Driven   bool  `json:"driven"`
	ExitCode int32 `json:"exitCode,omitempty"`
	// Message is only given for a kill. That of a failure may quote a command, a PATH or a log.
	Message string               `json:"message,omitempty"`
	Wanted  report.Resources     `json:"wanted"`
	Groups  listed[report.Group] `json:"groups"`
	Tasks   listed[taskForm]     `json:"tasks"`
	// Receipts are newest first.
	Receipts []report.Receipt    `json:"receipts"`
	Why      *report.Explanation `json:"why,omitempty"`
}

// taskForm is a live container, without what it runs.
type taskForm struct {
	ID        string           `json:"id"`
	App       string           `json:"app"`
	Node      model.NodeID     `json:"node"`
	Group     string           `json:"group"`
	Index     int32            `json:"index"`
	Attempt   int32            `json:"attempt"`
	Resources report.Resources `json:"resources"`
	Granted   float64          `json:"granted"`
	Launched  bool             `json:"launched"`
	Started   bool             `json:"started"`
	// Deadline is set if it is marked.
	Deadline float64 `json:"deadline,omitempty"`
}

func newTaskForm(c model.ContainerStatus) taskForm {
	return taskForm{
		ID: c.ID.String(), App: c.App.String(), Node: c.Node, Group: c.Group.Name, Index: c.Index, Attempt: c.Attempt,
		Resources: report.ListResources(c.Group.Resources), Granted: report.Seconds(c.Granted),
		Launched: c.Launched, Started: c.Started, Deadline: report.Seconds(c.Deadline),
	}
}

func showApp(ctx context.Context, r request) (*appDetail, error) {
	id, err := r.appID("id")
	if err != nil {
		return nil, err
	}
	app, err := r.Manager.App(ctx, id)
	if err != nil {
		return nil, err
	}
	containers, err := r.Manager.AppContainers(ctx, id, tasksShown)
	if err != nil {
		return nil, err
	}
	full := report.NewApp(app)
	slices.Reverse(full.Receipts)
	detail := &appDetail{
		appRow: newAppRow(app), Priority: app.Priority, Gang: app.Gang, Driven: app.Driven, ExitCode: app.ExitCode, Wanted: full.Resources.Pending,
		Groups: firstOf(full.Groups, groupsShown), Tasks: firstAs(containers, tasksShown, newTaskForm), Receipts: full.Receipts,
	}
	if app.State == model.AppKilled {
		detail.Message = app.Message
	}
	if len(containers) == tasksShown {
		detail.Tasks.Total = max(app.Running, tasksShown)
	}
	if app.Reason != "" {
		why, err := r.Manager.Explain(ctx, id)
		if err != nil {
			return nil, err
		}
		detail.Why = newWhy(&why)
	}
	return detail, nil
}

// newWhy returns nil if the app has ceased to wait.
func newWhy(why *model.Explanation) *report.Explanation {
	if why.Reason == "" {
		return nil
	}
	form := report.NewExplanation(why)
	for i, remedy := range form.Remedies {
		if strings.HasPrefix(remedy.Text, "repair ") {
			form.Remedies[i].Text, _, _ = strings.Cut(remedy.Text, ": ") // The node's own words may quote a task.
		}
	}
	return &form
}
