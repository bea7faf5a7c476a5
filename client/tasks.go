package client

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// TaskState is how one attempt of a task stands.
type TaskState string

// After TaskPreempted and TaskLost the task was to run again. One that may not is TaskFailed.
const (
	TaskPending   TaskState = "pending"
	TaskRunning   TaskState = "running"
	TaskSucceeded TaskState = "succeeded"
	TaskFailed    TaskState = "failed"
	TaskKilled    TaskState = "killed"
	TaskPreempted TaskState = "preempted"
	TaskLost      TaskState = "lost"
)

// Task is one attempt of a task.
type Task struct {
	// Group and Index name the task, and Attempt is how often it had run before.
	Group          string
	Index, Attempt int
	State          TaskState
	// Container, Node and Started are zero while it is pending.
	Container ContainerID
	Node      string
	// Outcome, ExitCode, Message and Ended are zero until it has ended.
	Outcome        Outcome
	ExitCode       int
	Message        string
	Started, Ended time.Time
	// Workdir is told only to the owner and the admins of the queue.
	Workdir string
}

// TaskFilter picks attempts. Its zero value picks each task's latest.
type TaskFilter struct {
	States      []TaskState
	AllAttempts bool
}

// Tasks yields the tasks of an app, live or finished, in order of group and index. It ends after an
// error. The manager keeps up to 10,000 of an app's ended attempts, and drops failures last.
func (c *Client) Tasks(ctx context.Context, id AppID, filter TaskFilter) iter.Seq2[Task, error] {
	return pages(readTask, func(token string) ([]*heddlev1.Attempt, string, error) {
		request := &heddlev1.ListTasksRequest{AppId: id.text(), PageToken: token, AllAttempts: filter.AllAttempts}
		for _, state := range filter.States {
			request.States = append(request.States, heddlev1.TaskState(heddlev1.TaskState_value["TASK_STATE_"+strings.ToUpper(string(state))]))
		}
		page, err := call(ctx, c, c.apps.ListTasks, request)
		return page.GetTasks(), page.GetNextPageToken(), err
	})
}

func readTask(m *heddlev1.Attempt) Task {
	end := readCompletion(m.GetEnd())
	return Task{
		Group: m.GetGroup(), Index: int(m.GetIndex()), Attempt: int(m.GetAttempt()), State: TaskState(protocol.Word(m.GetState())),
		Container: ContainerID(m.GetContainerId()), Node: m.GetNode(), Outcome: end.Outcome, ExitCode: end.ExitCode, Message: end.Message,
		Started: readTime(m.GetStartTime()), Ended: readTime(m.GetEndTime()), Workdir: m.GetWorkdir(),
	}
}
