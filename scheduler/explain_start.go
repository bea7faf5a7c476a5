package scheduler

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// mostForecastSteps bounds the work of one estimate.
const mostForecastSteps = 100_000

// EstimateStart says when an app's waiting work is expected to start, or returns nil. It costs more
// than App, whose status has only a start that is planned already.
func (s *Scheduler) EstimateStart(id model.AppID) *model.StartEstimate {
	a := s.apps.byID[id]
	if a == nil || a.PendingContainers() == 0 {
		return nil
	}
	defer s.explainer.lookOnly()()
	return s.explainer.estimateStart(s.explainer.obstacleOf(a, nil))
}

// plannedStart returns the start that a claim or a hold has fixed, or nil.
func (ex *explainer) plannedStart(k *ask) *model.StartEstimate {
	switch {
	case k.claims > 0:
		start := &model.StartEstimate{At: ex.now, Bound: true}
		for c := range ex.marks.marksFor(k) {
			start.At, start.WaitsFor = max(start.At, model.Time(c.mark.due.Key())), c.ask.app.id
		}
		return start
	case k.isHolder && k.hold.start >= ex.now:
		return &model.StartEstimate{At: k.hold.start, Bound: k.hold.firm && !ex.mayBePassed(k.app), WaitsFor: k.hold.waitsFor}
	}
	return nil
}

// estimateStart returns a bound if there is one, or else the earlier of the guesses with preemption and without.
func (ex *explainer) estimateStart(o obstacle) *model.StartEstimate {
	k := o.ask
	if k == nil || o.reason == model.NeverFits || o.reason == model.Recovering || o.lasts {
		return nil
	}
	start := ex.startByWaiting(o)
	if start != nil && start.Bound || k.requestGroup == nil {
		return start
	}
	if p := ex.preemptionProspect(k); p.Enabled && !p.Overdue {
		if at := ex.now.Add(max(p.Left, 0) + ex.config.Preemption.Grace); start == nil || at < start.At {
			return &model.StartEstimate{At: at}
		}
	}
	return start
}

// startByWaiting plays the waiting work forward, with no backfill, until the ask has started.
func (ex *explainer) startByWaiting(o obstacle) *model.StartEstimate {
	k := o.ask
	if planned := ex.plannedStart(k); planned != nil {
		return planned
	}
	if o.reason == model.LocalityWait {
		return &model.StartEstimate{At: ex.now.Add(ex.cluster.localityLeft(k))}
	}
	f := forecast{timeline: ex.cluster.newTimeline(k, ex.cluster.sortedNodes(), anyEnd, mostPlanned), line: ex.lineBefore(k)}
	f.thinLine()
	if o.reason == model.RunningAppsLimit || o.reason == model.MasterLimit {
		f.notBefore = ex.whenAnAppEnds(o.limit, f.line)
	}
	// An app that is only being tried out has had no chance to take a hold.
	wouldBeFirst := ex.apps.byID[k.app.id] == nil && len(f.line) == 1 && f.notBefore.At == 0
	start := f.run()
	if start != nil {
		start.Bound = wouldBeFirst && !ex.mayBePassed(k.app) && ex.holds.firmStart(k) == start.At
	}
	return start
}

// queued is a unit in a forecast, and how often it is still to be placed.
type queued struct {
	*ask
	left int
}

// lineBefore returns the holders, the units ahead of the ask, and last the ask. Those of its own leaf
// are served whole before it, unless the policy shares the leaf. Of the others, one turn is counted.
func (ex *explainer) lineBefore(k *ask) (line []queued) {
	var own []queued
	for _, holder := range ex.promises.holders {
		if holder != k && holder.pending > 0 { // A dry run may have placed it.
			line = append(line, queued{holder, 1})
		}
	}
	for other := range ex.asksAhead(k) {
		switch {
		case other.isHolder || other.isStuck || !other.need().feasible || other.outgrows().binds():
		case other.app.user != k.app.user && other.bindingLimit().userUsage != nil:
		case other.app.leaf != k.app.leaf:
			if !other.binding().binds() {
				line = append(line, queued{other, 1})
			}
		case other.app.gang || k.app.leaf.loadRanked:
			own = append(own, queued{other, 1})
		default:
			own = append(own, queued{other, other.pending})
		}
	}
	slices.SortStableFunc(own, func(x, y queued) int { return compareBy(ex.tree.placeOf(x.ask), ex.tree.placeOf(y.ask)) })
	return append(slices.Concat(line, own), queued{k, 1})
}

