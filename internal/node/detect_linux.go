package node

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/resource"
)

// machineSize returns the cpu and memory that tasks may use.
func machineSize(tasks cgroup.Group) (resource.List, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	size := resource.List{
		resource.CPU:    resource.Quantity(runtime.NumCPU()) * resource.Core,
		resource.Memory: resource.Quantity(info.Totalram) * resource.Quantity(info.Unit),
	}
	confine(size, os.DirFS("/"), tasks)
	return size, err
}

// confine lowers a size to the limits of the tasks' cgroup, or else of this process's, and of their
// ancestors, as in a container or a service. It reads both versions of cgroups.
func confine(size resource.List, root fs.FS, tasks cgroup.Group) {
	numbers := func(files ...string) (found []resource.Quantity) {
		for _, file := range files {
			text, _ := fs.ReadFile(root, file) // A file that is not there sets no limit.
			for field := range strings.FieldsSeq(string(text)) {
				if number, err := strconv.ParseInt(field, 10, 64); err == nil && number > 0 {
					found = append(found, resource.Quantity(number))
				}
			}
		}
		return found
	}
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	if tasks != "" {
		memberships = []byte("0::" + tasks.Path())
	}
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", fields[1], group) + "/"
			for _, limit := range numbers(dir+"memory.max", dir+"memory.limit_in_bytes") {
				size[resource.Memory] = min(size[resource.Memory], limit)
			}
			if quota := numbers(dir+"cpu.max", dir+"cpu.cfs_quota_us", dir+"cpu.cfs_period_us"); len(quota) == 2 {
				size[resource.CPU] = min(size[resource.CPU], quota[0]*resource.Core/quota[1])
			}
			if group == "/" {
				break
			}
		}
	}
}
