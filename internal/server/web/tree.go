package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// comfortableRows decides how many levels are open at first.
	comfortableRows = 40
	// childrenAtFirst is how many children a branch shows. Each "more" doubles that.
	childrenAtFirst = 50
	treeRowsPerPage = 250
)

type treeForm struct {
	Kinds []resource.Name `json:"kinds"`
	// Capacity is all that the cluster has.
	Capacity figures `json:"capacity"`
	// Levels is how many were open unless asked otherwise. A page sends it back, so that branches
	// do not close by themselves as the tree grows.
	Levels int           `json:"levels"`
	Rows   page[treeRow] `json:"rows"`
	// Flat means that the rows are what a search found.
	Flat bool `json:"flat"`
}

type treeRow struct {
	queueForm
	Depth int  `json:"depth"`
	Open  bool `json:"open,omitempty"`
	// Unlisted makes this the row that stands for so many more of the queue's children.
	Unlisted int `json:"unlisted,omitempty"`
}

// treeLine is a row whose figures have yet to be worked out.
type treeLine struct {
	queue           *queueNode
	depth, unlisted int
	open            bool
}

// treeWalk lists the rows that one viewer has in sight.
type treeWalk struct {
	// open overrides levels, and more counts the times that a branch was asked for more children.
	levels  int
	open    map[config.Path]bool
	more    map[config.Path]int
	order   string
	measure func(*model.Figures) float64
	lines   []treeLine
}

func (d *Dashboard) tree(ctx context.Context, r request) (*treeForm, error) {
	b, top, err := d.findQueue(ctx, r)
	if err != nil {
		return nil, err
	}
	levels, levelsErr := r.number("levels", comfortableLevels(top))
	from, fromErr := r.number("tree.from", 0)
	text, searchErr := r.search("q")
	if err := errors.Join(levelsErr, fromErr, searchErr); err != nil {
		return nil, err
	}
	w := treeWalk{levels: levels, open: map[config.Path]bool{}, more: map[config.Path]int{}, order: r.Get("sort"), measure: b.measure(r.Get("resource"))}
	for _, path := range r.Values["open"] {
		w.open[config.Path(path)] = true
	}
	for _, path := range r.Values["shut"] {
		w.open[config.Path(path)] = false
	}
	for _, path := range r.Values["more"] {
		w.more[config.Path(path)]++
	}
	size := treeRowsPerPage
	if text == "" {
		w.descend(top, 0)
	} else {
		w.search(top, text)
		size = childrenAtFirst
	}
	rows := pageOf(w.lines, from, size, func(line treeLine) treeRow {
		return treeRow{b.queueForm(line.queue), line.depth, line.open, line.unlisted}
	})
	return &treeForm{Kinds: b.kinds, Capacity: b.figures(&b.root.Share), Levels: levels, Rows: rows, Flat: text != ""}, nil
}

// comfortableLevels returns how many levels can be open with few rows. The first always is.
func comfortableLevels(top *queueNode) int {
	rows, levels := 1, 0
	for level := top.children; len(level) > 0; level = below(level) {
		rows += len(level)
		if rows > comfortableRows {
			return max(levels, 1)
		}
		levels++
	}
	return levels + 1 // A leaf that gets children shows them.
}

func below(level []*queueNode) (children []*queueNode) {
	for _, queue := range level {
		children = append(children, queue.children...)
	}
	return children
}

// subtree returns a queue and all under it, a level at a time.
func subtree(top *queueNode) (queues []*queueNode) {
	for level := []*queueNode{top}; len(level) > 0; level = below(level) {
		queues = append(queues, level...)
	}
	return queues
}

func (w *treeWalk) descend(queue *queueNode, depth int) {
	open, chosen := w.open[queue.Path]
	if !chosen {
		open = depth < w.levels
	}
	w.lines = append(w.lines, treeLine{queue: queue, depth: depth, open: open && len(queue.children) > 0})
	if !open {
		return
	}
	const doublingsToAll = 20
	shown := min(len(queue.children), childrenAtFirst<<min(w.more[queue.Path], doublingsToAll))
	for _, child := range w.sorted(queue.children)[:shown] {
		w.descend(child, depth+1)
	}
	if shown < len(queue.children) {
		w.lines = append(w.lines, treeLine{queue: queue, depth: depth + 1, unlisted: len(queue.children) - shown})
	}
}

func (w *treeWalk) search(top *queueNode, text string) {
	words := func(queue *queueNode) []string {
		return append(strings.Split(string(queue.Path), "."), string(queue.Path), strings.TrimPrefix(string(queue.Path), "root."))
	}
	for _, queue := range w.sorted(matching(subtree(top), text, words)) {
		w.lines = append(w.lines, treeLine{queue: queue})
	}
}

// sorted keeps the file's order by default, unless there are too many queues to show at once.
func (w *treeWalk) sorted(queues []*queueNode) []*queueNode {
	switch {
	case w.order == "pending":
		return slices.SortedStableFunc(slices.Values(queues), most(func(q *queueNode) float64 { return w.measure(&q.Pending) }))
	case w.order == "busy", w.order != "file" && len(queues) > childrenAtFirst:
		return byUse(queues, w.measure)
	}
	return queues
}

// byUse returns the queues with those that hold most first, and then those that want most.
func byUse(queues []*queueNode, measure func(*model.Figures) float64) []*queueNode {
	return slices.SortedStableFunc(slices.Values(queues), func(x, y *queueNode) int {
		return cmp.Or(cmp.Compare(measure(&y.Allocated), measure(&x.Allocated)), cmp.Compare(measure(&y.Pending), measure(&x.Pending)))
	})
}