// whenAnAppEnds guesses when a place under a limit on apps comes free for the last in a line.
func (ex *explainer) whenAnAppEnds(l limit, line []queued) model.StartEstimate {
	counts := func(a *app) bool {
		return l.queue.contains(a.leaf) && (l.userUsage == nil || l.userUsage.user == a.user)
	}
	var ends []model.StartEstimate
	for a := range l.queue.appsWithContainers() {
		if !counts(a) || l.kind != countsApps && !a.hasMaster || len(ends) > mostWalked {
			continue
		}
		end := model.StartEstimate{At: ex.now, WaitsFor: a.id}
		for _, k := range a.asks {
			for _, c := range k.containers[:min(len(k.containers), mostLookedAt)] {
				end.At = max(end.At, ex.endOf(c).at)
			}
		}
		ends = append(ends, end)
	}
	if len(ends) == 0 {
		return model.StartEstimate{At: model.Never}
	}
	soonest := func(x, y model.StartEstimate) int {
		return cmp.Or(cmp.Compare(x.At, y.At), cmp.Compare(x.WaitsFor, y.WaitsFor))
	}
	slices.SortStableFunc(ends, soonest)
	for _, other := range line[:len(line)-1] {
		if a := other.app; counts(a) && !a.hasRun() && other.index == 0 {
			next := model.StartEstimate{At: ex.endFrom(other.ask, ends[0].At).at, WaitsFor: a.id}
			at, _ := slices.BinarySearchFunc(ends[1:], next, soonest)
			ends = slices.Insert(ends[1:], at, next)
		}
	}
	return ends[0]
}

// forecast places a line of units on the timeline of the last of them.
type forecast struct {
	*timeline
	line      []queued
	notBefore model.StartEstimate
}

// thinLine leaves the same part of the work ahead as the timeline has of the nodes.
func (f *forecast) thinLine() {
	var owed float64
	for i := range f.line[:len(f.line)-1] {
		owed += float64(f.line[i].left) * f.partOfNodes
		f.line[i].left = int(owed)
		owed -= float64(f.line[i].left)
	}
}

func (f *forecast) run() *model.StartEstimate {
	var waits awaited
	for more := f.notBefore.At != model.Never; more && f.steps < mostForecastSteps; more = f.advance() {
		for _, s := range f.latest {
			waits.add(&s.awaited)
		}
		if f.serve() {
			if f.notBefore.At > f.at {
				return &f.notBefore
			}
			return &model.StartEstimate{At: f.at, WaitsFor: waits.last.app}
		}
	}
	return nil
}

// serve places what can start at this time, and reports whether the last unit has. A unit that cannot
// keeps the nodes that it could use from those behind it, as a hold would.
func (f *forecast) serve() bool {
	open := slices.Collect(f.changed(true))
	for i := 0; i < len(f.line) && len(open) > 0; i++ {
		unit := &f.line[i]
		for unit.left > 0 && f.steps < mostForecastSteps && f.place(unit.ask, open) {
			unit.left--
		}
		f.steps += len(open)
		if unit.left > 0 {
			open = slices.DeleteFunc(open, func(s *supply) bool { return s.node.couldHost(unit.need(), unit.app.leaf.scope) })
		}
	}
	f.line = slices.DeleteFunc(f.line, func(unit queued) bool { return unit.left == 0 })
	return len(f.line) == 0 || f.line[len(f.line)-1].ask != f.unit
}

// place starts one container of the ask, or its gang, and adds its end to the timeline.
func (f *forecast) place(leader *ask, open []*supply) bool {
	end, need := f.cluster.endFrom(leader, f.at), leader.need()
	outlasts := f.cluster.lastDrainOutlastedFrom(leader, f.at)
	var taken []release
	take := func(s *supply, amount *vector) {
		s.room.Sub(amount)
		taken = append(taken, release{expectedEnd: expectedEnd{at: max(end.at, f.at+1)}, supply: s, amount: amount, app: leader.app.id})
	}
	fits := true
	for i := range f.limits {
		if s := &f.limits[i]; s.counts(leader.app) {
			fits = fits && vec.Lacking(&need.total, &s.room) == 0
			take(s, &need.total)
		}
	}
	for _, part := range need.parts {
		left := part.count
		for i := 0; fits && left > 0 && i < len(open); i++ {
			f.steps++
			if tasks := min(part.slotsIn(atLeastZero(open[i].room)), left); tasks > 0 && open[i].node.isIn(part.pool) && !open[i].node.drainsBy(outlasts) {
				take(open[i], new(plus(times(&part.size, tasks), &part.executor)))
				left -= tasks
			}
		}
		fits = fits && left == 0
	}
	if !fits {
		for _, r := range taken {
			r.supply.room.Add(r.amount)
		}
		return false
	}
	for _, r := range taken {
		heap.Push(&f.coming, r)
	}
	return true
}

// soonestRoom returns when the nodes would have a slot for each of the unit's tasks, with no drains and no
// other work waiting.
func (ex *explainer) soonestRoom(k *ask) model.Time {
	undrained := *k
	undrained.outlasts = 0
	tl := ex.cluster.newTimeline(&undrained, ex.cluster.sortedNodes(), anyEnd, mostPlanned)
	slots, total := make([]int, len(tl.nodes)), 0
	for all := true; total < k.need().tasks && (all || tl.advance()); all = false {
		for s := range tl.changed(all) {
			now := k.need().slotsOn(s.node, atLeastZero(s.room))
			total, slots[s.position] = total+now-slots[s.position], now
		}
	}
	return tl.at
}
