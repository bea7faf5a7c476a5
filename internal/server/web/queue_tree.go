package web

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// queueTree is a view with its queues linked into a tree. It is shared, and never changes.
type queueTree struct {
	*model.Totals
	config *config.Config
	root   *queueNode
	byPath map[config.Path]*queueNode
	// kinds are those worth showing, and positions says where each is in the view's figures.
	kinds     []resource.Name
	positions []int
}

type queueNode struct {
	*model.QueueStatus
	children []*queueNode
	starved  bool
}

func (d *Dashboard) readQueueTree(ctx context.Context, from Manager) (*queueTree, error) {
	return d.queueTree.get(ctx, from, func(ctx context.Context) (*queueTree, error) {
		view, err := from.View(ctx)
		if err != nil {
			return nil, err
		}
		return d.starvation.mark(newQueueTree(view)), nil
	})
}

func newQueueTree(view *manager.View) *queueTree {
	b := &queueTree{Totals: view.Totals, config: view.Config, byPath: make(map[config.Path]*queueNode, len(view.Totals.Queues))}
	queueNodes := make([]queueNode, len(b.Queues))
	for i := range queueNodes {
		queue := &queueNodes[i]
		queue.QueueStatus = &b.Queues[i]
		b.byPath[queue.Path] = queue
		if parent := b.byPath[queue.Path.Parent()]; parent != nil {
			parent.children = append(parent.children, queue)
		}
	}
	b.root = &queueNodes[0]
	for k, name := range b.Kinds {
		if name == resource.CPU || name == resource.Memory || b.root.Share[k] > 0 || b.root.Pending[k] > 0 {
			b.kinds, b.positions = append(b.kinds, name), append(b.positions, k)
		}
	}
	return b
}

// findQueue returns the queue that a request names, by its path or one that it had. None is root.
func (d *Dashboard) findQueue(ctx context.Context, r request) (*queueTree, *queueNode, error) {
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, nil, err
	}
	path := config.Rooted(cmp.Or(r.Get("queue"), string(config.Root)))
	if b.byPath[path] == nil {
		path = r.renames().follow(path)
	}
	if b.byPath[path] == nil {
		path = b.formerly(path)
	}
	if b.byPath[path] == nil {
		return nil, nil, notFound("there is no queue %.256q", r.Get("queue"))
	}
	return b, b.byPath[path], nil
}

// queueFilter is the path to filter a list by: that of a queue, even if it has been removed, or none.
func (d *Dashboard) queueFilter(ctx context.Context, r request) config.Path {
	if r.Get("queue") == "" {
		return ""
	}
	if _, queue, err := d.findQueue(ctx, r); err == nil {
		return queue.Path
	}
	return config.Rooted(r.Get("queue"))
}

// formerly follows a rename that is older than the history of the config, if the file still names it.
func (b *queueTree) formerly(path config.Path) config.Path {
	var moves []move
	for queue := range b.config.Queues() {
		if queue.Formerly != "" {
			moves = append(moves, move{queue.Formerly, queue.Path})
		}
	}
	return afterMoves(path, moves)
}

// figures are amounts in the order of a reply's kinds.
type figures []float64

func (b *queueTree) figures(all *model.Figures) figures {
	shown := make(figures, len(b.positions))
	for i, k := range b.positions {
		shown[i] = rounded(all[k])
	}
	return shown
}

// rounded drops digits that no page shows, and that would make up most of a reply.
func rounded(amount float64) float64 { return math.Round(amount*1000) / 1000 }

// dominant returns the largest part of the cluster that some figures come to.
func (b *queueTree) dominant(amounts *model.Figures) (part float64) {
	for _, k := range b.positions {
		if whole := b.root.Share[k]; whole > 0 {
			part = max(part, amounts[k]/whole)
		}
	}
	return part
}

// measure returns how much of a kind some figures have, or for any other name their dominant part.
func (b *queueTree) measure(kind string) func(*model.Figures) float64 {
	if i := slices.Index(b.kinds, resource.Name(kind)); i >= 0 {
		return func(amounts *model.Figures) float64 { return amounts[b.positions[i]] }
	}
	return b.dominant
}

// usageForm is what a queue, or a user in it, holds and wants.
type usageForm struct {
	Allocated   figures `json:"allocated"`
	Pending     figures `json:"pending"`
	AppsRunning int     `json:"appsRunning"`
	AppsPending int     `json:"appsPending"`
}

func (b *queueTree) usageForm(usage *model.Usage) usageForm {
	return usageForm{b.figures(&usage.Allocated), b.figures(&usage.Pending), usage.AppsRunning, usage.AppsPending}
}

// queueForm is what it takes to draw a queue's bars.
type queueForm struct {
	Path     config.Path      `json:"path"`
	Policy   config.Policy    `json:"policy"`
	State    model.QueueState `json:"state"`
	Children int              `json:"children"`
	Starved  bool             `json:"starved,omitempty"`
	usageForm
	Marked      figures `json:"marked"`
	Share       figures `json:"share"`
	Entitlement figures `json:"entitlement"`
	Max         figures `json:"max"`
}

func (b *queueTree) queueForm(queue *queueNode) queueForm {
	return queueForm{
		Path: queue.Path, Policy: queue.Policy, State: queue.State, Children: len(queue.children), Starved: queue.starved,
		usageForm: b.usageForm(&queue.Usage),
		Marked:    b.figures(&queue.Marked), Share: b.figures(&queue.Share), Entitlement: b.figures(&queue.Entitlement), Max: b.figures(&queue.Max),
	}
}

// lossForm is all that preemption has thrown away in a queue.
type lossForm struct {
	Preempted   uint64  `json:"preempted"`
	LostSeconds figures `json:"lostSeconds"`
	UsedSeconds figures `json:"usedSeconds"`
}

func (b *queueTree) lossForm(queue *queueNode) lossForm {
	return lossForm{queue.ContainersPreempted, b.figures(&queue.LostSeconds), b.figures(&queue.UsedSeconds)}
}

type summaryForm struct {
	Kinds    []resource.Name         `json:"kinds"`
	Root     queueForm               `json:"root"`
	Queues   int                     `json:"queues"`
	Nodes    map[model.NodeState]int `json:"nodes"`
	Tasks    int                     `json:"tasks"`
	Waiting  int                     `json:"waiting"`
	Warnings listed[string]          `json:"warnings"`
	Notices  page[notice]            `json:"notices"`
	lossForm
}

func (d *Dashboard) summary(ctx context.Context, r request) (*summaryForm, error) {
	const warningsShown = 3
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	notices, err := b.notices(r)
	return &summaryForm{
		Kinds: b.kinds, Root: b.queueForm(b.root), Queues: len(b.Queues), Nodes: b.Nodes,
		Tasks: b.root.AllocatedContainers, Waiting: b.root.PendingContainers, Warnings: firstOf(b.Warnings, warningsShown),
		Notices: notices, lossForm: b.lossForm(b.root),
	}, err
}
