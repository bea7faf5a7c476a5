package manager

import (
	"maps"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics/exporter"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// overLogGap is the least time between two lines in the log about one user and bound.
const overLogGap = 10 * time.Minute

// AppMemory returns how many bytes the apps, finished or not, took up after the latest turn.
func (m *Manager) AppMemory() int64 { return m.appMemory.Load() }

// checkRoom refuses to keep more for a user who would then hold more than is free. One user so gets
// half of the bound and the next a quarter, and those who hold little are the last to be refused.
func (m *Manager) checkRoom(user config.User, more int) error {
	held, free := m.recorder.LiveMemoryOf(user), max(m.options.AppMemory-m.recorder.LiveMemory(), 0)
	if more <= 0 || held+more <= free-more {
		return nil
	}
	if m.noteOver(user, exporter.LiveMemory, held) {
		m.log.Warn("refusing the new work of a user who has used up their part of --app-memory", "user", user, "bytes", held, "free_bytes", free)
	}
	return model.Refuse(model.Exhausted, "",
		"the unfinished apps and idempotency keys of %s take up %.1f MiB of the server's memory, and this needs %.1f more; "+
			"a user may hold no more than is left of --app-memory, which is %.1f MiB: wait for some apps to finish, or kill some",
		user, mebibytes(held), mebibytes(more), mebibytes(free))
}

func mebibytes(bytes int) float64 { return float64(bytes) / (1 << 20) }

type overKey struct {
	user config.User
	use  exporter.MemoryUse
}

// noteOver shows in the metrics that a user has met a bound, and reports whether it is time to log that.
func (m *Manager) noteOver(user config.User, use exporter.MemoryUse, bytes int) bool {
	if m.core.Config().Metrics.PerUser {
		m.options.Metrics.UserOverMemory(string(user), use, bytes)
	}
	if m.now.Sub(m.overSwept) >= overLogGap {
		maps.DeleteFunc(m.overLogged, func(_ overKey, at model.Time) bool { return m.now.Sub(at) >= overLogGap })
		m.overSwept = m.now
	}
	if _, recent := m.overLogged[overKey{user, use}]; recent {
		return false
	}
	m.overLogged[overKey{user, use}] = m.now
	return true
}
