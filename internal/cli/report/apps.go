package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Apps adds a table of apps. Their ages are counted up to now.
func (p *Page) Apps(apps []model.AppStatus, now model.Time) {
	if len(apps) == 0 {
		p.Linef("No apps.")
		return
	}
	table := Table{Columns: []Column{
		{Title: "ID"}, {Title: "NAME", Shrink: 8}, {Title: "USER", Shrink: 6}, {Title: "QUEUE", Shrink: 8},
		{Title: "STATE"}, {Title: "RUN", Right: true}, {Title: "WAIT", Right: true},
		{Title: "DONE", Right: true, Optional: true}, {Title: "AGE", Right: true},
		{Title: "REASON", Optional: true, Shrink: 11},
	}}
	const widthForDone = 100
	for i := range apps {
		app := &apps[i]
		var done Text
		if !p.Interactive() || p.Width >= widthForDone {
			done = tally(Plain, app.Succeeded)
		}
		table.Row(Plain.Text(app.ID.String()), Plain.Text(app.Name), Plain.Text(string(app.User)), p.queueName(app.Queue),
			stateText(app.State), tally(Plain, app.Running), tally(Accent, app.Pending), done,
			Plain.Text(Duration(now.Sub(app.Submitted))), Notice.Text(string(app.Reason)))
	}
	p.Table(&table)
}

func stateText(state model.AppState) Text {
	style := Plain
	switch state {
	case model.AppPending:
		style = Accent
	case model.AppRunning:
		style = Good
	case model.AppFailed, model.AppKilled:
		style = Bad
	case model.AppSucceeded:
	}
	return style.Text(string(state))
}

// Progress adds one line on where an app stands, and why if it waits or has ended badly.
func (p *Page) Progress(app *model.AppStatus) {
	line := stateText(app.State)
	// The tasks that ended with an app are in no count.
	if app.HasStarted && (!app.State.Finished() || app.TaskCounts != model.TaskCounts{}) {
		line = Join(line, Plain.Text(": "+taskSummary(app.TaskCounts)))
	}
	if app.Reason != "" {
		line = Join(line, Plain.Text(" ("), Notice.Text(string(app.Reason)), Plain.Text(")"))
	}
	if app.Message != "" {
		line = Join(line, Plain.Text(": "+app.Message))
	}
	p.Hanging(Bold.Text(app.ID.String()+" "), line)
}

func taskSummary(tasks model.TaskCounts) string {
	var parts []string
	add := func(count int, what string) {
		if count > 0 && len(parts) == 0 {
			parts = append(parts, Count(count, "task")+" "+what)
		} else if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, what))
		}
	}
	add(tasks.Running, "running")
	add(tasks.Marked, "marked")
	add(tasks.Pending, "pending")
	add(tasks.Succeeded, "succeeded")
	add(tasks.Failed, "failed")
	add(tasks.Preempted, "preempted")
	return cmp.Or(strings.Join(parts, ", "), "no tasks")
}

// App adds everything about one app: its groups, its nodes, its restarts, and up to so many of its latest receipts.
func (p *Page) App(app *model.AppStatus, now model.Time, receipts int) {
	p.Hanging(Bold.Textf("%-*s", fieldWidth, app.ID.String()+" "), Bold.Text(app.Name))
	if app.Paused && !app.State.Finished() {
		p.field("State", stateText(app.State), Notice.Text(", paused"))
	} else {
		p.field("State", stateText(app.State))
	}
	switch {
	case app.Reason != "":
		p.field("Reason", Notice.Text(string(app.Reason)), Plain.Text(": "+app.Message))
	case app.Message != "":
		p.field("Message", Plain.Text(app.Message))
	}
	p.estimatedStart(app.ID, app.Start, now)
	p.field("User", Plain.Text(string(app.User)))
	p.field("Queue", Plain.Textf("%s, priority %d", app.Queue, app.Priority))
	switch {
	case app.Gang:
		p.field("Kind", Plain.Text("gang: its tasks start together"))
	case app.Driven:
		p.field("Kind", Plain.Text("driven: it asks for containers as it goes"))
	}
	p.field("Time", Plain.Text(timeline(app, now)))
	if alias := app.Annotations[model.AliasAnnotation]; alias != "" {
		p.field("Alias", Plain.Text(alias))
	}
	if progress, said := app.Annotations.Progress(); said {
		p.field("Progress", Plain.Textf("%.0f%%", 100*progress))
	}
	if page := app.Annotations.URL(); page != "" {
		p.field("URL", Plain.Text(page))
	}
	p.amounts("Allocated", app.Resources.Allocated)
	p.amounts("Pending", app.Resources.Pending)
	p.amounts("Marked", app.Resources.Marked)
	p.measured(app.Groups)
	if len(app.Nodes) > 0 {
		p.field("Nodes", Plain.Text(nodeSummary(app.Nodes)))
	}
	if len(app.Groups) > 0 {
		p.Line()
		p.groups(app.Groups)
	}
	p.restarts(app.Restarts, now)
	p.receipts(app, now, receipts)
}

func (p *Page) amounts(label string, amounts model.Amounts) {
	for _, value := range amounts {
		if value != 0 {
			p.field(label, Plain.Text(NewResources(amounts).String()))
			return
		}
	}
}

