package web

import (
	"context"
	"errors"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const appsPerPage = 50

// appRow is an app in brief.
type appRow struct {
	report.AppSummary
	// Total counts all its tasks, even those that a kill kept from running.
	Total int `json:"total"`
}

// summarize gives a message only for a kill. That of a failure may quote a command, a PATH or a log.
func summarize(app *model.AppStatus) appRow {
	row := appRow{AppSummary: report.NewAppSummary(app)}
	if app.State != model.AppKilled {
		row.Message = ""
	}
	for i := range app.Groups {
		row.Total += app.Groups[i].Count
	}
	counted := app.Succeeded + app.Failed + app.Running + app.Pending
	if app.Driven || row.Total < counted { // A driven app's totals include what it has given back.
		row.Total = counted
	}
	return row
}

// appsForm is a page of apps. Those that come newest first are paged by id, which costs no more than a
// page and holds still as apps arrive: they have no total, but say whether there are more on either side.
type appsForm struct {
	page[appRow]
	Sorted bool `json:"sorted"`
	Newer  bool `json:"newer"`
	Older  bool `json:"older"`
}

func (r request) appID(name string) (model.AppID, error) {
	id, err := model.ParseAppID(r.Get(name))
	if err != nil {
		return 0, invalid("%v", err)
	}
	return id, nil
}

func (r request) appFilter() (manager.AppFilter, error) {
	text, err := r.search("q")
	filter := manager.AppFilter{Text: text, User: config.User(r.Get("user")), NewestFirst: true}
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

func (d *Dashboard) listApps(ctx context.Context, r request) (*appsForm, error) {
	filter, err := r.appFilter()
	if err != nil {
		return nil, err
	}
	filter.Queue = d.queueFilter(ctx, r)
	if r.Get("apps.sort") != "" {
		return d.sortedApps(ctx, r, filter)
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
	form := &appsForm{page: pageOf(apps, 0, appsPerPage, summarize), Newer: filter.After != 0, Older: len(apps) > appsPerPage}
	if !filter.NewestFirst {
		slices.Reverse(form.Items)
	}
	return form, nil
}

func (d *Dashboard) sortedApps(ctx context.Context, r request, filter manager.AppFilter) (*appsForm, error) {
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	type app = *model.AppStatus
	var apps []app
	filter.After, filter.NewestFirst = 0, true
	for next, err := range r.Manager.Apps(ctx, filter) {
		if err != nil {
			return nil, err
		}
		apps = append(apps, next)
	}
	states := []model.AppState{model.AppSucceeded, model.AppKilled, model.AppFailed, model.AppRunning, model.AppPending}
	sorted, err := listing[app, appRow]{
		name: "apps", size: appsPerPage, form: summarize,
		words: func(a app) []string { return []string{a.Name} },
		orders: map[string]func(x, y app) int{
			"age":     most(func(a app) model.Time { return -a.Submitted }),
			"name":    byName(func(a app) string { return a.Name }),
			"user":    byName(func(a app) config.User { return a.User }),
			"queue":   byName(func(a app) config.Path { return a.Queue }),
			"state":   most(func(a app) int { return slices.Index(states, a.State) }),
			"pending": most(func(a app) int { return a.Pending }),
			"done":    most(func(a app) int { return a.Succeeded }),
			"allocated": most(func(a app) float64 {
				var held model.Figures
				for i, k := range b.positions {
					held[k] = a.Resources.Allocated[b.kinds[i]]
				}
				return b.dominant(&held)
			}),
		},
	}.page(r, apps)
	return &appsForm{page: sorted, Sorted: true}, err
}
