// Package report turns the scheduler's status types into what people and scripts read: the JSON
// forms, whose names never change, and pages for a terminal.
//
// In JSON, cpu is in cores, memory in bytes, and times and durations in seconds. A manager counts
// time from 1970, and a simulation from its start.
package report

import (
	"encoding/json"
	"io"
	"maps"
	"time"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// WriteJSON writes one indented value and a newline.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Resources are amounts in cores, bytes and counts. Cpu and memory are always present.
type Resources map[resource.Name]float64

// NewResources copies amounts, and adds cpu and memory if they are left out.
func NewResources(amounts model.Amounts) Resources {
	resources := Resources{resource.CPU: 0, resource.Memory: 0}
	maps.Copy(resources, amounts)
	return resources
}

// ListResources converts exact quantities.
func ListResources(list resource.List) Resources {
	resources := NewResources(nil)
	for name, quantity := range list {
		resources[name] = float64(quantity) / float64(name.Unit())
	}
	return resources
}

// Seconds is an instant as JSON has it.
func Seconds(t model.Time) float64 { return time.Duration(t).Seconds() }

// convert maps a slice. The result is never nil, so that JSON has [] and not null.
func convert[From, To any](items []From, one func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = one(&items[i])
	}
	return converted
}

// List returns items, or if that is nil an empty slice, so that JSON has [] and not null.
func List[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}
