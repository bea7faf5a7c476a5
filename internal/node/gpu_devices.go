package node

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
)

var (
	cardDevice = regexp.MustCompile(`^nvidia(\d+)$`)
	// These are lines of what the driver says of a card.
	uuidLine  = regexp.MustCompile(`(?m)^GPU UUID:\s*(\S+)`)
	minorLine = regexp.MustCompile(`(?m)^Device Minor:\s*(\d+)`)
)

// gpuDevices are the device files of the machine's cards, offered or not. The zero value has none.
type gpuDevices struct {
	all []cgroup.Device
	// byGPU goes by a gpu's name. A card's slices all have its device.
	byGPU map[string]cgroup.Device
}

// findGPUDevices looks under root, which is "/" outside tests.
func findGPUDevices(root string, offered []gpu) (gpuDevices, error) {
	found, byMinor := gpuDevices{byGPU: map[string]cgroup.Device{}}, map[string]cgroup.Device{}
	entries, err := os.ReadDir(filepath.Join(root, "dev"))
	if err != nil {
		return gpuDevices{}, err
	}
	for _, entry := range entries {
		name := cardDevice.FindStringSubmatch(entry.Name())
		if name == nil {
			continue
		}
		info, err := os.Stat(filepath.Join(root, "dev", entry.Name()))
		if err == nil && info.Mode()&fs.ModeCharDevice != 0 {
			device := cgroup.Device(info.Sys().(*syscall.Stat_t).Rdev)
			found.all, byMinor[name[1]] = append(found.all, device), device
		}
	}
	if len(found.all) == 0 {
		return gpuDevices{}, nil
	}
	minors := driverMinors(root)
	for _, g := range offered {
		// The driver's order need not be nvidia-smi's. And CUDA counts only the cards that it can
		// open, so beside a real driver a task must be given its GPUs by UUID.
		minor := minors[g.cardUUID]
		if len(minors) == 0 {
			minor = cmp.Or(g.cardIndex, g.name)
		}
		device, isKnown := byMinor[minor]
		if !isKnown {
			return gpuDevices{}, fmt.Errorf("the device file of GPU %s is not known: is nvidia-smi in the agent's PATH?", g.name)
		}
		found.byGPU[g.name] = device
	}
	return found, nil
}

// driverMinors returns the N of each card's /dev/nvidiaN, by its UUID.
func driverMinors(root string) map[string]string {
	minors := map[string]string{}
	files, _ := filepath.Glob(filepath.Join(root, "proc/driver/nvidia/gpus/*/information")) // The pattern is well formed.
	for _, file := range files {
		text, _ := os.ReadFile(file) // A card that has failed may say nothing.
		uuid, minor := uuidLine.FindSubmatch(text), minorLine.FindSubmatch(text)
		if uuid != nil && minor != nil {
			minors[string(uuid[1])] = string(minor[1])
		}
	}
	return minors
}

// otherThan returns the devices that a task with these GPUs must not open.
func (d gpuDevices) otherThan(own []string) []cgroup.Device {
	return slices.DeleteFunc(slices.Clone(d.all), func(device cgroup.Device) bool {
		return slices.ContainsFunc(own, func(name string) bool { return d.byGPU[name] == device })
	})
}
