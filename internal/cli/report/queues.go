package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Queues adds the queue tree, measured in the resource that is most in demand.
func (p *Page) Queues(totals *model.Totals) { p.QueuesIn(totals, "") }

// QueuesIn adds the queue tree, measured in one of the cluster's resources; with no name, the one
// that is most in demand.
func (p *Page) QueuesIn(totals *model.Totals, name resource.Name) {
	if len(totals.Queues) == 0 {
		p.Linef("No queues.")
		return
	}
	kind := slices.Index(totals.Kinds[:], name)
	if name == "" || kind < 0 {
		kind = scarcest(&totals.Queues[0])
	}
	p.cluster(totals)
	p.Line()
	p.tree(totals, kind)
	p.Line()
	p.Hanging(nil, Faint.Textf("In %s:  ", totals.Kinds[kind]),
		Good.Text(usedCell), Faint.Text(" used  "), Bad.Text(markedCell), Faint.Text(" marked for preemption  "),
		Accent.Text(pendingCell), Faint.Text(" pending  "), Plain.Text(limitMark), Faint.Text(" the queue's share"))
	p.hiddenLimits(totals, kind)
	p.keptIdle(totals, "Reserved and idle: ", func(queue *model.QueueStatus) *model.Figures { return &queue.Reserved })
	p.keptIdle(totals, "Held for waiting work: ", func(queue *model.QueueStatus) *model.Figures { return &queue.Held })
	p.Warnings(totals.Warnings)
}

// scarcest returns the kind of which the largest part of a queue's max is used or asked for.
func scarcest(top *model.QueueStatus) int {
	kind, highest := 0, 0.0
	for k, size := range top.Max {
		if demand := top.Allocated[k] + top.Pending[k]; size > 0 && demand/size > highest {
			kind, highest = k, demand/size
		}
	}
	return kind
}

// cluster adds one line on the nodes, and on how much of each resource is used.
func (p *Page) cluster(totals *model.Totals) {
	total := 0
	var troubled []string
	for _, state := range slices.Sorted(maps.Keys(totals.Nodes)) {
		total += totals.Nodes[state]
		if state != model.NodeReady && totals.Nodes[state] > 0 {
			troubled = append(troubled, strconv.Itoa(totals.Nodes[state])+" "+string(state))
		}
	}
	if total == 0 {
		p.Line(Notice.Text("No nodes have registered."))
		return
	}
	line := Bold.Text(Count(total, "node"))
	if len(troubled) > 0 {
		line = Join(line, Notice.Textf(" (%s)", strings.Join(troubled, ", ")))
	}
	top := &totals.Queues[0]
	size, used := named(totals, &top.Share), named(totals, &top.Allocated)
	for _, name := range size.names() {
		if size[name] > 0 && top.Path == config.Root {
			line = Join(line, Plain.Textf("   %s %s/%s", name, Amount(name, used[name]), Amount(name, size[name])),
				Faint.Textf(" (%.0f%%)", math.Floor(100*used[name]/size[name])))
		}
	}
	p.Hanging(nil, line)
}

