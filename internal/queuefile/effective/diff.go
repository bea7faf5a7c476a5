package effective

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
)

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

// Differences spells out changes, which are those from before to after. Of a new queue it lists
// what the queue sets for itself.
func Differences(before, after *config.Config, changes *config.Changes) []Difference {
	d := differ{earlier: map[config.Path]*config.Queue{}, changed: map[config.Path]bool{}, added: map[config.Path]bool{}}
	old := map[config.Path]*config.Queue{}
	for q := range before.Queues() {
		old[q.Path], d.earlier[q.Path] = q, q
	}
	for _, move := range changes.Moved {
		d.earlier[move.To] = old[move.From]
	}
	for _, change := range changes.Changed {
		d.changed[change.Queue] = true
	}
	for _, path := range changes.Added {
		d.added[path] = true
	}
	d.walk(after.Root, nil, nil)
	return slices.Concat(d.found, compare("", "", sections(before, nil), sections(after, nil)), compareRules(before.Placement, after.Placement))
}

type differ struct {
	earlier        map[config.Path]*config.Queue
	changed, added map[config.Path]bool
	found          []Difference
}

// walk takes the differences of the parent as positions in found.
func (d *differ) walk(q, parent *config.Queue, above []int) {
	var here []int
	switch was := d.earlier[q.Path]; {
	case d.added[q.Path]:
		for _, own := range compare(q.Path, "", ownSettings(parent.Heir(q.Path), q), settings(q, true)) {
			if own.Before = ""; own.After != "" {
				d.found = append(d.found, own)
			}
		}
	case d.changed[q.Path] && was != nil:
		for _, next := range compare(q.Path, "", ownSettings(was, q), ownSettings(q, was)) {
			same := slices.IndexFunc(above, func(i int) bool {
				return d.found[i].Key == next.Key && d.found[i].Before == next.Before && d.found[i].After == next.After
			})
			if same >= 0 && isInherited(next.Key) {
				d.found[above[same]].Heirs++
				here = append(here, above[same])
			} else {
				here, d.found = append(here, len(d.found)), append(d.found, next)
			}
		}
	}
	for _, child := range q.Children {
		d.walk(child, q, here)
	}
}

// ownSettings gives a queue that creates none a stand-in template if the other queue has one, so
// that what a template merely inherits is no difference.
func ownSettings(q, other *config.Queue) mapping {
	m := settings(q, true)
	if q.AutoCreate == nil && other.AutoCreate != nil {
		m.set("autoCreate", block{{"template", block(settings(other.Heir(""), weighed(other)))}})
	}
	return m
}

func isInherited(key string) bool {
	return strings.HasPrefix(key, "preemption.") || slices.Contains([]string{
		"policy", "strict", "state", "maxContainer", "maxLifetime", "maxPriority", "maxMasterShare", "users.minShare", "users.weights",
	}, key)
}

// isGroup tells the keys that gather settings from those, such as max, whose mapping is one value.
func isGroup(key string) bool {
	return slices.Contains([]string{
		"users", "acl", "preemption", "autoCreate", "template", "holds", "allocation", "locality", "metrics",
	}, key)
}

func compare(queue config.Path, prefix string, before, after mapping) (found []Difference) {
	keys := slices.Clone(after)
	for _, e := range before {
		if after.get(e.key) == nil {
			keys = append(keys, e)
		}
	}
	for _, e := range keys {
		was, is := before.get(e.key), after.get(e.key)
		if isGroup(e.key) {
			found = append(found, compare(queue, prefix+e.key+".", entries(was), entries(is))...)
		} else if was, is := flow(was), flow(is); was != is {
			found = append(found, Difference{Queue: queue, Key: prefix + e.key, Before: was, After: is})
		}
	}
	return found
}

func (m mapping) get(key string) value {
	if i := slices.IndexFunc(m, func(e entry) bool { return e.key == key }); i >= 0 {
		return m[i].value
	}
	return nil
}

func entries(v value) mapping {
	if b, ok := v.(block); ok {
		return mapping(b)
	}
	m, _ := v.(mapping)
	return m
}

func flow(v value) string {
	if v == nil {
		return ""
	}
	return v.flow()
}

// compareRules lists the rules that go, and then those that come, each by its place in its own
// file. Rules that merely shift along are left out.
func compareRules(before, after []config.Rule) (found []Difference) {
	old, next := rules(before), rules(after)
	places := map[string][]int{}
	for i, rule := range old {
		places[rule.flow()] = append(places[rule.flow()], i)
	}
	key := func(i int) string { return fmt.Sprintf("placement[%d]", i) }
	// A rule that moves is one that goes and comes. Taking the longest run that keeps its order
	// keeps those to the fewest.
	type link struct {
		old, next int
		previous  *link
	}
	var tails []*link
	for i, rule := range next {
		free := places[rule.flow()]
		if len(free) == 0 {
			continue
		}
		places[rule.flow()] = free[1:]
		l := &link{old: free[0], next: i}
		length, _ := slices.BinarySearchFunc(tails, l.old, func(tail *link, place int) int { return cmp.Compare(tail.old, place) })
		if length > 0 {
			l.previous = tails[length-1]
		}
		tails = slices.Replace(tails, length, min(length+1, len(tails)), l)
	}
	if len(tails) > 0 {
		for l := tails[len(tails)-1]; l != nil; l = l.previous {
			old[l.old], next[l.next] = nil, nil
		}
	}
	for i, rule := range old {
		if rule != nil {
			found = append(found, Difference{Key: key(i), Before: rule.flow()})
		}
	}
	for i, rule := range next {
		if rule != nil {
			found = append(found, Difference{Key: key(i), After: rule.flow()})
		}
	}
	return found
}
