package usage

import (
	"context"
	"log/slog"
	"time"

	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	// DefaultAge is two years, with a leap day.
	DefaultAge = 731 * 24 * time.Hour

	compactEvery = 15 * time.Minute
	// maxReports bounds the work and the memory that reports take at once.
	maxReports = 2
)

// Store is where the records are.
type Store interface {
	store.Reader
	Commit(ctx context.Context, changes []store.Change) error
}

// Options are all required.
type Options struct {
	Store Store
	// Age is how long usage is kept.
	Age time.Duration
	// Flush has all usage until now stored.
	Flush func(context.Context) error
	// Now reads the clock that the usage is counted on.
	Now    func() time.Time
	Logger *slog.Logger
}

// History is the usage of one cluster, during one term of its leader. It is safe for concurrent use.
type History struct {
	options Options
	// room is how many bytes the segments of each grain may take up.
	room [grains]int
	// reports holds a token for each that is under way.
	reports chan struct{}
}

// New returns the history that is in a store. Its segments stay within 352 MiB, which leaves room
// for the apps in etcd's default quota of 2 GiB.
func New(options Options) *History {
	return &History{options: options, room: [grains]int{hourly: 32 << 20, daily: 256 << 20, monthly: 64 << 20}, reports: make(chan struct{}, maxReports)}
}

// Run compacts the history from time to time, until ctx ends.
func (h *History) Run(ctx context.Context) {
	// The first comes early, or a server that is often restarted would never get to it.
	for pause := time.Minute; sleep.For(ctx, pause); pause = compactEvery {
		if err := h.Compact(ctx); err != nil && ctx.Err() == nil {
			h.options.Logger.Error("the usage history could not be compacted", "error", err)
		}
	}
}
