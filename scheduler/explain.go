package scheduler

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// explainer says why work waits. It may try placements and settings on the live state, and takes
// them all back.
type explainer struct {
	*env
	cluster  *cluster
	tree     *queueTree
	backlog  *backlog
	promises *promiseSet
	marks    *markSet
	placer   *placer
	apps     *appSet
	holds    *holdPlanner
}

// listedRivals is how many of the apps ahead an explanation names.
const listedRivals = 5

// Explain says why an app waits, and what would let it go on.
func (s *Scheduler) Explain(id model.AppID) (model.Explanation, error) {
	a, err := s.apps.findApp(id)
	if err != nil {
		return model.Explanation{}, err
	}
	defer s.explainer.lookOnly()()
	e := s.explainer.explain(a, s.explainer.obstacleOf(a, nil))
	e.App = id
	return e, nil
}

// DryRun is Submit and then Explain, with no effect.
func (s *Scheduler) DryRun(caller model.Caller, job *model.Job, ended ...model.EndedApp) (model.Explanation, error) {
	checked, after, err := s.apps.check(caller, job, ended)
	if err != nil {
		return model.Explanation{}, err
	}
	defer s.explainer.lookOnly()()
	var strangers []*queue
	for q := range s.tree.open(checked.Target).upwards() {
		if q.userUsage(caller.User) == nil {
			strangers = append(strangers, q)
		}
	}
	a := s.apps.build(caller.User, job, checked, after)
	s.backlog.refresh()
	warnings := s.explainer.warningsFor(a.asks, checked.Requests)

	// What would still wait, once placement had done all that it could?
	first := s.placer.simulate(new(mostSimulated), func() bool { return a.PendingContainers() == 0 })
	s.holds.simulateBackfill(a, first)
	unlist := first.list(s.now, s.apps.lastSerial)
	e := s.explainer.explain(a, s.explainer.obstacleOf(a, nil))
	unlist()
	s.placer.takeBack(first)
	e.Warnings = warnings

	s.apps.withdraw(a)
	for _, q := range strangers {
		s.tree.forget([]*userUsage{q.userUsage(caller.User)})
	}
	s.tree.closeUnused(checked.Target)
	return e, nil
}

// lookOnly refreshes the state for a query. The function that it returns refreshes it again after any
// trial that the query made, and sees that no cycle comes of it.
func (ex *explainer) lookOnly() (done func()) {
	ex.backlog.refresh()
	before := ex.cycleTransient
	return func() {
		ex.backlog.refresh()
		ex.cycleTransient = before
	}
}

func (ex *explainer) explain(a *app, o obstacle) model.Explanation {
	e := model.Explanation{Queue: a.leaf.path(), Reason: o.reason, Message: ex.diagnose(o).Message()}
	k := o.ask
	if k == nil && a.withheld > 0 {
		w := ex.apps.withholding(a)
		e.Reason, e.Message, e.Group, e.Remedies = w.Reason, w.Message(), w.Group, []model.Remedy{{Text: w.Advice()}}
		return e
	} else if k == nil {
		e.Message = a.skippedGroups()
		return e
	}
	e.Group, e.Need, e.Waited = k.unitName(), ex.kinds.List(&k.need().total), ex.now.Sub(k.since)
	if l := o.limit; l.binds() {
		e.Limit = l.facts(&ex.kinds).Report()
	}
	if o.reason == model.QueueMax && k.requestGroup != nil {
		e.Message += ex.preemptionProspect(k).Clause()
	}
	e.Start = ex.estimateStart(o)
	if e.Start != nil {
		o.waitsFor = e.Start.WaitsFor
	}
	e.History = ex.tree.historyPenalties(a)
	e.Nodes = ex.countNodes(ex.cluster.hardestOf(k))

	var ahead []*app
	e.Remedies, ahead = ex.suggestFix(o)
	e.AheadCount = len(ahead)
	if len(ahead) == 0 && !o.limit.binds() && o.reason != model.NeverFits {
		ahead, e.AheadCount = ex.aheadOf(k)
	}
	for _, rival := range ahead[:min(len(ahead), listedRivals)] {
		e.Ahead = append(e.Ahead, model.Rival{
			App: rival.id, Name: rival.job.Name, User: rival.user, Queue: rival.leaf.path(), Pending: rival.PendingContainers(),
		})
	}
	return e
}

