package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// nodeUse judges nodes by the kind that a viewer has chosen, or with none by their fullest.
type nodeUse struct {
	kinds  []resource.Name
	chosen resource.Name
}

// of returns a percentage, or -1 for a node that lacks the kind.
func (u nodeUse) of(c *cell) int {
	used, byFullest := -1, !slices.Contains(u.kinds, u.chosen)
	for k, kind := range u.kinds {
		if (byFullest || kind == u.chosen) && c.used[k] != lacksKind {
			used = max(used, int(c.used[k]))
		}
	}
	return used
}

// nodeFilters are the words that a search never takes for part of a name.
func nodeFilters() []string {
	return []string{
		"full", "idle", "reserved", "held", "maintenance", "avoided",
		string(model.NodeReady), string(model.NodeDisconnected), string(model.NodeUnhealthy), string(model.NodeBackingOff),
		string(model.NodeDraining), string(model.NodeDrained), string(model.NodeLost),
	}
}

// filtersOf returns those that a node passes.
func (u nodeUse) filtersOf(c *cell) []string {
	filters := []string{string(c.state)}
	add := func(passes bool, filter string) {
		if passes {
			filters = append(filters, filter)
		}
	}
	add(u.of(c) == 100, "full")
	add(u.of(c) == 0 && c.state == model.NodeReady, "idle")
	add(c.marks&markReserved != 0, "reserved")
	add(c.marks&markHeld != 0, "held")
	add(c.marks&markPlannedDrain != 0, "maintenance")
	add(c.marks&markAvoided != 0, "avoided")
	return filters
}

// find returns the nodes that pass every filter in a search, and have each of its other terms.
func (u nodeUse) find(cells []cell, search string) []*cell {
	found := make([]*cell, len(cells))
	for i := range cells {
		found[i] = &cells[i]
	}
	var filters, terms []string
	for term := range strings.FieldsSeq(search) {
		if slices.Contains(nodeFilters(), term) {
			filters = append(filters, term)
		} else {
			terms = append(terms, term)
		}
	}
	found = matching(found, strings.Join(terms, " "), (*cell).words)
	for _, filter := range filters {
		found = slices.DeleteFunc(found, func(c *cell) bool { return !slices.Contains(u.filtersOf(c), filter) })
	}
	return found
}

func (c *cell) words() []string {
	host, _, _ := strings.Cut(string(c.name), ".")
	words := []string{string(c.name), host, string(c.rack)}
	for key, value := range c.labels {
		words = append(words, key+"="+value)
	}
	return words
}

type nodeRow struct {
	Name        model.NodeID    `json:"name"`
	Rack        model.Rack      `json:"rack"`
	State       model.NodeState `json:"state"`
	Used        int             `json:"used"`
	Tasks       int             `json:"tasks"`
	DrainAt     float64         `json:"drainAt,omitempty"`
	DrainReason string          `json:"drainReason,omitempty"`
	Avoided     bool            `json:"avoided,omitempty"`
}

// listing starts with the nodes that are out of service, and then those that may soon be.
func (u nodeUse) listing() listing[*cell, nodeRow] {
	outOfService := most(func(c *cell) int { return trueFirst(c.state != model.NodeReady) })
	atRisk := most(func(c *cell) byte { return c.marks & (markPlannedDrain | markAvoided) })
	return listing[*cell, nodeRow]{
		name: "list", words: (*cell).words,
		orders: map[string]func(x, y *cell) int{
			"":      func(x, y *cell) int { return cmp.Or(outOfService(x, y), atRisk(x, y)) },
			"name":  byName(func(c *cell) model.NodeID { return c.name }),
			"rack":  byName(func(c *cell) model.Rack { return c.rack }),
			"state": byName(func(c *cell) model.NodeState { return c.state }),
			"used":  most(u.of),
			"tasks": most(func(c *cell) int { return c.tasks }),
		},
		form: func(c *cell) nodeRow {
			return nodeRow{c.name, c.rack, c.state, u.of(c), c.tasks, report.Seconds(c.drainAt), c.drainReason, c.marks&markAvoided != 0}
		},
	}
}
