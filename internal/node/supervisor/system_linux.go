package supervisor

import (
	"fmt"
	"os"
	"strconv"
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
	// clockTick is the unit of times in /proc.
	clockTick = 10 * time.Millisecond
)

// executable names this very program, even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error {
	_ = os.WriteFile("/proc/self/comm", []byte("heddle-task"), 0) // Or else top would call it "exe".
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// setOOMScore tells the kernel how readily to kill a process if memory runs out. It never lowers it.
func setOOMScore(pid, score int) {
	path := "/proc/" + strconv.Itoa(pid) + "/oom_score_adj"
	text, _ := os.ReadFile(path) // It is only a preference.
	if now, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && now < score {
		_ = os.WriteFile(path, []byte(strconv.Itoa(score)), 0)
	}
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, start times still tell processes apart.
	return strings.TrimSpace(string(id))
}

func openNews(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func listProcesses() (members []member, err error) {
	all, err := procfs.AllProcs()
	for _, process := range all {
		if m, err := describe(process); err == nil {
			members = append(members, m)
		}
	}
	return members, err
}

// listDescendants describes at least these processes and all below them. Where the kernel lists a
// thread's children, its cost follows their number, and not the machine's.
func listDescendants(pids []int) (members []member, err error) {
	if !exists("/proc/thread-self/children") {
		return listProcesses()
	}
	for seen := map[int]bool{}; len(pids) > 0; pids = pids[1:] {
		pid := pids[0]
		if seen[pid] {
			continue
		}
		seen[pid] = true
		m, err := inspect(pid)
		if err != nil {
			continue
		}
		members = append(members, m)
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // It may have ended.
		for _, thread := range threads {
			children, _ := readPIDs(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name())) // As above.
			pids = append(pids, children...)
		}
	}
	return members, nil
}

// listOrphans returns at least those of this process's children that it did not start itself. The
// kernel gives them to the first thread.
func listOrphans() []int {
	self := os.Getpid()
	pids, err := readPIDs("/proc/self/task/" + strconv.Itoa(self) + "/children")
	if err == nil {
		return pids
	}
	all, _ := listProcesses() // The next look may fare better.
	for _, m := range all {
		if m.parent == self {
			pids = append(pids, m.PID)
		}
	}
	return pids
}

func readPIDs(path string) (pids []int, err error) {
	text, err := os.ReadFile(path)
	for field := range strings.FieldsSeq(string(text)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// cpuClock reads the time for which a process has run, at the cost of one system call.
func cpuClock(pid int) (_ time.Duration, ok bool) {
	const scheduledTime = 2 // The clock's id is made as clock_getcpuclockid makes it.
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &now)
	return time.Duration(now.Nano()), err == nil
}

// peakResident returns the largest resident size in some resource usage, in bytes.
func peakResident(usage *syscall.Rusage) int64 { return usage.Maxrss << 10 }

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
		cpu:     time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick,
		pages:   [2]uint64{uint64(stat.VSize), uint64(stat.RSS)},
	}, err
}
