package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const (
	// mostTries bounds the edits that the search for a remedy simulates.
	mostTries = 30
	// After every so many small raises of one setting, the search takes a long stride.
	triesBetweenStrides = 4
)

// fixSearch edits copies of the live settings, and simulates each edit with the real order of
// service. A remedy is therefore known to work, and allows for the work that would get in first.
type fixSearch struct {
	*explainer
	ask     *ask
	pending int
	budget  int

	edits []edit
	tries map[edit]int
	// The settings to go back to.
	original *config.Config
	specs    map[*queue]*config.Queue
}

// suggestFix returns the smallest change that it can find which lets the ask go on, and the apps
// that would be served before it.
func (ex *explainer) suggestFix(o obstacle) (remedies []model.Remedy, ahead []*app) {
	search := &fixSearch{
		explainer: ex, ask: o.ask, pending: o.ask.pending, budget: mostSimulated,
		tries: map[edit]int{}, original: ex.config, specs: map[*queue]*config.Queue{},
	}
	r := &trial{}
	for try := 0; !search.served() && !r.cutShort; try++ {
		if try > 0 {
			o = ex.obstacle(o.ask, nil)
		}
		o.limit = highestMax(o)
		e, ok := editFor(o)
		r.cutShort = ok && try == mostTries
		if !ok || r.cutShort {
			break
		}
		ex.placer.takeBack(r)
		search.ease(e, o.limit)
		r = ex.placer.simulate(&search.budget, search.served)
	}

	for _, e := range search.edits {
		change := explain.Change{Setting: e.setting}
		if q := e.queue; q != nil {
			change = q.change(e.setting, search.specs[q], q.Spec)
		}
		remedies = append(remedies, change.Remedies()...)
	}
	if r.cutShort {
		remedies = append(remedies, model.Remedy{Text: "perhaps more: there is too much work ahead of it to count"})
	} else if !search.served() {
		remedies = append(remedies, ex.adviseOnRoom(o)...)
	}
	ahead = r.served(o.ask.app)
	ex.placer.takeBack(r)
	search.restore()
	return remedies, ahead
}

// highestMax returns the obstacle's limit, or if that is a max, the highest one that binds too.
// Raising that raises every percentage below it, so it must be settled first.
func highestMax(o obstacle) limit {
	l := o.limit
	for q := l.queue; l.setting == model.SettingMax && q != nil; q = q.parent {
		if above := q.overMax(*q.Allocated(), o.ask.leastCost()); above.binds() && q != o.limit.queue {
			l = above
		}
	}
	return l
}

func (fs *fixSearch) served() bool { return fs.ask.pending < fs.pending }

// ease changes a setting by just enough to clear the limit that was met.
func (fs *fixSearch) ease(e edit, l limit) {
	fs.tries[e]++
	if fs.tries[e] == 1 {
		fs.edits = append(fs.edits, e)
	}
	switch q := e.queue; q {
	case nil:
		edited := *fs.config
		if e.setting == model.SettingHolds {
			edited.Holds.Enabled = false
		} else {
			edited.Locality = config.Locality{}
		}
		fs.tryConfig(&edited)
	default:
		if fs.specs[q] == nil {
			fs.specs[q] = q.Spec
		}
		needed := l.used + l.wanted
		if l.setting != e.setting { // The user's masters may have only a part of it.
			needed = quantity(min(math.Ceil(float64(needed)/fs.ask.app.leaf.Spec.MaxMasterShare.Of(1)), float64(vec.MaxInLedger)))
		} else if fs.tries[e]%triesBetweenStrides == 0 {
			needed = max(needed, fs.stride(e, l))
		}
		fs.useSpec(q, fs.tree.raised(e, l.kind, needed))
	}
}

// stride lifts a limit whole, and returns how much is under it by the time the ask is served.
func (fs *fixSearch) stride(e edit, l limit) quantity {
	spec := e.queue.Spec
	fs.useSpec(e.queue, fs.tree.raised(e, l.kind, vec.MaxInLedger))
	r := fs.placer.simulate(&fs.budget, fs.served)
	needed := l.usage()
	if !fs.served() {
		needed += l.wanted
	}
	fs.placer.takeBack(r)
	fs.useSpec(e.queue, spec)
	return needed
}

// useSpec puts a spec in force. That of a created leaf is a template, which its like share.
func (ex *explainer) useSpec(edited *queue, spec *config.Queue) {
	like := []*queue{edited}
	if edited.followsTemplate() {
		like = slices.DeleteFunc(slices.Clone(edited.parent.children), func(q *queue) bool { return !q.followsTemplate() })
	}
	for _, q := range like {
		own, strict := *spec, q.strict
		own.Path = q.path()
		q.Spec = &own
		q.configureLimits()
		if q.strict != strict {
			for a := range q.apps.All() {
				ex.backlog.appChanged(a)
			}
		}
	}
	// To divide a large tree again takes too long, and a raised limit seldom moves a share.
	if len(ex.tree.queues) <= mostWalked {
		ex.tree.treeChanged()
	} else {
		for _, q := range like {
			ex.backlog.limitsChanged(q)
		}
	}
	ex.backlog.refresh()
}

func (ex *explainer) tryConfig(cfg *config.Config) {
	sameLocality := cfg.Locality == ex.config.Locality
	ex.cluster.useConfig(cfg)
	if sameLocality {
		return
	}
	for a := range ex.apps.inOrder.All() {
		if a.PendingContainers() > 0 && slices.ContainsFunc(a.asks, func(k *ask) bool { return k.prefers }) {
			ex.backlog.appChanged(a)
		}
	}
	ex.tree.treeChanged()
}

func (fs *fixSearch) restore() {
	for _, e := range fs.edits {
		if e.queue == nil {
			fs.tryConfig(fs.original)
		} else {
			fs.useSpec(e.queue, fs.specs[e.queue])
		}
	}
	// The edits woke every request group. Park them again here, or questions could use up every turn's work.
	if len(fs.edits) > 0 {
		fs.placer.takeBack(fs.placer.simulate(new(mostSimulated), func() bool { return false }))
	}
}
