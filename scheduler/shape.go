package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// shapeCatalog holds one copy of each thing that asks have in common, so that a verdict on one ask
// stands for all that are like it.
type shapeCatalog struct {
	*env
	cluster *cluster

	byKey     map[shapeKey]*shape
	lastShape uint64
	// least is what smallest returns, or nil if the shapes have changed.
	least *vector
	gangs map[string]*need
	pools map[*pool]*poolUse
}

func newShapeCatalog(cl *cluster) *shapeCatalog {
	return &shapeCatalog{env: cl.env, cluster: cl, byKey: map[shapeKey]*shape{}, gangs: map[string]*need{}, pools: map[*pool]*poolUse{}}
}

type shapeKey struct {
	size, executor vector
	pool           *pool
	// perNode is the most containers of one ask that a node may have, or 0.
	perNode int
}

// shape is a size of container, and the nodes that it may go on.
type shape struct {
	shapeKey
	// cost is size and executor: what a container takes on a node where it is the first.
	cost        vector
	kinds       vec.Set
	hasExecutor bool
	// alone is the need of one such container.
	alone  need
	serial uint64
	users  int
}

// need is what must be found in one go: a container, or a whole gang.
type need struct {
	parts []part
	// total counts one executor for each part, which is the fewest that there can be. No task costs less than smallest.
	total, smallest vector
	tasks           int
	hasExecutor     bool
	// feasible is false if the registered nodes could not hold it even when empty.
	feasible bool

	signature string
	users     int
}

type part struct {
	*shape
	// slots adds to count the other tasks that are at least as large, since each takes one of its slots.
	count, slots int
}

func (sc *shapeCatalog) useShape(r *admission.Request) *shape {
	key := shapeKey{size: r.Size, executor: r.Executor, pool: sc.cluster.index.Pool(r.Group.Selector, r.Workload)}
	if r.Group.TasksPerNode < r.Group.Count {
		key.perNode = r.Group.TasksPerNode
	}
	sh := sc.byKey[key]
	if sh == nil {
		sc.lastShape++
		sh = &shape{shapeKey: key, cost: plus(key.size, &key.executor), hasExecutor: !key.executor.IsZero(), serial: sc.lastShape}
		sh.kinds = vec.KindsOf(&sh.cost)
		key.pool.Expect(sh.kinds)
		sh.alone = need{parts: []part{{sh, 1, 1}}, total: sh.cost, smallest: sh.cost, tasks: 1, hasExecutor: sh.hasExecutor}
		sh.alone.feasible = sc.isFeasible(&sh.alone)
		sc.byKey[key], sc.least = sh, nil
		sc.usePool(key.pool)
	}
	sh.users++
	return sh
}

func (sc *shapeCatalog) releaseShape(sh *shape) {
	sh.users--
	if sh.users == 0 {
		delete(sc.byKey, sh.shapeKey)
		sc.least = nil
		sc.releasePool(sh.pool)
	}
}

// smallest returns the least of each kind that any container in use has.
func (sc *shapeCatalog) smallest() *vector {
	if sc.least == nil {
		sc.least = new(sc.kinds.Limit(nil))
		for key := range sc.byKey {
			sc.least.LowerTo(&key.size)
		}
	}
	return sc.least
}

// poolLinger is how long an unused pool is kept, since building one looks at every node.
const poolLinger = time.Minute

type poolUse struct {
	shapes int
	linger *timer
}

func (sc *shapeCatalog) usePool(p *pool) {
	if sc.pools[p] == nil {
		sc.pools[p] = &poolUse{}
	}
	sc.pools[p].shapes++
	sc.disarm(sc.pools[p].linger)
}

func (sc *shapeCatalog) releasePool(p *pool) {
	use := sc.pools[p]
	use.shapes--
	if use.shapes == 0 {
		sc.arm(&use.linger, sc.now.Add(poolLinger), func() {
			p.Drop()
			delete(sc.pools, p)
		})
	}
}

