package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// conditions is what an app must be for a rule to apply, with what its placeholders demand.
type conditions struct{ user, group, app, requested string }

// anything, as a condition, asks only that there be a value.
const anything = "?*"

func (r *Rule) conditions() conditions {
	c := conditions{string(r.User), string(r.Group), r.App, r.Requested}
	if r.User == Everyone {
		c.user = ""
	}
	if c.group == "" && strings.Contains(r.Queue, GroupSegment) {
		c.group = anything
	}
	if strings.Trim(c.app, "*") == "" {
		c.app = ""
		if strings.Contains(r.Queue, AppSegment) {
			c.app = anything
		}
	}
	if strings.Trim(c.requested, "*") == "" && (c.requested != "" || r.Queue == RequestedQueue) {
		c.requested = anything
	}
	return c
}

// broader lists the conditions that hold whenever c does, c among them.
func (c conditions) broader() (all []conditions) {
	loosen := func(condition string) []string {
		if condition == "" {
			return []string{""}
		}
		return []string{"", anything, condition}
	}
	for _, user := range loosen(c.user) {
		for _, group := range loosen(c.group) {
			for _, app := range loosen(c.app) {
				for _, requested := range loosen(c.requested) {
					all = append(all, conditions{user, group, app, requested})
				}
			}
		}
	}
	return all
}

// rules warns of rules that are never reached, and of autoCreate that no rule uses.
func (w *warner) rules() {
	first := map[conditions]int{}
	parents := map[Path][]string{}
	creates := map[Path]bool{}
	for queue := range w.config.Queues() {
		creates[queue.Path] = queue.AutoCreate != nil
	}
	var followsRequest bool
	for i, rule := range w.config.Placement {
		own, earliest := rule.conditions(), i
		for _, c := range own.broader() {
			if earlier, ok := first[c]; ok {
				earliest = min(earliest, earlier)
			}
		}
		if earliest < i {
			w.add(Problem{Line: rule.Line, Field: fmt.Sprintf("placement[%d]", i)},
				fmt.Sprintf("the rule is never reached: placement[%d], on line %d, matches every app that it would", earliest, w.config.Placement[earliest].Line),
				"move it above that rule, or remove it")
			continue
		}
		parent := Path(rule.Queue).Parent()
		// A rule with a placeholder passes an app on if its queue neither exists nor can be made.
		if rule.Queue == RequestedQueue || !strings.Contains(rule.Queue, "{") || creates[parent] {
			first[own] = i
		}
		followsRequest = followsRequest || rule.Queue == RequestedQueue
		parents[parent] = strings.Split(string(parent), ".")
	}
	if followsRequest {
		return
	}
	patterns := slices.DeleteFunc(slices.Collect(maps.Values(parents)), func(segments []string) bool {
		return !slices.ContainsFunc(segments, isPlaceholder)
	})
	for queue := range w.config.Queues() {
		if queue.AutoCreate == nil || parents[queue.Path] != nil {
			continue
		}
		path := strings.Split(string(queue.Path), ".")
		leadsHere := func(pattern []string) bool {
			return slices.EqualFunc(pattern, path, func(want, name string) bool { return want == name || isPlaceholder(want) })
		}
		if !slices.ContainsFunc(patterns, leadsHere) {
			w.add(place(queue, nil, "autoCreate"), "no placement rule sends apps to a queue under this one",
				fmt.Sprintf("add a rule such as {queue: %q}", queue.Path.Child(UserSegment)))
		}
	}
}
