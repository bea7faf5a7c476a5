package report

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const gib = 1 << 30

func at(seconds int) model.Time { return model.Time(time.Duration(seconds) * time.Second) }

// cores gives each core 2Gi.
func cores(cpu float64) model.Figures { return model.Figures{cpu, 2 * gib * cpu} }

func amountsOf(cpu float64) model.Amounts {
	return model.Amounts{resource.CPU: cpu, resource.Memory: 2 * gib * cpu}
}

// The samples take their users' text as an argument, so that a test can make all of it awkward.

func sampleTotals(text string) *model.Totals {
	queue := func(path config.Path, policy config.Policy, leaf bool, used, share, limit, pending, marked float64) model.QueueStatus {
		return model.QueueStatus{
			Path: path, Policy: policy, State: model.QueueRunning, Leaf: leaf,
			Usage: model.Usage{Allocated: cores(used), Pending: cores(pending), AppsRunning: int(used) / 10, AppsPending: int(pending) / 10},
			Share: cores(share), Max: cores(limit), Marked: cores(marked),
		}
	}
	totals := &model.Totals{
		Kinds: [resource.MaxKinds]resource.Name{resource.CPU, resource.Memory, resource.GPU},
		Queues: []model.QueueStatus{
			queue("root", config.Capacity, false, 100, 100, 100, 52.5, 20),
			queue("root.prod", config.Fair, false, 30, 60, 100, 20, 0),
			queue("root.prod.etl", config.Fair, true, 10, 40, 100, 20, 0),
			queue("root.prod.研究", config.Fair, true, 20, 20, 20, 0, 0),
			queue("root.dev", config.Capacity, true, 69.5, 40, 80, 32.5, 20),
			queue("root.old", config.FIFO, true, 0.5, 0, 100, 0, 0),
		},
		Nodes:    map[model.NodeState]int{model.NodeReady: 9, model.NodeDraining: 1},
		Warnings: []string{"a warning about " + text},
	}
	totals.Queues[5].State = model.QueueDraining
	for _, i := range []int{0, 4} {
		totals.Users = append(totals.Users, model.UserStatus{Queue: totals.Queues[i].Path, User: config.User(text), Usage: totals.Queues[4].Usage})
	}
	return totals
}

func sampleApp(text string) model.AppStatus {
	tasks := model.TaskCounts{Pending: 2, Running: 5, Marked: 1, Succeeded: 3, Preempted: 1}
	app := model.AppStatus{
		ID: 12, Name: text, User: config.User(text), Queue: "root.dev", State: model.AppRunning,
		Reason: model.QueueMax, Message: "root.dev holds 40 of its max of 40 cpu, says " + text,
		Submitted: at(10), Started: at(15), HasStarted: true, TaskCounts: tasks,
		Nodes:  map[model.NodeID]int{"n-10": 1, "n-2": 1, model.NodeID(text): 3},
		Groups: []model.GroupStatus{{Name: text, Count: 10, Resources: amountsOf(2), TaskCounts: tasks}},
		Receipts: []model.Receipt{{
			Container: model.ContainerID{Epoch: 1, Serial: 40}, Node: "n-2", Rule: model.ByEntitlement,
			Victim:    model.Party{App: 12, Queue: "root.dev", Held: amountsOf(70), Entitled: amountsOf(50)},
			Claimant:  model.Party{App: 14, User: config.User(text), Queue: "root.prod.etl", Held: amountsOf(10), Entitled: amountsOf(30)},
			Resources: amountsOf(2), Marked: at(60), Killed: at(75), LostSeconds: amountsOf(120),
		}},
	}
	app.Resources.Allocated, app.Resources.Pending, app.Resources.Marked = amountsOf(10), amountsOf(4), amountsOf(2)
	return app
}

func sampleExplanation(text string) *model.Explanation {
	return &model.Explanation{
		App: 12, Queue: "root.dev", Reason: model.UserMax, Message: text + " holds 38 of the 40 cpu that one user may",
		Group: text, Need: resource.List{resource.CPU: 6 * resource.Core, resource.Memory: 1536 * resource.MiB}, Waited: 95 * time.Second,
		Limit: &model.Limit{
			Queue: "root.dev", User: config.User(text), Setting: model.SettingUserMax, Resource: resource.CPU,
			Value: 40, Used: 38, Wanted: 6,
		},
		Nodes: []model.NodeCount{
			{Verdict: model.WrongLabels, Count: 1, Example: model.NodeID(text)},
			{Verdict: model.TooFull, Resource: resource.Memory, Count: 12, Example: "n-1"},
			{Verdict: model.Suits, Count: 3, Example: "n-7"},
		},
		Ahead: []model.Rival{{App: 9, Name: text, User: config.User(text), Queue: "root.dev", Pending: 4}}, AheadCount: 3,
		Remedies: []model.Remedy{
			{Text: "raise root.dev users.max from 40 to 44 cpu", Queue: "root.dev", Setting: model.SettingUserMax, Value: "{cpu: 44}"},
			{Text: "undrain " + text},
		},
	}
}

func sampleNodes(text string) []model.NodeStatus {
	size := resource.List{resource.CPU: 16 * resource.Core, resource.Memory: 64 * resource.GiB}
	half := resource.List{resource.CPU: 8 * resource.Core, resource.Memory: 4 * resource.GiB}
	return []model.NodeStatus{
		{NodeSpec: model.NodeSpec{ID: "n-10", Resources: size, Rack: model.Rack(text)}, State: model.NodeUnhealthy, Message: text},
		{
			NodeSpec: model.NodeSpec{ID: "n-2", Resources: size, Labels: model.Labels{"owner": text}},
			State:    model.NodeReady, Allocated: half, Containers: 4, HeldFor: 12,
			Slices: []model.SliceStatus{{Node: model.NodeID(text), Owners: []config.Path{"root.prod", "root.prod.etl"}, Size: half}},
		},
		{NodeSpec: model.NodeSpec{ID: "n-11", Resources: size}, State: model.NodeUnhealthy, Message: text},
	}
}

func samplePages(text string) map[string]func(*Page) {
	app, nodes := sampleApp(text), sampleNodes(text)
	waiting := model.AppStatus{ID: 113, Name: "日本語", User: "zoë", Queue: "root.prod.研究", State: model.AppPending}
	return map[string]func(*Page){
		"queues":       func(p *Page) { p.Queues(sampleTotals(text)) },
		"users":        func(p *Page) { p.Users(sampleTotals(text)) },
		"apps":         func(p *Page) { p.Apps([]model.AppStatus{app, waiting}, at(200)) },
		"app":          func(p *Page) { p.App(&app, at(200), 1) },
		"progress":     func(p *Page) { p.Progress(&app) },
		"why":          func(p *Page) { p.Explanation(sampleExplanation(text), 0) },
		"nodes":        func(p *Page) { p.Nodes(nodes, 0) },
		"reservations": func(p *Page) { p.Reservations(nodes[1].Slices) },
		"audit": func(p *Page) {
			p.Audit(&model.AuditReport{Queues: 6, Nodes: 1, Problems: []string{text + " is off by 1"}})
		},
	}
}
