package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/recent"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// saveAfter keeps a history from being written for every grant. A crash loses the changes of that long.
const saveAfter = time.Second

// HistoryRecord is the decayed usage of a queue, or of a user in it.
type HistoryRecord struct {
	metrics.Key
	// Kinds names the positions in the usage.
	Kinds vec.Kinds
	recent.Usage
	Discount policy.Discount
}

// historyChanges is kept only with Options.Durable.
type historyChanges struct {
	// unsaved is by when each is to be saved.
	unsaved ordered.Tree[instant, *history]
	dropped []metrics.Key
	saved   []*history
}

// TakeHistory returns what must be stored of the decayed usage since the last call, the dropped first.
func (s *Scheduler) TakeHistory() (dropped []metrics.Key, records []HistoryRecord) {
	hs := &s.tree.histories
	for _, h := range hs.saved {
		if hs.byQueue[h.key.Queue][h.key.User] == h {
			records = append(records, s.tree.historyRecord(h))
		}
	}
	dropped, hs.dropped, hs.saved = hs.dropped, nil, nil
	return dropped, records
}

func (qt *queueTree) historyRecord(h *history) HistoryRecord {
	return HistoryRecord{Key: h.key, Kinds: qt.kinds, Usage: h.Usage, Discount: h.discount}
}

func (qt *queueTree) historyRecords() (records []HistoryRecord) {
	for _, path := range slices.Sorted(maps.Keys(qt.histories.byQueue)) {
		byUser := qt.histories.byQueue[path]
		for _, user := range slices.Sorted(maps.Keys(byUser)) {
			records = append(records, qt.historyRecord(byUser[user]))
		}
	}
	return records
}

// restoreHistory takes up a record as that of one who is idle. Those who have apps then join their groups.
func (s restorer) restoreHistory(r *HistoryRecord) {
	h := s.tree.histories.add(r.Key)
	h.Usage, h.discount, h.stored = r.Usage, r.Discount, s.options.Durable
	if h.Held != (recent.Amount{}) {
		h.Advance(max(s.countedUntil, r.At))
		s.tree.saveLater(h)
	}
	stored := h.Seconds.Resources
	h.Held, h.Seconds.Resources = recent.Amount{}, vec.Portion{}
	for k, name := range r.Kinds.Names() {
		if at := slices.Index(s.kinds[:], name); at >= 0 {
			h.Seconds.Resources[at] = stored[k]
		}
	}
	s.tree.startForgetting(h)
}

func (hs *histories) add(key metrics.Key) *history {
	h := &history{key: key}
	h.idle.Value, h.unsaved.Value = h, h
	hs.put(h)
	return h
}

func (hs *histories) put(h *history) {
	if hs.byQueue == nil {
		hs.byQueue = map[config.Path]map[config.User]*history{}
	}
	if hs.byQueue[h.key.Queue] == nil {
		hs.byQueue[h.key.Queue] = map[config.User]*history{}
	}
	hs.byQueue[h.key.Queue][h.key.User] = h
}

// remove takes a history from under its key, here and in the store.
func (hs *histories) remove(h *history) {
	delete(hs.byQueue[h.key.Queue], h.key.User)
	if len(hs.byQueue[h.key.Queue]) == 0 {
		delete(hs.byQueue, h.key.Queue)
	}
	if h.stored {
		h.stored, hs.dropped = false, append(hs.dropped, h.key)
	}
}

func (hs *histories) forget(h *history) {
	hs.remove(h)
	hs.idle.Remove(&h.idle)
	hs.unsaved.Remove(&h.unsaved)
}

// startForgetting counts from when it last had apps, however often the server has restarted since.
func (qt *queueTree) startForgetting(h *history) {
	if h.Seconds.Share == 0 {
		qt.histories.forget(h)
		return
	}
	at := h.At
	for range forgetAfter {
		at = at.Add(h.HalfLife)
	}
	qt.histories.idle.Put(&h.idle, instant(at))
}

func (qt *queueTree) saveLater(h *history) {
	if qt.options.Durable && !h.unsaved.Linked() {
		qt.histories.unsaved.Put(&h.unsaved, instant(qt.now.Add(saveAfter)))
	}
}

// tidyHistories saves and forgets some of those that are due.
func (qt *queueTree) tidyHistories() {
	hs := &qt.histories
	for i := 0; i < historyBatch && earliest(&hs.unsaved) <= qt.now; i++ {
		h := hs.unsaved.First().Value
		hs.unsaved.Remove(&h.unsaved)
		h.stored, hs.saved = true, append(hs.saved, h)
	}
	for i := 0; i < historyBatch && earliest(&hs.idle) <= qt.now; i++ {
		hs.forget(hs.idle.First().Value)
	}
}

// renameHistories follows a reload. Where two come to one path, that of the live queue stays.
func (qt *queueTree) renameHistories(renames metrics.Renames) {
	hs := &qt.histories
	if len(renames) == 0 {
		return
	}
	var moved []*history
	for _, path := range slices.Sorted(maps.Keys(hs.byQueue)) {
		if byUser := hs.byQueue[path]; renames.Apply(path) != path {
			for _, user := range slices.Sorted(maps.Keys(byUser)) {
				moved = append(moved, byUser[user])
				hs.remove(byUser[user])
			}
		}
	}
	for _, h := range moved {
		h.key.Queue = renames.Apply(h.key.Queue)
		switch other := hs.byQueue[h.key.Queue][h.key.User]; {
		case other == nil:
		case other.group == nil:
			hs.forget(other)
		default:
			hs.idle.Remove(&h.idle)
			hs.unsaved.Remove(&h.unsaved)
			continue
		}
		hs.put(h)
		if qt.options.Durable {
			h.stored, hs.saved = true, append(hs.saved, h)
		}
	}
}

// historyStatus returns that of a queue, or of a user in it, or nil if history does not count there.
func (qt *queueTree) historyStatus(q *queue, u *userUsage) *model.History {
	terms := termsOf(q, u)
	if terms.among == nil {
		return nil
	}
	h := qt.histories.byQueue[terms.key.Queue][terms.key.User]
	if h == nil {
		h = &history{}
	}
	member, discount := h.Member, h.discount
	member.Advance(qt.now)
	if h.group == nil {
		member.Weight, member.HalfLife = terms.weight, terms.among.Spec.History.HalfLife
	}
	past := terms.among.historyGroup.Past(member, h.group != nil, qt.now)
	if h.group == nil {
		discount = weigh(q, u, past)
	}
	return &model.History{
		DecayedSeconds: qt.kinds.Units().Figures(&member.Seconds.Resources),
		HistoryEffect:  model.HistoryEffect{Used: past.Used, Part: past.Part, Factor: discount.Of(1)},
	}
}

// historyPenalties lists where an app's user and queues are discounted, from the leaf up.
func (qt *queueTree) historyPenalties(a *app) (penalties []model.HistoryPenalty) {
	if a.userUsage.discount > 0 {
		penalties = append(penalties, model.HistoryPenalty{Queue: a.leaf.path(), User: a.user, HistoryEffect: qt.historyStatus(a.leaf, a.userUsage).HistoryEffect})
	}
	for q := range a.leaf.upwards() {
		if q.Discount > 0 {
			penalties = append(penalties, model.HistoryPenalty{Queue: q.path(), HistoryEffect: qt.historyStatus(q, nil).HistoryEffect})
		}
	}
	return penalties
}
