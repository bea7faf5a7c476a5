package manager

import (
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// dispatch takes the core's output, and stages what nodes, apps and watchers are to be told.
func (m *Manager) dispatch() {
	output := m.core.TakeOutput()
	m.recorder.NoteRestarts(output.Events, m.now)
	m.recorder.NoteAttempts(output.Events, m.now)
	m.recorder.Note(&output)
	m.describeGangs(output.Events)
	m.surge.note(output.Events)
	for i := range output.Events {
		event := &output.Events[i]
		a := m.apps.byID[event.App]
		if a.takesInput(&event.Container) {
			a.input.follow(event)
		}
		m.noteStopping(event)
		m.tellNode(a, event)
		if a.driver != nil {
			m.tellDriver(a, event)
		}
	}
	for _, id := range output.Changed {
		m.wakeWatchers(m.apps.byID[id])
	}
	for i := range output.Finished {
		a := m.apps.byID[output.Finished[i].ID]
		if a.driver != nil {
			m.stopDriver(a)
		}
		m.apps.finish(a)
		m.wakeWatchers(a)
		if a.ended != nil {
			m.effects.signal(a.ended)
		}
	}
	for i := range output.Observed {
		m.observe(&output.Observed[i])
	}
	if len(output.Events)+len(output.Changed)+len(output.Finished) > 0 {
		m.changed = true
	}
}

// tellNode tells a node that is away nothing: it is brought up to date when it registers.
func (m *Manager) tellNode(a *app, event *scheduler.Event) {
	session := m.nodeSession(event.Node)
	if session == nil {
		return
	}
	switch event.Kind {
	case scheduler.Launched:
		session.launch(a, &event.Container, nil)
	case scheduler.Marked:
		session.mark(a, event.ID, event.Deadline)
	case scheduler.Unmarked:
		session.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Unmark{Unmark: unmark(event.ID)}})
	case scheduler.Ended:
		if event.Kill && a.silentMarks && event.Exit.Outcome == model.Preempted {
			session.sendMark(event.ID, m.now) // It has had its grace, and a kill alone would give it another.
		}
		if event.Kill {
			session.kill(event.ID, event.Exit)
		}
	case scheduler.Granted: // The node hears of it when the app launches it.
	}
}

func (s *NodeSession) mark(a *app, id model.ContainerID, deadline model.Time) {
	if !a.silentMarks {
		s.sendMark(id, deadline)
	}
}

func (s *NodeSession) sendMark(id model.ContainerID, deadline model.Time) {
	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Mark{Mark: s.manager.mark(id, deadline)}})
}

func (s *NodeSession) kill(id model.ContainerID, exit *model.Exit) {
	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Kill{Kill: &heddlev1.Kill{
		ContainerId: id.String(),
		Outcome:     wire.Outcomes.Value(exit.Outcome),
		Message:     exit.Message,
	}}})
}

func (m *Manager) mark(id model.ContainerID, deadline model.Time) *heddlev1.Mark {
	return &heddlev1.Mark{ContainerId: id.String(), KillTime: wire.Time(deadline), Grace: durationpb.New(max(deadline.Sub(m.now), 0))}
}

func unmark(id model.ContainerID) *heddlev1.Unmark {
	return &heddlev1.Unmark{ContainerId: id.String()}
}

func (m *Manager) observe(r *model.Receipt) {
	m.options.Metrics.PreemptionObserved()
	m.log.Info("would preempt, but only observing", "container", r.Container.String(), "node", r.Node, "rule", r.Rule,
		"victim", r.Victim.App.String(), "victim_queue", r.Victim.Queue, "claimant", r.Claimant.App.String(), "claimant_queue", r.Claimant.Queue)
}
