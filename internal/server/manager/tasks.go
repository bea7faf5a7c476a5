package manager

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// TaskFilter picks some of an app's attempts.
type TaskFilter struct {
	// From is the first that may be returned.
	From   model.AttemptKey
	States []model.TaskState
	// All takes in the attempts that are not their tasks' latest.
	All   bool
	Limit int
}

func (f *TaskFilter) takes(state model.TaskState) bool {
	return len(f.States) == 0 || slices.Contains(f.States, state)
}

// TaskList is attempts in order of key.
type TaskList struct {
	Attempts []model.Attempt
	// Dropped counts the app's ended attempts that are no longer kept.
	Dropped int
}

// taskSources is what the loop hands over for a list of tasks. The rest of the work is the caller's.
type taskSources struct {
	live           []model.Attempt
	ended          state.Attempts
	finished, gang bool
	// groups is how many the job has.
	groups int
	// private says that the caller may know where the tasks run.
	private bool
}

// Tasks lists the attempts of an app, live or finished.
func (m *Manager) Tasks(ctx context.Context, caller model.Caller, id model.AppID, filter TaskFilter) (TaskList, error) {
	sources, err := read(ctx, m, allowance.List, onceStored, func() (*taskSources, error) { return m.taskSources(caller, id, &filter) })
	if err != nil {
		return TaskList{}, err
	}
	var ended []model.Attempt
	err = m.Charge(ctx, allowance.List, func() (err error) {
		ended, err = sources.ended.Decode()
		return err
	})
	if err != nil {
		return TaskList{}, err
	}
	if !filter.All {
		ended = sources.latest(ended)
	}
	ended = slices.DeleteFunc(ended, func(a model.Attempt) bool { return a.Compare(filter.From) < 0 || !filter.takes(a.State) })
	attempts := slices.Concat(ended, sources.live)
	slices.SortFunc(attempts, func(x, y model.Attempt) int { return x.Compare(y.AttemptKey) })
	attempts = attempts[:min(len(attempts), filter.Limit)]
	for i := range attempts {
		if a := &attempts[i]; a.Group == "" && sources.groups > 1 {
			a.Group = fmt.Sprintf("tasks[%d]", a.Ask)
		}
		if !sources.private {
			attempts[i].Workdir = ""
		}
	}
	return TaskList{Attempts: attempts, Dropped: sources.ended.Dropped}, nil
}

func (m *Manager) taskSources(caller model.Caller, id model.AppID, filter *TaskFilter) (*taskSources, error) {
	a, err := m.apps.find(id)
	if err != nil {
		return nil, err
	}
	s := &taskSources{ended: a.Attempts(), finished: a.Final != nil, private: caller.User != "" && m.checkManages(caller, a) == nil}
	if s.finished {
		s.gang = a.Final.Gang
		if !a.Final.Driven {
			s.groups = len(a.Final.Groups)
		}
		return s, nil
	}
	_, job, _ := m.core.Identity(id)
	s.gang, s.groups = job.Gang, len(job.Tasks)
	s.live = m.core.Tasks(id, scheduler.TaskQuery{
		From: filter.From, Pending: filter.takes(model.TaskPending), Running: filter.takes(model.TaskRunning), Limit: filter.Limit,
	})
	for i := range s.live {
		s.live[i].Workdir = m.recorder.Workdir(s.live[i].Container)
	}
	return s, nil
}

// latest leaves out the ended attempts that are known, or likely, to have had another after them.
func (s *taskSources) latest(ended []model.Attempt) (latest []model.Attempt) {
	// With nothing dropped, the last that a finished app has on record is the last that there was.
	whole := s.finished && s.ended.Dropped == 0
	gangRestarted := int32(-1)
	for i := range ended {
		if s.gang && ended[i].Restarted {
			gangRestarted = max(gangRestarted, ended[i].Number)
		}
	}
	for i, a := range ended {
		followed := i+1 < len(ended) && ended[i+1].Ask == a.Ask && ended[i+1].Index == a.Index
		if !followed && (whole || !a.Restarted && a.Number > gangRestarted) {
			latest = append(latest, a)
		}
	}
	return latest
}

// checkManages refuses all but an app's owner and the admins of its queue.
func (m *Manager) checkManages(caller model.Caller, a *app) error {
	queue, _ := m.locate(a)
	if caller.User != a.user && !m.core.Administers(caller, queue) {
		return model.Refuse(model.Denied, "", "%s belongs to %s, and %s is not an admin of %s", a.ID, a.user, caller.User, queue)
	}
	return nil
}

// noteWorkdirs takes a node's word for where its own containers run.
func (m *Manager) noteWorkdirs(node model.NodeID, workdirs map[model.ContainerID]string) {
	for id, dir := range workdirs {
		if c, _, live := m.core.TaskRecord(id); live && c.Node == node {
			m.recorder.NoteWorkdir(id, dir)
		}
	}
}
