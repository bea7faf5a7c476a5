package wire

import (
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxNamedKinds is far more than a cluster can have, so that the scheduler gets to say which
// kinds are unknown, but never has to sort a million names.
const maxNamedKinds = 8 * resource.MaxKinds

// Resources is protocol.Resources.
func Resources(list resource.List) *heddlev1.Resources { return protocol.Resources(list) }

// ReadResources is the inverse of Resources.
func ReadResources(m *heddlev1.Resources) resource.List { return protocol.ReadResources(m) }

// ParseResources is ReadResources that checks names, and ignores their letter case.
func ParseResources(field string, m *heddlev1.Resources) (resource.List, error) {
	if m == nil {
		return nil, nil // A nil list is an empty one.
	}
	if len(m.GetOther()) > maxNamedKinds {
		return nil, Invalid(field+".other", "names %d kinds, and a cluster has at most %d", len(m.GetOther()), resource.MaxKinds)
	}
	list := ReadResources(&heddlev1.Resources{CpuMillis: m.GetCpuMillis(), MemoryBytes: m.GetMemoryBytes()})
	for _, text := range slices.Sorted(maps.Keys(m.GetOther())) {
		name, err := resource.ParseName(text)
		_, repeated := list[name]
		switch {
		case err != nil:
			return nil, Invalid(field+".other", "%v", err)
		case name == resource.CPU || name == resource.Memory:
			return nil, Invalid(field+".other", "%s has a field of its own: use cpu_millis and memory_bytes", name)
		case repeated:
			return nil, Invalid(field+".other", "%s is given twice", name)
		}
		list[name] = resource.Quantity(m.GetOther()[text])
	}
	return list, nil
}

// Amounts returns nil for nil.
func Amounts(amounts model.Amounts) *heddlev1.Amounts {
	if amounts == nil {
		return nil
	}
	return &heddlev1.Amounts{
		CpuCores:    amounts[resource.CPU],
		MemoryBytes: amounts[resource.Memory],
		Other:       protocol.Others[float64](amounts),
	}
}

// ReadAmounts always has cpu and memory, unless m is nil.
func ReadAmounts(m *heddlev1.Amounts) model.Amounts {
	if m == nil {
		return nil
	}
	amounts := model.Amounts{resource.CPU: m.GetCpuCores(), resource.Memory: m.GetMemoryBytes()}
	for name, amount := range m.GetOther() {
		amounts[resource.Name(name)] = amount
	}
	return amounts
}
