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
	// maxKeptTasks bounds the ended tasks that are kept, and so the time that a start takes.
	maxKeptTasks = 10_000
	// readingTime is how long an ended task is spared the bounds on number and size.
	readingTime = time.Minute
	// minFreeDisk is the least with which the node takes new tasks.
	minFreeDisk = 64 * resource.MiB
)

// keepHouse cleans up after old tasks, and watches the disk, until ctx ends.
func (a *Agent) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(min(housekeepingInterval, max(a.options.Retention, time.Second)))
	defer ticker.Stop()
	for {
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
	for _, t := range a.tasks.evict(bounds{
		expired: now.Add(-a.options.Retention), fresh: now.Add(-readingTime), count: maxKeptTasks, bytes: int64(a.options.TotalLogLimit),
	}) {
		if a.stopping.Err() != nil {
			return // The next agent finds the rest.
		}
		a.discard(t)
	}
}

// discard deletes all of a task that the catalog no longer lists.
func (a *Agent) discard(t *task) {
	if err := t.Scratch.remove(t.Account); err != nil {
		a.log.Warn("a task's working directory could not be removed", "container", t.Container, "dir", t.Scratch, "error", err)
	}
	if err := os.RemoveAll(string(t.dir)); err != nil {
		a.log.Warn("a task's directory could not be removed", "container", t.Container, "error", err)
	}
}

func sizeOf(dir supervisor.Dir) (bytes int64) {
	entries, _ := os.ReadDir(string(dir)) // What cannot be seen is not counted.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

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
