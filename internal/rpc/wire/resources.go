package wire

import (
	"maps"
	"slices"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxNamedKinds is far more than a cluster can have, so that the scheduler gets to say which
// kinds are unknown, but never has to sort a million names.
const maxNamedKinds = 8 * resource.MaxKinds

// Resources returns nil for an empty list.
func Resources(list resource.List) *heddlev1.Resources {
	if len(list) == 0 {
		return nil
	}
	return &heddlev1.Resources{
		CpuMillis:   int64(list[resource.CPU]),
		MemoryBytes: int64(list[resource.Memory]),
		Other:       others[int64](list),
	}
}

// ReadResources leaves out cpu and memory if they are 0, and returns nil for nil.
func ReadResources(m *heddlev1.Resources) resource.List {
	if m == nil {
		return nil
	}
	list := cpuAndMemory(m)
	for name, amount := range m.GetOther() {
		list[resource.Name(name)] = resource.Quantity(amount)
	}
	return list
}

// ParseResources is ReadResources that checks names, and ignores their letter case.
func ParseResources(field string, m *heddlev1.Resources) (resource.List, error) {
	if m == nil {
		return nil, nil // A nil list is an empty one.
	}
	if len(m.GetOther()) > maxNamedKinds {
		return nil, Invalid(field+".other", "names %d kinds, and a cluster has at most %d", len(m.GetOther()), resource.MaxKinds)
	}
	list := cpuAndMemory(m)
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

func cpuAndMemory(m *heddlev1.Resources) resource.List {
	list := resource.List{}
	if cpu := m.GetCpuMillis(); cpu != 0 {
		list[resource.CPU] = resource.Quantity(cpu)
	}
	if memory := m.GetMemoryBytes(); memory != 0 {
		list[resource.Memory] = resource.Quantity(memory)
	}
	return list
}

// Amounts returns nil for nil.
func Amounts(amounts model.Amounts) *heddlev1.Amounts {
	if amounts == nil {
		return nil
	}
	return &heddlev1.Amounts{
		CpuCores:    amounts[resource.CPU],
		MemoryBytes: amounts[resource.Memory],
		Other:       others[float64](amounts),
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

func others[To, From ~int64 | ~float64](all map[resource.Name]From) map[string]To {
	var rest map[string]To
	for name, amount := range all {
		if name == resource.CPU || name == resource.Memory {
			continue
		}
		if rest == nil {
			rest = map[string]To{}
		}
		rest[string(name)] = To(amount)
	}
	return rest
}