func timeline(app *model.AppStatus, now model.Time) string {
	submitted := "submitted " + Duration(now.Sub(app.Submitted)) + " ago"
	waited := ", waited " + Duration(app.Started.Sub(app.Submitted))
	switch finished := app.State.Finished(); {
	case app.HasStarted && finished:
		return submitted + waited + ", ran for " + Duration(app.Ended.Sub(app.Started))
	case app.HasStarted:
		return submitted + waited + ", running for " + Duration(now.Sub(app.Started))
	case finished:
		return submitted + ", ended after " + Duration(app.Ended.Sub(app.Submitted)) + " without starting"
	}
	return submitted
}

// nodeSummary names the nodes with the most tasks.
func nodeSummary(tasks map[model.NodeID]int) string {
	var items []string
	for _, node := range slices.SortedFunc(maps.Keys(tasks), func(a, b model.NodeID) int {
		return cmp.Or(tasks[b]-tasks[a], CompareNumbered(a, b))
	}) {
		items = append(items, fmt.Sprintf("%s (%d)", node, tasks[node]))
	}
	return some(items, 12)
}

func (p *Page) groups(groups []model.GroupStatus) {
	table := Table{Columns: []Column{
		{Title: "GROUP", Shrink: 6}, {Title: "EACH"}, {Title: "TASKS", Right: true},
		{Title: "WAIT", Right: true}, {Title: "RUN", Right: true}, {Title: "MARKED", Right: true},
		{Title: "DONE", Right: true}, {Title: "FAILED", Right: true}, {Title: "PREEMPTED", Right: true},
	}}
	for i := range groups {
		group := &groups[i]
		table.Row(Plain.Text(cmp.Or(group.Name, "-")), brief(Plain, NewResources(group.Resources)), tally(Plain, group.Count),
			tally(Accent, group.Pending), tally(Plain, group.Running), tally(Bad, group.Marked),
			tally(Plain, group.Succeeded), tally(Bad, group.Failed), tally(Notice, group.Preempted))
	}
	p.Table(&table)
}

func (p *Page) receipts(app *model.AppStatus, now model.Time, limit int) {
	latest := app.Receipts[max(len(app.Receipts)-limit, 0):]
	if len(latest) == 0 {
		return
	}
	p.Line()
	switch title := Bold.Text("Preemptions"); {
	case len(latest) < len(app.Receipts):
		p.Line(title, Faint.Textf(" (the latest %d of %d; --receipts %d shows more)", len(latest), app.Preempted, len(app.Receipts)))
	case len(latest) < app.Preempted:
		p.Line(title, Faint.Textf(" (the latest %d of %d)", len(latest), app.Preempted))
	default:
		p.Line(title)
	}
	for i := range latest {
		if i > 0 {
			p.Line()
		}
		p.receipt(&latest[i], now)
	}
}

func (p *Page) receipt(receipt *model.Receipt, now model.Time) {
	claimant := &receipt.Claimant
	p.Hanging(nil, Plain.Textf("%s on %s (%s), ", receipt.Container, receipt.Node, NewResources(receipt.Resources)),
		Plain.Textf("ended %s ago, %s after its mark", Duration(now.Sub(receipt.Killed)), Duration(receipt.Killed.Sub(receipt.Marked))))
	p.field("  For", Plain.Textf("%s of %s in %s", claimant.App, claimant.User, claimant.Queue))
	p.field("  Rule", Notice.Text(string(receipt.Rule)), Faint.Text(ruleNote(receipt.Rule)))
	p.field("  Victim", partyFigures(receipt, &receipt.Victim, "held"))
	p.field("  Claimant", partyFigures(receipt, claimant, "held or had claimed"))

	lost := NewResources(receipt.LostSeconds)
	var parts []string
	for _, name := range lost.names() {
		if lost[name] > 0 {
			parts = append(parts, Amount(name, lost[name])+" "+string(name)+"-seconds")
		}
	}
	p.field("  Lost", Plain.Text(cmp.Or(strings.Join(parts, ", "), "nothing")))
}

// ruleNote explains the rules whose figures alone would look unjust.
func ruleNote(rule model.ClaimRule) string {
	switch rule {
	case model.ByShare:
		return ": the claimant stays within its share, and nothing else would do"
	case model.ByNodeShare:
		return ": the figures count only the nodes that suit the claimant"
	case model.ByRelocation:
		return ": the task could restart at once on another node"
	default:
		return ""
	}
}

// partyFigures gives the numbers that a rule compared, for one side.
func partyFigures(receipt *model.Receipt, party *model.Party, verb string) Text {
	var who string
	switch receipt.Rule {
	case model.ByPriority:
		return Plain.Textf("%s had priority %d", party.App, party.Priority)
	case model.ByFairShare:
		who = party.App.String()
	case model.ByMinShare:
		who = string(party.User)
	default:
		who = string(party.Queue)
		if receipt.Victim.Queue == receipt.Claimant.Queue {
			who = party.App.String()
		}
	}
	// Only the kinds that the container held had a part in the decision.
	held, entitled := Resources{}, Resources{}
	for name, amount := range receipt.Resources {
		if amount > 0 {
			held[name], entitled[name] = party.Held[name], party.Entitled[name]
		}
	}
	return Plain.Textf("%s %s %s; entitled to %s", who, verb, held, entitled)
}
