package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAnOpenRoundKeepsOnlyTheEndedContainersThatItHasSeen(t *testing.T) {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Parse([]byte("root: {policy: fair, queues: {a: {}, b: {}}}\npreemption: {enabled: true, after: 0s}"))
	must(cfg, err)
	s, err := New(cfg, Options{Epoch: 1}, 0)
	must(s, err)
	for i := range 10 {
		must(nil, s.AddNode(model.NodeSpec{ID: model.NodeID(fmt.Sprint(i)), Resources: resource.List{resource.CPU: 10 * resource.Core}, Workload: model.Simulated}))
	}
	submit := func(queue string) {
		must(s.Submit(model.Caller{User: "user"}, &model.Job{Queue: queue, Tasks: []model.TaskGroup{{Count: 10_000, Shape: model.Shape{Resources: resource.List{resource.CPU: resource.Core}}}}}))
	}
	submit("a")
	s.Schedule(1000)
	submit("b")
	s.Advance(model.Time(time.Second))
	s.Schedule(5)
	if s.round == nil || s.round.newestSeen == 0 {
		t.Fatal("no round of planning was left open with victims in view")
	}
	seen := slices.Clone(s.apps[1].asks[0].containers)

	// Placement takes the whole budget, so the round never goes on.
	for turn := range 200 {
		n := s.nodes[model.NodeID(fmt.Sprint(turn%10))]
		for len(n.containers) > 0 {
			s.Complete(n.spec.ID, n.containers[0].id, model.Exit{Outcome: model.Succeeded})
		}
		s.Schedule(10)
		s.TakeOutput()
	}
	if slices.ContainsFunc(seen, func(c *container) bool { return !c.ended }) {
		t.Error("a container that the round has seen was used again")
	}
	if kept := len(s.spent) + len(s.remembered) + len(s.blank); s.round == nil || kept > len(seen)+10 {
		t.Errorf("%d ended containers are kept, and the round (open: %v) has seen %d", kept, s.round != nil, len(seen))
	}
}
