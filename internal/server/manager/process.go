package manager

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// largeProcessBytes is the size from which a group's process is encoded once for all of its launches.
const largeProcessBytes = 4 << 10

// processOf returns a group's process for a launch. A large one has no fields, but its encoding in
// place of unknown ones. That is the same on the wire, and streams can send it without a copy.
func (a *app) processOf(group *model.TaskGroup) *heddlev1.Process {
	if shared := a.processes[group]; shared != nil {
		return shared
	}
	process := wire.Process(&group.Process)
	if proto.Size(process) < largeProcessBytes {
		return process
	}
	encoded, err := proto.Marshal(process)
	if err != nil {
		panic(fmt.Sprintf("a process of %s cannot be encoded: %v", a.ID, err)) // It was at its admission.
	}
	shared := &heddlev1.Process{}
	shared.ProtoReflect().SetUnknown(encoded)
	if a.processes == nil {
		a.processes = map[*model.TaskGroup]*heddlev1.Process{}
	}
	a.processes[group] = shared
	return shared
}
