package report

import (
	"strconv"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Task is the JSON form of an attempt.
type Task struct {
	Group     string          `json:"group"`
	Index     int32           `json:"index"`
	Attempt   int32           `json:"attempt"`
	State     model.TaskState `json:"state"`
	Node      model.NodeID    `json:"node,omitempty"`
	Container string          `json:"container,omitempty"`
	Outcome   model.Outcome   `json:"outcome,omitempty"`
	ExitCode  *int32          `json:"exitCode,omitempty"`
	Message   string          `json:"message,omitempty"`
	StartedAt *float64        `json:"startedAt,omitempty"`
	EndedAt   *float64        `json:"endedAt,omitempty"`
	Workdir   string          `json:"workdir,omitempty"`
	MeasuredUse
}

// NewTasks returns the JSON form of each attempt.
func NewTasks(attempts []model.Attempt) []Task { return convert(attempts, newTask) }

func newTask(a *model.Attempt) Task {
	task := Task{
		Group: a.Group, Index: a.Index, Attempt: a.Number, State: a.State, Node: a.Node,
		Outcome: a.Outcome, Message: a.Message, Workdir: a.Workdir, MeasuredUse: newMeasuredUse(a.Measured),
	}
	if a.Node != "" {
		task.Container, task.StartedAt = a.Container.String(), new(Seconds(a.Started))
	}
	if a.Outcome != "" {
		task.EndedAt = new(Seconds(a.Ended))
	}
	if hasStatus(&a.Exit) {
		task.ExitCode = new(a.Code)
	}
	return task
}

// hasStatus is false where 0 would pass for success: the manager does not wait for the status of a
// task that it kills.
func hasStatus(exit *model.Exit) bool { return exit.Outcome == model.Succeeded || exit.Code != 0 }

// Tasks adds a table of attempts. The time of those that run is counted up to now.
func (p *Page) Tasks(attempts []model.Attempt, now model.Time) {
	if len(attempts) == 0 {
		p.Linef("No tasks.")
		return
	}
	table := Table{Columns: []Column{
		{Title: "TASK", Shrink: 8}, {Title: "ATTEMPT", Right: true}, {Title: "STATE"}, {Title: "NODE", Optional: true, Shrink: 8},
		{Title: "EXIT", Right: true, Optional: true}, {Title: "TIME", Right: true, Optional: true},
		{Title: "CPU TIME", Right: true, Optional: true}, {Title: "PEAK", Right: true, Optional: true}, {Title: "MESSAGE", Optional: true, Shrink: 16},
	}}
	for i := range attempts {
		a := &attempts[i]
		var status, ran Text
		if hasStatus(&a.Exit) {
			status = Plain.Text(strconv.Itoa(int(a.Code)))
		}
		if a.Outcome != "" && a.Node != "" {
			ran = Plain.Text(Duration(a.Ended.Sub(a.Started)))
		} else if a.State == model.TaskRunning {
			ran = Plain.Text(Duration(now.Sub(a.Started)))
		}
		cpuTime, peak := measuredCells(a.Measured)
		table.Row(Plain.Text(TaskName(a.Group, a.Index)), Plain.Text(strconv.Itoa(int(a.Number))), taskStateText(a.State),
			Plain.Text(string(a.Node)), status, ran, cpuTime, peak, Plain.Text(a.Message))
	}
	p.Table(&table)
}

func taskStateText(state model.TaskState) Text {
	style := Plain
	switch state {
	case model.TaskPending:
		style = Accent
	case model.TaskRunning:
		style = Good
	case model.TaskFailed, model.TaskKilled:
		style = Bad
	case model.TaskPreempted, model.TaskLost:
		style = Notice
	case model.TaskSucceeded:
	}
	return style.Text(string(state))
}
