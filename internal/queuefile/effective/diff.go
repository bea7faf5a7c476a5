package effective

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
)

// Diff compares what two configs mean, and ignores how they were written.
func Diff(before, after *config.Config) Changes {
	d := &differ{old: index(before), kept: index(after), claimed: map[config.Path]bool{}, movedAway: map[config.Path]bool{}}
	for path, q := range d.kept {
		if d.old[path] == nil {
			d.claimed[q.Formerly] = true
		}
	}
	d.walk(after.Root, nil, "", nil)
	for q := range before.Queues() {
		if d.kept[q.Path] == nil && !d.movedAway[q.Path] {
			d.Removed = append(d.Removed, q.Path)
		}
	}
	was, is, placement := sections(before, nil), sections(after, nil), compareRules(before.Placement, after.Placement)
	if len(placement) > 0 {
		d.Sections = []string{"placement"}
	}
	d.Sections = append(d.Sections, differingKeys(was, is)...)
	d.Settings = slices.Concat(d.Settings, compare("", "", was, is), placement)
	return d.Changes
}

func index(c *config.Config) map[config.Path]*config.Queue {
	queues := map[config.Path]*config.Queue{}
	for q := range c.Queues() {
		queues[q.Path] = q
	}
	return queues
}

type differ struct {
	Changes
	old, kept map[config.Path]*config.Queue
	// claimed has the paths that a new queue names in formerly.
	claimed, movedAway map[config.Path]bool
}

// walk takes the old path of a parent that moved, and the parent's differences as positions in Settings.
func (d *differ) walk(q, parent *config.Queue, parentFrom config.Path, above []int) {
	was := cmp.Or(d.old[q.Path], d.old[q.Formerly])
	if along := parentFrom.Child(q.Path.Name()); was == nil && d.kept[along] == nil && !d.claimed[along] {
		was = d.old[along]
	}
	var from config.Path
	var here []int
	if was == nil {
		d.added(q, parent)
	} else {
		if was.Path != q.Path {
			from, d.movedAway[was.Path] = was.Path, true
			d.Moved = append(d.Moved, Move{From: from, To: q.Path})
		}
		here = d.changed(was, q, above)
	}
	for _, child := range q.Children {
		d.walk(child, q, from, here)
	}
}

func (d *differ) added(q, parent *config.Queue) {
	d.Added = append(d.Added, q.Path)
	for _, own := range compare(q.Path, "", ownSettings(parent.Heir(q.Path), q), settings(q, true)) {
		if own.After != "" {
			own.Before = ""
			d.Settings = append(d.Settings, own)
		}
	}
}

// changed lists a change that a queue inherits only where it starts.
func (d *differ) changed(was, q *config.Queue, above []int) (here []int) {
	before, after := ownSettings(was, q), ownSettings(q, was)
	keys := differingKeys(before, after)
	if len(keys) == 0 {
		return nil
	}
	d.Changed = append(d.Changed, Change{Queue: q.Path, Keys: keys})
	for _, next := range compare(q.Path, "", before, after) {
		same := slices.IndexFunc(above, func(i int) bool {
			return d.Settings[i].Key == next.Key && d.Settings[i].Before == next.Before && d.Settings[i].After == next.After
		})
		if same >= 0 && isInherited(next.Key) {
			d.Settings[above[same]].Heirs++
			here = append(here, above[same])
		} else {
			here, d.Settings = append(here, len(d.Settings)), append(d.Settings, next)
		}
	}
	return here
}

// ownSettings gives a queue that creates none a stand-in template if the other queue has one, so
// that what a template merely inherits is no difference.
func ownSettings(q, other *config.Queue) mapping {
	m := settings(q, true)
	if q.AutoCreate == nil && other.AutoCreate != nil {
		m[len(m)-1] = entry{"autoCreate", block{{"template", block(settings(other.Heir(""), weighed(other)))}}}
	}
	return m
}

// differingKeys compares two mappings that have the same keys.
func differingKeys(before, after mapping) (keys []string) {
	for i, e := range after {
		if !reflect.DeepEqual(before[i].value, e.value) {
			keys = append(keys, e.key)
		}
	}
	return keys
}

func isInherited(key string) bool {
	return strings.HasPrefix(key, "preemption.") || slices.Contains([]string{
		"policy", "order", "strict", "state", "maxContainer", "maxLifetime", "maxPriority", "maxMasterShare", "users.minShare", "users.weights",
		"history.halfLife",
	}, key)
}

// isGroup tells the keys that gather settings from those, such as max, whose mapping is one value.
func isGroup(key string) bool {
	return slices.Contains([]string{
		"users", "acl", "preemption", "history", "autoCreate", "template", "holds", "allocation", "locality", "metrics",
	}, key)
}

func compare(queue config.Path, prefix string, before, after mapping) (found []Difference) {
	keys := after.written()
	for _, e := range before.written() {
		if after.get(e.key) == nil {
			keys = append(keys, e)
		}
	}
	for _, e := range keys {
		was, is := before.get(e.key), after.get(e.key)
		if isGroup(e.key) {
			found = append(found, compare(queue, prefix+e.key+".", entries(was), entries(is))...)
		} else if !reflect.DeepEqual(was, is) {
			found = append(found, Difference{Queue: queue, Key: prefix + e.key, Before: flow(was), After: flow(is)})
		}
	}
	return found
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
