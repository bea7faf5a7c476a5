package wire

import (
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Attempt converts one run of a task.
func Attempt(a *model.Attempt) *heddlev1.Attempt {
	m := &heddlev1.Attempt{
		Group: a.Group, Index: a.Index, Attempt: a.Number, State: TaskStates.Value(a.State), Node: string(a.Node),
		StartTime: Time(a.Started), EndTime: Time(a.Ended), Workdir: a.Workdir, Measured: MeasuredUse(a.Measured),
	}
	if a.Node != "" {
		m.ContainerId = a.Container.String()
	}
	if a.Outcome != "" {
		m.End = Completion(a.Container, &a.Exit)
		m.End.ContainerId = m.GetContainerId() // One that was killed while it waited had none.
	}
	return m
}

// ReadAttempt is the inverse of Attempt, but for Ask and Restarted, which are not sent.
func ReadAttempt(m *heddlev1.Attempt) model.Attempt {
	container, _ := model.ParseContainerID(m.GetContainerId()) // A pending one has none.
	end := m.GetEnd()
	return model.Attempt{
		AttemptKey: model.AttemptKey{Index: m.GetIndex(), Number: m.GetAttempt()},
		Group:      m.GetGroup(), State: TaskStates.Word(m.GetState()), Container: container, Node: model.NodeID(m.GetNode()),
		Started: ReadTime(m.GetStartTime()), Ended: ReadTime(m.GetEndTime()), Workdir: m.GetWorkdir(), Measured: ReadMeasuredUse(m.GetMeasured()),
		Exit: model.Exit{Outcome: Outcomes.Word(end.GetOutcome()), Code: end.GetExitCode(), Message: end.GetMessage()},
	}
}
