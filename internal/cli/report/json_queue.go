package report

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Usage is the JSON form of the QueueMetrics of a queue, or of a user in it.
type Usage struct {
	Pending             Resources `json:"pending"`
	Allocated           Resources `json:"allocated"`
	Available           Resources `json:"available"`
	PendingContainers   int       `json:"pendingContainers"`
	AllocatedContainers int       `json:"allocatedContainers"`
	AppsSubmitted       uint64    `json:"appsSubmitted"`
	AppsPending         int       `json:"appsPending"`
	AppsRunning         int       `json:"appsRunning"`
	AppsSucceeded       uint64    `json:"appsSucceeded"`
	AppsFailed          uint64    `json:"appsFailed"`
	AppsKilled          uint64    `json:"appsKilled"`
	ContainersAllocated uint64    `json:"containersAllocated"`
	ContainersReleased  uint64    `json:"containersReleased"`
	ContainersPreempted uint64    `json:"containersPreempted"`
	// Measured is really in use, and MeasuredSeconds is the same over time.
	Measured        Resources `json:"measured"`
	MeasuredSeconds Resources `json:"measuredSeconds"`
	// History is absent where it does not count.
	History *History `json:"history,omitempty"`
}

// Queue is the JSON form of a queue.
type Queue struct {
	Policy      config.Policy    `json:"policy"`
	State       model.QueueState `json:"state"`
	Leaf        bool             `json:"leaf"`
	AutoCreated bool             `json:"autoCreated"`
	Usage
	Share       Resources `json:"share"`
	Entitlement Resources `json:"entitlement"`
	Max         Resources `json:"max"`
	Marked      Resources `json:"marked"`
	Held        Resources `json:"held"`
	Reserved    Resources `json:"reserved"`
	ActiveUsers int       `json:"activeUsers"`
	Grants      Grants    `json:"grants"`
	// UsedSeconds and LostSeconds are in resource-seconds.
	UsedSeconds    Resources `json:"usedSeconds"`
	LostSeconds    Resources `json:"lostSeconds"`
	StarvedSeconds float64   `json:"starvedSeconds"`
}

// Grants counts containers by how near they came to where they preferred to be.
type Grants struct {
	NodeLocal    uint64 `json:"nodeLocal"`
	RackLocal    uint64 `json:"rackLocal"`
	OffRack      uint64 `json:"offRack"`
	NoPreference uint64 `json:"noPreference"`
}

// NewQueues returns every queue's JSON form, by path.
func NewQueues(totals *model.Totals) map[config.Path]Queue {
	queues := make(map[config.Path]Queue, len(totals.Queues))
	for i := range totals.Queues {
		queues[totals.Queues[i].Path] = NewQueue(totals, &totals.Queues[i])
	}
	return queues
}

// NewUsers returns every user's usage in every queue, by "PATH/USER".
func NewUsers(totals *model.Totals) map[string]Usage {
	users := make(map[string]Usage, len(totals.Users))
	for i := range totals.Users {
		user := &totals.Users[i]
		users[string(user.Queue)+"/"+string(user.User)] = NewUsage(totals, &user.Usage)
	}
	return users
}

// NewQueue returns the JSON form of a queue.
func NewQueue(totals *model.Totals, queue *model.QueueStatus) Queue {
	return Queue{
		Policy: queue.Policy, State: queue.State, Leaf: queue.Leaf, AutoCreated: queue.AutoCreated,
		Usage:          NewUsage(totals, &queue.Usage),
		Share:          named(totals, &queue.Share),
		Entitlement:    named(totals, &queue.Entitlement),
		Max:            named(totals, &queue.Max),
		Marked:         named(totals, &queue.Marked),
		Held:           named(totals, &queue.Held),
		Reserved:       named(totals, &queue.Reserved),
		ActiveUsers:    queue.ActiveUsers,
		Grants:         Grants(queue.Grants),
		UsedSeconds:    named(totals, &queue.UsedSeconds),
		LostSeconds:    named(totals, &queue.LostSeconds),
		StarvedSeconds: queue.StarvedSeconds,
	}
}

// NewUsage returns the JSON form of a queue's or a user's usage.
func NewUsage(totals *model.Totals, usage *model.Usage) Usage {
	return Usage{
		Pending:             named(totals, &usage.Pending),
		Allocated:           named(totals, &usage.Allocated),
		Available:           named(totals, &usage.Available),
		PendingContainers:   usage.PendingContainers,
		AllocatedContainers: usage.AllocatedContainers,
		AppsSubmitted:       usage.AppsSubmitted,
		AppsPending:         usage.AppsPending,
		AppsRunning:         usage.AppsRunning,
		AppsSucceeded:       usage.AppsSucceeded,
		AppsFailed:          usage.AppsFailed,
		AppsKilled:          usage.AppsKilled,
		ContainersAllocated: usage.ContainersAllocated,
		ContainersReleased:  usage.ContainersReleased,
		ContainersPreempted: usage.ContainersPreempted,
		Measured:            named(totals, &usage.Measured),
		MeasuredSeconds:     NewResources(usage.MeasuredSeconds()),
		History:             newHistory(totals, usage.History),
	}
}

func named(totals *model.Totals, figures *model.Figures) Resources {
	return NewResources(totals.Amounts(figures))
}
