package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

const (
	// comfortableRows decides how many levels are open at first.
	comfortableRows = 40
	// childrenPerStep is how many children a branch shows, and how many each "more" adds.
	childrenPerStep = 50
	maxRows         = 1000
)

type treeForm struct {
	Kinds []resource.Name `json:"kinds"`
	// Levels is how many were open unless asked otherwise. A page sends it back, so that branches
	// do not close by themselves as the tree grows.
	Levels int       `json:"levels"`
	Rows   []treeRow `json:"rows"`
	// Matches counts the queues that a search found, of which Rows has the first.
	Matches int `json:"matches"`
	// Cut means that the rows stop at maxRows.
	Cut bool `json:"cut"`
}

type treeRow struct {
	queueForm
	Depth int  `json:"depth"`
	Open  bool `json:"open,omitempty"`
	// Unlisted counts the children of an open queue that have no row.
	Unlisted int `json:"unlisted,omitempty"`
}

// treeWalk lists the rows that one viewer has in sight.
type treeWalk struct {
	*queueTree
	treeForm
	// open overrides Levels, and more counts the times that a branch was asked for more children.
	open         map[config.Path]bool
	more         map[config.Path]int
	busiestFirst bool
}

func (d *Dashboard) tree(ctx context.Context, r request) (*treeForm, error) {
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	top, err := b.find(r.Get("queue"))
	if err != nil {
		return nil, err
	}
	levels, levelsErr := r.number("levels", comfortableLevels(top))
	text, searchErr := r.search()
	if err := errors.Join(levelsErr, searchErr); err != nil {
		return nil, err
	}
	w := treeWalk{
		queueTree: b, treeForm: treeForm{Kinds: b.kinds, Levels: levels, Rows: []treeRow{}},
		open: map[config.Path]bool{}, more: map[config.Path]int{}, busiestFirst: r.Get("sort") == "busy",
	}
	for _, path := range r.Values["open"] {
		w.open[config.Path(path)] = true
	}
	for _, path := range r.Values["shut"] {
		w.open[config.Path(path)] = false
	}
	for _, path := range r.Values["more"] {
		w.more[config.Path(path)]++
	}
	if text == "" {
		w.descend(top, 0)
	} else {
		w.search(top, text)
	}
	return &w.treeForm, nil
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

func (w *treeWalk) descend(queue *queueNode, depth int) {
	w.Cut = len(w.Rows) == maxRows
	if w.Cut {
		return
	}
	open, chosen := w.open[queue.Path]
	if !chosen {
		open = depth < w.Levels
	}
	row := treeRow{queueForm: w.queueForm(queue), Depth: depth, Open: open && len(queue.children) > 0}
	var shown []*queueNode
	if row.Open {
		shown = w.first(queue.children, queue)
		row.Unlisted = len(queue.children) - len(shown)
	}
	w.Rows = append(w.Rows, row)
	for _, child := range shown {
		w.descend(child, depth+1)
	}
}

func (w *treeWalk) search(top *queueNode, text string) {
	var found []*queueNode
	for level := []*queueNode{top}; len(level) > 0; level = below(level) {
		for _, queue := range level {
			if containsWords(strings.ToLower(string(queue.Path)), text) {
				found = append(found, queue)
			}
		}
	}
	w.Matches = len(found)
	for _, queue := range w.first(found, top) {
		w.Rows = append(w.Rows, treeRow{queueForm: w.queueForm(queue)})
	}
}

func containsWords(text, words string) bool {
	for word := range strings.FieldsSeq(words) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// first returns as many of the queues as the viewer has asked to see under a parent.
func (w *treeWalk) first(queues []*queueNode, parent *queueNode) []*queueNode {
	if w.busiestFirst {
		queues = w.byUse(queues)
	}
	return queues[:min(len(queues), childrenPerStep*(1+w.more[parent.Path]), maxRows)]
}

// byUse returns the queues with those that hold most first, and then those that want most.
func (b *queueTree) byUse(queues []*queueNode) []*queueNode {
	return slices.SortedStableFunc(slices.Values(queues), func(x, y *queueNode) int {
		return cmp.Or(cmp.Compare(b.dominant(&y.Allocated), b.dominant(&x.Allocated)), cmp.Compare(b.dominant(&y.Pending), b.dominant(&x.Pending)))
	})
}
