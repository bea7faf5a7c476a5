package wire

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// NodeSpec shares the spec's labels.
func NodeSpec(spec *model.NodeSpec) *heddlev1.NodeSpec {
	return &heddlev1.NodeSpec{
		Name:      string(spec.ID),
		Resources: Resources(spec.Resources),
		Rack:      string(spec.Rack),
		Address:   spec.Address,
		Labels:    spec.Labels,
		Workload:  Workload(spec.Workload),

		Enforcement: Enforcements.Value(spec.Enforcement),
	}
}

// ParseNodeSpec reads what a node says of itself.
func ParseNodeSpec(m *heddlev1.NodeSpec) (spec model.NodeSpec, err error) {
	if m == nil {
		return spec, Invalid("", "is missing")
	}
	spec = ReadNodeSpec(m)
	if spec.Workload == 0 {
		return spec, Invalid("workload", "say whether the node takes commands, simulated tasks, or any")
	}
	spec.Resources, err = ParseResources("resources", m.GetResources())
	return spec, err
}

// ReadNodeSpec is the inverse of NodeSpec.
func ReadNodeSpec(m *heddlev1.NodeSpec) model.NodeSpec {
	return model.NodeSpec{
		ID:        model.NodeID(m.GetName()),
		Resources: ReadResources(m.GetResources()),
		Rack:      model.Rack(m.GetRack()),
		Address:   m.GetAddress(),
		Labels:    m.GetLabels(),
		Workload:  ReadWorkload(m.GetWorkload()),

		Enforcement: Enforcements.Word(m.GetEnforcement()),
	}
}

// Node converts a node's status.
func Node(node *model.NodeStatus) *heddlev1.Node {
	return &heddlev1.Node{
		Spec:         NodeSpec(&node.NodeSpec),
		State:        NodeStates.Value(node.State),
		Message:      node.Message,
		Allocated:    Resources(node.Allocated),
		Containers:   int64(node.Containers),
		HeldForAppId: AppID(node.HeldFor),
		Reservations: Slices(node.Slices),
		LostTime:     Time(node.LostSince),
		DrainTime:    Time(node.DrainAt),
		DrainReason:  node.DrainReason,
		AvoidedBy:    int64(node.AvoidedBy),
	}
}

// ReadNode is the inverse of Node.
func ReadNode(m *heddlev1.Node) model.NodeStatus {
	return model.NodeStatus{
		NodeSpec:    ReadNodeSpec(m.GetSpec()),
		State:       NodeStates.Word(m.GetState()),
		Message:     m.GetMessage(),
		Allocated:   ReadResources(m.GetAllocated()),
		Containers:  int(m.GetContainers()),
		HeldFor:     readAppID(m.GetHeldForAppId()),
		Slices:      ReadSlices(m.GetReservations()),
		LostSince:   ReadTime(m.GetLostTime()),
		DrainAt:     ReadTime(m.GetDrainTime()),
		DrainReason: m.GetDrainReason(),
		AvoidedBy:   int(m.GetAvoidedBy()),
	}
}

// ParseDrain reads all of the request but its node.
func ParseDrain(m *heddlev1.DrainNodeRequest) (model.Drain, error) {
	drain := model.Drain{At: ReadTime(m.GetDrainTime()), Reason: m.GetReason()}
	if at := m.GetDrainTime(); at != nil && (drain.At <= 0 || !Time(drain.At).AsTime().Equal(at.AsTime())) {
		return drain, Invalid("drain_time", "must be between the years 1970 and 2262")
	}
	var err error
	drain.Deadline, err = ParseDuration("deadline", m.GetDeadline())
	return drain, err
}

// Slice converts a reserved slice.
func Slice(slice *model.SliceStatus) *heddlev1.Reservation {
	return &heddlev1.Reservation{
		Node:   string(slice.Node),
		Owners: Strings[string](slice.Owners),
		Size:   Resources(slice.Size),
		Idle:   Resources(slice.Idle),
	}
}

// Slices is Slice for many.
func Slices(slices []model.SliceStatus) []*heddlev1.Reservation { return each(slices, Slice) }

// ReadSlices is the inverse of Slices.
func ReadSlices(reservations []*heddlev1.Reservation) []model.SliceStatus {
	return readEach(reservations, func(m *heddlev1.Reservation) model.SliceStatus {
		return model.SliceStatus{
			Node:   model.NodeID(m.GetNode()),
			Owners: Strings[config.Path](m.GetOwners()),
			Size:   ReadResources(m.GetSize()),
			Idle:   ReadResources(m.GetIdle()),
		}
	})
}

// Reservation makes the request that moves capacity between stacks.
func Reservation(r *model.Reservation) *heddlev1.ReserveRequest {
	return &heddlev1.ReserveRequest{
		Node:      string(r.Node),
		Resources: Resources(r.Resources),
		From:      Strings[string](r.From),
		To:        Strings[string](r.To),
	}
}

// ParseReservation adds "root." to the owners that lack it.
func ParseReservation(m *heddlev1.ReserveRequest) (model.Reservation, error) {
	resources, err := ParseResources("resources", m.GetResources())
	return model.Reservation{
		Node:      model.NodeID(m.GetNode()),
		Resources: resources,
		From:      readEach(m.GetFrom(), config.Rooted),
		To:        readEach(m.GetTo(), config.Rooted),
	}, err
}

// Completion converts the end of a container.
func Completion(id model.ContainerID, exit *model.Exit) *heddlev1.Completion {
	return &heddlev1.Completion{
		ContainerId: id.String(),
		Outcome:     Outcomes.Value(exit.Outcome),
		ExitCode:    exit.Code,
		Message:     exit.Message,
	}
}

// ParseCompletion clips the message.
func ParseCompletion(m *heddlev1.Completion) (id model.ContainerID, exit model.Exit, err error) {
	id, err = ParseContainerID("container_id", m.GetContainerId())
	if err != nil {
		return id, exit, err
	}
	exit = model.Exit{Code: m.GetExitCode(), Message: protocol.Clip(m.GetMessage())}
	exit.Outcome, err = Outcomes.Parse("outcome", m.GetOutcome())
	return id, exit, err
}
