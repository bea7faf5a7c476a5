package scheduler

import (
	"container/heap"
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// timeline is the room that a unit could use, on nodes and under its limits, as running tasks end.
type timeline struct {
	cluster *cluster
	unit    *ask
	// countsOn picks the tasks that are taken to end. The rest never do.
	countsOn endFilter
	// passedOver says that the unit needs a hold even where the end of any one container would make room.
	passedOver bool

	nodes, limits []supply
	// partOfNodes is less than 1 if some nodes that suit the unit were left out.
	partOfNodes float64
	// youngest has the highest serial of each ask on the nodes that have executors.
	youngest map[placement]uint64
	// coming has the releases that are yet to happen, and latest the supplies that gained room in the last step.
	coming releases
	latest []*supply
	at     model.Time
	steps  int
}

type endFilter func(*container, expectedEnd) bool

func anyEnd(*container, expectedEnd) bool           { return true }
func limitedEnd(_ *container, end expectedEnd) bool { return end.limited }

// supply is the room on one node, or under one limit.
type supply struct {
	node     *node
	position int
	// hold is set for a limit, which counts the apps in a queue, or just one user's.
	hold  *limitHold
	queue *queue
	user  config.User

	// ending is the part of room that has come free since the timeline began, other than by preemption.
	room, ending vector
	// smallest is the least of each kind that any container here has.
	smallest vector
	awaited
	// A node is sorted by its rarity, and by the part of the cluster that is idle on it now.
	tier int
	idle float64
}

// coming returns the part of the room that is not idle now.
func (s *supply) coming() vector {
	coming := atLeastZero(s.room)
	coming.LowerTo(&s.ending)
	return coming
}

// awaited sums up the tasks that have ended.
type awaited struct {
	guessed, overrun bool
	// oldest is the lowest serial, or 0.
	oldest uint64
	last   struct {
		at  model.Time
		app model.AppID
	}
}

func (w *awaited) add(other *awaited) {
	w.guessed, w.overrun = w.guessed || other.guessed, w.overrun || other.overrun
	if other.oldest != 0 && (w.oldest == 0 || other.oldest < w.oldest) {
		w.oldest = other.oldest
	}
	if other.last.at > w.last.at || w.last.app == 0 {
		w.last = other.last
	}
}

// release is room that is expected to come free.
type release struct {
	expectedEnd
	supply *supply
	amount *vector
	app    model.AppID
	serial uint64
	marked bool
}

// releases is a heap, since most plans are found after the first few.
type releases []release

func (r releases) Len() int      { return len(r) }
func (r releases) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r releases) Less(i, j int) bool {
	return r[i].at < r[j].at || r[i].at == r[j].at && r[i].serial < r[j].serial
}
func (r *releases) Push(next any) { *r = append(*r, next.(release)) }
func (r *releases) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil // The caller has read it already.
}

// A timeline follows at most so many containers on nodes, and under each limit. It goes past that only
// for nodes that the unit needs. A plan that is far down the line follows fewer.
const mostPlanned, fewestPlanned = 10_000, 256

// nodesToPlanOn returns the nodes that could hold some of the unit's tasks. If those have more than so
// many containers, it returns only the first, and about what part of all they are.
func (k *ask) nodesToPlanOn(nodes []*node, containers int) (chosen []*node, part float64) {
	const margin = 2 // It leaves a plan some choice.
	need, scope := k.need(), k.app.leaf.scope
	short, shortParts := times(&need.total, margin), slices.Clone(need.parts)
	for i := range shortParts {
		shortParts[i].slots *= margin
	}
	suitable, left, listed := 0, containers/(1+len(need.parts)/16), map[*node]bool{}
	mayRepeat := func(n *node) bool { return len(n.askStates) > 1 && !n.held.IsZero() } // See heldNodes.
	chosen = make([]*node, 0, min(len(nodes), left))
	for seen, n := range nodes {
		isOwn := k.isHolder && n.holder() == k // Those come first. To leave one out could break a bound.
		if !isOwn && left <= 0 && short.IsZero() && len(shortParts) == 0 {
			return chosen, float64(len(chosen)*seen) / float64(max(suitable*len(nodes), 1))
		}
		if !n.ready || n.drainsBy(k.outlasts) || k.avoids(n) || !k.app.gang && k.willFill(n) || !n.couldHost(need, scope) || mayRepeat(n) && listed[n] {
			continue
		}
		if mayRepeat(n) {
			listed[n] = true
		}
		suitable++
		room := n.usableWhenEmpty(scope)
		helps := isOwn || left > 0 || vec.KindsOf(&short)&vec.KindsOf(&room) != 0
		for i := len(shortParts) - 1; i >= 0; i-- {
			if p := &shortParts[i]; n.isIn(p.pool) && p.cost.Fits(&room) {
				helps, p.slots = true, p.slots-p.slotsIn(room)
				if p.slots <= 0 {
					ordered.SwapOut(&shortParts, i)
				}
			}
		}
		if helps {
			chosen, short, left = append(chosen, n), atLeastZero(minus(short, &room)), left-1-len(n.containers)
		}
	}
	return chosen, float64(len(chosen)) / float64(max(suitable, 1))
}

