package report

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Assumption is what every plan rests on.
const Assumption = "This assumes that nothing finishes or arrives meanwhile."

// Plan is what applying a config would do. Before is without the change, and after with it.
type Plan struct {
	BaseVersion uint64 `json:"baseVersion"`
	// Valid is false if the config would be refused, for the errors.
	Valid        bool              `json:"valid"`
	Errors       []config.Problem  `json:"errors"`
	InForce      bool              `json:"inForce"`
	Changes      effective.Changes `json:"changes"`
	Queues       []QueueEffect     `json:"queues"`
	Apps         []AppEffect       `json:"apps"`
	Preemptions  []Preemption      `json:"preemptions"`
	AccessLosses []AccessLoss      `json:"accessLosses"`
	Warnings     []string          `json:"warnings"`
	SettleTime   float64           `json:"settleTime"`
	Partial      bool              `json:"partial"`
	Assumption   string            `json:"assumption"`
}

// QueueEffect is a queue in a plan.
type QueueEffect struct {
	Queue    config.Path   `json:"queue"`
	Before   *QueueFigures `json:"before,omitempty"`
	After    *QueueFigures `json:"after,omitempty"`
	Draining bool          `json:"draining"`
	// AlreadyDraining means that an earlier change removed it.
	AlreadyDraining bool      `json:"alreadyDraining"`
	OverMax         Resources `json:"overMax,omitempty"`
}

// QueueFigures are a queue with a change, or without it.
type QueueFigures struct {
	Share     Resources `json:"share"`
	Max       Resources `json:"max"`
	Allocated Resources `json:"allocated"`
	Apps      int       `json:"apps"`
}

// AppEffect is an app in a plan.
type AppEffect struct {
	ID            string         `json:"id"`
	Name          string         `json:"name"`
	User          config.User    `json:"user"`
	Queue         config.Path    `json:"queue"`
	Change        wire.AppChange `json:"change"`
	RunningBefore int            `json:"runningBefore"`
	RunningAfter  int            `json:"runningAfter"`
	StartDelay    *float64       `json:"startDelay,omitempty"`
	Reason        model.Reason   `json:"reason,omitempty"`
	Message       string         `json:"message,omitempty"`
}

// Preemption is a container that a plan foresees being taken.
type Preemption struct {
	Container     string          `json:"container,omitempty"`
	Node          model.NodeID    `json:"node"`
	Resources     Resources       `json:"resources"`
	App           string          `json:"app"`
	Name          string          `json:"name"`
	User          config.User     `json:"user"`
	Queue         config.Path     `json:"queue"`
	Claimant      string          `json:"claimant,omitempty"`
	ClaimantQueue config.Path     `json:"claimantQueue,omitempty"`
	Rule          model.ClaimRule `json:"rule,omitempty"`
	Delay         float64         `json:"delay"`
	Before        bool            `json:"before"`
	After         bool            `json:"after"`
}

// AccessLoss is a right that a user or a group would lose.
type AccessLoss struct {
	User         config.User      `json:"user,omitempty"`
	Group        config.Group     `json:"group,omitempty"`
	Right        wire.AccessRight `json:"right"`
	Queue        config.Path      `json:"queue"`
	UnlessGroups []string         `json:"unlessGroups"`
	IfGroups     []string         `json:"ifGroups"`
	Apps         int              `json:"apps"`
}

// Version is a config in the history.
type Version struct {
	Version         uint64      `json:"version"`
	Digest          string      `json:"digest"`
	AppliedAt       float64     `json:"appliedAt"`
	Source          string      `json:"source"`
	User            config.User `json:"user,omitempty"`
	Host            string      `json:"host,omitempty"`
	File            string      `json:"file,omitempty"`
	RestoredVersion uint64      `json:"restoredVersion,omitempty"`
	Message         string      `json:"message,omitempty"`
	// Changes is nil for the first version.
	Changes  *effective.Changes `json:"changes,omitempty"`
	Warnings []string           `json:"warnings"`
}

