package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

// Warnings lists, in the order of the file, what is allowed but is probably not meant. They hold
// on any cluster: what depends on the nodes is the scheduler's to say.
func (c *Config) Warnings() []Problem {
	w := &warner{config: c, named: map[resource.Name]bool{}, said: map[*Queue]bool{}}
	w.queue(c.Root, nil)
	for _, kind := range slices.Concat([]resource.Name{resource.CPU, resource.Memory}, c.otherKinds()) {
		w.sizes(c.Root, kind, clusterBounds().under(c.Root, kind))
	}
	w.starved(c.Root, clusterBounds().under(c.Root, resource.CPU), clusterBounds().under(c.Root, resource.Memory))
	w.rules()
	w.kinds(Problem{Field: "allocation"}, c.Kinds)
	w.unusedSections()
	w.unusedHistory(c.Root, defaultRoot())
	w.unusedLimits(c.Root, defaultRoot(), ceilings{})
	for _, setting := range w.leafSettings() {
		w.unusedInLeaves(&setting, c.Root, defaultRoot())
	}
	slices.SortStableFunc(w.found, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return w.found
}

func (c *Config) otherKinds() []resource.Name {
	return slices.DeleteFunc(slices.Clone(c.Kinds), func(kind resource.Name) bool {
		return kind == resource.CPU || kind == resource.Memory
	})
}

type warner struct {
	config *Config
	found  []Problem
	// named holds the kinds whose spelling has been checked.
	named map[resource.Name]bool
	// said holds the queues already warned of a guarantee above max in every kind.
	said map[*Queue]bool
}

func (w *warner) add(at Problem, message, remedy string) {
	at.Message, at.Remedy = message, remedy
	w.found = append(w.found, at)
}

// place locates a key of a queue, or of the template under parent.
func place(queue, parent *Queue, key string) Problem {
	if queue.Path != "" {
		return Problem{Line: queue.Line, Queue: queue.Path, Field: key}
	}
	field := "autoCreate.template"
	if key != "" {
		field += "." + key
	}
	return Problem{Line: queue.Line, Queue: parent.Path, Field: field}
}

// childrenAndTemplate returns a queue's children and its template, which stands for those it may create.
func (q *Queue) childrenAndTemplate() []*Queue {
	if q.AutoCreate == nil {
		return q.Children
	}
	return append(slices.Clip(q.Children), q.AutoCreate.Template)
}

func (w *warner) queue(queue, parent *Queue) {
	if queue.Preemption.Protected && parent != nil && !parent.Preemption.Protected && !queue.Max.IsSet() {
		w.add(place(queue, parent, "preemption.protected"),
			"the queue is protected and has no max, so it can borrow all idle capacity and never give it back", "set max")
	}
	if parent == nil && queue.Preemption.Protected && w.config.Preemption.Enabled {
		w.add(place(queue, parent, "preemption.protected"), "root is protected, so nothing is ever preempted", "protect the queues that need it instead")
	}
	if parent != nil && parent.Policy == Capacity && queue.Guarantee.IsSet() && queue.Weight != 1 {
		w.add(place(queue, parent, "weight"),
			"under a capacity parent, the weight of a queue with a guarantee does not count towards its share",
			"remove one of them, or set the parent's policy to fair")
	}
	for _, kind := range w.config.Kinds {
		_, guaranteed := queue.Guarantee.Kinds[kind]
		_, capped := queue.Max.Kinds[kind]
		_, perContainer := queue.MaxContainer[kind]
		_, perUser := queue.Users.Max[kind]
		if guaranteed || capped || perContainer || perUser {
			w.kinds(place(queue, parent, ""), []resource.Name{kind})
		}
	}
	for _, child := range queue.childrenAndTemplate() {
		w.queue(child, queue)
	}
}

// kinds warns of a kind that looks like a slip, once, where it is first named.
func (w *warner) kinds(at Problem, kinds []resource.Name) {
	for _, kind := range kinds {
		if w.named[kind] {
			continue
		}
		w.named[kind] = true
		if meant, ok := yamldoc.NearestKind(kind); ok {
			w.add(at, fmt.Sprintf("%q counts as a resource of its own, and says nothing about %s", kind, meant), fmt.Sprintf("did you mean %q?", meant))
		}
	}
}
