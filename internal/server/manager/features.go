package manager

import (
	"context"
	"fmt"
	"slices"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// codeCannotRun is a shell's exit status for a command that it could not start.
const codeCannotRun = 126

func (s *NodeSession) has(feature heddlev1.NodeFeature) bool {
	return slices.Contains(s.features, feature)
}

// canRun fails a task that needs what the node lacks. The node would ignore that, and the task
// would seem to succeed.
func (s *NodeSession) canRun(c *model.Container, task *heddlev1.Task, process *heddlev1.Process) bool {
	writesFiles := c.Group.Stdout != "" || c.Group.Stderr != "" || process.GetStdout() != "" || process.GetStderr() != ""
	switch {
	case writesFiles && !s.has(heddlev1.NodeFeature_NODE_FEATURE_OUTPUT_FILES):
		s.manager.failLaunch(c, tooOld(c.Node, "write output files"))
	case task.GetTerminal() != nil && !s.has(heddlev1.NodeFeature_NODE_FEATURE_TERMINALS):
		s.manager.failLaunch(c, tooOld(c.Node, "give a task a terminal"))
	default:
		return true
	}
	return false
}

func tooOld(node model.NodeID, action string) string {
	return fmt.Sprintf("node %s cannot %s: upgrade its agent", node, action)
}

func (m *Manager) failLaunch(c *model.Container, message string) {
	node, id, exit := c.Node, c.ID, model.Exit{Outcome: model.Failed, Code: codeCannotRun, Message: message}
	go func() { // The loop cannot wait for room in its own queue.
		_ = m.post(context.Background(), func() { m.core.Complete(node, id, exit) }) // It fails only if the manager has stopped.
	}()
}
