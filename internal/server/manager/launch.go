package manager

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	tasksPerLaunch = 1024
	// LargeLaunchBytes is the size from which an encoded launch is worth sending without a copy.
	LargeLaunchBytes = 4 << 10
)

// appGroup tells apart the groups of two apps that were submitted with the same job.
type appGroup struct {
	app   *app
	group *model.TaskGroup
}

// launch starts the group's process, or else the one that a driven app gave.
func (s *NodeSession) launch(a *app, c *model.Container, process *heddlev1.Process) {
	if s.manager.withhold(c) {
		return
	}
	task := &heddlev1.Task{ContainerId: c.ID.String(), Index: c.Index, Attempt: c.Attempt}
	rank := a.ranks[scheduler.TaskKey{Ask: c.Ask, Index: c.Index}]
	task.Rank, task.LocalRank, task.Stdin = rank.global, rank.local, a.takesInput(c)
	if task.GetStdin() {
		task.Terminal = wire.WindowSize(a.input.terminal)
	}
	if !s.canRun(c, task, process) || task.GetStdin() && !s.offerInput(a, c) {
		return
	}
	var launch *heddlev1.Launch
	switch {
	case process != nil:
		launch, s.lastGroup = a.describeLaunch(c, process), appGroup{}
	case s.lastGroup == appGroup{a, c.Group} && s.joinLastLaunch(a, task):
		return
	default:
		encoded := a.encodeLaunch(c)
		launch, s.lastGroup = &heddlev1.Launch{}, appGroup{a, c.Group}
		launch.ProtoReflect().SetUnknown(encoded) // On the wire, that is the same as to set the fields.
		s.manager.surge.noteLaunch(len(encoded))
	}
	launch.Gang, launch.Tasks = a.gang, []*heddlev1.Task{task}
	if issue := s.manager.options.MasterCredential; issue != nil && a.IsMaster(c) {
		launch.Credential = issue(a.ID, a.user, a.Submitted)
	}
	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Launch{Launch: launch}})
}

// joinLastLaunch adds a task to the launch that was staged last, if nothing has followed that.
func (s *NodeSession) joinLastLaunch(a *app, task *heddlev1.Task) bool {
	staged := s.stagedBatch().items
	if len(staged) == 0 {
		return false
	}
	last := staged[len(staged)-1].GetLaunch()
	if last == nil || last.GetGang() != a.gang || len(last.GetTasks()) == tasksPerLaunch {
		return false
	}
	last.Tasks = append(last.Tasks, task)
	return true
}

// describeLaunch returns the part of a launch that is the same for all of a group's tasks.
func (a *app) describeLaunch(c *model.Container, process *heddlev1.Process) *heddlev1.Launch {
	launch := &heddlev1.Launch{
		AppId:         a.ID.String(),
		AppName:       a.name,
		AppSubmitTime: wire.Time(a.Submitted),
		User:          string(a.user),
		Group:         c.Group.Name,
		Resources:     wire.Resources(c.Group.Resources),
		Process:       process,
		Timeout:       protocol.Duration(c.Group.Timeout),
		Master:        a.IsMaster(c),
		PacedStdout:   a.pacedStdout,
		Umask:         (*uint32)(a.umask),
	}
	if len(c.Group.Executor) > 0 {
		launch.Executor = wire.Resources(c.Group.Executor)
	}
	return launch
}

// encodedLaunch is a group's describeLaunch. The core replaces a group that changes.
type encodedLaunch struct {
	group *model.TaskGroup
	bytes []byte
}

// encodeLaunch keeps the app's latest encoding and all its large ones, which streams then share.
func (a *app) encodeLaunch(c *model.Container) []byte {
	if a.lastLaunch.group != c.Group {
		a.lastLaunch = a.largeLaunches[c.Ask]
	}
	if a.lastLaunch.group == c.Group {
		return a.lastLaunch.bytes
	}
	bytes, err := proto.Marshal(a.describeLaunch(c, wire.Process(&c.Group.Process)))
	if err != nil {
		panic(fmt.Sprintf("a launch of %s cannot be encoded: %v", a.ID, err)) // Its job was, at its admission.
	}
	a.lastLaunch = encodedLaunch{c.Group, bytes}
	if len(bytes) >= LargeLaunchBytes {
		if a.largeLaunches == nil {
			a.largeLaunches = map[int32]encodedLaunch{}
		}
		a.largeLaunches[c.Ask] = a.lastLaunch
	}
	return bytes
}
