package manager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// report is what a node says has changed. It is read on the node's goroutine, not in the loop.
type report struct {
	started, signalled []model.ContainerID
	completed          []completion
	measured           []measurement
	workdirs           map[model.ContainerID]string
	health             *heddlev1.Health
	// leaseStamp is 0 unless the node asks for a lease.
	leaseStamp uint64
	// refusal is about the first entry that made no sense. Such entries are left out.
	refusal error
}

type completion struct {
	id model.ContainerID
	// text is the id as the node wrote it.
	text string
	exit model.Exit
	ago  time.Duration
}

type measurement struct {
	id model.ContainerID
	model.Measurement
}

// registration is a report of everything that a node has.
type registration struct {
	spec     model.NodeSpec
	instance string
	sequence uint64
	// takesInput says that the node can give a task a standard input.
	takesInput bool
	// directory is "" unless the node takes leases.
	directory string
	listing
	report
}

func parseRegistration(m *heddlev1.Register) (*registration, error) {
	if m == nil {
		return nil, wire.Invalid("register", "must be the first message of the stream")
	}
	spec, err := wire.ParseNodeSpec(m.GetNode())
	if err != nil {
		return nil, wire.Within("node", err)
	}
	r := &registration{spec: spec, instance: m.GetInstance(), sequence: m.GetSequence(), takesInput: m.GetTakesInput()}
	if r.instance == "" || len(r.instance) > model.MaxTextLength {
		return nil, wire.Invalid("instance", "must have 1 to %d bytes", model.MaxTextLength)
	}
	r.leaseStamp = m.GetLeaseStamp()
	if r.leaseStamp != 0 {
		r.directory = m.GetDirectoryId()
		if r.directory == "" || len(r.directory) > model.MaxTextLength {
			return nil, wire.Invalid("directory_id", "must have 1 to %d bytes in a node that asks for a lease", model.MaxTextLength)
		}
	}
	for i, running := range m.GetRunning() {
		id, err := wire.ParseContainerID("container_id", running.GetContainerId())
		if !r.accept("running", i, err) {
			break
		}
		r.started = append(r.started, id)
		r.addWorkdir(id, running.GetWorkdir())
		if running.GetSignalled() {
			r.signalled = append(r.signalled, id)
		}
	}
	r.addCompletions(m.GetCompleted())
	r.listing = newListing(&r.report)
	r.health = cmp.Or(m.GetHealth(), &heddlev1.Health{})
	// A list with a hole in it would have a live container counted as lost.
	return r, r.refusal
}

func parseHeartbeat(message *heddlev1.ConnectNodeRequest) *report {
	if message.GetRegister() != nil || message.GetRegisterPart() != nil {
		return &report{refusal: wire.Invalid("register", "may only be the first message; open a new stream to register again")}
	}
	m := message.GetHeartbeat()
	r := &report{health: m.GetHealth(), leaseStamp: m.GetLeaseStamp()}
	r.started = r.parseIDs("started", m.GetStarted())
	for i := 0; len(m.GetWorkdirs()) > 0 && i < len(r.started); i++ {
		r.addWorkdir(r.started[i], m.GetWorkdirs()[r.started[i].String()])
	}
	r.signalled = r.parseIDs("signalled", m.GetSignalled())
	for i, measured := range m.GetMeasurements() {
		if id, err := wire.ParseContainerID("container_id", measured.GetContainerId()); r.accept("measurements", i, err) {
			r.measured = append(r.measured, measurement{id, wire.ReadMeasurement(measured)})
		}
	}
	r.addCompletions(m.GetCompleted())
	return r
}

func (r *report) parseIDs(field string, texts []string) (ids []model.ContainerID) {
	for i, text := range texts {
		if id, err := wire.ParseContainerID("", text); r.accept(field, i, err) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *report) addCompletions(completed []*heddlev1.Completion) {
	r.completed = slices.Grow(r.completed, len(completed))
	for i, m := range completed {
		id, exit, err := wire.ParseCompletion(m)
		switch exit.Outcome {
		case model.Expired, model.Released:
			err = wire.Invalid("outcome", "%q is not for a node to say", exit.Outcome)
		case model.Killed:
			// What the server had killed has ended already. If this one is live, the node
			// stopped it of its own accord, which is not the task's fault.
			exit.Outcome = model.Lost
		default:
		}
		if r.accept("completed", i, err) {
			r.completed = append(r.completed, completion{id: id, text: m.GetContainerId(), exit: exit, ago: max(m.GetEndedAgo().AsDuration(), 0)})
			r.addWorkdir(id, m.GetWorkdir())
			if last := m.GetMeasurement(); last != nil {
				r.measured = append(r.measured, measurement{id, wire.ReadMeasurement(last)})
			}
		}
	}
}

func (r *report) addWorkdir(id model.ContainerID, dir string) {
	if dir == "" || len(dir) > protocol.MaxWorkdirBytes {
		return
	}
	if r.workdirs == nil {
		r.workdirs = map[model.ContainerID]string{}
	}
	r.workdirs[id] = dir
}

func (r *report) accept(field string, index int, err error) bool {
	if err != nil && r.refusal == nil {
		r.refusal = wire.Within(fmt.Sprintf("%s[%d]", field, index), err)
	}
	return err == nil
}

func (r *report) entries() int {
	return len(r.started) + len(r.signalled) + len(r.completed) + len(r.measured)
}

func (r *report) isEmpty() bool {
	return r.entries() == 0 && r.health == nil && r.leaseStamp == 0 && r.refusal == nil
}

func (r *report) ending() []model.ContainerID {
	ids := make([]model.ContainerID, len(r.completed))
	for i := range ids {
		ids[i] = r.completed[i].id
	}
	return ids
}
