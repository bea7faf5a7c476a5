package supervisor

import (
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
)

// memoryOf returns the memory that the processes hold and the kernel cannot take back, which
// leaves out mapped files. Under the limit it may count pages that they share more than once,
// since it is costly to find out.
func memoryOf(members []member, limit int64) int64 {
	var apart, largest int64
	statuses := map[int]procfs.ProcStatus{}
	for _, m := range members {
		if process, err := procfs.NewProc(m.PID); err == nil {
			status, _ := process.NewStatus() // One that has ended holds nothing.
			statuses[m.PID] = status
			apart, largest = apart+resident(&status), max(largest, resident(&status))
		}
	}
	if apart <= limit {
		return apart
	}
	var together int64
	for pid, status := range statuses {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // A process may forbid it.
		together += proportionalShare(string(rollup), &status)
	}
	return max(together, largest)
}

func resident(status *procfs.ProcStatus) int64 { return int64(status.RssAnon + status.RssShmem) }

// proportionalShare returns a process's share of the anonymous and shared memory that it maps.
// The library reads only Pss, which includes mapped files.
func proportionalShare(rollup string, status *procfs.ProcStatus) int64 {
	sizes := map[string]int64{}
	for line := range strings.Lines(rollup) {
		var name string
		var kibibytes int64
		if _, err := fmt.Sscanf(line, "%s %d kB", &name, &kibibytes); err == nil {
			sizes[strings.TrimSuffix(name, ":")] = kibibytes << 10
		}
	}
	if anonymous, ok := sizes["Pss_Anon"]; ok {
		return anonymous + sizes["Pss_Shmem"]
	}
	if all, ok := sizes["Pss"]; ok { // Linux before 5.3 does not split it, so this is the least that it can be.
		return max(all-int64(status.RssFile), 0)
	}
	return resident(status)
}
