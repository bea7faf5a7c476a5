package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/resource"
)

func TestAGPUsDeviceIsTheOneThatItsDriverNames(t *testing.T) {
	root := t.TempDir()
	must(t, os.Mkdir(root+"/dev", 0o700))
	for name, standIn := range map[string]string{"nvidia0": "/dev/null", "nvidia1": "/dev/zero", "nvidiactl": "/dev/random"} {
		must(t, os.Symlink(standIn, filepath.Join(root, "dev", name)))
	}
	for minor, uuid := range []string{"GPU-b", "GPU-a"} {
		dir := filepath.Join(root, "proc/driver/nvidia/gpus", uuid)
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.WriteFile(dir+"/information", fmt.Appendf(nil, "Model: \t\t A\nGPU UUID: \t %s\nDevice Minor: \t %d\n", uuid, minor), 0o600))
	}
	devices, err := findGPUDevices(root, []gpu{{name: "GPU-a", cardUUID: "GPU-a", cardIndex: "0"}, {name: "MIG-1", cardUUID: "GPU-b", cardIndex: "1"}})
	must(t, err)
	if len(devices.otherThan(nil)) != 2 || !slices.Equal(devices.otherThan([]string{"GPU-a"}), devices.all[:1]) ||
		!slices.Equal(devices.otherThan([]string{"MIG-1"}), devices.all[1:]) {
		t.Errorf("found %+v", devices)
	}
	if _, err := findGPUDevices(root, []gpu{{name: "1"}}); err == nil {
		t.Error("a real GPU was restricted by an index that CUDA would then count differently")
	}
}

func TestSomeMemoryIsLeftToTheSystem(t *testing.T) {
	for total, want := range map[resource.Quantity]resource.Quantity{
		resource.GiB: 768 * resource.MiB, 4 * resource.GiB: 3584 * resource.MiB, 64 * resource.GiB: 60 * resource.GiB, 1024 * resource.GiB: 1016 * resource.GiB,
	} {
		if got := usableMemory(total); got != want {
			t.Errorf("%d of %d is offered, want %d", got, total, want)
		}
	}
}
