package web

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type appDetail struct {
	appRow
	Groups page[report.Group] `json:"groups"`
	// Receipts are newest first.
	Receipts []report.Receipt    `json:"receipts"`
	Why      *report.Explanation `json:"why,omitempty"`
	// URL and Progress are the only annotations that are shown, since others may quote a log.
	URL      string   `json:"url,omitempty"`
	Progress *float64 `json:"progress,omitempty"`
}

// manages reports whether the viewer is an app's owner or an admin of its queue, and so may read what it wrote.
func (r request) manages(ctx context.Context, id model.AppID) bool {
	if r.viewer == nil {
		return false
	}
	_, err := r.Manager.LogSources(ctx, r.viewer.Caller, id)
	return err == nil
}

func (r request) app(ctx context.Context) (*model.AppStatus, error) {
	id, err := r.appID("id")
	if err != nil {
		return nil, err
	}
	return r.Manager.App(ctx, id)
}

func showApp(ctx context.Context, r request) (*appDetail, error) {
	app, err := r.app(ctx)
	if err != nil {
		return nil, err
	}
	full := report.NewApp(app)
	slices.Reverse(full.Receipts)
	detail := &appDetail{appRow: summarize(app), Receipts: full.Receipts, URL: app.Annotations.URL()}
	if app.State == model.AppFailed && r.manages(ctx, app.ID) {
		detail.Message = app.Message
	}
	if progress, said := app.Annotations.Progress(); said {
		detail.Progress = &progress
	}
	if app.Reason != "" {
		why, err := r.Manager.Explain(ctx, app.ID)
		// Throttled, it still has the reason, without the remedy.
		if _, throttled := errors.AsType[*allowance.ExceededError](err); err != nil && !throttled {
			return nil, err
		}
		detail.Why = newWhy(&why)
	}
	detail.Groups, err = groupListing().page(r, full.Groups)
	return detail, err
}

func groupListing() listing[report.Group, report.Group] {
	type group = report.Group
	return listing[group, group]{
		name: "groups", size: 10, form: itself[group],
		words: func(g group) []string { return []string{g.Name} },
		orders: map[string]func(x, y group) int{
			"":          most(func(g group) int { return 2*trueFirst(g.Failed > 0) + trueFirst(g.Pending+g.Running > 0) }),
			"name":      byName(func(g group) string { return g.Name }),
			"pending":   most(func(g group) int { return g.Pending }),
			"running":   most(func(g group) int { return g.Running }),
			"done":      most(func(g group) int { return g.Succeeded }),
			"failed":    most(func(g group) int { return g.Failed }),
			"preempted": most(func(g group) int { return g.Preempted }),
		},
	}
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
