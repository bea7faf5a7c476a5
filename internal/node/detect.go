package node

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strconv"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/resource"
)

const (
	maxGPUs = 1024
	// The system is left a sixteenth of the memory, within these bounds, but never over a quarter.
	minReservedMemory = 512 * resource.MiB
	maxReservedMemory = 8 * resource.GiB
)

// usableMemory leaves room for the kernel, the agent and the machine's other services.
func usableMemory(total resource.Quantity) resource.Quantity {
	usable := total - min(max(total/16, minReservedMemory), maxReservedMemory, total/4)
	return usable - usable%resource.MiB
}

// detect returns what the node offers, and its GPUs. The cgroup is "" if the tasks stay in the agent's own.
func detect(ctx context.Context, given resource.List, tasks cgroup.Group, log *slog.Logger) (resource.List, []gpu, error) {
	offered, err := machineSize(tasks)
	if _, isGiven := given[resource.Memory]; err != nil && !isGiven {
		return nil, nil, fmt.Errorf("the machine's memory is not known, so it must be given: %w", err)
	}
	offered[resource.Memory] = usableMemory(offered[resource.Memory])
	var gpus []gpu
	var fault error
	if count, isGiven := given[resource.GPU]; !isGiven || count > 0 {
		gpus, fault = installedGPUs(ctx)
	}
	// A card that has failed must not keep the node, and its other cards, out of the cluster.
	someFailed := fault != nil && len(gpus) > 0
	chosen, isChosen := chosenGPUs()
	if isChosen {
		gpus = selectGPUs(gpus, chosen)
	}
	if fault != nil {
		log.Warn("nvidia-smi reports a fault, so GPUs may be missing", "found", len(gpus), "error", fault)
	}
	offered[resource.GPU] = resource.Quantity(len(gpus))
	maps.Copy(offered, given)
	if someFailed {
		offered[resource.GPU] = min(offered[resource.GPU], resource.Quantity(len(gpus)))
	}
	maps.DeleteFunc(offered, func(_ resource.Name, amount resource.Quantity) bool { return amount == 0 })

	count := offered[resource.GPU]
	switch {
	case count > maxGPUs:
		return nil, nil, fmt.Errorf("a node may have %d GPUs, not %d", maxGPUs, count)
	case int(count) > len(gpus) && (isChosen || len(gpus) > 0):
		return nil, nil, fmt.Errorf("the node is to offer %d GPUs, but can see %d", count, len(gpus))
	}
	for len(gpus) < int(count) {
		gpus = append(gpus, gpu{name: strconv.Itoa(len(gpus))})
	}
	return offered, gpus[:count], nil
}
