package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// The totals are sampled every quickStep, or every slowStep once they have manyRecords, since a
	// copy of them costs the scheduling loop in proportion.
	quickStep   = 2 * time.Second
	slowStep    = 10 * time.Second
	manyRecords = 2000
)

// history is the last hour of the totals, in a bounded space: finely for the busiest queues, and
// coarsely for the rest.
type history struct {
	mu sync.Mutex
	// series go from the finest to the widest.
	series []*series
	// changed is when a sample last showed a change in the cluster, and seen the totals in that sample.
	changed time.Time
	seen    *model.Totals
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

func (f *frame) read(queue lineage, kind resource.Name) (reading, bool) {
	i, found := slices.BinarySearch(f.paths, queue.at(f.at))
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
	b := d.starvation.mark(newQueueTree(view))
	d.history.record(time.Now(), b)
	if len(b.Queues)+len(b.Users) >= manyRecords {
		return slowStep
	}
	return quickStep
}

func (h *history) record(now time.Time, b *queueTree) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen != b.Totals {
		h.changed, h.seen = now, b.Totals
	}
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

// newFrame records some queues: the busiest, and of the idle ones those nearest root.
func newFrame(now time.Time, b *queueTree, room int, last *frame) *frame {
	queues := subtree(b.root)
	if len(queues) > room {
		queues = byUse(queues, b.dominant)[:room]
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
func (h *history) frames(now time.Time, queue lineage, span time.Duration) (best []*frame, step time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	step = slowStep
	var covered time.Duration
	for _, t := range h.series {
		frames := slices.DeleteFunc(slices.Clone(t.frames), func(f *frame) bool {
			_, found := f.read(queue, resource.CPU)
			return !found || now.Sub(f.at) > span
		})
		// A queue that is busy only at times has holes in the finer series.
		if covers := coverage(frames, max(t.step, slowStep)); len(frames) > 0 && (len(best) == 0 || covers-covered > t.step) {
			best, step, covered = frames, max(t.step, slowStep), covers
		}
	}
	return best, step
}

// coverage is the time that frames span, less their gaps.
func coverage(frames []*frame, step time.Duration) (covered time.Duration) {
	for i := 1; i < len(frames); i++ {
		if between := frames[i].at.Sub(frames[i-1].at); between <= 2*step {
			covered += between
		}
	}
	return covered
}
