package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
)

const (
	// maxKeptTasks bounds the ended tasks that are kept, and so the time that a start takes.
	maxKeptTasks = 10_000
	// readingTime is how long an ended task is spared the bounds on number and size.
	readingTime = time.Minute
)

// endedTask is a task, and its progress at one moment after its end.
type endedTask struct {
	task *task
	progress
}

// owner tells one user's tasks from another's.
type owner struct {
	user config.User
	// uid stands in where the record names no user.
	uid int
}

func (e endedTask) owner() owner {
	if e.task.User == "" && e.task.Account != nil {
		return owner{uid: e.task.Account.UID}
	}
	return owner{user: e.task.User}
}

// bounds say what is kept of ended tasks.
type bounds struct {
	// Tasks that ended before expired go. Those that ended after fresh stay, past count and bytes,
	// since someone may still be reading.
	expired, fresh time.Time
	count, bytes   int64
}

// cleaning is what is past the bounds. A task whose end the manager has not acknowledged never is.
type cleaning struct {
	// expired lose everything, overCount all but their working directories, and overBytes their output.
	expired, overCount, overBytes []endedTask
}

func (b bounds) plan(ended []endedTask) (c cleaning) {
	var kept []endedTask
	for _, e := range ended {
		if e.acknowledged && e.exit.Time.Before(b.expired) {
			c.expired = append(c.expired, e)
		} else {
			kept = append(kept, e)
		}
	}
	overCount, kept := splitExcess(kept, b.count, func(endedTask) int64 { return 1 })
	overBytes, _ := splitExcess(kept, b.bytes, func(e endedTask) int64 { return e.size })
	// Those that are spared go later. Nobody else's go in their place.
	isSpared := func(e endedTask) bool { return !e.acknowledged || !e.exit.Time.Before(b.fresh) }
	c.overCount, c.overBytes = slices.DeleteFunc(overCount, isSpared), slices.DeleteFunc(overBytes, isSpared)
	return c
}

// splitExcess takes the oldest task of whoever has the most, until the rest are within the limit.
func splitExcess(tasks []endedTask, limit int64, weigh func(endedTask) int64) (excess, rest []endedTask) {
	var total int64
	for _, e := range tasks {
		total += weigh(e)
	}
	if total <= limit {
		return nil, tasks
	}
	// A task's level is what its owner has when it is their oldest.
	slices.SortFunc(tasks, func(a, b endedTask) int { return b.exit.Time.Compare(a.exit.Time) })
	levels, usage := make(map[*task]int64, len(tasks)), map[owner]int64{}
	for _, e := range tasks {
		usage[e.owner()] += weigh(e)
		levels[e.task] = usage[e.owner()]
	}
	slices.SortFunc(tasks, func(a, b endedTask) int {
		return cmp.Or(cmp.Compare(levels[b.task], levels[a.task]), a.exit.Time.Compare(b.exit.Time))
	})
	for _, e := range tasks {
		if total > limit && weigh(e) > 0 {
			excess, total = append(excess, e), total-weigh(e)
		} else {
			rest = append(rest, e)
		}
	}
	return excess, rest
}
