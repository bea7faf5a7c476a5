package protocol

import (
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

// Resources returns nil for an empty list.
func Resources(list resource.List) *heddlev1.Resources {
	if len(list) == 0 {
		return nil
	}
	return &heddlev1.Resources{
		CpuMillis:   int64(list[resource.CPU]),
		MemoryBytes: int64(list[resource.Memory]),
		Other:       Others[int64](list),
	}
}

// ReadResources leaves out cpu and memory if they are 0, and returns nil for nil.
func ReadResources(m *heddlev1.Resources) resource.List {
	if m == nil {
		return nil
	}
	list := resource.List{}
	if cpu := m.GetCpuMillis(); cpu != 0 {
		list[resource.CPU] = resource.Quantity(cpu)
	}
	if memory := m.GetMemoryBytes(); memory != 0 {
		list[resource.Memory] = resource.Quantity(memory)
	}
	for name, amount := range m.GetOther() {
		list[resource.Name(name)] = resource.Quantity(amount)
	}
	return list
}

// Others returns the kinds that have no field of their own, or nil if there are none.
func Others[To, From ~int64 | ~float64](all map[resource.Name]From) map[string]To {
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
