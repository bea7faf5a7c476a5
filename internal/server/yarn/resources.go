package yarn

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// YARN's names for the kinds that it has built in. Any other has the same name on both sides.
const (
	memoryKind = "memory-mb"
	cpuKind    = "vcores"
	gpuKind    = "yarn.io/gpu"
)

// parseResource takes a virtual core for a core. As in YARN, a container has at least one.
func parseResource(m *hadooppb.Resource) (resource.List, error) {
	if m.GetMemoryMib() <= 0 || m.GetMemoryMib() > math.MaxInt32 || m.GetVcores() < 0 {
		return nil, fmt.Errorf("a container cannot have %d MB of memory and %d virtual cores", m.GetMemoryMib(), m.GetVcores())
	}
	size := resource.List{
		resource.Memory: resource.Quantity(m.GetMemoryMib()) * resource.MiB,
		resource.CPU:    resource.Quantity(max(m.GetVcores(), 1)) * resource.Core,
	}
	for _, kind := range m.GetKinds() {
		text := kind.GetName()
		if text == memoryKind || text == cpuKind || kind.GetValue() == 0 {
			continue
		} else if text == gpuKind {
			text = string(resource.GPU)
		}
		name, err := resource.ParseName(text)
		switch {
		case err != nil:
			return nil, err
		case kind.GetValue() < 0 || kind.GetUnits() != "" || size[name] != 0:
			return nil, fmt.Errorf("the resource %s must be given once, as a count with no unit", name)
		case len(size) == resource.MaxKinds:
			return nil, errors.New("the container has more kinds of resource than a cluster can")
		}
		size[name] = resource.Quantity(kind.GetValue())
	}
	return size, nil
}

func resourceOf(list resource.List) *hadooppb.Resource {
	m := &hadooppb.Resource{
		MemoryMib: new(int64(list[resource.Memory] / resource.MiB)),
		Vcores:    new(int32(min(list[resource.CPU]/resource.Core, math.MaxInt32))),
	}
	for _, name := range slices.Sorted(maps.Keys(list)) {
		kind := &hadooppb.ResourceKind{Name: new(string(name)), Value: new(int64(list[name])), Units: new("")}
		switch name {
		case resource.Memory, resource.CPU:
			continue
		case resource.GPU:
			kind.Name = new(gpuKind)
		}
		m.Kinds = append(m.Kinds, kind)
	}
	return m
}

func resourceOfAmounts(amounts model.Amounts) *hadooppb.Resource {
	list := resource.List{}
	for name, amount := range amounts {
		if name == resource.CPU {
			amount *= float64(resource.Core)
		}
		list[name] = resource.Quantity(math.Round(amount))
	}
	return resourceOf(list)
}
