package manager

import (
	"context"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// input is what the manager keeps of a job's standard input.
type input struct {
	need     model.Stdin
	terminal *model.WindowSize
	// container is the live one that takes it, or nil.
	container *model.Container
	// unfit is a node that takes no input, on which the task was started without.
	unfit model.NodeID
}

func (m *Manager) startInput(a *app, job *model.Job) {
	a.input = &input{need: job.Stdin, terminal: job.Terminal}
	for _, c := range m.core.AppContainers(a.ID) { // It has some after a restart.
		if a.takesInput(&c.Container) {
			a.input.container = &c.Container
		}
	}
}

func (a *app) takesInput(c *model.Container) bool {
	return a.input != nil && c.Ask == 0 && c.Index == c.Group.Indexes.At(0)
}

func (in *input) follow(event *scheduler.Event) {
	switch event.Kind {
	case scheduler.Launched:
		in.container = new(event.Container)
	case scheduler.Ended:
		in.container = nil
	case scheduler.Granted, scheduler.Marked, scheduler.Unmarked:
	}
}

// offerInput reports whether the task that takes an app's input may be launched on this node. A
// node that knows nothing of input would give it an empty one, and it would seem to succeed.
func (s *NodeSession) offerInput(a *app, c *model.Container) bool {
	if s.takesInput {
		return true
	}
	if a.input.need == model.StdinOptional {
		a.input.unfit = c.Node
		return true
	}
	s.manager.failLaunch(c, takesNoInput(c.Node)+", or run with --no-stdin")
	return false
}

func takesNoInput(node model.NodeID) string {
	return tooOld(node, "pass on standard input")
}

// InputTarget says where an app's standard input goes now.
type InputTarget struct {
	// Container is nil while the task has none.
	Container *model.Container
	Finished  bool
}

// InputTarget answers only an app's owner: input is as good as a command.
func (m *Manager) InputTarget(ctx context.Context, caller model.Caller, id model.AppID) (InputTarget, error) {
	return storedQuery(ctx, m, func() (InputTarget, error) {
		a, err := m.apps.find(id)
		switch {
		case err != nil:
			return InputTarget{}, err
		case caller.User != a.user:
			return InputTarget{}, model.Refuse(model.Denied, "", "%s belongs to %s, and only its owner may write its input", id, a.user)
		case a.input != nil && a.input.unfit != "":
			return InputTarget{}, model.Refuse(model.Conflict, "", "%s", takesNoInput(a.input.unfit))
		case a.Final != nil:
			return InputTarget{Finished: true}, nil
		case a.input == nil:
			return InputTarget{}, model.Refuse(model.Invalid, "app_id", "%s was submitted without a standard input", id)
		}
		return InputTarget{Container: a.input.container}, nil
	})
}

// TakesInput reports whether a node has said that it can give a task a standard input, and is
// connected.
func (m *Manager) TakesInput(ctx context.Context, node model.NodeID) (bool, error) {
	return query(ctx, m, func() (bool, error) {
		session := m.nodeSession(node)
		return session != nil && session.takesInput, nil
	})
}
