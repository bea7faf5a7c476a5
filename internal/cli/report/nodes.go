package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Nodes adds a table of nodes, then lines on those that are in trouble or partly reserved.
func (p *Page) Nodes(nodes []model.NodeStatus, now model.Time) {
	if len(nodes) == 0 {
		p.Linef("No nodes.")
		return
	}
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, func(a, b model.NodeStatus) int { return CompareNumbered(a.ID, b.ID) })
	present := resource.List{}
	for i := range nodes {
		maps.Copy(present, nodes[i].Resources)
	}
	kinds := present.Names()

	table := Table{Columns: []Column{{Title: "NODE"}, {Title: "STATE"}, {Title: "USE"}}}
	for _, name := range kinds {
		table.Columns = append(table.Columns, Column{Title: strings.ToUpper(string(name)), Right: true})
	}
	table.Columns = append(table.Columns, Column{Title: "TASKS", Right: true},
		Column{Title: "LIMITS", Optional: true}, Column{Title: "LOST SINCE", Optional: true},
		Column{Title: "RACK", Optional: true, Shrink: 6}, Column{Title: "HELD FOR", Optional: true},
		Column{Title: "LABELS", Optional: true, Shrink: 6})
	for i := range nodes {
		table.Row(nodeRow(&nodes[i], kinds)...)
	}
	p.Table(&table)
	p.nodeProblems(nodes, now)
	var reserved []string
	for i := range nodes {
		if len(nodes[i].Slices) > 0 {
			reserved = append(reserved, string(nodes[i].ID))
		}
	}
	if len(reserved) > 0 {
		p.Hanging(Notice.Text("With reservations: "), Plain.Text(some(reserved, 5)))
	}
}

// nodeProblems gives each message once, since a lost rack or a stopped nm-sim has the same for all.
func (p *Page) nodeProblems(nodes []model.NodeStatus, now model.Time) {
	var messages []string
	affected := map[string][]string{}
	for i := range nodes {
		for _, message := range []string{nodes[i].Message, drainNote(&nodes[i], now), avoidanceNote(nodes[i].AvoidedBy)} {
			if message == "" {
				continue
			}
			if affected[message] == nil {
				messages = append(messages, message)
			}
			affected[message] = append(affected[message], string(nodes[i].ID))
		}
	}
	for _, message := range messages {
		p.Hanging(nil, Notice.Textf("%s: ", some(affected[message], 5)), Plain.Text(message))
	}
}

func drainNote(node *model.NodeStatus, now model.Time) string {
	note := "drained"
	switch {
	case node.DrainAt != 0 && node.State == model.NodeDraining:
		note = "what still runs is killed at " + Moment(node.DrainAt, now, time.Local)
	case node.DrainAt != 0 && node.State != model.NodeDrained:
		note = "drain planned for " + Moment(node.DrainAt, now, time.Local)
	case node.DrainReason == "":
		return ""
	}
	if node.DrainReason != "" {
		note += ": " + node.DrainReason
	}
	return note
}

func avoidanceNote(apps int) string {
	if apps == 0 {
		return ""
	}
	return "avoided by " + Count(apps, "app") + ", whose tasks keep failing there"
}

func nodeRow(node *model.NodeStatus, kinds []resource.Name) []Text {
	size, used := ListResources(node.Resources), ListResources(node.Allocated)
	var amounts []Text
	dominant := 0.0
	for _, name := range kinds {
		if size[name] == 0 {
			amounts = append(amounts, none())
			continue
		}
		dominant = max(dominant, used[name]/size[name])
		amounts = append(amounts, Plain.Textf("%s/%s", Amount(name, used[name]), Amount(name, size[name])))
	}
	state := Notice
	if node.State == model.NodeReady {
		state = Plain
	}
	var heldFor Text
	if node.HeldFor != 0 {
		heldFor = Notice.Text(node.HeldFor.String())
	}
	var lostSince Text
	if node.LostSince != 0 {
		lostSince = Plain.Text(time.Unix(0, int64(node.LostSince)).Format("2006-01-02 15:04"))
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		labels = append(labels, key+"="+node.Labels[key])
	}
	return slices.Concat(
		[]Text{Plain.Text(string(node.ID)), state.Text(string(node.State)), load{used: dominant}.bar(0, 1, 10, Good)},
		amounts,
		[]Text{tally(Plain, node.Containers), Plain.Text(string(node.Enforcement)), lostSince, Plain.Text(string(node.Rack)), heldFor, Plain.Text(strings.Join(labels, ","))},
	)
}

// CompareNumbered orders names so that n-2 comes before n-10.
func CompareNumbered[Name ~string](a, b Name) int {
	const digits = "0123456789"
	stemA, stemB := strings.TrimRight(string(a), digits), strings.TrimRight(string(b), digits)
	return cmp.Or(cmp.Compare(stemA, stemB), len(a)-len(b), cmp.Compare(a, b))
}

// Reservations adds a table of reserved slices.
func (p *Page) Reservations(reserved []model.SliceStatus) {
	if len(reserved) == 0 {
		p.Linef("No reservations.")
		return
	}
	table := Table{Columns: []Column{{Title: "NODE"}, {Title: "OWNERS"}, {Title: "SIZE"}, {Title: "IDLE"}}}
	for _, slice := range reserved {
		table.Row(Plain.Text(string(slice.Node)), Plain.Text(Owners(slice.Owners)),
			brief(Plain, ListResources(slice.Size)), brief(Plain, ListResources(slice.Idle)))
	}
	p.Table(&table)
}

// Owners writes a stack of owners as the flags of "heddle reserve" take it.
func Owners(stack []config.Path) string {
	names := make([]string, len(stack))
	for i, path := range stack {
		names[i] = string(path)
	}
	return strings.Join(names, ",")
}

// Audit adds the result of a recount.
func (p *Page) Audit(audit *model.AuditReport) {
	counted := strings.Join([]string{
		Count(audit.Queues, "queue"), Count(audit.Users, "user record"), Count(audit.Apps, "app"),
		Count(audit.Nodes, "node"), Count(audit.Containers, "container"),
	}, ", ")
	if len(audit.Problems) == 0 {
		p.Hanging(nil, Good.Text("The audit is clean: "), Plain.Text(counted+"."))
		return
	}
	p.Hanging(nil, Bad.Textf("The audit found %s ", Count(len(audit.Problems), "problem")), Plain.Text("in "+counted+":"))
	for _, problem := range audit.Problems {
		p.Hanging(Plain.Text("  - "), Plain.Text(problem))
	}
}
