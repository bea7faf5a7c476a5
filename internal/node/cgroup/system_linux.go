package cgroup

import (
	"errors"

	"github.com/opencontainers/cgroups"
	_ "github.com/opencontainers/cgroups/devices" // It provides cgroups.DevicesSetV2.
	devices "github.com/opencontainers/cgroups/devices/config"
	"golang.org/x/sys/unix"
)

func (g Group) read(file string) (string, error) { return cgroups.ReadFile(string(g), file) }
func (g Group) write(file, text string) error    { return cgroups.WriteFile(string(g), file, text) }

// Processes returns those of the group, and of any that the task has made inside it.
func (g Group) Processes() []int {
	pids, _ := cgroups.GetAllPids(string(g)) // A group that has gone has none.
	return pids
}

// Remove deletes a group that has no processes, unless it has gone already.
func (g Group) Remove() error { return cgroups.RemovePath(string(g)) }

// deny has the kernel refuse to open some character devices, under whatever name.
func (g Group) deny(denied []Device) error {
	rules := []*devices.Rule{{Type: devices.WildcardDevice, Major: devices.Wildcard, Minor: devices.Wildcard, Permissions: "rwm", Allow: true}}
	for _, device := range denied {
		// A rule covers only requests for no more than it names, so it takes all three.
		rules = append(rules, &devices.Rule{
			Type: devices.CharDevice, Major: int64(unix.Major(uint64(device))), Minor: int64(unix.Minor(uint64(device))), Permissions: "rwm",
		})
	}
	return cgroups.DevicesSetV2(string(g), &cgroups.Resources{Devices: rules})
}

// ownPath returns this process's cgroup, from the top of the hierarchy.
func ownPath() (string, error) {
	var mounted unix.Statfs_t
	if unix.Statfs(mountPoint, &mounted) != nil || mounted.Type != unix.CGROUP2_SUPER_MAGIC {
		return "", errors.New(mountPoint + " is not cgroup v2")
	}
	paths, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	return paths[""], err
}

// isMarkedDelegated looks for what systemd sets on the cgroup of a unit with Delegate=yes.
func (g Group) isMarkedDelegated() bool {
	for _, name := range []string{"user.delegate", "trusted.delegate"} {
		var value [1]byte
		if size, err := unix.Getxattr(string(g), name, value[:]); err == nil && size == 1 && value[0] == '1' {
			return true
		}
	}
	return false
}
