package scheduler

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// waiver is a setting that a rehearsal does without.
type waiver struct {
	setting Setting
	// queue is nil for a setting at the top of the file, and saved is what its limits were.
	queue *queue
	saved limits
}

// prescribe finds the smallest change that lets the ask go on, by trying it. It waives the setting
// that stands in the way and rehearses, with the real order of service, until the ask is served or
// nothing is left to waive. What the queue or user holds by then is what the setting must allow,
// so the answer includes the work that would get in first. It returns those apps too.
func (s *Scheduler) prescribe(o obstacle) (remedies []Remedy, ahead []*app) {
	k := o.ask
	pending := k.pending
	served := func() bool { return k.pending < pending }
	var waivers []waiver
	w, ok := waiverFor(o)
	if !ok {
		return s.adviseOnRoom(o), nil
	}
	for ok {
		waivers = append(waivers, w)
		s.waive(w, k)
		r := s.rehearse(served)
		if ok = false; !served() && !r.cutShort {
			o = s.obstacle(k)
			w, ok = waiverFor(o)
			ok = ok && !slices.ContainsFunc(waivers, func(had waiver) bool { return had.setting == w.setting && had.queue == w.queue })
		}
		if !ok {
			remedies, ahead = s.remediesFor(waivers, k, served()), r.served(k.app)
			if r.cutShort {
				remedies = append(remedies, Remedy{Text: "that is a lower bound: still more work is ahead of it"})
			} else if !served() {
				remedies = append(remedies, s.adviseOnRoom(o)...)
			}
		}
		s.takeBack(r)
	}
	for _, w := range slices.Backward(waivers) {
		s.reinstate(w, k)
	}
	return remedies, ahead
}

func waiverFor(o obstacle) (waiver, bool) {
	w := waiver{setting: o.limit.setting, queue: o.limit.queue}
	switch {
	case o.reason == BehindStrictHead:
		w = waiver{setting: SettingStrict, queue: o.ask.app.leaf}
	case o.reason == LocalityWait:
		w.setting = SettingNodeWait
	case o.reason == Held && !o.node.held.IsZero():
		w.setting = SettingHolds
	case o.reason == UserShare || !o.limit.binds():
		return w, false
	}
	if w.queue != nil {
		w.saved = w.queue.limits
	}
	return w, true
}

func (s *Scheduler) waive(w waiver, k *ask) {
	none := s.kinds.limit(nil)
	switch q := w.queue; w.setting {
	case SettingMax:
		q.limit = none
	case SettingUserMax:
		q.userLimit = none
	case SettingMaxRunningApps:
		q.runningApps = math.MaxInt
	case SettingUserMaxRunningApps:
		q.userRunningApps = math.MaxInt
	case SettingMaxMasterShare:
		q.masterLimit = none
	case SettingStrict:
		q.strict = false
	case SettingHolds:
		s.setLending(true)
	default:
		s.impatient = k.app
	}
	s.afterWaiver(w, k)
}

func (s *Scheduler) reinstate(w waiver, k *ask) {
	switch {
	case w.queue != nil:
		w.queue.limits = w.saved
	case w.setting == SettingHolds:
		s.setLending(false)
	default:
		s.impatient = nil
	}
	s.afterWaiver(w, k)
}

func (s *Scheduler) afterWaiver(w waiver, k *ask) {
	if w.setting == SettingStrict {
		for a := range w.queue.apps.All() {
			s.reconsider(a)
		}
	}
	s.reconsider(k.app)
	s.wakeAll()
}

// remediesFor reads from the rehearsed state what each waived setting must become. If the ask
// has not been served, what it needs is added.
func (s *Scheduler) remediesFor(waivers []waiver, k *ask, served bool) (remedies []Remedy) {
	var more vector
	moreApps := 0
	if !served {
		if more = k.need().total; !k.app.hasRun() {
			moreApps = 1
		}
	}
	// A percentage is of the parent's max, so ancestors are settled first.
	waivers = slices.Clone(waivers)
	slices.SortStableFunc(waivers, func(x, y waiver) int { return x.depth() - y.depth() })
	raised := map[*queue]config.Size{}
	for _, w := range waivers {
		q := w.queue
		switch w.setting {
		case SettingMax:
			needed := plus(plus(q.books.Allocated, &q.reserved), &more)
			remedies = append(remedies, s.raiseMax(q, &needed, k.askedKinds(), raised)...)
		case SettingUserMax:
			needed := plus(q.members[k.app.user].books.Allocated, &more)
			remedies = append(remedies, s.raiseUserMax(q, &needed, k.askedKinds()))
		case SettingMaxRunningApps:
			remedies = append(remedies, raiseCount(w, w.saved.runningApps, q.books.AppsRunning+moreApps))
		case SettingUserMaxRunningApps:
			remedies = append(remedies, raiseCount(w, w.saved.userRunningApps, q.members[k.app.user].books.AppsRunning+moreApps))
		case SettingMaxMasterShare:
			remedies = append(remedies, s.raiseMasterShare(q, plus(q.masters, &more), k.askedKinds()))
		case SettingStrict:
			remedies = append(remedies, Remedy{
				Text: fmt.Sprintf("turn strict off in %s, so that it may pass the apps before it", q.path()), Queue: q.path(), Setting: SettingStrict, Value: "false",
			})
		case SettingHolds:
			remedies = append(remedies, Remedy{
				Text: "wait for the holder to start, or turn holds off, at the risk of starving large work", Setting: SettingHolds, Value: "false",
			})
		default:
			remedies = append(remedies,
				Remedy{Text: "wait, or set locality.nodeWait to 0s", Setting: SettingNodeWait, Value: "0s"},
				Remedy{Text: "wait, or set locality.rackWait to 0s", Setting: SettingRackWait, Value: "0s"})
		}
	}
	return remedies
}

