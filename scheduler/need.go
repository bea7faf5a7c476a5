package scheduler

import (
	"fmt"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/policy"
)

// catalogue holds one copy of each thing that asks have in common, so that a verdict on one ask
// stands for all that are like it.
type catalogue struct {
	shapes    map[shapeKey]*shape
	lastShape uint64
	gangs     map[string]*need
}

func newCatalogue() catalogue {
	return catalogue{shapes: map[shapeKey]*shape{}, gangs: map[string]*need{}}
}

type shapeKey struct {
	size, executor vector
	pool           *pool
}

// shape is a size of container, and the nodes that it may go on.
type shape struct {
	shapeKey
	// cost is size and executor: what a container takes on a node where it is the first.
	cost        vector
	kinds       kindSet
	hasExecutor bool
	// alone is the need of one such container.
	alone  need
	serial uint64
	users  int
}

// need is what must be found in one go: a container, or a whole gang.
type need struct {
	parts []part
	// total counts one executor for each part, which is the fewest that there can be.
	total       vector
	tasks       int
	hasExecutor bool
	// feasible is false if the registered nodes could not hold it even when empty.
	feasible bool

	signature string
	users     int
}

type part struct {
	*shape
	count int
}

func (s *Scheduler) useShape(r *request) *shape {
	key := shapeKey{size: r.size, executor: r.executor, pool: s.poolFor(r.group.Selector, r.workload)}
	sh := s.shapes[key]
	if sh == nil {
		s.lastShape++
		sh = &shape{shapeKey: key, cost: plus(key.size, &key.executor), hasExecutor: !key.executor.IsZero(), serial: s.lastShape}
		sh.kinds = kindsOf(&sh.cost)
		s.stockFor(key.pool, sh.kinds)
		sh.alone = need{parts: []part{{sh, 1}}, total: sh.cost, tasks: 1, hasExecutor: sh.hasExecutor}
		sh.alone.feasible = s.isFeasible(&sh.alone)
		s.shapes[key] = sh
		key.pool.shapes++
	}
	sh.users++
	return sh
}

func (s *Scheduler) releaseShape(sh *shape) {
	if sh.users--; sh.users == 0 {
		delete(s.shapes, sh.shapeKey)
		s.releasePool(sh.pool)
	}
}

// trackGang gives a gang its need and its lead when it begins to wait, and drops them after.
func (s *Scheduler) trackGang(a *app) {
	waits := a.entered && a.books.PendingContainers > 0
	if waits == (a.gangNeed != nil) {
		return
	}
	if !waits {
		if a.gangNeed.users--; a.gangNeed.users == 0 {
			delete(s.gangs, a.gangNeed.signature)
		}
		a.gangNeed, a.lead = nil, nil
		return
	}
	n := &need{}
	var signature strings.Builder
	for _, k := range a.asks {
		if k.pending == 0 {
			continue
		}
		if a.lead == nil {
			a.lead = k
		}
		n.parts = append(n.parts, part{k.shape, k.pending})
		n.total.AddTimes(&k.size, k.pending)
		n.total.Add(&k.executor)
		n.tasks, n.hasExecutor = n.tasks+k.pending, n.hasExecutor || k.hasExecutor
		fmt.Fprintf(&signature, "%dx%d ", k.pending, k.serial)
	}
	n.signature = signature.String()
	if a.gangNeed = s.gangs[n.signature]; a.gangNeed == nil {
		n.feasible = s.isFeasible(n)
		a.gangNeed, s.gangs[n.signature] = n, n
	}
	a.gangNeed.users++
}

// isFeasible is exact but for gangs of mixed shapes, where it may say yes to a packing that does
// not exist.
func (s *Scheduler) isFeasible(n *need) bool {
	if !n.total.Fits(&s.registered) {
		return false
	}
	for _, p := range n.parts {
		// A task that is at least as large takes at least one of this one's seats.
		seats := 0
		for _, other := range n.parts {
			if other.pool == p.pool && p.size.Fits(&other.size) && p.executor.Fits(&other.executor) {
				seats += other.count
			}
		}
		for capacity, nodes := range p.pool.sizes {
			if seats -= nodes * p.seatsIn(capacity); seats <= 0 {
				break
			}
		}
		if seats > 0 {
			return false
		}
	}
	return true
}

// seatsIn returns how many containers go into room, with one executor among them.
func (sh *shape) seatsIn(room vector) int {
	if !sh.cost.Fits(&room) {
		return 0
	}
	room.Sub(&sh.executor)
	return timesFits(&sh.size, &room)
}

// resizeCluster follows a change in the nodes: needs become feasible or stop being so, and every
// dominant share moves.
func (s *Scheduler) resizeCluster() {
	s.clusterMoved, s.sharesMoved = false, true
	s.total = policy.PortionOf(&s.inService)
	flipped := false
	retest := func(n *need) {
		feasible := s.isFeasible(n)
		flipped = flipped || feasible != n.feasible
		n.feasible = feasible
	}
	for _, sh := range s.shapes {
		retest(&sh.alone)
	}
	for _, n := range s.gangs {
		retest(n)
	}
	for _, q := range s.root.subtree() {
		if !flipped && !q.appsShare {
			continue
		}
		for a := range q.apps.All() {
			if a.books.PendingContainers > 0 && (flipped || a.books.AllocatedContainers > 0) {
				s.reconsider(a)
			}
		}
	}
}
