package effective

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
)

// Changes is the difference between two configs, in the order of their files.
type Changes struct {
	Added   []config.Path `json:"added,omitempty"`
	Removed []config.Path `json:"removed,omitempty"`
	Moved   []Move        `json:"moved,omitempty"`
	Changed []Change      `json:"changed,omitempty"`
	// Sections lists the top-level keys, other than root, whose settings differ.
	Sections []string `json:"sections,omitempty"`
	// Settings spells the changes out. Of a new queue it lists what the queue sets for itself.
	Settings []Difference `json:"settings,omitempty"`
	// SettingsOmitted counts those that there was no room to keep.
	SettingsOmitted int `json:"settingsOmitted,omitempty"`
}

// Move is a queue that takes another's place, by its own formerly or with its parent.
type Move struct {
	From config.Path `json:"from"`
	To   config.Path `json:"to"`
}

// Change is a queue whose settings differ, inherited ones included.
type Change struct {
	Queue config.Path `json:"queue"`
	Keys  []string    `json:"keys"`
}

// Difference is one setting that two configs disagree on.
type Difference struct {
	// Queue is the path in the later config, or empty for a key at the top of the file.
	Queue config.Path `json:"queue,omitempty"`
	// Key is the way to the setting, such as users.max.
	Key string `json:"key"`
	// Before and After are YAML, or empty where the key is not set.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Heirs counts the queues below that change in the same way, and are not listed.
	Heirs int `json:"heirs,omitempty"`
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
		changed = append(changed, fmt.Sprintf("%s (%s)", change.Queue, strings.Join(change.Keys, ", ")))
	}
	clauses := slices.Concat(clause("added", c.Added), clause("removed", c.Removed), clause("moved", moved),
		clause("changed", slices.Concat(c.Sections, changed)))
	return strings.Join(clauses, "; ")
}

func clause[T ~string](verb string, items []T) []string {
	const maxListed = 8
	if len(items) == 0 {
		return nil
	}
	var listed []string
	for _, item := range items[:min(len(items), maxListed)] {
		listed = append(listed, string(item))
	}
	if len(items) > maxListed {
		listed = append(listed, fmt.Sprintf("... (%d in all)", len(items)))
	}
	return []string{verb + " " + strings.Join(listed, ", ")}
}
