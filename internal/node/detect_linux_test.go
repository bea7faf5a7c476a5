package node

import (
	"testing"
	"testing/fstest"

	"github.com/heddle-sched/heddle/resource"
)

func TestCgroupsConfineTheNode(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"cpu=8,memory=16Gi": {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n", "sys/fs/cgroup/memory.max": "max\n"},
		"cpu=1.5,memory=2Gi": {
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/cpu.max": "150000 100000\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "2147483648\n",
		},
		"cpu=2,memory=1Gi": {
			"proc/self/cgroup":                           "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1073741824\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		size := resource.List{resource.CPU: 8 * resource.Core, resource.Memory: 16 * resource.GiB}
		if confine(size, root, ""); size.String() != want {
			t.Errorf("%s, want %s", size, want)
		}
	}
}
