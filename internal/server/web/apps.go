package web

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	appsPerPage = 50
	tasksShown  = 200
	groupsShown = 100
)

// summarize gives a message only for a kill. That of a failure may quote a command, a PATH or a log.
func summarize(app *model.AppStatus) report.AppSummary {
	summary := report.NewAppSummary(app)
	if app.State != model.AppKilled {
		summary.Message = ""
	}
	return summary
}

// appsForm is a page of apps, newest first, and whether there are more on either side.
type appsForm struct {
	Apps  []report.AppSummary `json:"apps"`
	Newer bool                `json:"newer"`
	Older bool                `json:"older"`
}

func (r request) appID(name string) (model.AppID, error) {
	id, err := model.ParseAppID(r.Get(name))
	if err != nil {
		return 0, invalid("%v", err)
	}
	return id, nil
}

func (r request) appFilter() (manager.AppFilter, error) {
	text, err := r.search()
	filter := manager.AppFilter{Text: text, User: config.User(r.Get("user")), NewestFirst: true}
	if queue := r.Get("queue"); queue != "" {
		filter.Queue = config.Rooted(queue)
	}
	switch state := model.AppState(r.Get("state")); state {
	case "":
	case "active":
		filter.States = []model.AppState{model.AppPending, model.AppRunning}
	case model.AppPending, model.AppRunning, model.AppSucceeded, model.AppFailed, model.AppKilled:
		filter.States = []model.AppState{state}
	default:
		return filter, invalid("%.64q is not a state of an app", state)
	}
	var cursorErr error
	if r.Has("before") {
		filter.After, cursorErr = r.appID("before")
	} else if r.Has("after") {
		filter.After, cursorErr = r.appID("after")
		filter.NewestFirst = false
	}
	return filter, errors.Join(err, cursorErr)
}

// appsPage returns one app more than a page holds, if there is one.
func (r request) appsPage(ctx context.Context, filter manager.AppFilter) (apps []*model.AppStatus, _ error) {
	for app, err := range r.Manager.Apps(ctx, filter) {
		if err != nil {
			return nil, err
		}
		apps = append(apps, app)
		if len(apps) > appsPerPage {
			break
		}
	}
	return apps, nil
}

func listApps(ctx context.Context, r request) (*appsForm, error) {
	filter, err := r.appFilter()
	if err != nil {
		return nil, err
	}
	apps, err := r.appsPage(ctx, filter)
	if err == nil && !filter.NewestFirst && len(apps) <= appsPerPage {
		// Going back has reached the first page, which should be a whole one.
		filter.After, filter.NewestFirst = 0, true
		apps, err = r.appsPage(ctx, filter)
	}
	if err != nil {
		return nil, err
	}
	form := &appsForm{Apps: firstAs(apps, appsPerPage, summarize).Items, Newer: filter.After != 0, Older: len(apps) > appsPerPage}
	if !filter.NewestFirst {
		slices.Reverse(form.Apps)
	}
	return form, nil
}

type appDetail struct {
	report.AppSummary
	Groups listed[report.Group] `json:"groups"`
	Tasks  listed[taskForm]     `json:"tasks"`
	// Receipts are newest first.
	Receipts []report.Receipt    `json:"receipts"`
	Why      *report.Explanation `json:"why,omitempty"`
	// URL and Progress are the only annotations that are shown, since others may quote a log.
	URL      string   `json:"url,omitempty"`
	Progress *float64 `json:"progress,omitempty"`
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
		AppSummary: summarize(app),
		Groups:     firstOf(full.Groups, groupsShown), Tasks: firstAs(containers, tasksShown, newTaskForm), Receipts: full.Receipts,
	}
	detail.URL = app.Annotations.URL()
	if progress, said := app.Annotations.Progress(); said {
		detail.Progress = &progress
	}
	if len(containers) == tasksShown {
		detail.Tasks.Total = max(app.Running, tasksShown)
	}
	if app.Reason != "" {
		why, err := r.Manager.Explain(ctx, id)
		if _, throttled := errors.AsType[*allowance.ExceededError](err); throttled {
			return detail, nil // It still has the reason, without the remedy.
		}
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
