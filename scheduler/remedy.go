package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// mostTries bounds the edits that the search for a remedy rehearses.
	mostTries = 30
	// After every so many small raises of one setting, the search takes a long stride.
	triesBetweenStrides = 4
)

// remedySearch edits copies of the live settings, and rehearses each edit with the real order of
// service. A remedy is therefore known to work, and allows for the work that would get in first.
type remedySearch struct {
	*Scheduler
	ask     *ask
	pending int
	budget  int

	edits []edit
	tries map[edit]int
	// The settings to go back to.
	original *config.Config
	specs    map[*queue]*config.Queue
}

// prescribe returns the smallest change that it can find which lets the ask go on, and the apps
// that would be served before it.
func (s *Scheduler) prescribe(o obstacle) (remedies []model.Remedy, ahead []*app) {
	search := &remedySearch{
		Scheduler: s, ask: o.ask, pending: o.ask.pending, budget: mostRehearsed,
		tries: map[edit]int{}, original: s.config, specs: map[*queue]*config.Queue{},
	}
	r := &rehearsal{}
	for try := 0; !search.served() && !r.cutShort; try++ {
		if try > 0 {
			o = s.obstacle(o.ask)
		}
		o.limit = highestMax(o)
		e, ok := editFor(o)
		if r.cutShort = ok && try == mostTries; !ok || r.cutShort {
			break
		}
		s.takeBack(r)
		search.ease(e, o.limit)
		r = s.rehearse(&search.budget, search.served)
	}

	for _, e := range search.edits {
		remedies = append(remedies, s.describeEdit(e, search.specs[e.queue])...)
	}
	if r.cutShort {
		remedies = append(remedies, model.Remedy{Text: "perhaps more: there is too much work ahead of it to count"})
	} else if !search.served() {
		remedies = append(remedies, s.adviseOnRoom(o)...)
	}
	ahead = r.served(o.ask.app)
	s.takeBack(r)
	search.restore()
	return remedies, ahead
}

// highestMax returns the obstacle's limit, or if that is a max, the highest one that binds too.
// Raising that raises every percentage below it, so it must be settled first.
func highestMax(o obstacle) limit {
	l := o.limit
	for q := l.queue; l.setting == model.SettingMax && q != nil; q = q.parent {
		if above := q.overMax(q.books.Allocated, o.ask.leastCost()); above.binds() && q != o.limit.queue {
			l = above
		}
	}
	return l
}

func (rs *remedySearch) served() bool { return rs.ask.pending < rs.pending }

// ease changes a setting by just enough to clear the limit that was met.
func (rs *remedySearch) ease(e edit, l limit) {
	if rs.tries[e]++; rs.tries[e] == 1 {
		rs.edits = append(rs.edits, e)
	}
	switch q := e.queue; {
	case e.setting == model.SettingHolds:
		rs.setLending(true)
		rs.forgetVerdicts()
	case q == nil:
		impatient := *rs.original
		impatient.Locality = config.Locality{}
		rs.useLocality(&impatient)
	default:
		if rs.specs[q] == nil {
			rs.specs[q] = q.spec
		}
		needed := l.used + l.wanted
		if rs.tries[e]%triesBetweenStrides == 0 {
			needed = max(needed, rs.stride(e, l))
		}
		rs.useSpec(q, rs.raised(e, l.kind, needed))
	}
}

// stride lifts a limit whole, and returns how much is under it by the time the ask is served.
func (rs *remedySearch) stride(e edit, l limit) quantity {
	spec := e.queue.spec
	rs.useSpec(e.queue, rs.raised(e, l.kind, maxInLedger))
	r := rs.rehearse(&rs.budget, rs.served)
	needed := l.usage()
	if !rs.served() {
		needed += l.wanted
	}
	rs.takeBack(r)
	rs.useSpec(e.queue, spec)
	return needed
}

// useSpec puts a spec in force. That of a created leaf is a template, which its like share.
func (s *Scheduler) useSpec(edited *queue, spec *config.Queue) {
	like := []*queue{edited}
	if edited.followsTemplate() {
		like = slices.DeleteFunc(slices.Clone(edited.parent.children), func(q *queue) bool { return !q.followsTemplate() })
	}
	for _, q := range like {
		own, strict := *spec, q.strict
		own.Path = q.path()
		q.spec = &own
		q.configureLimits()
		if q.strict != strict {
			for a := range q.apps.All() {
				s.reconsider(a)
			}
		}
	}
	s.sharesMoved = true
	s.settle()
}

func (s *Scheduler) useLocality(cfg *config.Config) {
	s.config = cfg
	for a := range s.appsByID.All() {
		if a.books.PendingContainers > 0 && slices.ContainsFunc(a.asks, func(k *ask) bool { return k.prefers }) {
			s.reconsider(a)
		}
	}
	s.forgetVerdicts()
}

func (rs *remedySearch) restore() {
	for _, e := range rs.edits {
		switch {
		case e.setting == model.SettingHolds:
			rs.setLending(false)
			rs.forgetVerdicts()
		case e.queue == nil:
			rs.useLocality(rs.original)
		default:
			rs.useSpec(e.queue, rs.specs[e.queue])
		}
	}
	// The edits woke every line. Park them again here, or questions could use up every turn's work.
	if len(rs.edits) > 0 {
		rs.takeBack(rs.rehearse(new(mostRehearsed), func() bool { return false }))
	}
}
