package manager

import (
	"slices"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAppsWithTheSameJobAreLaunchedApart(t *testing.T) {
	withManager(t, func(t *testing.T, m *Manager) {
		job := jobOf(1, nil)
		for _, user := range []config.User{"ann", "bob"} {
			_, err := m.Submit(t.Context(), Submission{Owner: model.Caller{User: user}, Job: job})
			must(t, err)
		}
		node := connect(t, m)
		synctest.Wait()
		commands, err := node.Next(t.Context())
		must(t, err)
		var users []string
		for _, command := range commands {
			encoded, err := proto.Marshal(command.GetLaunch())
			must(t, err)
			launch := &heddlev1.Launch{}
			must(t, proto.Unmarshal(encoded, launch))
			users = append(users, slices.Repeat([]string{launch.GetUser()}, len(launch.GetTasks()))...)
		}
		if !slices.Equal(users, []string{"ann", "bob"}) {
			t.Errorf("the tasks run as %q", users)
		}
	})
}
