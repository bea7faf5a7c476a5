// Package cgroup confines a node's tasks with cgroup v2. It works only inside a subtree that has been
// delegated to the agent:
//
//	heddle-agent/                 the processes that were there, since a cgroup with children may have none
//	tasks/                        limited to what the node offers
//	tasks/TASK/                   one task
//	tasks/executor-HASH/TASK/     tasks that share an executor's overhead
//
// The agent makes the groups, through a Tree. A supervisor runs a task in its Group, and needs no Tree.
package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Group is the directory of a cgroup. One that has been removed reads as empty.
type Group string

func (g Group) parent() Group           { return Group(filepath.Dir(string(g))) }
func (g Group) child(name string) Group { return Group(g.path(name)) }
func (g Group) name() string            { return filepath.Base(string(g)) }
func (g Group) path(file string) string { return filepath.Join(string(g), file) }

// Add moves a process into the group.
func (g Group) Add(pid int) error { return g.write("cgroup.procs", strconv.Itoa(pid)) }

// Kill sends SIGKILL to every process, also to those that are being forked.
func (g Group) Kill() error { return g.write("cgroup.kill", "1") }

// Freeze stops every process in a way that none can see or undo. They can still be killed.
func (g Group) Freeze() error { return g.write("cgroup.freeze", "1") }

// Thaw undoes Freeze.
func (g Group) Thaw() error { return g.write("cgroup.freeze", "0") }

// IsPopulated reports whether any process is left.
func (g Group) IsPopulated() bool { return g.counters("cgroup.events")["populated"] > 0 }

// Memory returns the bytes that the kernel cannot take back, and those of cached files, which it can.
func (g Group) Memory() (held, cached int64) {
	stat := g.counters("memory.stat")
	return stat["anon"] + stat["shmem"], stat["file"] - stat["shmem"]
}

// PeakMemory includes cached files. It is 0 before Linux 5.19.
func (g Group) PeakMemory() int64 { return g.number("memory.peak") }

// OutOfMemory reports whether the kernel has killed any process for lack of memory, and whether
// the group has run into its own limit.
func (g Group) OutOfMemory() (killed, atOwnLimit bool) {
	events := g.counters("memory.events")
	return events["oom_kill"] > 0, events["oom"] > 0
}

// ProcessLimitReached returns the limit if a fork has been refused, and otherwise 0.
func (g Group) ProcessLimitReached() int64 {
	if g.counters("pids.events")["max"] == 0 {
		return 0
	}
	return g.number("pids.max")
}

// CPUClock reads the cpu time of a group's processes, ended ones included, with one system call. It is
// safe for concurrent use.
type CPUClock struct{ stat *os.File }

// OpenCPUClock returns one that the caller closes.
func (g Group) OpenCPUClock() (CPUClock, error) {
	stat, err := os.Open(g.path("cpu.stat"))
	return CPUClock{stat}, err
}

// Read returns 0 if the group has gone.
func (c CPUClock) Read() time.Duration {
	var text [1024]byte
	count, _ := c.stat.ReadAt(text[:], 0) // It always ends in io.EOF.
	return time.Duration(parseCounters(string(text[:count]))["usage_usec"]) * time.Microsecond
}

// Close makes Read return 0.
func (c CPUClock) Close() { _ = c.stat.Close() } // Nothing was written to it.

func (g Group) counters(file string) map[string]int64 {
	text, _ := g.read(file) // A group that has gone counts nothing.
	return parseCounters(text)
}

func parseCounters(text string) map[string]int64 {
	counters := map[string]int64{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		counters[name], _ = strconv.ParseInt(value, 10, 64) // The kernel wrote it.
	}
	return counters
}

// number returns 0 for "max", and for a file that is not there.
func (g Group) number(file string) int64 {
	text, _ := g.read(file)
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value
}

// create makes the group unless it exists.
func (g Group) create() error {
	if err := os.Mkdir(string(g), 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
