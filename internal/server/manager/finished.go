package manager

import (
	"container/list"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/metrics/exporter"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// finishedApps are those that are remembered. When there are too many, or they take up too much, the
// user who has the most loses the oldest. One user may so have all that the others leave unused.
type finishedApps struct {
	// inOrder has every *app, in the order of finishing.
	inOrder          list.List
	bytes            int
	users            map[config.User]*userHistory
	byBytes, byCount ordered.Tree[holding, *userHistory]
}

type userHistory struct {
	// apps are elements of inOrder, oldest first.
	apps             []*list.Element
	bytes            int
	byBytes, byCount ordered.Entry[holding, *userHistory]
}

func (h *userHistory) oldest() *app { return h.apps[0].Value.(*app) }

// holding puts the user who has the most first, and among equals the one with the oldest app.
type holding struct {
	amount int
	oldest model.Time
}

func (h holding) Less(other holding) bool {
	return h.amount > other.amount || h.amount == other.amount && h.oldest < other.oldest
}

func (f *finishedApps) add(a *app) {
	h := f.users[a.user]
	if h == nil {
		h = &userHistory{}
		h.byBytes.Value, h.byCount.Value, f.users[a.user] = h, h, h
	}
	h.apps = append(h.apps, f.inOrder.PushBack(a))
	f.recount(h, a.Memory())
}

// removeOldest takes out the user's app that finished first.
func (f *finishedApps) removeOldest(user config.User) *app {
	h := f.users[user]
	a := f.inOrder.Remove(h.apps[0]).(*app)
	h.apps[0], h.apps = nil, h.apps[1:]
	f.recount(h, -a.Memory())
	if len(h.apps) == 0 {
		delete(f.users, user)
	}
	return a
}

func (f *finishedApps) recount(h *userHistory, growth int) {
	h.bytes, f.bytes = h.bytes+growth, f.bytes+growth
	if len(h.apps) == 0 {
		f.byBytes.Remove(&h.byBytes)
		f.byCount.Remove(&h.byCount)
		return
	}
	f.byBytes.Put(&h.byBytes, holding{h.bytes, h.oldest().Final.Ended})
	f.byCount.Put(&h.byCount, holding{len(h.apps), h.oldest().Final.Ended})
}

// overBound returns the user whose history must shrink, if any must, and the flag that says so.
func (m *Manager) overBound() (over *userHistory, flag string) {
	switch f := &m.apps.finished; {
	case f.bytes > m.options.HistoryMemory:
		return f.byBytes.First().Value, "--history-memory"
	case f.inOrder.Len() > m.options.FinishedApps:
		return f.byCount.First().Value, "--finished-apps"
	}
	return nil, ""
}

// nextForgetting returns when an app or a lone ticket is next to be forgotten.
func (m *Manager) nextForgetting() (model.Time, bool) {
	if over, _ := m.overBound(); over != nil {
		return m.now, true
	}
	var due []model.Time
	if first := m.apps.finished.inOrder.Front(); first != nil {
		due = append(due, first.Value.(*app).Final.Ended.Add(m.options.FinishedAge))
	}
	if first := m.apps.lone.First(); first != nil {
		due = append(due, m.keyExpiry(first.Value.Ended))
	}
	if len(due) == 0 {
		return 0, false
	}
	return slices.Min(due), true
}

// keyExpiry returns until when the key of an app that ended at some time must be honoured.
func (m *Manager) keyExpiry(ended model.Time) model.Time {
	return ended.Add(min(m.options.KeyAge, m.options.FinishedAge))
}

// forget drops some of the finished apps that are too old or too many, and of the keys that have expired.
func (m *Manager) forget() {
	r := &m.apps
	for range forgetPerTurn {
		first := r.finished.inOrder.Front()
		if first != nil && first.Value.(*app).Final.Ended.Add(m.options.FinishedAge) <= m.now {
			m.forgetOldestOf(first.Value.(*app).user)
		} else if over, flag := m.overBound(); over != nil {
			user := over.oldest().user
			if m.noteOver(user, exporter.FinishedMemory, over.bytes) {
				m.log.Warn("forgetting the oldest finished apps of the user who has the most", "user", user, "apps", len(over.apps), "bytes", over.bytes, "bound", flag)
			}
			m.forgetOldestOf(user)
		} else if lone := r.lone.First(); lone != nil && m.keyExpiry(lone.Value.Ended) <= m.now {
			r.lone.Remove(lone)
			delete(r.byKey, ticketKey{lone.Value.User, lone.Value.Key})
			m.recorder.DropTicket(lone.Value)
		} else {
			break
		}
	}
	if len(r.order) > 2*len(r.byID) {
		r.order = slices.DeleteFunc(r.order, func(id model.AppID) bool { return r.byID[id] == nil })
	}
}

func (m *Manager) forgetOldestOf(user config.User) {
	a := m.apps.finished.removeOldest(user)
	m.recorder.Forget(a.App)
	delete(m.apps.byID, a.ID)
	switch {
	case a.Ticket == nil:
	case m.keyExpiry(a.Final.Ended) > m.now:
		m.apps.addLone(m.recorder.KeepTicket(a.App))
	default:
		delete(m.apps.byKey, ticketKey{a.user, a.Ticket.Key})
	}
}

// endTime orders lone tickets.
type endTime model.Time

func (t endTime) Less(other endTime) bool { return t < other }

func (r *registry) addLone(t *state.LoneTicket) {
	r.byKey[ticketKey{t.User, t.Key}] = &t.Ticket
	r.lone.Put(&ordered.Entry[endTime, *state.LoneTicket]{Value: t}, endTime(t.Ended))
}