// hardestOf returns the member of the unit that is hardest to find a node for.
func (cl *cluster) hardestOf(k *ask) *ask {
	if !k.app.gang {
		return k
	}
	members := cl.hardestFirst(k.app)
	return members[max(slices.IndexFunc(members, func(member *ask) bool { return !member.alone.feasible }), 0)]
}

func (ex *explainer) countNodes(k *ask) []model.NodeCount {
	counts := map[model.NodeCount]model.NodeCount{}
	racks, reach := ex.cluster.preferredRacks(k), ex.cluster.reach(k)
	for n := range ex.cluster.nodesByID.All() {
		verdict, short := ex.judge(k, n)
		if verdict == model.Suits && reach != anywhere && k.nearnessAmong(racks, n) > reach {
			verdict = model.NotPreferred
		}
		key := model.NodeCount{Verdict: verdict}
		for kind, name := range slices.Backward(ex.kinds[:]) {
			if short.Has(kind) {
				key.Resource = name
			}
		}
		count := cmp.Or(counts[key], model.NodeCount{Verdict: verdict, Resource: key.Resource, Example: n.Spec.ID})
		count.Count++
		counts[key] = count
	}
	return slices.SortedFunc(maps.Values(counts), func(x, y model.NodeCount) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Example, y.Example))
	})
}

// judge returns the first thing that makes a node unsuitable, and the kinds that it is short of.
func (ex *explainer) judge(k *ask, n *node) (model.NodeVerdict, vec.Set) {
	cost, usable := k.costOn(n), n.usable(k.app.leaf.scope)
	switch {
	case k.workload&n.Spec.Workload == 0:
		return model.WrongWorkload, 0
	case !k.pool.Selects(&n.Node):
		return model.WrongLabels, 0
	case vec.Lacking(&k.cost, &n.Capacity) != 0:
		return model.TooSmall, vec.Lacking(&k.cost, &n.Capacity)
	case !n.ready || n.drainsBy(k.outlasts):
		return model.Unavailable, 0
	case k.avoids(n):
		return model.Avoided, 0
	case k.fills(n):
		return model.AtTasksPerNode, 0
	case vec.Lacking(cost, &n.idle) != 0:
		return model.TooFull, vec.Lacking(cost, &n.idle)
	case vec.Lacking(cost, &usable) != 0:
		return model.ReservedAway, 0
	case !ex.cluster.fitsOn(k, n, false):
		return model.HeldAway, 0
	}
	return model.Suits, 0
}

// aheadOf returns the first few of the apps that would be offered room before the ask, as things
// stand, and how many there are. Those that a limit holds back are not in the way.
func (ex *explainer) aheadOf(k *ask) (first []*app, count int) {
	seen := map[*app]bool{k.app: true}
	for other := range ex.asksAhead(k) {
		if a := other.app; !seen[a] && (k.requestGroup == nil || !other.binding().binds()) {
			seen[a], count = true, count+1
			if len(first) < listedRivals {
				first = append(first, a)
			}
		}
	}
	return first, count
}

// An explanation counts at most so many asks as ahead, in at most so many other leaves.
const (
	mostAhead       = 10_000
	mostLeavesAhead = 1000
)

// asksAhead yields up to mostAhead of the units that come before the ask in the order of service.
func (ex *explainer) asksAhead(k *ask) iter.Seq[*ask] {
	return func(yield func(*ask) bool) {
		left := mostAhead
		for other := range ex.allAsksAhead(k) {
			left--
			if !yield(other) || left == 0 {
				return
			}
		}
	}
}

func (ex *explainer) allAsksAhead(k *ask) iter.Seq[*ask] {
	own, place := k.app.leaf, ex.tree.placeOf(k)
	return func(yield func(*ask) bool) {
		for e := own.turns.First(); k.requestGroup == nil && e != nil && e.Value != k.app; e = e.Next() {
			for _, other := range e.Value.asks {
				if other.pending > 0 && other.leader() == other && !yield(other) {
					return
				}
			}
		}
		if k.requestGroup == nil {
			return
		}
		for _, leaf := range append(ex.leavesAhead(own), own) {
			for rg := range leaf.requestGroups.All() {
				for other := range rg.all() {
					if leaf == own && !ex.tree.placeOf(other).Less(place) {
						break
					}
					if !yield(other) {
						return
					}
				}
			}
		}
	}
}

func (ex *explainer) leavesAhead(own *queue) (leaves []*queue) {
	for leaf := range ex.tree.leavesInOrder() {
		if leaf == own || len(leaves) == mostLeavesAhead {
			break
		}
		leaves = append(leaves, leaf)
	}
	return leaves
}
