package supervisor

import (
	"math/rand/v2"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A process carries its tag as its soft limit on file locks, which Linux does not enforce. Unlike
// a session, a parent or a variable, that survives all that a daemon does to detach itself.
const (
	tagLimit = unix.RLIMIT_LOCKS
	minTag   = 1 << 52
)

func newTag() tag { return tag(minTag + rand.Uint64N(minTag)) }

// passOnTag gives a tag to the processes that this one starts, until restore.
func passOnTag(t tag) (restore func()) {
	// Under a hard limit they get none, and are found by their session and their parents alone.
	var own unix.Rlimit
	if unix.Getrlimit(tagLimit, &own) != nil || unix.Setrlimit(tagLimit, &unix.Rlimit{Cur: uint64(t), Max: own.Max}) != nil {
		return func() {}
	}
	return func() { _ = unix.Setrlimit(tagLimit, &own) } // It was allowed a moment ago.
}

// labelOf returns the zero value for a process that has gone, or has no tag.
func labelOf(pid int) label {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return label{}
	}
	limits, err := process.Limits()
	if err != nil || limits.FileLocks < minTag || limits.FileLocks >= 2*minTag {
		return label{}
	}
	status, err := process.NewStatus()
	if err != nil {
		return label{}
	}
	return label{tag: tag(limits.FileLocks), uid: int(status.UIDs[0])}
}
