package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Changes is the difference between two configs, in the order of their files.
type Changes struct {
	Added   []Path   `json:"added,omitempty"`
	Removed []Path   `json:"removed,omitempty"`
	Moved   []Move   `json:"moved,omitempty"`
	Changed []Change `json:"changed,omitempty"`
	// Sections lists the top-level keys, other than root, whose settings differ.
	Sections []string `json:"sections,omitempty"`
}

// Move is a queue that takes another's place, by its own formerly or with its parent.
type Move struct {
	From Path `json:"from"`
	To   Path `json:"to"`
}

// Change is a queue whose settings differ, inherited ones included.
type Change struct {
	Queue Path     `json:"queue"`
	Keys  []string `json:"keys"`
}

// Diff compares what two configs mean, and ignores how they were written.
func Diff(before, after *Config) Changes {
	old, kept := index(before), index(after)
	claimed := map[Path]bool{}
	for _, queue := range kept {
		if old[queue.Path] == nil {
			claimed[queue.Formerly] = true
		}
	}
	var changes Changes
	movedFrom, movedAway := map[Path]Path{}, map[Path]bool{}
	for queue := range after.Queues() {
		was := old[queue.Path]
		if was == nil {
			was = old[queue.Formerly]
			if along := movedFrom[queue.Path.Parent()].Child(queue.Path.Name()); was == nil && kept[along] == nil && !claimed[along] {
				was = old[along]
			}
		}
		if was == nil {
			changes.Added = append(changes.Added, queue.Path)
			continue
		}
		if was.Path != queue.Path {
			changes.Moved = append(changes.Moved, Move{From: was.Path, To: queue.Path})
			movedFrom[queue.Path], movedAway[was.Path] = was.Path, true
		}
		if keys := differing(queueSettings(was), queueSettings(queue)); len(keys) > 0 {
			changes.Changed = append(changes.Changed, Change{Queue: queue.Path, Keys: keys})
		}
	}
	for queue := range before.Queues() {
		if kept[queue.Path] == nil && !movedAway[queue.Path] {
			changes.Removed = append(changes.Removed, queue.Path)
		}
	}
	changes.Sections = differing(sections(before), sections(after))
	return changes
}

func index(c *Config) map[Path]*Queue {
	queues := map[Path]*Queue{}
	for queue := range c.Queues() {
		queues[queue.Path] = queue
	}
	return queues
}

// setting is a key of the file and what it came to, with no line numbers in it.
type setting struct {
	key   string
	value any
}

func queueSettings(q *Queue) []setting {
	var autoCreate []setting
	if auto := q.AutoCreate; auto != nil {
		autoCreate = append(queueSettings(auto.Template), setting{"limit", auto.Limit}, setting{"idle", auto.Idle})
	}
	return []setting{
		{"policy", q.Policy},
		{"guarantee", q.Guarantee},
		{"weight", q.Weight},
		{"max", q.Max},
		{"strict", q.Strict},
		{"state", q.Stopped},
		{"maxContainer", q.MaxContainer},
		{"maxApps", q.MaxApps},
		{"maxRunningApps", q.MaxRunningApps},
		{"maxLifetime", q.MaxLifetime},
		{"maxPriority", q.MaxPriority},
		{"maxMasterShare", q.MaxMasterShare},
		{"users", q.Users},
		{"acl", q.ACL},
		{"preemption", q.Preemption},
		{"autoCreate", autoCreate},
	}
}

func sections(c *Config) []setting {
	rules := slices.Clone(c.Placement)
	for i := range rules {
		rules[i].Line = 0
	}
	return []setting{
		{"placement", rules},
		{"preemption", c.Preemption},
		{"holds", c.Holds},
		{"allocation", c.Allocation},
		{"locality", c.Locality},
		{"metrics", c.Metrics},
	}
}

func differing(before, after []setting) (keys []string) {
	for i := range before {
		if !reflect.DeepEqual(before[i].value, after[i].value) {
			keys = append(keys, before[i].key)
		}
	}
	return keys
}

// IsEmpty reports whether the two configs have the same queues and settings.
func (c Changes) IsEmpty() bool {
	return len(c.Added)+len(c.Removed)+len(c.Moved)+len(c.Changed)+len(c.Sections) == 0
}

// String sums the changes up on one line of bounded length, for a log.
func (c Changes) String() string {
	if c.IsEmpty() {
		return "no changes"
	}
	var moved, changed []string
	for _, move := range c.Moved {
		moved = append(moved, fmt.Sprintf("%s to %s", move.From, move.To))
	}
	for _, change := range c.Changed {
		changed = append(changed, fmt.Sprintf("%s (%s)", change.Queue, join(change.Keys)))
	}
	clauses := slices.Concat(clause("added", c.Added), clause("removed", c.Removed), clause("moved", moved),
		clause("changed", slices.Concat(c.Sections, changed)))
	return strings.Join(clauses, "; ")
}

func clause[T ~string](verb string, items []T) []string {
	switch {
	case len(items) == 0:
		return nil
	case len(items) > maxListed:
		return []string{fmt.Sprintf("%s %s (%d in all)", verb, join(items), len(items))}
	}
	return []string{verb + " " + join(items)}
}
