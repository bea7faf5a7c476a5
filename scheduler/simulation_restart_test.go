package scheduler

import (
	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// holdings is all that a restart must bring back exactly.
type holdings struct {
	Queues     map[string]metrics.Gauges
	Reserved   []model.SliceStatus
	Tasks      map[model.AppID][]model.GroupStatus
	Containers map[model.NodeID][]model.Container
}

// lasting leaves out marks and claims, which a restart drops.
func lasting(g metrics.Gauges) metrics.Gauges {
	g.Preemption = metrics.Preemption{}
	return g
}

func holdingsOf(s *Scheduler) holdings {
	h := holdings{map[string]metrics.Gauges{}, s.Reservations(), map[model.AppID][]model.GroupStatus{}, map[model.NodeID][]model.Container{}}
	for path, q := range s.tree.queues {
		for _, u := range q.users {
			if u.Apps() > 0 {
				h.Queues[string(path)], h.Queues[string(path)+"/"+string(u.user)] = lasting(q.Gauges()), lasting(u.Gauges())
			}
		}
	}
	for _, a := range s.Apps(0, len(s.apps.byID)) {
		for _, group := range a.Groups {
			group.Marked = 0
			h.Tasks[a.ID] = append(h.Tasks[a.ID], group)
		}
		for _, c := range s.AppContainers(a.ID) {
			h.Containers[c.Node] = append(h.Containers[c.Node], c.Container)
		}
	}
	return h
}

func (sim *simulation) restore(snapshot *Snapshot, options Options) *Scheduler {
	restored, err := Restore(snapshot, options)
	if err != nil {
		sim.failf("%v", err)
	}
	if output := restored.TakeOutput(); len(output.Events)+len(output.Finished) > 0 {
		sim.failf("restoring gave %+v", output)
	}
	if problems := restored.Audit().Problems; len(problems) > 0 {
		sim.failf("after restoring: %v", problems)
	}
	if diff := cmp.Diff(holdingsOf(sim.s), holdingsOf(restored)); diff != "" {
		sim.failf("restoring changed the totals:\n%s", diff)
	}
	return restored
}

// restart goes on from the records alone, and brings the nodes back one by one.
func (sim *simulation) restart() {
	sim.tell("the manager restarts")
	snapshot, options := sim.s.Snapshot(), sim.s.options
	snapshot.transient = nil
	options.Epoch++
	sim.s = sim.restore(snapshot, options)
	clear(sim.marked)
	for _, n := range sim.s.Nodes("", 100) {
		marks := sim.seen["mark"]
		if sim.schedule(false); sim.seen["mark"] > marks || len(sim.s.promises.holders) > 0 {
			sim.failf("room was claimed or held while %d nodes were missing", sim.s.Missing())
		}
		if err := sim.s.AddNode(n.NodeSpec); err != nil {
			sim.failf("%v", err)
		}
	}
	if sim.s.Missing() > 0 {
		sim.failf("every node is back, and %d are missing", sim.s.Missing())
	}
	sim.seen["restart"]++
}

// foresee runs a copy until it comes to rest, and returns a check that the original, left alone,
// has come to the same.
func (sim *simulation) foresee() (check func()) {
	twin := sim.restore(sim.s.Snapshot(), sim.s.options)
	start := func() {
		for _, e := range twin.TakeOutput().Events {
			if e.Kind == Granted {
				_, _ = twin.Launch(e.App, e.ID, &model.Process{}) // It may have ended already.
			}
			if e.Kind == Granted || e.Kind == Launched { // As the original's nodes do.
				twin.Started(e.Node, e.ID)
			}
		}
	}
	for range 1000 {
		for twin.Schedule(1) {
			start()
		}
		start()
		next, ok := twin.NextDeadline()
		if !ok || next > sim.s.now.Add(quietPeriod) {
			break
		}
		twin.Advance(next)
	}
	return func() {
		if diff := cmp.Diff(holdingsOf(sim.s), holdingsOf(twin)); diff != "" {
			sim.failf("a copy came to rest elsewhere:\n%s", diff)
		}
	}
}
