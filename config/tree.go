package config

import (
	"iter"
	"slices"
	"strings"
)

// Queues yields the queues in the order of the file, each before its children. Templates are
// not among them.
func (c *Config) Queues() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) { c.Root.walk(yield) }
}

func (q *Queue) walk(yield func(*Queue) bool) bool {
	if !yield(q) {
		return false
	}
	for _, child := range q.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Find returns the queue at a full path, or nil. It scans each level on the way down, so a caller
// with many paths should index Queues instead.
func (c *Config) Find(path Path) *Queue {
	if !Root.Contains(path) {
		return nil
	}
	queue := c.Root
	for queue.Path != path {
		i := slices.IndexFunc(queue.Children, func(child *Queue) bool { return child.Path.Contains(path) })
		if i < 0 {
			return nil
		}
		queue = queue.Children[i]
	}
	return queue
}

// Heir returns the settings of a child of q that sets nothing itself.
func (q *Queue) Heir(path Path) *Queue {
	return &Queue{
		Path:           path,
		Policy:         q.Policy,
		Order:          q.Order,
		Strict:         q.Strict,
		Stopped:        q.Stopped,
		Weight:         1,
		MaxContainer:   q.MaxContainer,
		MaxLifetime:    q.MaxLifetime,
		MaxPriority:    q.MaxPriority,
		MaxMasterShare: q.MaxMasterShare,
		Users:          Users{MinShare: q.Users.MinShare, Weights: q.Users.Weights},
		Preemption:     q.Preemption,
		History:        q.History,
	}
}

// depth is the number of levels below root.
func (p Path) depth() int { return strings.Count(string(p), ".") }