func (p *Page) tree(totals *model.Totals, kind int) {
	const (
		pipeWidth                = 110
		widthForApps             = 100
		figures, counts, history = 48, 19, 12 // The room that these columns usually take.
		shortest, widest         = 13, 41
	)
	width := cmp.Or(p.Width, pipeWidth)
	showApps := width >= widthForApps
	names := treeNames(totals.Queues)
	// The bar's width must not depend on the figures, or a live view would shiver.
	room := width - figures - slices.MaxFunc(names, func(a, b Text) int { return a.width() - b.width() }).width()
	if showApps {
		room -= counts - 2*columnGap
	}
	if slices.ContainsFunc(totals.Queues, func(q model.QueueStatus) bool { return q.History != nil }) {
		room -= history
	}
	bar := newSplitBar(min(max(room, shortest), widest))

	table := Table{Columns: []Column{
		{Title: "QUEUE", Shrink: 12}, {Title: "POLICY", Shrink: 4},
		{Title: "0" + strings.Repeat(" ", bar.before-5) + "SHARE" + strings.Repeat(" ", bar.after-3) + "MAX"},
		{Title: "USED", Right: true}, {Title: "SHARE", Right: true}, {Title: "MAX", Right: true},
		{Title: "PENDING", Right: true}, {Title: "MARKED", Right: true},
		{Title: "APPS", Right: true, Optional: true}, {Title: "WAITING", Right: true, Optional: true},
		{Title: "HISTORY", Optional: true},
	}}
	name := totals.Kinds[kind]
	for i := range totals.Queues {
		queue := &totals.Queues[i]
		now := load{used: queue.Allocated[kind], marked: queue.Marked[kind], pending: queue.Pending[kind]}
		var apps, waiting Text
		if showApps {
			apps, waiting = tally(Plain, queue.AppsRunning+queue.AppsPending), tally(Accent, queue.AppsPending)
		}
		table.Row(names[i], Faint.Text(string(queue.Policy)), bar.draw(now, queue.Share[kind], queue.Max[kind]),
			figure(Plain, name, now.used), figure(Plain, name, queue.Share[kind]), figure(Plain, name, queue.Max[kind]),
			figure(Accent, name, now.pending), figure(Bad, name, now.marked), apps, waiting, historyCell(queue.History))
	}
	p.Table(&table)
}

func treeNames(queues []model.QueueStatus) []Text {
	paths := make([]config.Path, len(queues))
	for i := range queues {
		paths[i] = queues[i].Path
	}
	names := branches(paths)
	for i := range queues {
		if queues[i].State != model.QueueRunning {
			names[i] = Join(names[i], Notice.Textf(" (%s)", queues[i].State))
		}
	}
	return names
}

// branches draws each path's place in the tree, and its name. A subtree's paths are together,
// with its top first.
func branches(paths []config.Path) []Text {
	lastChild := make(map[config.Path]config.Path, len(paths))
	for _, path := range paths {
		lastChild[path.Parent()] = path
	}
	stems := make(map[config.Path]string, len(paths))
	names := make([]Text, len(paths))
	for i, path := range paths {
		stem, known := stems[path.Parent()]
		fork, below := "├─ ", "│  "
		switch {
		case !known:
			fork, below = "", ""
		case lastChild[path.Parent()] == path:
			fork, below = "└─ ", "   "
		}
		stems[path] = stem + below
		style := Plain
		if lastChild[path] != "" {
			style = Bold
		}
		names[i] = Join(Faint.Text(stem+fork), style.Text(path.Name()))
	}
	return names
}

// hiddenLimits names the queues that seem to have room only because the tree shows another
// resource than the one that stops them.
func (p *Page) hiddenLimits(totals *model.Totals, shown int) {
	for k, name := range totals.Kinds {
		var full []string
		for i := range totals.Queues {
			queue := &totals.Queues[i]
			if k != shown && queue.Pending[k] > 0 && queue.Max[k] > 0 && queue.Allocated[k] >= queue.Max[k] {
				full = append(full, string(queue.Path))
			}
		}
		if len(full) > 0 {
			p.Hanging(Notice.Textf("At max %s: ", name), Plain.Text(some(full, 5)))
		}
	}
}

// keptIdle says for whom room is kept, without which work would seem to wait beside an idle
// cluster. The figures roll up the tree, so each queue is given what its children do not explain.
func (p *Page) keptIdle(totals *model.Totals, label string, kept func(*model.QueueStatus) *model.Figures) {
	const roundingError = 1e-6
	below := map[config.Path]model.Figures{}
	for i := range totals.Queues {
		parent := totals.Queues[i].Path.Parent()
		sum := below[parent]
		for k, amount := range kept(&totals.Queues[i]) {
			sum[k] += amount
		}
		below[parent] = sum
	}
	var owners []string
	for i := range totals.Queues {
		queue, own := &totals.Queues[i], Resources{}
		for k, amount := range kept(queue) {
			amount -= below[queue.Path][k]
			if amount > roundingError {
				own[totals.Kinds[k]] = amount
			}
		}
		if len(own) > 0 {
			owners = append(owners, string(queue.Path)+" ("+own.String()+")")
		}
	}
	if len(owners) > 0 {
		p.Hanging(Notice.Text(label), Plain.Text(some(owners, 5)))
	}
}
