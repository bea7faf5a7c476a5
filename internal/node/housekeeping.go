package node

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/resource"
)

const (
	housekeepingInterval = 10 * time.Second
	// minFreeDisk is the least with which the node takes new tasks.
	minFreeDisk = 64 * resource.MiB
)

// runHousekeeping cleans up after old tasks, and watches the disk, until ctx ends.
func (a *Agent) runHousekeeping(ctx context.Context) {
	ticker := time.NewTicker(min(housekeepingInterval, max(a.options.Retention, time.Second)))
	defer ticker.Stop()
	for {
		a.spares.removeAll()
		a.clean(time.Now())
		a.node.SetHealth(diskProblem(a.tasksDir()))
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (a *Agent) clean(now time.Time) {
	a.cleanWithin(bounds{
		expired: now.Add(-a.options.Retention), fresh: now.Add(-readingTime), count: maxKeptTasks, bytes: int64(a.options.TotalLogLimit),
	})
}

// cleanWithin stops when the agent does. The next agent finds the rest.
func (a *Agent) cleanWithin(b bounds) {
	plan := b.plan(a.tasks.ended())
	for _, e := range plan.overBytes {
		if err := e.task.dir.RemoveOutput(); err != nil {
			a.log.Warn("a task's output could not be removed", "container", e.task.Container, "error", err)
		}
		size := sizeOf(e.task.dir)
		a.tasks.update(e.task, func(p *progress) { p.size = size })
	}
	for _, e := range plan.overCount {
		if a.stopping.Err() == nil && a.tasks.forget(e.task) {
			a.keepScratch(e.task, e.exit.Time)
			a.removeTaskDir(e.task)
		}
	}
	for _, e := range plan.expired {
		if a.stopping.Err() == nil && a.tasks.forget(e.task) {
			a.removeScratch(e.task.Scratch, e.task.Account)
			a.removeTaskDir(e.task)
		}
	}
	a.removeKeptScratch(b.expired)
}

// discard deletes a task that the catalog no longer lists, but for its working directory.
func (a *Agent) discard(t *task) {
	a.keepScratch(t, time.Now())
	a.removeTaskDir(t)
}

func (a *Agent) removeTaskDir(t *task) {
	if err := os.RemoveAll(string(t.dir)); err != nil {
		a.log.Warn("a task's directory could not be removed", "container", t.Container, "error", err)
	}
}

func (a *Agent) removeScratch(s scratch, owner *supervisor.Account) {
	if err := s.remove(owner); err != nil {
		a.log.Warn("a task's working directory could not be removed", "dir", s, "error", err)
	}
}

func sizeOf(dir supervisor.Dir) int64 { return dir.OutputSize() }

func diskProblem(dir string) string {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return fmt.Sprintf("its directory %s cannot be used: %v", dir, err)
	}
	if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < uint64(minFreeDisk) {
		return fmt.Sprintf("the disk that holds %s has under %s free", dir, resource.FormatQuantity(resource.Memory, minFreeDisk))
	}
	return ""
}
