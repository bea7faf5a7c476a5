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

func TestFindApps(t *testing.T) {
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

		newest := AppFilter{NewestFirst: true}
		in := func(state model.AppState) AppFilter { return AppFilter{States: []model.AppState{state}} }
		for i, c := range []struct {
			search AppSearch
			want   []model.AppID
		}{
			{AppSearch{AppFilter: newest, Text: "NIGHTLY", Limit: 9}, []model.AppID{2, 1}},
			{AppSearch{Text: " ann  etl ", Limit: 9}, []model.AppID{1}},
			{AppSearch{Text: "app-3", Limit: 9}, []model.AppID{3}},
			{AppSearch{Text: "root.default", After: 1, Limit: 2}, []model.AppID{2, 3}},
			{AppSearch{AppFilter: newest, After: 3, Limit: 1}, []model.AppID{2}},
			{AppSearch{AppFilter: AppFilter{User: "ann"}, Limit: 9}, []model.AppID{1, 3}},
			{AppSearch{AppFilter: in(model.AppRunning), Limit: 9}, []model.AppID{1}},
			{AppSearch{AppFilter: in(model.AppPending), Limit: 2}, []model.AppID{2, 4}},
			{AppSearch{AppFilter: in(model.AppKilled), Limit: 9}, []model.AppID{3}},
			{AppSearch{AppFilter: AppFilter{Queue: "root.def"}, Limit: 9}, nil},
		} {
			found, err := m.FindApps(t.Context(), c.search)
			must(t, err)
			var ids []model.AppID
			for _, app := range found {
				ids = append(ids, app.ID)
			}
			if !slices.Equal(ids, c.want) {
				t.Errorf("search %d, %+v, found %v, want %v", i, c.search, ids, c.want)
			}
		}
		if found, err := m.FindApps(t.Context(), AppSearch{Limit: 3 * copiesPerStep}); len(found) != 3*copiesPerStep {
			t.Errorf("a page of several steps has %d apps (%v), want %d", len(found), err, 3*copiesPerStep)
		}
		for limit, want := range map[int]int{4: 4, 99: 10} {
			if containers, err := m.AppContainers(t.Context(), 1, limit); len(containers) != want {
				t.Errorf("with a limit of %d, app-1 has %d containers (%v), want %d", limit, len(containers), err, want)
			}
		}
	})
}