// NewVersion converts a version.
func NewVersion(m *heddlev1.ConfigVersion) Version {
	v := Version{
		Version: m.GetVersion(), Digest: m.GetDigest(), AppliedAt: Seconds(wire.ReadTime(m.GetApplyTime())),
		Source: wire.ConfigSources.Word(m.GetSource()), User: config.User(m.GetUser()), Host: m.GetHost(), File: m.GetFile(),
		RestoredVersion: m.GetRestoredVersion(), Message: m.GetMessage(), Warnings: List(m.GetWarnings()),
	}
	if m.GetChanges() != nil {
		v.Changes = new(wire.ReadChanges(m.GetChanges()))
	}
	return v
}

// NewPlan converts a plan.
func NewPlan(m *heddlev1.ConfigPlan) *Plan {
	return &Plan{
		BaseVersion: m.GetBaseVersion(), Valid: len(m.GetProblems()) == 0, Errors: List(wire.ReadProblems(m.GetProblems())),
		InForce: m.GetInForce(), Changes: wire.ReadChanges(m.GetChanges()),
		Queues: fromEach(m.GetQueues(), newQueueEffect), Apps: fromEach(m.GetApps(), newAppEffect),
		Preemptions: fromEach(m.GetPreemptions(), newPreemption), AccessLosses: fromEach(m.GetAccessLosses(), newAccessLoss),
		Warnings: List(m.GetWarnings()), SettleTime: m.GetSettleTime().AsDuration().Seconds(), Partial: m.GetPartial(), Assumption: Assumption,
	}
}

func fromEach[Message, Form any](messages []*Message, one func(*Message) Form) []Form {
	return convert(messages, func(m **Message) Form { return one(*m) })
}

func resourcesOf(m *heddlev1.Amounts) Resources { return NewResources(wire.ReadAmounts(m)) }

func newQueueEffect(m *heddlev1.QueueEffect) QueueEffect {
	figures := func(m *heddlev1.QueueFigures) *QueueFigures {
		if m == nil {
			return nil
		}
		return &QueueFigures{resourcesOf(m.GetShare()), resourcesOf(m.GetMax()), resourcesOf(m.GetAllocated()), int(m.GetApps())}
	}
	effect := QueueEffect{
		Queue: config.Path(m.GetQueue()), Before: figures(m.GetBefore()), After: figures(m.GetAfter()),
		Draining: m.GetDraining(), AlreadyDraining: m.GetAlreadyDraining(),
	}
	if m.GetOverMax() != nil {
		effect.OverMax = resourcesOf(m.GetOverMax())
	}
	return effect
}

func newAppEffect(m *heddlev1.AppEffect) AppEffect {
	effect := AppEffect{
		ID: m.GetApp(), Name: m.GetName(), User: config.User(m.GetUser()), Queue: config.Path(m.GetQueue()), Change: wire.AppChanges.Word(m.GetChange()),
		RunningBefore: int(m.GetRunningBefore()), RunningAfter: int(m.GetRunningAfter()), Reason: wire.Reasons.Word(m.GetReason()), Message: m.GetMessage(),
	}
	if effect.Change == wire.AppStarts {
		effect.StartDelay = new(m.GetStartDelay().AsDuration().Seconds())
	}
	return effect
}

func newPreemption(m *heddlev1.PreemptionEffect) Preemption {
	return Preemption{
		Container: m.GetContainer(), Node: model.NodeID(m.GetNode()), Resources: resourcesOf(m.GetResources()),
		App: m.GetApp(), Name: m.GetName(), User: config.User(m.GetUser()), Queue: config.Path(m.GetQueue()),
		Claimant: m.GetClaimant(), ClaimantQueue: config.Path(m.GetClaimantQueue()), Rule: wire.ClaimRules.Word(m.GetRule()),
		Delay: m.GetDelay().AsDuration().Seconds(), Before: m.GetBefore(), After: m.GetAfter(),
	}
}

func newAccessLoss(m *heddlev1.AccessLoss) AccessLoss {
	return AccessLoss{
		User: config.User(m.GetUser()), Group: config.Group(m.GetGroup()), Right: wire.AccessRights.Word(m.GetRight()), Queue: config.Path(m.GetQueue()),
		UnlessGroups: List(m.GetUnlessGroups()), IfGroups: List(m.GetIfGroups()), Apps: int(m.GetApps()),
	}
}
