package web

import (
	"context"
	"math"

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
}

func (d *Dashboard) readQueueTree(ctx context.Context, from Manager) (*queueTree, error) {
	return d.queueTree.get(ctx, from, func(ctx context.Context) (*queueTree, error) {
		view, err := from.View(ctx)
		if err != nil {
			return nil, err
		}
		return newQueueTree(view), nil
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

// find returns the queue at a path, or root if that is empty.
func (b *queueTree) find(path string) (*queueNode, error) {
	if path == "" {
		return b.root, nil
	}
	if queue := b.byPath[config.Rooted(path)]; queue != nil {
		return queue, nil
	}
	return nil, notFound("there is no queue %.256q", path)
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
	usageForm
	Marked      figures `json:"marked"`
	Share       figures `json:"share"`
	Entitlement figures `json:"entitlement"`
	Max         figures `json:"max"`
}

func (b *queueTree) queueForm(queue *queueNode) queueForm {
	return queueForm{
		Path: queue.Path, Policy: queue.Policy, State: queue.State, Children: len(queue.children), usageForm: b.usageForm(&queue.Usage),
		Marked: b.figures(&queue.Marked), Share: b.figures(&queue.Share), Entitlement: b.figures(&queue.Entitlement), Max: b.figures(&queue.Max),
	}
}

type summaryForm struct {
	Kinds    []resource.Name         `json:"kinds"`
	Root     queueForm               `json:"root"`
	Queues   int                     `json:"queues"`
	Nodes    map[model.NodeState]int `json:"nodes"`
	Tasks    int                     `json:"tasks"`
	Waiting  int                     `json:"waiting"`
	Warnings listed[string]          `json:"warnings"`
}

func (d *Dashboard) summary(ctx context.Context, r request) (*summaryForm, error) {
	const warningsShown = 3
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	return &summaryForm{
		Kinds: b.kinds, Root: b.queueForm(b.root), Queues: len(b.Queues), Nodes: b.Nodes,
		Tasks: b.root.AllocatedContainers, Waiting: b.root.PendingContainers, Warnings: firstOf(b.Warnings, warningsShown),
	}, nil
}

// listed is the start of a list that may be long.
type listed[Item any] struct {
	Items []Item `json:"items"`
	Total int    `json:"total"`
}

func firstOf[Item any](items []Item, most int) listed[Item] {
	return firstAs(items, most, func(item Item) Item { return item })
}

func firstAs[Item, Form any](items []Item, most int, form func(Item) Form) listed[Form] {
	list := listed[Form]{Items: make([]Form, min(len(items), most)), Total: len(items)}
	for i := range list.Items {
		list.Items[i] = form(items[i])
	}
	return list
}