func (w waiver) depth() int {
	if w.queue == nil {
		return 0
	}
	return strings.Count(string(w.queue.path()), ".")
}

func (k *ask) askedKinds() (kinds kindSet) {
	for _, member := range k.unit() {
		kinds |= kindsOf(&member.cost)
	}
	return kinds
}

func raise(q *queue, setting Setting, change, value string) Remedy {
	return Remedy{Text: fmt.Sprintf("raise %s %s %s", q.path(), setting, change), Queue: q.path(), Setting: setting, Value: value}
}

func raiseCount(w waiver, from, to int) Remedy {
	return raise(w.queue, w.setting, fmt.Sprintf("from %d to %d", from, to), strconv.Itoa(to))
}

// hundredthsUp rounds up to two decimals.
func hundredthsUp(x float64) float64 { return math.Ceil(policy.Snap(x*100)) / 100 }

// maxAfter returns a queue's max as it would be with the sizes that have been raised.
func (s *Scheduler) maxAfter(q *queue, raised map[*queue]config.Size) portion {
	if q == nil {
		return s.total
	}
	spec := *q.spec
	if size, changed := raised[q]; changed {
		spec.Max = size
	}
	trial, above := queue{spec: &spec}, s.maxAfter(q.parent, raised)
	s.resolveMax(&trial, &above)
	return trial.max
}

// raiseMax keeps the form in which the max was written. It returns nothing if raising an ancestor
// has been enough.
func (s *Scheduler) raiseMax(q *queue, needed *vector, kinds kindSet, raised map[*queue]config.Size) []Remedy {
	above, old := s.maxAfter(q.parent, raised), q.spec.Max
	size := config.Size{Kinds: map[resource.Name]config.Amount{}}
	var changes, entries []string
	var all config.Percent
	for k, name := range s.kinds {
		amount, set := old.Amount(name)
		if !set || name == "" {
			continue
		}
		before := amount
		switch {
		case !kinds.has(k):
		case amount.Relative:
			amount.Percent = max(amount.Percent, config.Percent(min(hundredthsUp(100*float64(needed[k])/above[k]), 100)))
		default:
			amount.Quantity = max(amount.Quantity, needed[k])
		}
		if all = max(all, amount.Percent); amount != before {
			changes = append(changes, fmt.Sprintf("from %s to %s %s", spellAmount(name, before), spellAmount(name, amount), name))
		}
		size.Kinds[name] = amount
		entries = append(entries, fmt.Sprintf("%s: %s", name, spellAmount(name, amount)))
	}
	switch {
	case len(changes) == 0:
		return nil
	case old.All != nil:
		raised[q] = config.Size{All: &all}
		return []Remedy{raise(q, SettingMax, fmt.Sprintf("from %s to %s", spellPercent(*old.All), spellPercent(all)), spellPercent(all))}
	}
	raised[q] = size
	return []Remedy{raise(q, SettingMax, listSome(changes), "{"+strings.Join(entries, ", ")+"}")}
}

func spellPercent(p config.Percent) string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

func spellAmount(name resource.Name, amount config.Amount) string {
	if amount.Relative {
		return spellPercent(amount.Percent)
	}
	return resource.FormatQuantity(name, amount.Quantity)
}

// multipleOfShare returns how many times the queue's share an amount is, on the given kinds.
func (q *queue) multipleOfShare(amount vector, kinds kindSet) float64 {
	for k := range amount {
		if !kinds.has(k) {
			amount[k] = 0
		}
	}
	multiple, _ := policy.Dominant(&amount, &q.share, 1)
	return multiple
}

func (s *Scheduler) raiseUserMax(q *queue, needed *vector, kinds kindSet) Remedy {
	users := &q.spec.Users
	var changes, entries []string
	if users.MaxMultiple > 0 {
		if multiple := hundredthsUp(q.multipleOfShare(*needed, kinds)); !math.IsInf(multiple, 1) {
			return raise(q, SettingUserMax, fmt.Sprintf("from %gx to %gx", users.MaxMultiple, multiple), fmt.Sprintf("%gx", multiple))
		}
		// No multiple of no share is enough.
		changes = []string{fmt.Sprintf("from %gx to %s", users.MaxMultiple, s.spellKinds(needed, kinds))}
	}
	for k, name := range s.kinds {
		most, set := users.Max[name]
		if kinds.has(k) && set && needed[k] > most {
			changes = append(changes, fmt.Sprintf("from %s to %s", figure(name, most), spell(name, needed[k])))
		}
		if kinds.has(k) && (set || users.MaxMultiple > 0) {
			most, set = max(most, needed[k]), true
		}
		if set {
			entries = append(entries, fmt.Sprintf("%s: %s", name, resource.FormatQuantity(name, most)))
		}
	}
	return raise(q, SettingUserMax, listSome(changes), "{"+strings.Join(entries, ", ")+"}")
}

func (s *Scheduler) raiseMasterShare(q *queue, needed vector, kinds kindSet) Remedy {
	percent := config.Percent(hundredthsUp(100 * q.multipleOfShare(needed, kinds)))
	if percent > 100 {
		return Remedy{Text: fmt.Sprintf("wait for a master in %s to end, or give the queue a larger share: its masters would need %s, which is more than all of it",
			q.path(), s.spellKinds(&needed, kinds))}
	}
	return raise(q, SettingMaxMasterShare, fmt.Sprintf("from %s to %s", spellPercent(q.spec.MaxMasterShare), spellPercent(percent)), spellPercent(percent))
}
