package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

const (
	// The totals are sampled every quickStep, or every slowStep once they have manyRecords, since a
	// copy of them costs the scheduling loop in proportion.
	quickStep   = 2 * time.Second
	slowStep    = 10 * time.Second
	manyRecords = 2000
)

// history is the last hour of the totals, in a bounded space: finely for the queues nearest root, and
// coarsely for the rest.
type history struct {
	mu sync.Mutex
	// series go from the finest to the widest.
	series []*series
}

// series is frames, oldest first, that are at least step apart and go back for span.
type series struct {
	step, span time.Duration
	// readings bounds those in one frame.
	readings int
	frames   []*frame
}

func newHistory() *history {
	return &history{series: []*series{
		{step: quickStep, span: 5 * time.Minute, readings: 768},
		{step: slowStep, span: time.Hour, readings: 768},
		{step: time.Minute, span: time.Hour, readings: 32 << 10},
	}}
}

// frame is some queues at one instant. It never changes.
type frame struct {
	at    time.Time
	kinds []resource.Name
	// paths are sorted, and readings has one for each kind of each.
	paths    []config.Path
	readings []reading
}

type reading struct{ allocated, pending, share float32 }

func (f *frame) read(path config.Path, kind resource.Name) (reading, bool) {
	i, found := slices.BinarySearch(f.paths, path)
	if k := slices.Index(f.kinds, kind); found && k >= 0 {
		return f.readings[i*len(f.kinds)+k], true
	}
	return reading{}, found
}

// sample records the totals, if there are any to be had, and returns when to do so again.
func (d *Dashboard) sample(ctx context.Context) time.Duration {
	state := d.options.ServerState()
	if state.Role != Leading {
		return quickStep
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	view, err := state.Term.Manager.LazyView(ctx)
	if err != nil {
		return quickStep // The chart shows a gap.
	}
	b := newQueueTree(view)
	d.history.record(time.Now(), b)
	if len(b.Queues)+len(b.Users) >= manyRecords {
		return slowStep
	}
	return quickStep
}

func (h *history) record(now time.Time, b *queueTree) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.series {
		var last *frame
		if len(t.frames) > 0 {
			last = t.frames[len(t.frames)-1]
		}
		if last != nil && now.Sub(last.at) < t.step {
			continue
		}
		t.frames = slices.DeleteFunc(t.frames, func(f *frame) bool { return now.Sub(f.at) > t.span })
		t.frames = append(t.frames, newFrame(now, b, t.readings/len(b.kinds), last))
	}
}

// newFrame records up to most queues, a level at a time from root.
func newFrame(now time.Time, b *queueTree, most int, last *frame) *frame {
	var queues []*queueNode
	for level := []*queueNode{b.root}; len(level) > 0 && len(queues) < most; level = below(level) {
		queues = append(queues, level[:min(len(level), most-len(queues))]...)
	}
	slices.SortFunc(queues, func(x, y *queueNode) int { return cmp.Compare(x.Path, y.Path) })
	f := &frame{at: now, kinds: b.kinds, paths: make([]config.Path, len(queues)), readings: make([]reading, 0, len(queues)*len(b.kinds))}
	for i, queue := range queues {
		f.paths[i] = queue.Path
		for _, k := range b.positions {
			f.readings = append(f.readings, reading{float32(queue.Allocated[k]), float32(queue.Pending[k]), float32(queue.Share[k])})
		}
	}
	if last != nil && slices.Equal(f.paths, last.paths) {
		f.paths = last.paths
	}
	return f
}

// frames returns those of the last span that have a queue, from the finest series that goes back far
// enough, and the time that there should be between two of them.
func (h *history) frames(now time.Time, path config.Path, span time.Duration) (best []*frame, step time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	step = slowStep
	for _, t := range h.series {
		frames := slices.DeleteFunc(slices.Clone(t.frames), func(f *frame) bool {
			_, found := slices.BinarySearch(f.paths, path)
			return !found || now.Sub(f.at) > span
		})
		if len(frames) > 0 && (len(best) == 0 || best[0].at.Sub(frames[0].at) > t.step) {
			best, step = frames, max(t.step, slowStep)
		}
	}
	return best, step
}
