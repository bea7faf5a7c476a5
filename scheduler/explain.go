package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// listedRivals is how many of the apps ahead an explanation names.
const listedRivals = 5

// Explain says why an app waits, and what would let it go on.
func (s *Scheduler) Explain(id model.AppID) (model.Explanation, error) {
	a, err := s.findApp(id)
	if err != nil {
		return model.Explanation{}, err
	}
	defer s.lookOnly()()
	e := s.explain(a, s.obstacleOf(a))
	e.App = id
	return e, nil
}

// DryRun is Submit and then Explain, with no effect.
func (s *Scheduler) DryRun(caller model.Caller, job *model.Job) (model.Explanation, error) {
	checked, err := s.check(caller, job)
	if err != nil {
		return model.Explanation{}, err
	}
	defer s.lookOnly()()
	var strangers []*queue
	for q := range checked.target.nearest().upwards() {
		if q.members[caller.User] == nil {
			strangers = append(strangers, q)
		}
	}
	a := s.build(checked)
	s.settle()
	warnings := s.warningsFor(a.asks, checked.requests)

	// What would still wait, once placement had done all that it could?
	first := s.rehearse(new(mostRehearsed), func() bool { return a.books.PendingContainers == 0 })
	e := s.explain(a, s.obstacleOf(a))
	s.takeBack(first)
	e.Warnings = warnings

	s.withdraw(a)
	for _, q := range strangers {
		s.forget([]*member{q.members[caller.User]})
	}
	s.closeUnused(checked.target, a.leaf)
	return e, nil
}

// lookOnly settles the state for a query. The function that it returns settles it again after any
// trial that the query made, and sees that no review comes of it.
func (s *Scheduler) lookOnly() (done func()) {
	s.settle()
	reviewAt := s.reviewAt
	return func() {
		s.settle()
		s.reviewAt = reviewAt
	}
}

func (s *Scheduler) explain(a *app, o obstacle) model.Explanation {
	e := model.Explanation{Queue: a.leaf.path(), Reason: o.reason, Message: s.describeObstacle(o)}
	k := o.ask
	if k == nil {
		return e
	}
	e.Group, e.Need, e.Waited = k.unitName(), s.kinds.list(&k.need().total), s.now.Sub(k.since)
	if l := o.limit; l.binds() {
		e.Limit = s.reportLimit(l)
	}
	if o.reason == model.QueueMax && k.line != nil {
		e.Message += s.preemptionOutlook(k)
	}
	e.Nodes = s.countNodes(s.hardestOf(k))

	var ahead []*app
	e.Remedies, ahead = s.prescribe(o)
	if e.AheadCount = len(ahead); len(ahead) == 0 && !o.limit.binds() && o.reason != model.NeverFits {
		ahead, e.AheadCount = s.aheadOf(k)
	}
	for _, rival := range ahead[:min(len(ahead), listedRivals)] {
		e.Ahead = append(e.Ahead, model.Rival{
			App: rival.id, Name: rival.job.Name, User: rival.user, Queue: rival.leaf.path(), Pending: rival.books.PendingContainers,
		})
	}
	return e
}

func (s *Scheduler) reportLimit(l limit) *model.Limit {
	report := &model.Limit{Queue: l.queue.path(), Setting: l.setting}
	unit := 1.0
	if l.kind != countsApps {
		report.Resource = s.kinds[l.kind]
		unit = float64(report.Resource.Unit())
	}
	if l.member != nil {
		report.User = l.member.user
	}
	report.Value, report.Used, report.Wanted = float64(l.value)/unit, float64(l.used)/unit, float64(l.wanted)/unit
	return report
}

// hardestOf returns the member of the unit that is hardest to find a node for.
func (s *Scheduler) hardestOf(k *ask) *ask {
	if !k.app.gang {
		return k
	}
	members := s.largestFirst(k.app)
	return members[max(slices.IndexFunc(members, func(member *ask) bool { return !member.alone.feasible }), 0)]
}

func (s *Scheduler) countNodes(k *ask) []model.NodeCount {
	counts := map[model.NodeCount]model.NodeCount{}
	racks, reach := s.preferredRacks(k), s.reach(k)
	for n := range s.nodesByID.All() {
		verdict, short := s.judge(k, n)
		if verdict == model.Suits && reach != anywhere && k.nearnessAmong(racks, n) > reach {
			verdict = model.NotPreferred
		}
		key := model.NodeCount{Verdict: verdict}
		for kind, name := range slices.Backward(s.kinds[:]) {
			if short.has(kind) {
				key.Resource = name
			}
		}
		count := cmp.Or(counts[key], model.NodeCount{Verdict: verdict, Resource: key.Resource, Example: n.spec.ID})
		count.Count++
		counts[key] = count
	}
	return slices.SortedFunc(maps.Values(counts), func(x, y model.NodeCount) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Example, y.Example))
	})
}

// judge returns the first thing that makes a node unsuitable, and the kinds that it is short of.
func (s *Scheduler) judge(k *ask, n *node) (model.NodeVerdict, kindSet) {
	cost, usable := k.costOn(n), n.usable(k.app.leaf.scope)
	switch {
	case k.pool.workload&n.spec.Workload == 0:
		return model.WrongWorkload, 0
	case !k.pool.selects(n):
		return model.WrongLabels, 0
	case lacking(&k.cost, &n.capacity) != 0:
		return model.TooSmall, lacking(&k.cost, &n.capacity)
	case !n.ready:
		return model.Unavailable, 0
	case lacking(cost, &n.idle) != 0:
		return model.TooFull, lacking(cost, &n.idle)
	case lacking(cost, &usable) != 0:
		return model.ReservedAway, 0
	case !s.fitsOn(k, n):
		return model.HeldAway, 0
	}
	return model.Suits, 0
}

// aheadOf returns the first few of the apps that would be offered room before the ask, as things
// stand, and how many there are. Those that a limit holds back are not in the way.
func (s *Scheduler) aheadOf(k *ask) (first []*app, count int) {
	own := k.app.leaf
	place := s.placeOf(k)
	seen := map[*app]bool{k.app: true}
	note := func(a *app) {
		if !seen[a] {
			if seen[a], count = true, count+1; len(first) < listedRivals {
				first = append(first, a)
			}
		}
	}
	if k.line == nil {
		for e := own.turns.First(); e != nil && e.Value != k.app; e = e.Next() {
			note(e.Value)
		}
		return first, count
	}
	for _, leaf := range s.waitingLeaves() {
		for l := range leaf.lines.All() {
			for other := range l.asks.All() {
				if s.binding(other).binds() || leaf == own && !deferredIf(l.yields(), other.place.Rank()).Less(place) {
					break
				}
				note(other.app)
			}
		}
		if leaf == own {
			break
		}
	}
	return first, count
}
