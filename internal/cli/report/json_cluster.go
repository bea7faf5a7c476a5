package report

import (
	"maps"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Node is the JSON form of a node.
type Node struct {
	Name         model.NodeID      `json:"name"`
	State        model.NodeState   `json:"state"`
	Message      string            `json:"message,omitempty"`
	LostSince    *float64          `json:"lostSince,omitempty"`
	Address      string            `json:"address,omitempty"`
	Rack         model.Rack        `json:"rack,omitempty"`
	Enforcement  model.Enforcement `json:"enforcement,omitempty"`
	Labels       model.Labels      `json:"labels"`
	Resources    Resources         `json:"resources"`
	Allocated    Resources         `json:"allocated"`
	Containers   int               `json:"containers"`
	HeldFor      string            `json:"heldFor,omitempty"`
	Reservations []Reservation     `json:"reservations"`
	DrainAt      float64           `json:"drainAt,omitempty"`
	DrainReason  string            `json:"drainReason,omitempty"`
	AvoidedBy    int               `json:"avoidedBy,omitempty"`
}

// NewNode returns a node's JSON form.
func NewNode(status *model.NodeStatus) Node {
	node := Node{
		Name: status.ID, State: status.State, Message: status.Message, Address: status.Address, Rack: status.Rack,
		Enforcement: status.Enforcement, Labels: model.Labels{},
		Resources: ListResources(status.Resources), Allocated: ListResources(status.Allocated),
		Containers: status.Containers, Reservations: NewReservations(status.Slices),
		DrainAt: Seconds(status.DrainAt), DrainReason: status.DrainReason, AvoidedBy: status.AvoidedBy,
	}
	maps.Copy(node.Labels, status.Labels)
	if status.HeldFor != 0 {
		node.HeldFor = status.HeldFor.String()
	}
	if status.LostSince != 0 {
		node.LostSince = new(Seconds(status.LostSince))
	}
	return node
}

// NewNodes returns the JSON form of each node.
func NewNodes(statuses []model.NodeStatus) []Node { return convert(statuses, NewNode) }

// Reservation is the JSON form of a reserved slice of a node.
type Reservation struct {
	Node   model.NodeID  `json:"node"`
	Owners []config.Path `json:"owners"`
	Size   Resources     `json:"size"`
	Idle   Resources     `json:"idle"`
}

// NewReservations returns the JSON form of each slice.
func NewReservations(statuses []model.SliceStatus) []Reservation {
	return convert(statuses, func(slice *model.SliceStatus) Reservation {
		return Reservation{
			Node: slice.Node, Owners: List(slice.Owners), Size: ListResources(slice.Size), Idle: ListResources(slice.Idle),
		}
	})
}

// Audit is the JSON form of a recount.
type Audit struct {
	Clean      bool     `json:"clean"`
	Problems   []string `json:"problems"`
	Queues     int      `json:"queues"`
	Users      int      `json:"users"`
	Apps       int      `json:"apps"`
	Nodes      int      `json:"nodes"`
	Containers int      `json:"containers"`
}

// NewAudit returns a recount's JSON form.
func NewAudit(audit *model.AuditReport) Audit {
	return Audit{
		Clean: len(audit.Problems) == 0, Problems: List(audit.Problems),
		Queues: audit.Queues, Users: audit.Users, Apps: audit.Apps, Nodes: audit.Nodes, Containers: audit.Containers,
	}
}
