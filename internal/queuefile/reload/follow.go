package reload

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	// pollInterval is the time between two readings of a file that is changing.
	pollInterval = 100 * time.Millisecond
	// A changed file must stay the same for one of these: the long one if it may be only a part.
	shortQuietTime = 200 * time.Millisecond
	longQuietTime  = 3 * time.Second
	// closeWait is how long a reload that was asked for waits for a writer to close the file.
	closeWait = 2 * time.Second
	// openWarningTime is how long a changed file may stay open before that is reported. It is still
	// applied when it is closed.
	openWarningTime = 30 * time.Second
	// retryInterval is how often a file is tried again that only the cluster's state keeps out.
	retryInterval = 2 * time.Second
)

// Follow looks at the file whenever changed is signalled, and applies it once it has stopped
// changing. It returns when ctx ends.
func (r *Reloader) Follow(ctx context.Context, changed <-chan struct{}) {
	retry := time.NewTicker(retryInterval)
	defer retry.Stop()
	for {
		select {
		case <-retry.C:
			r.retry(ctx)
		case <-changed:
			for c := new(candidate); !r.check(ctx, c); {
				if !sleep.For(ctx, pollInterval) {
					return
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// retry applies a blocked file if it now can, unless it has changed or another config has been applied since.
func (r *Reloader) retry(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocked == nil || r.blocked != r.decided || !r.Status().GetRefused() || !r.read().same(r.blocked) {
		return
	}
	err := r.decide(ctx, r.blocked, heddlev1.ConfigSource_CONFIG_SOURCE_WATCH, "")
	if _, refused := errors.AsType[*RefusedError](err); err != nil && !refused && ctx.Err() == nil {
		r.Logger.Error("the queue file could not be applied", "path", r.Path, "error", err)
	}
}

// candidate is a content of the file, and since when it has had it.
type candidate struct {
	*reading
	since time.Time
	// quietTime is for how long it must, once that is known.
	quietTime time.Duration
}

// check reads the file once more, and reports whether there is nothing left to wait for.
func (r *Reloader) check(ctx context.Context, c *candidate) (done bool) {
	const source = heddlev1.ConfigSource_CONFIG_SOURCE_WATCH
	r.mu.Lock()
	defer r.mu.Unlock()
	if next := r.read(); c.reading == nil || !next.same(c.reading) {
		*c = candidate{reading: next, since: time.Now()}
	}
	stable := time.Since(c.since)
	switch {
	case c.same(r.decided):
		return !c.Open
	case r.isHandled(c.reading) && !r.Status().GetRefused():
		return !c.Open
	case c.Open:
		if stable >= openWarningTime {
			_ = r.refuse(c.reading, source, stillOpen(r.Path)) // The status and the log have it.
		}
		return false
	case stable < shortQuietTime:
		return false
	}
	if c.quietTime == 0 {
		c.parse(r.Path)
		c.quietTime = shortQuietTime
		if r.looksPartial(c.reading) {
			c.quietTime = longQuietTime
		}
	}
	if stable < c.quietTime {
		return false
	}
	if problems := r.cutShort(c.reading); problems != nil {
		_ = r.refuse(c.reading, source, problems) // The status and the log have it.
	} else if err := r.decide(ctx, c.reading, source, ""); err != nil && r.decided != c.reading {
		r.Logger.Error("the queue file could not be applied", "path", r.Path, "error", err)
	}
	return true
}

// looksPartial reports whether a parsed reading may be a step on the way to another. Most prefixes
// of a queue file are valid queue files, and a writer may close the file between its parts.
func (r *Reloader) looksPartial(next *reading) bool {
	switch {
	case next.err != nil: // It may be about to be made again.
		return true
	case next.config == nil || r.isHandled(next):
		return false
	}
	shorter := len(next.Data) < len(r.handled.data)
	return shorter && (bytes.HasPrefix(r.handled.data, next.Data) || !endsLine(next.Data)) ||
		len(effective.Diff(r.inForce, next.config).Removed) > 0
}

// cutShort refuses what a writer that died, or ran out of disk, is much likelier to leave than a
// person is to mean. No wait would make it whole.
func (r *Reloader) cutShort(next *reading) config.Problems {
	if next.config == nil || r.isHandled(next) {
		return nil
	}
	rest, isPrefix := bytes.CutPrefix(textfile.Decode(r.handled.data), textfile.Decode(next.Data))
	changes := effective.Diff(r.inForce, next.config)
	var sign string
	switch {
	case changes.IsEmpty():
		return nil
	case isPrefix && !endsLine(next.Data) && bytes.IndexAny(rest, "\r\n") != 0:
		sign = "it is the start of the file in force, and stops in the middle of a line"
	case isPrefix && removesEveryLeaf(r.inForce, changes):
		sign = "it is the start of the file in force, and has none of its leaf queues"
	case len(changes.Removed) > 0 && namesNoQueue(next.config):
		sign = "it names no queues"
	default:
		return nil
	}
	return config.Problems{{
		File:    r.Path,
		Message: "the file looks cut short: " + sign,
		Remedy:  `write it in full, or apply it as it is with "heddle config reload"`,
	}}
}

func endsLine(data []byte) bool { return bytes.HasSuffix(textfile.Decode(data), []byte("\n")) }

func removesEveryLeaf(cfg *config.Config, changes effective.Changes) bool {
	removed := make(map[config.Path]bool, len(changes.Removed))
	for _, path := range changes.Removed {
		removed[path] = true
	}
	for queue := range cfg.Queues() {
		if len(queue.Children) == 0 && !removed[queue.Path] {
			return false
		}
	}
	return true
}

func namesNoQueue(cfg *config.Config) bool {
	children := cfg.Root.Children
	return len(children) == 1 && children[0].Path == config.DefaultLeaf && children[0].Line == 0
}

func stillOpen(path string) config.Problems {
	return config.Problems{{
		File:    path,
		Message: "the file is still open for writing, and may not be complete",
		Remedy:  "close it, or write it under another name and rename it",
	}}
}
