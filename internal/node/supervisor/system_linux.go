package supervisor

import (
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	// keepsOrphans says that a process whose parent ends becomes the supervisor's child, so that
	// none can leave the task.
	keepsOrphans = true
	pollInterval = 250 * time.Millisecond
	maxGroups    = 65536
)

// executable names this very program, even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error {
	_ = os.WriteFile("/proc/self/comm", []byte("heddle-task"), 0) // Or else top would call it "exe".
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// offerToOOMKiller has the kernel, if the machine runs out of memory, take a task before the agent
// or a supervisor.
func offerToOOMKiller() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0) // It is only a preference.
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, start times still tell processes apart.
	return strings.TrimSpace(string(id))
}

func openNews(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// listProcesses describes every process but those to skip, and says which of those still exist.
func listProcesses(skip map[int]bool) (members []member, skipped []int, err error) {
	all, err := procfs.AllProcs()
	for _, process := range all {
		if skip[process.PID] {
			skipped = append(skipped, process.PID)
		} else if m, err := describe(process); err == nil {
			members = append(members, m)
		}
	}
	return members, skipped, err
}

func inspect(pid int) (member, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return member{}, err
	}
	return describe(process)
}

func describe(process procfs.Proc) (member, error) {
	stat, err := process.Stat()
	return member{
		Process: Process{PID: process.PID, Start: stat.Starttime},
		parent:  stat.PPID,
		group:   stat.PGRP,
		dead:    stat.State == "Z" && stat.NumThreads <= 1, // Other threads may outlive the first.
	}, err
}
