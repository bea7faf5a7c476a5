package supervisor

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// keepsOrphans is false because macOS gives every orphan to launchd. One that leaves the
	// process group, and loses its parent before it has been seen, is lost to the task.
	keepsOrphans = false
	pollInterval = time.Second
	maxGroups    = 16

	zombie = 5 // SZOMB
)

func executable() (string, error) { return os.Executable() }
func adoptOrphans() error         { return nil }

// Only Linux has these means to limit a task.
func setOOMScore(int, int)                    {}
func ownOOMScore() int                        { return 0 }
func advertiseMemory(int, int64)              {}
func listChildren(int) []int                  { return nil }
func forkInto(*os.File, *syscall.SysProcAttr) {}

type orphanList struct{}

func newOrphanList() *orphanList { return nil }
func (*orphanList) read() []int  { return nil }

// Without cgo, macOS tells a process's cpu time only to its parent, when it has ended.
func cpuClock(int) (_ time.Duration, ok bool) { return 0, false }

// peakResident returns the largest resident size in some resource usage, in bytes.
func peakResident(usage *syscall.Rusage) int64 { return usage.Maxrss }

// With no orphans to tell apart, a process needs no tag.
func newTag() tag                    { return 0 }
func passOnTag(tag) (restore func()) { return func() {} }
func labelOf(int) label              { return label{} }

// findLocalProgram finds none, so every task starts by way of becomeTask.
func findLocalProgram(*Spec) string { return "" }

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // Without it, start times still tell processes apart.
	return id
}

// openNews returns a file whose reads block, since kqueue does not report the end of a named pipe.
func openNews(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		_ = syscall.Close(fd) // Nothing was written to it.
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func listProcesses() (members []member, err error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		members = append(members, describe(&all[i]))
	}
	return members, err
}

// listDescendants describes every process, since one call does that.
func listDescendants([]int) ([]member, error) { return listProcesses() }

func inspect(pid int) (member, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return member{}, err
	}
	return describe(info), nil
}

func describe(info *unix.KinfoProc) member {
	return member{
		Process: Process{PID: int(info.Proc.P_pid), Start: uint64(info.Proc.P_starttime.Nano())},
		parent:  int(info.Eproc.Ppid),
		group:   int(info.Eproc.Pgid),
		dead:    info.Proc.P_stat == zombie,
	}
}

// memoryOf returns the processes' resident memory. Without cgo, only ps can tell.
func memoryOf(members []member, _ int64) (total int64) {
	if len(members) == 0 {
		return 0
	}
	pids := make([]string, len(members))
	for i, m := range members {
		pids[i] = strconv.Itoa(m.PID)
	}
	listing, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", strings.Join(pids, ",")).Output() // It fails if all have ended.
	for field := range strings.FieldsSeq(string(listing)) {
		if kibibytes, err := strconv.ParseInt(field, 10, 64); err == nil {
			total += kibibytes << 10
		}
	}
	return total
}