// trackGang gives a gang its need and its lead when it begins to wait, and drops them after.
func (sc *shapeCatalog) trackGang(a *app) {
	waits := a.entered && a.PendingContainers() > 0
	if waits == (a.gangNeed != nil) {
		return
	}
	if !waits {
		a.gangNeed.users--
		if a.gangNeed.users == 0 {
			delete(sc.gangs, a.gangNeed.signature)
		}
		a.gangNeed, a.lead = nil, nil
		return
	}
	n := &need{smallest: sc.kinds.Limit(nil)}
	var signature strings.Builder
	for _, k := range a.asks {
		if k.pending == 0 {
			continue
		}
		if a.lead == nil {
			a.lead = k
		}
		n.parts = append(n.parts, part{shape: k.shape, count: k.pending})
		n.smallest.LowerTo(&k.cost)
		n.total.AddTimes(&k.size, k.pending)
		n.total.Add(&k.executor)
		n.tasks, n.hasExecutor = n.tasks+k.pending, n.hasExecutor || k.hasExecutor
		fmt.Fprintf(&signature, "%dx%d ", k.pending, k.serial)
	}
	n.signature = signature.String()
	a.gangNeed = sc.gangs[n.signature]
	if a.gangNeed == nil {
		n.countSlots()
		n.feasible = sc.isFeasible(n)
		a.gangNeed, sc.gangs[n.signature] = n, n
	}
	a.gangNeed.users++
}

func (n *need) countSlots() {
	for i := range n.parts {
		p := &n.parts[i]
		for _, other := range n.parts {
			if other.pool == p.pool && p.size.Fits(&other.size) && p.executor.Fits(&other.executor) {
				p.slots += other.count
			}
		}
		if p.perNode > 0 { // Others may use the room that it must leave.
			p.slots = p.count
		}
	}
}

// isFeasible is exact but for gangs of mixed shapes, where it may say yes to a packing that does
// not exist.
func (sc *shapeCatalog) isFeasible(n *need) bool {
	if !n.total.Fits(&sc.cluster.registered) {
		return false
	}
	for _, p := range n.parts {
		placements := p.slots
		for capacity, nodes := range p.pool.Sizes() {
			placements -= nodes * p.slotsIn(capacity)
			if placements <= 0 {
				break
			}
		}
		if placements > 0 {
			return false
		}
	}
	return true
}

// slotsIn returns how many containers go into the room of a node that has none of them.
func (sh *shape) slotsIn(room vector) int {
	if sh.perNode > 0 {
		return min(sh.timesFits(room), sh.perNode)
	}
	return sh.timesFits(room)
}

// countsByNode reports whether an ask of the shape must know how many tasks it has on each node.
func (sh *shape) countsByNode() bool { return sh.hasExecutor || sh.perNode > 0 }

// timesFits returns how many containers go into room, with one executor among them.
func (sh *shape) timesFits(room vector) int {
	if !sh.cost.Fits(&room) {
		return 0
	}
	room.Sub(&sh.executor)
	return vec.TimesFits(&sh.size, &room)
}

// retest follows a change in the nodes, and reports whether any need became feasible or stopped being so.
func (sc *shapeCatalog) retest() (flipped bool) {
	retest := func(n *need) {
		feasible := sc.isFeasible(n)
		flipped = flipped || feasible != n.feasible
		n.feasible = feasible
	}
	for _, sh := range sc.byKey {
		retest(&sh.alone)
	}
	for _, n := range sc.gangs {
		retest(n)
	}
	return flipped
}

func (n *need) fitsAnyOn(host *node, room *vector) bool {
	return slices.ContainsFunc(n.parts, func(p part) bool { return p.cost.Fits(room) && host.isIn(p.pool) })
}

// slotsOn returns an upper bound on the tasks of the need that go into a node's room.
func (n *need) slotsOn(host *node, room vector) (placements int) {
	for _, p := range n.parts {
		if fit := p.slotsIn(room); fit > 0 && host.isIn(p.pool) {
			placements += fit
		}
	}
	return placements
}
