package node

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/resource"
)

// machineSize returns the machine's cpu and memory.
func machineSize(cgroup.Group) (resource.List, error) {
	memory, err := unix.SysctlUint64("hw.memsize")
	return resource.List{
		resource.CPU:    resource.Quantity(runtime.NumCPU()) * resource.Core,
		resource.Memory: resource.Quantity(memory),
	}, err
}
