package report

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Explanation is the JSON form of the answer to "why is my app waiting?".
type Explanation struct {
	// App is absent in a dry run.
	App        string           `json:"app,omitempty"`
	Queue      config.Path      `json:"queue"`
	Reason     model.Reason     `json:"reason,omitempty"`
	Message    string           `json:"message,omitempty"`
	Group      string           `json:"group,omitempty"`
	Need       Resources        `json:"need"`
	Waited     float64          `json:"waited"`
	Limit      *Limit           `json:"limit,omitempty"`
	History    []HistoryPenalty `json:"history,omitempty"`
	Nodes      []NodeCount      `json:"nodes"`
	Ahead      []Rival          `json:"ahead"`
	AheadCount int              `json:"aheadCount"`
	Remedies   []Remedy         `json:"remedies"`
	Warnings   []string         `json:"warnings"`

	EstimatedStart *StartEstimate `json:"estimatedStart,omitempty"`
}

// Limit is a setting that holds work back. With no resource it counts apps.
type Limit struct {
	Queue    config.Path   `json:"queue,omitempty"`
	User     config.User   `json:"user,omitempty"`
	Setting  model.Setting `json:"setting"`
	Resource resource.Name `json:"resource,omitempty"`
	Value    float64       `json:"value"`
	Used     float64       `json:"used"`
	Wanted   float64       `json:"wanted"`
}

// NodeCount is the number of nodes with one verdict.
type NodeCount struct {
	Verdict  model.NodeVerdict `json:"verdict"`
	Resource resource.Name     `json:"resource,omitempty"`
	Count    int               `json:"count"`
	Example  model.NodeID      `json:"example"`
}

// Rival is a waiting app that comes first.
type Rival struct {
	App     string      `json:"app"`
	Name    string      `json:"name"`
	User    config.User `json:"user"`
	Queue   config.Path `json:"queue"`
	Pending int         `json:"pending"`
}

// Remedy is one change that helps. Its value is YAML for the queue file.
type Remedy struct {
	Text    string        `json:"text"`
	Queue   config.Path   `json:"queue,omitempty"`
	Setting model.Setting `json:"setting,omitempty"`
	Value   string        `json:"value,omitempty"`
}

// NewExplanation returns an explanation's JSON form.
func NewExplanation(e *model.Explanation) Explanation {
	form := Explanation{
		Queue: e.Queue, Reason: e.Reason, Message: e.Message, Group: e.Group,
		Need: ListResources(e.Need), Waited: e.Waited.Seconds(), AheadCount: e.AheadCount, Warnings: List(e.Warnings),
		EstimatedStart: newStartEstimate(e.Start),
		History:        convert(e.History, newHistoryPenalty),
		Nodes: convert(e.Nodes, func(n *model.NodeCount) NodeCount {
			return NodeCount{Verdict: n.Verdict, Resource: n.Resource, Count: n.Count, Example: n.Example}
		}),
		Ahead: convert(e.Ahead, func(r *model.Rival) Rival {
			return Rival{App: r.App.String(), Name: r.Name, User: r.User, Queue: r.Queue, Pending: r.Pending}
		}),
		Remedies: convert(e.Remedies, func(r *model.Remedy) Remedy {
			return Remedy{Text: r.Text, Queue: r.Queue, Setting: r.Setting, Value: r.Value}
		}),
	}
	if e.App != 0 {
		form.App = e.App.String()
	}
	if l := e.Limit; l != nil {
		form.Limit = &Limit{
			Queue: l.Queue, User: l.User, Setting: l.Setting, Resource: l.Resource, Value: l.Value, Used: l.Used, Wanted: l.Wanted,
		}
	}
	return form
}
