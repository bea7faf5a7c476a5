package report

import (
	"maps"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// App is the JSON form of an app.
type App struct {
	AppSummary
	// Nodes counts running tasks.
	Nodes    map[model.NodeID]int `json:"nodes"`
	Groups   []Group              `json:"groups"`
	Receipts []Receipt            `json:"receipts"`
	Restarts []Restart            `json:"restarts"`

	Annotations model.Annotations `json:"annotations,omitempty"`
}

// AppSummary is the part of App whose size does not grow with the app.
type AppSummary struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	User     config.User    `json:"user"`
	Queue    config.Path    `json:"queue"`
	Priority int32          `json:"priority"`
	Gang     bool           `json:"gang"`
	Driven   bool           `json:"driven"`
	Paused   bool           `json:"paused,omitempty"`
	State    model.AppState `json:"state"`
	Reason   model.Reason   `json:"reason,omitempty"`
	Message  string         `json:"message,omitempty"`
	ExitCode int32          `json:"exitCode,omitempty"`

	SubmittedAt    float64        `json:"submittedAt"`
	StartedAt      *float64       `json:"startedAt,omitempty"`
	EndedAt        *float64       `json:"endedAt,omitempty"`
	EstimatedStart *StartEstimate `json:"estimatedStart,omitempty"`

	TaskCounts
	Resources AppResources `json:"resources"`
}

// TaskCounts count the tasks of an app or a group.
type TaskCounts struct {
	Pending   int `json:"pending"`
	Running   int `json:"running"`
	Marked    int `json:"marked"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Preempted int `json:"preempted"`
}

// AppResources are an app's totals.
type AppResources struct {
	Allocated Resources `json:"allocated"`
	Pending   Resources `json:"pending"`
	Marked    Resources `json:"marked"`
}

// Group is a task group, or a driven app's ask. Its resources are those of one task.
type Group struct {
	Name      string    `json:"name"`
	Count     int       `json:"count"`
	Resources Resources `json:"resources"`
	TaskCounts
	MeasuredUse
}

// Receipt accounts for one preempted container.
type Receipt struct {
	Container string          `json:"container"`
	Node      model.NodeID    `json:"node"`
	Rule      model.ClaimRule `json:"rule"`
	Victim    Party           `json:"victim"`
	Claimant  Party           `json:"claimant"`
	Resources Resources       `json:"resources"`
	MarkedAt  float64         `json:"markedAt"`
	KilledAt  float64         `json:"killedAt,omitempty"`
	// LostSeconds is in resource-seconds.
	LostSeconds Resources `json:"lostSeconds"`
}

// Party is one side of a preemption.
type Party struct {
	App      string      `json:"app"`
	User     config.User `json:"user"`
	Queue    config.Path `json:"queue"`
	Priority int32       `json:"priority"`
	Held     Resources   `json:"held"`
	Entitled Resources   `json:"entitled"`
}

// NewApp returns an app's JSON form.
func NewApp(status *model.AppStatus) App {
	app := App{
		AppSummary: NewAppSummary(status),
		Nodes:      make(map[model.NodeID]int, len(status.Nodes)),
		Groups:     convert(status.Groups, newGroup),
		Receipts:   convert(status.Receipts, NewReceipt),
		Restarts:   convert(status.Restarts, newRestart),

		Annotations: status.Annotations,
	}
	maps.Copy(app.Nodes, status.Nodes)
	return app
}

// NewAppSummary returns an app's summary.
func NewAppSummary(status *model.AppStatus) AppSummary {
	app := AppSummary{
		ID: status.ID.String(), Name: status.Name, User: status.User, Queue: status.Queue,
		Priority: status.Priority, Gang: status.Gang, Driven: status.Driven, Paused: status.Paused,
		State: status.State, Reason: status.Reason, Message: status.Message, ExitCode: status.ExitCode,
		SubmittedAt: Seconds(status.Submitted), EstimatedStart: newStartEstimate(status.Start),
		TaskCounts: TaskCounts(status.TaskCounts),
		Resources: AppResources{
			Allocated: NewResources(status.Resources.Allocated),
			Pending:   NewResources(status.Resources.Pending),
			Marked:    NewResources(status.Resources.Marked),
		},
	}
	if status.HasStarted {
		app.StartedAt = new(Seconds(status.Started))
	}
	if status.State.Finished() {
		app.EndedAt = new(Seconds(status.Ended))
	}
	return app
}

// NewApps returns the JSON form of each app.
func NewApps(statuses []model.AppStatus) []App { return convert(statuses, NewApp) }

func newGroup(status *model.GroupStatus) Group {
	return Group{
		Name: status.Name, Count: status.Count,
		Resources: NewResources(status.Resources), TaskCounts: TaskCounts(status.TaskCounts), MeasuredUse: newMeasuredUse(status.Measured),
	}
}

// NewReceipt returns a receipt's JSON form.
func NewReceipt(receipt *model.Receipt) Receipt {
	return Receipt{
		Container: receipt.Container.String(), Node: receipt.Node, Rule: receipt.Rule,
		Victim: newParty(&receipt.Victim), Claimant: newParty(&receipt.Claimant),
		Resources: NewResources(receipt.Resources),
		MarkedAt:  Seconds(receipt.Marked), KilledAt: Seconds(receipt.Killed),
		LostSeconds: NewResources(receipt.LostSeconds),
	}
}

func newParty(party *model.Party) Party {
	return Party{
		App: party.App.String(), User: party.User, Queue: party.Queue, Priority: party.Priority,
		Held: NewResources(party.Held), Entitled: NewResources(party.Entitled),
	}
}
