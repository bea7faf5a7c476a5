package manager

import (
	"slices"
	"sync"
	"testing"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func submitTasks(t *testing.T, m *Manager, owner model.Caller, name string, count int) {
	t.Helper()
	_, err := m.Submit(t.Context(), Submission{Owner: owner, Job: &model.Job{Name: name, Tasks: []model.TaskGroup{
		{Count: count, Shape: model.Shape{Resources: resource.List{resource.CPU: resource.Core / 10}}},
	}}})
	must(t, err)
}

func TestApps(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		ann, bob := model.Caller{User: "ann"}, model.Caller{User: "bob"}
		connect(t, m)
		submitTasks(t, m, ann, "Nightly ETL", 10)
		submitTasks(t, m, bob, "nightly backup", 1)
		submitTasks(t, m, ann, "report", 1)
		_, err := m.Kill(t.Context(), ann, 3, "")
		must(t, err)
		// A search must go on past a step that finds nothing.
		var filling sync.WaitGroup
		for range recordsPerStep {
			filling.Go(func() { submitTasks(t, m, model.Caller{User: "crowd"}, "filler", 1) })
		}
		filling.Wait()

		first := func(limit int, filter AppFilter) (ids []model.AppID) {
			for app, err := range m.Apps(t.Context(), filter) {
				must(t, err)
				ids = append(ids, app.ID)
				if len(ids) == limit {
					break
				}
			}
			return ids
		}
		in := func(state model.AppState) AppFilter { return AppFilter{States: []model.AppState{state}} }
		for _, c := range []struct {
			filter AppFilter
			limit  int
			want   []model.AppID
		}{
			{AppFilter{NewestFirst: true, Text: "NIGHTLY"}, 9, []model.AppID{2, 1}},
			{AppFilter{Text: " ann  etl "}, 9, []model.AppID{1}},
			{AppFilter{Text: "app-3"}, 9, []model.AppID{3}},
			{AppFilter{Text: "root.default", After: 1}, 2, []model.AppID{2, 3}},
			{AppFilter{NewestFirst: true, After: 3}, 1, []model.AppID{2}},
			{AppFilter{User: "ann"}, 9, []model.AppID{1, 3}},
			{in(model.AppRunning), 9, []model.AppID{1}},
			{in(model.AppPending), 2, []model.AppID{2, 4}},
			{in(model.AppKilled), 9, []model.AppID{3}},
			{AppFilter{Queue: "root.def"}, 9, nil},
		} {
			if ids := first(c.limit, c.filter); !slices.Equal(ids, c.want) {
				t.Errorf("%+v found %v, want %v", c.filter, ids, c.want)
			}
		}
		if found := first(3*copiesPerStep, AppFilter{}); len(found) != 3*copiesPerStep {
			t.Errorf("a page of several steps has %d apps, want %d", len(found), 3*copiesPerStep)
		}
		for limit, want := range map[int]int{4: 4, 99: 10} {
			if containers, err := m.AppContainers(t.Context(), 1, limit); len(containers) != want {
				t.Errorf("with a limit of %d, app-1 has %d containers (%v), want %d", limit, len(containers), err, want)
			}
		}
	})
}