// newTimeline begins at the present, and follows about so many containers.
func (cl *cluster) newTimeline(k *ask, nodes []*node, countsOn endFilter, follow int) *timeline {
	tl := &timeline{cluster: cl, unit: k, countsOn: countsOn, at: cl.now, steps: len(nodes) / 4}
	nodes, tl.partOfNodes = k.nodesToPlanOn(nodes, follow)
	containers, unlimited := 0, cl.kinds.Limit(nil)
	tl.nodes = make([]supply, len(nodes))
	for i, n := range nodes {
		tl.nodes[i], containers = supply{node: n, position: i, room: minus(n.usable(k.app.leaf.scope), &n.Claimed)}, containers+len(n.containers)
	}
	tl.steps, tl.coming = tl.steps+len(nodes), make(releases, 0, containers)
	for i := range tl.nodes {
		s := &tl.nodes[i]
		s.smallest = unlimited
		for _, c := range s.node.containers {
			tl.expect(s, c)
		}
	}
	if len(tl.nodes) > 0 {
		tl.addLimits(unlimited)
	}
	heap.Init(&tl.coming)
	return tl
}

func (tl *timeline) addLimits(unlimited vector) {
	k := tl.unit
	for u := k.app.userUsage; u != nil && u.queue.limited; u = u.parent {
		q := u.queue
		if q.Spec.Max.IsSet() {
			tl.limits = append(tl.limits, supply{hold: &q.limitHold, queue: q, room: minus(q.Limit, new(q.usedUnderMax(k)))})
		}
		if len(q.Spec.Users.Max) > 0 || q.Spec.Users.MaxMultiple > 0 && u.AllocatedContainers()+k.need().tasks > 1 {
			tl.limits = append(tl.limits, supply{hold: &u.limitHold, queue: q, user: u.user, room: minus(q.userLimit, u.Allocated())})
		}
	}
	for i := range tl.limits {
		s := &tl.limits[i]
		s.smallest = unlimited
		if s.hold.isForOtherThan(k) { // What comes free under it is the other's.
			s.room.Sub(new(s.hold.kept()))
			continue
		}
		until := tl.steps + max(mostPlanned, 2*k.need().tasks)
		for a := range s.queue.appsWithContainers() {
			tl.steps++
			for j := 0; j < len(a.asks) && s.counts(a); j++ {
				for _, c := range a.asks[j].containers[:max(min(len(a.asks[j].containers), until-tl.steps), 0)] {
					tl.expect(s, c)
				}
			}
		}
	}
}

// counts reports whether an app counts against a limit.
func (s *supply) counts(a *app) bool {
	return s.queue.contains(a.leaf) && (s.user == "" || s.user == a.user)
}

// expect adds the end of a container. An executor is taken to go with the youngest of its tasks.
func (tl *timeline) expect(s *supply, c *container) {
	k, end := c.ask, tl.cluster.endOf(c)
	tl.steps++
	s.smallest.LowerTo(&k.size)
	// The unit does not wait for its own app's master, which ends only after it.
	if !tl.countsOn(c, end) || k.master && k.app == tl.unit.app {
		return
	}
	amount, draws := &k.size, c.draws
	if k.hasExecutor && tl.isYoungestOnItsNode(c) {
		amount, draws = &k.cost, c.allDraws()
	}
	if len(draws) > 0 {
		amount = new(withoutForeign(*amount, draws, tl.unit.app.leaf.scope))
	}
	tl.coming = append(tl.coming, release{end, s, amount, k.app.id, c.id.Serial, c.marked})
}

func (tl *timeline) isYoungestOnItsNode(c *container) bool {
	if tl.youngest[placement{c.ask, c.node}] == 0 {
		if tl.youngest == nil {
			tl.youngest = map[placement]uint64{}
		}
		for _, other := range c.node.containers {
			at := placement{other.ask, c.node}
			tl.youngest[at] = max(tl.youngest[at], other.id.Serial)
		}
	}
	return tl.youngest[placement{c.ask, c.node}] == c.id.Serial
}

func (tl *timeline) isOver() bool { return len(tl.coming) == 0 }

// advance goes on to the next time at which room comes free, if there is one.
func (tl *timeline) advance() bool {
	if tl.isOver() {
		return false
	}
	tl.latest, tl.at = tl.latest[:0], tl.coming[0].at
	for ; !tl.isOver() && tl.coming[0].at == tl.at; heap.Pop(&tl.coming) {
		r := &tl.coming[0]
		tl.latest = append(tl.latest, r.supply)
		s, ended := r.supply, awaited{guessed: !r.limited, overrun: r.overrun, oldest: r.serial}
		ended.last.at, ended.last.app = r.at, r.app
		s.add(&ended)
		s.room.Add(r.amount)
		if !r.marked {
			s.ending.Add(r.amount)
		}
	}
	return true
}

// changed yields all the nodes, or those on which room has just come free. A node may come twice.
func (tl *timeline) changed(all bool) iter.Seq[*supply] {
	return func(yield func(*supply) bool) {
		for i := 0; all && i < len(tl.nodes); i++ {
			if !yield(&tl.nodes[i]) {
				return
			}
		}
		for i := 0; !all && i < len(tl.latest); i++ {
			if s := tl.latest[i]; s.node != nil && !yield(s) {
				return
			}
		}
	}
}

func (tl *timeline) limitsAllow() bool {
	need := &tl.unit.need().total
	return !slices.ContainsFunc(tl.limits, func(s supply) bool { return vec.Lacking(need, &s.room) != 0 })
}
