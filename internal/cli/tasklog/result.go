package tasklog

import (
	"cmp"
	"fmt"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Result follows the standard output of a job of one group, which is its result: each task's must
// be passed on whole, and once. The manager sees to the second as a rule, and this in every case.
type Result struct {
	group   *model.TaskGroup
	requeue bool
	tasks   map[int32]*taskResult
	// problems has the latest from each node.
	problems map[string]string
}

// taskResult is about a task's latest attempt, but for passed.
type taskResult struct {
	attempt int32
	node    string
	// passed is the container whose output was passed on first, if any was.
	passed    string
	dropped   int64
	succeeded bool
}

// NewResult returns one for a group. With requeue, or retries, a task may print twice.
func NewResult(group *model.TaskGroup, requeue bool) *Result {
	return &Result{group: group, requeue: requeue, tasks: map[int32]*taskResult{}, problems: map[string]string{}}
}

func (r *Result) task(index, attempt int32) *taskResult {
	t := r.tasks[index]
	if t == nil {
		t = &taskResult{}
		r.tasks[index] = t
	}
	if attempt > t.attempt {
		*t = taskResult{attempt: attempt, passed: t.passed}
	}
	return t
}

// Restart notes that an attempt does not count.
func (r *Result) Restart(restart *model.Restart) { r.task(restart.Index, restart.Attempt+1) }

// Problem notes that some of a node's part is missing.
func (r *Result) Problem(node, problem string) { r.problems[node] = problem }

// Admit reports whether an entry is to be passed on. An error says that a task runs again, and
// should not.
func (r *Result) Admit(node string, entry *heddlev1.LogEntry, dropped int64) (bool, error) {
	t, container := r.task(entry.GetIndex(), entry.GetAttempt()), entry.GetContainerId()
	isLatest, once := entry.GetAttempt() == t.attempt, !r.requeue && r.group.Retries == 0
	if isLatest {
		t.node, t.succeeded = node, entry.GetEnd().GetOutcome() == heddlev1.Outcome_OUTCOME_SUCCEEDED
		if once && t.passed != "" && t.passed != container {
			return false, fmt.Errorf("task %d was restarted after some of its output had been passed on; --requeue allows that", entry.GetIndex())
		}
	}
	if entry.GetChunk().GetStream() != heddlev1.LogStream_LOG_STREAM_STDOUT {
		return true, nil
	}
	restarted := wire.Outcomes.Word(entry.GetRestarted())
	if t.passed != container && (restarted == model.Preempted || restarted == model.Lost || once && (restarted != "" || !isLatest)) {
		return false, nil
	}
	t.passed = cmp.Or(t.passed, container)
	if isLatest {
		t.dropped += dropped
	}
	return true, nil
}

// Missing says what is missing of the output of a job that has succeeded, if anything is.
func (r *Result) Missing() error {
	for position := range int32(r.group.Count) {
		index := r.group.Indexes.At(position)
		switch t := r.tasks[index]; {
		case t == nil || !t.succeeded:
			return fmt.Errorf("the end of the output of task %d could not be read", index)
		case t.dropped > 0:
			return fmt.Errorf("%d bytes of the standard output of task %d are missing", t.dropped, index)
		case r.problems[t.node] != "":
			return fmt.Errorf("output from node %s is missing: %s", t.node, r.problems[t.node])
		}
	}
	return nil
}
