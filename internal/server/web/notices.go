package web

import (
	"slices"
	"sync"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// trouble is what the first page must make plain about a queue, even one that is out of sight.
type trouble string

const (
	starved trouble = "starved"
	overMax trouble = "over-max"
	// holdsMost is for a leaf that looks far less busy by its cpu than it is.
	holdsMost trouble = "holds-most"
)

type notice struct {
	Queue    config.Path   `json:"queue"`
	Trouble  trouble       `json:"trouble"`
	Resource resource.Name `json:"resource"`
	Held     float64       `json:"held"`
	// Limit is its entitlement, its max, or all that the cluster has.
	Limit float64 `json:"limit"`
}

func (b *queueTree) notices(r request) (page[notice], error) {
	var all []notice
	for i := range b.Queues {
		all = b.appendNotices(all, b.byPath[b.Queues[i].Path])
	}
	urgency := func(n notice) int { return slices.Index([]trouble{holdsMost, overMax, starved}, n.Trouble) }
	return listing[notice, notice]{
		name: "notices", size: 5, form: itself[notice],
		orders: map[string]func(x, y notice) int{"": most(urgency)},
		words:  func(n notice) []string { return []string{string(n.Queue), string(n.Trouble), string(n.Resource)} },
	}.page(r, all)
}

func (b *queueTree) appendNotices(all []notice, queue *queueNode) []notice {
	const nearlyAll = 0.9
	toldOfStarving := false
	mayBeHidden := len(b.Queues) > comfortableRows // Otherwise the tag on its row is enough.
	for i, k := range b.positions {
		held, whole := queue.Allocated[k], b.root.Share[k]
		add := func(what trouble, limit float64) {
			all = append(all, notice{queue.Path, what, b.kinds[i], rounded(held), rounded(limit)})
		}
		switch {
		case queue.starved && queue.lacks(k) && !toldOfStarving:
			toldOfStarving = true
			add(starved, queue.Entitlement[k])
		case rounded(held) > rounded(queue.Max[k]) && queue.Max[k] < whole:
			add(overMax, queue.Max[k])
		case mayBeHidden && queue.Leaf && held > 0 && held >= nearlyAll*whole && queue.Allocated[vec.CPU] < b.root.Share[vec.CPU]/2:
			add(holdsMost, whole)
		}
	}
	return all
}

func (q *queueNode) lacks(k int) bool { return q.Pending[k] > 0 && q.Allocated[k] < q.Entitlement[k] }

// starvation tells which leaves are starved now, from totals that say only for how long they have been.
type starvation struct {
	mu   sync.Mutex
	last *queueTree
}

// mark must be given a tree before it is shared.
func (s *starvation) mark(b *queueTree) *queueTree {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.last = b
	}
	for path, queue := range b.byPath {
		if before := s.last.byPath[path]; before != nil && queue.Leaf && slices.ContainsFunc(b.positions, queue.lacks) {
			queue.starved = queue.StarvedSeconds > before.StarvedSeconds || b.At <= s.last.At && before.starved
		}
	}
	if b.At > s.last.At {
		s.last = b
	}
	return b
}
