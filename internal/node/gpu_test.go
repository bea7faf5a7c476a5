package node

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/resource"
)

// standIns makes PATH hold only these shell scripts. An empty one is left out.
func standIns(t *testing.T, scripts map[string]string) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for name, script := range scripts {
		if script != "" {
			must(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700))
		}
	}
}

const (
	cardA    = "echo 'GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-a1)';"
	cardB    = "echo 'GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-b2)';"
	badCard  = "echo 'Unable to determine the device handle for gpu 0000:55:00.0: Unknown Error';"
	twoParts = "echo '  MIG 3g.20gb     Device  0: (UUID: MIG-x1)'; echo '  MIG 3g.20gb     Device  1: (UUID: MIG-y2)';"
	unset    = "unset"
)

func detectWith(t *testing.T, driver, visible, given string) (resource.List, []gpu, error) {
	standIns(t, map[string]string{"nvidia-smi": driver})
	if t.Setenv(gpuVariable, visible); visible == unset {
		must(t, os.Unsetenv(gpuVariable))
	}
	list, err := resource.ParseList(given)
	must(t, err)
	return detect(t.Context(), list, "", slog.New(slog.DiscardHandler))
}

func TestGPUsAreDetected(t *testing.T) {
	const noSlices = `[ "$1" = -L ] || { echo 'GPU-a1, Enabled'; echo 'GPU-b2, Disabled'; exit; };`
	for _, c := range []struct{ driver, visible, given, want string }{
		{"", unset, "", "0 []"},
		{cardA + cardB, unset, "", "2 [GPU-a1 GPU-b2]"},
		{cardA + cardB, unset, "gpu=1", "1 [GPU-a1]"},
		{cardA + cardB, unset, "gpu=0", "0 []"},
		{cardA + cardB, unset, "gpu=3", "is to offer 3 GPUs, but can see 2"},
		{"echo No devices were found; exit 6", unset, "", "0 []"},
		{"", unset, "gpu=2", "2 [0 1]"},
		{badCard + cardB + "exit 15", unset, "", "1 [GPU-b2]"},
		{badCard + cardB + "exit 255", unset, "gpu=2", "1 [GPU-b2]"},
		{badCard + cardB, "0,1", "gpu=2", "1 [GPU-b2]"},
		{cardA + twoParts + cardB, unset, "", "3 [MIG-x1 MIG-y2 GPU-b2]"},
		{noSlices + cardA + cardB, unset, "", "1 [GPU-b2]"},
		{noSlices + cardA + twoParts, unset, "", "2 [MIG-x1 MIG-y2]"},
		{cardA + twoParts + cardB, "0", "", "2 [MIG-x1 MIG-y2]"},
		{cardA + twoParts + cardB, "MIG-y2", "", "1 [MIG-y2]"},
		{cardA + cardB, "1, GPU-a,GPU-b2", "", "2 [GPU-b2 GPU-a1]"},
		{"", "3, GPU-a,3", "", "2 [3 GPU-a]"},
		{cardA + cardB, "-1", "", "0 []"},
		{cardA + cardB, "", "", "0 []"},
	} {
		offered, gpus, err := detectWith(t, c.driver, c.visible, c.given)
		var names []string
		for _, g := range gpus {
			names = append(names, g.name)
		}
		got := fmt.Sprint(offered[resource.GPU], names)
		if err != nil {
			got = err.Error()
		} else if offered[resource.CPU] <= 0 || offered[resource.Memory] <= 0 {
			t.Errorf("the machine has %s", offered)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAnAdoptedTaskHoldsItsGPUUnderAnyName(t *testing.T) {
	one := resource.List{resource.GPU: 1}
	for _, c := range []struct{ driver, held, want string }{
		{cardA + cardB, "0", "[GPU-b2] then [GPU-a1]"},
		{cardA + cardB, "1", "[GPU-a1] then [GPU-b2]"},
		{cardA + cardB, "GPU-a", "[GPU-b2] then [GPU-a1]"},
		{cardA + twoParts + cardB, "0", "[GPU-b2] then [MIG-x1 MIG-y2]"},
		{cardA + twoParts + cardB, "MIG-x1", "[MIG-y2 GPU-b2] then [MIG-x1]"},
	} {
		offered, gpus, err := detectWith(t, c.driver, unset, "")
		must(t, err)
		s, adopted := newAllocator(offered, gpus), allocation{Resources: one, GPUs: []string{c.held}}
		takeAll := func() (names []string) {
			for taken, wait := s.try(one); wait == nil; taken, wait = s.try(one) {
				names = append(names, taken.GPUs...)
			}
			return names
		}
		s.restore(adopted)
		beside := takeAll()
		s.release(adopted)
		if got := fmt.Sprint(beside, " then ", takeAll()); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
