package admission

import (
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Queue is what admission needs to know of a live queue.
type Queue struct {
	Path config.Path
	Spec *config.Queue
	// Leaf is false for a former parent until the last of its children has drained.
	Leaf, Draining, AutoCreated bool
	// Apps counts those in its subtree.
	Apps int
}

// Directory finds live queues.
type Directory interface {
	Queue(path config.Path) (Queue, bool)
	// Named returns the queues whose path ends in a name.
	Named(name string) []Queue
}

// Tree is the live queue tree.
type Tree interface {
	Directory
	Children(path config.Path) []Queue
}

// FindQueue reads a queue's name, wherever a user gives one: a path, with or without "root.", or the
// name of just one leaf. The leaves of the file come first, so that neither a user's name nor a queue
// on its way out can make a name ambiguous for everyone else.
func FindQueue(queues Directory, name, field string) (Queue, error) {
	if q, found := queues.Queue(config.Rooted(name)); found {
		return q, nil
	}
	leaves := slices.DeleteFunc(queues.Named(name), func(q Queue) bool { return !q.Leaf })
	unlisted := func(q Queue) bool { return q.AutoCreated || q.Draining }
	if listed := slices.DeleteFunc(slices.Clone(leaves), unlisted); len(listed) > 0 {
		leaves = listed
	}
	switch len(leaves) {
	case 0:
		return Queue{}, model.Refuse(model.NotFound, field, "queue %.300q does not exist", name)
	case 1:
		return leaves[0], nil
	}
	return Queue{}, model.Refuse(model.Invalid, field, "%q is ambiguous: it could be %s", name, listQueues(leaves))
}

func listQueues(queues []Queue) string {
	paths := make([]config.Path, len(queues))
	for i, q := range queues {
		paths[i] = q.Path
	}
	return explain.List(paths)
}

// upwards yields the live queues from a path up to the root.
func (c *Checker) upwards(path config.Path) iter.Seq[Queue] {
	return func(yield func(Queue) bool) {
		for ; path != ""; path = path.Parent() {
			if q, found := c.Tree.Queue(path); found && !yield(q) {
				return
			}
		}
	}
}

func (c *Checker) leavesUnder(q Queue) (leaves []Queue) {
	if q.Leaf {
		return []Queue{q}
	}
	for _, child := range c.Tree.Children(q.Path) {
		leaves = append(leaves, c.leavesUnder(child)...)
	}
	return leaves
}

// FromTemplate returns the spec of a leaf that is created under a parent.
func FromTemplate(parent *config.Queue, name string) *config.Queue {
	spec := *parent.AutoCreate.Template
	spec.Path = parent.Path.Child(name)
	return &spec
}
