package supervisor

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// idleInterval is how often an idle cgroup is looked at. Its limits do not depend on that.
const idleInterval = time.Second

// confined is the processes of a task that has a cgroup.
type confined struct {
	group  cgroup.Group
	family *family
	clock  cgroup.CPUClock
	// limit is that of its memory, or 0.
	limit   int64
	lastCPU time.Duration
}

// signal also reaches a command that had the right to leave the cgroup, and did.
func (c *confined) signal(signals ...syscall.Signal) (reached int) {
	pids := c.family.members()
	if slices.Contains(signals, syscall.SIGKILL) && c.group.Kill() == nil {
		if c.group.IsPopulated() {
			reached++
		}
	} else {
		pids = append(pids, c.group.Processes()...)
	}
	slices.Sort(pids)
	for _, pid := range slices.Compact(pids) {
		for _, signal := range signals {
			if pid > 0 && syscall.Kill(pid, signal) == nil { // One in another namespace is listed as 0.
				reached++
			}
		}
	}
	return reached
}

// These fail only if the group has gone, and so has no process.
func (c *confined) freeze() { _ = c.group.Freeze() }
func (c *confined) thaw()   { _ = c.group.Thaw() }

func (c *confined) isEmpty() bool { return !c.group.IsPopulated() }

func (c *confined) measure() sample {
	s := sample{cpu: c.clock.Read()}
	s.memory, _ = c.group.Memory()
	s.groups = processGroups(c.group.Processes())
	if s.cpu == c.lastCPU {
		next := time.Now().Add(idleInterval)
		s.isCurrent = func() bool {
			if time.Now().Before(next) {
				return true
			}
			next = time.Now().Add(idleInterval)
			return c.clock.Read() == s.cpu
		}
	}
	c.lastCPU = s.cpu
	return s
}

func processGroups(pids []int) (groups []int) {
	for _, pid := range pids {
		group, err := syscall.Getpgid(pid)
		if err == nil && pid > 0 { // One in another namespace is listed as 0.
			groups = append(groups, group)
		}
	}
	return groups
}

func (c *confined) total(age time.Duration) Usage {
	usage := Usage{CPU: c.clock.Read()}
	if age < briefRun {
		_, cached := c.group.Memory()
		usage.PeakMemory = max(c.group.PeakMemory()-cached, 0)
	}
	return usage
}

// explain says which limit, if any, a task that has failed ran into.
func (c *confined) explain(exit *Exit) {
	killed, atOwnLimit := c.group.OutOfMemory()
	switch processes := c.group.ProcessLimitReached(); {
	case killed && atOwnLimit:
		exit.Outcome, exit.Message, exit.Private = model.OutOfMemory, "it was killed at its memory limit of "+formatMemory(c.limit), false
		exit.Usage.PeakMemory = c.limit
	case killed:
		exit.Outcome, exit.Message, exit.Private = model.OutOfMemory, "it was killed when the memory that it shares with other tasks ran out", false
	case processes > 0 && exit.Message == "":
		exit.Message = fmt.Sprintf("it had run into its limit of %d processes and threads", processes)
	}
}

func (c *confined) close() {
	c.clock.Close()
	_ = c.group.Remove() // The agent tries again, unless the task's directory has been deleted.
}
