package supervisor

import (
	"bytes"
	"fmt"
	"io"
	"math"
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

// setOOMScore tells the kernel how readily to kill a process if memory runs out.
func setOOMScore(pid, score int) {
	if fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Write(fd, []byte(strconv.Itoa(score))) // It is only a preference.
		_ = unix.Close(fd)
	}
}

func ownOOMScore() int {
	text, _ := os.ReadFile("/proc/self/oom_score_adj") // Without it, it is taken to be the default.
	score, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return score
}

// advertiseMemory sets the limit on resident size. Linux does not enforce it, but programs such as
// Dask size themselves by it, and look for no cgroup but the top one.
func advertiseMemory(pid int, bytes int64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_RSS, &unix.Rlimit{Cur: uint64(bytes), Max: uint64(bytes)}, nil) // It is only advice.
}

// listChildren returns those of a process's first thread.
func listChildren(pid int) []int {
	file, err := openPlain(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid), unix.O_RDONLY)
	if err != nil { // It has ended.
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(file) // As above.
	return parsePIDs(string(text))
}

// forkInto has a process begin its life in a cgroup.
func forkInto(group *os.File, attributes *syscall.SysProcAttr) {
	attributes.UseCgroupFD, attributes.CgroupFD = true, int(group.Fd())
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
			children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name())) // As above.
			pids = append(pids, parsePIDs(string(children))...)
		}
	}
	return members, nil
}

// orphanList lists at least those of this process's children that it did not start itself.
type orphanList struct {
	// file has the children of the first thread, to which the kernel gives them. Some kernels lack it.
	file *os.File
	text bytes.Buffer
}

func newOrphanList() *orphanList {
	file, _ := os.Open(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid())) // It lasts as long as the process.
	return &orphanList{file: file}
}

func (l *orphanList) read() (pids []int) {
	l.text.Reset()
	if _, err := l.text.ReadFrom(io.NewSectionReader(l.file, 0, math.MaxInt32)); err == nil {
		return parsePIDs(l.text.String())
	}
	all, _ := listProcesses() // The next look may fare better.
	for _, m := range all {
		if m.parent == os.Getpid() {
			pids = append(pids, m.PID)
		}
	}
	return pids
}

func parsePIDs(text string) (pids []int) {
	for field := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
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
