package metrics

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// closesPerAdvance bounds the work of one turn at the end of an hour.
const closesPerAdvance = 256

// Key names the account of a queue, or with a user that of the user in the queue.
type Key struct {
	Queue config.Path
	User  config.User
}

// Record is an account's counters, without what is still in the open periods under it.
type Record struct {
	Key
	// Kinds names the positions in the tally.
	Kinds vec.Kinds
	Tally
	// StarvedAt is when Starved was read, if that is still rising, or else 0.
	StarvedAt model.Time
}

// Period is what one user did in one leaf between two times. All but Used happened in the hour of From.
type Period struct {
	Key
	// Kinds names the positions in the tally and the rate.
	Kinds    vec.Kinds
	From, To model.Time
	Tally
	Waits Waits
	// Rate is what has been allocated since To, if the period is open.
	Rate resource.Vector
}

// Renames gives the new paths after one reload. A path that is left out goes with its parent.
type Renames map[config.Path]config.Path

// Apply returns what has become of a path.
func (r Renames) Apply(path config.Path) config.Path {
	for above := path; above != ""; above = above.Parent() {
		if renamed, ok := r[above]; ok {
			return renamed + path[len(above):]
		}
	}
	return path
}

// LogEntry is some periods that were closed, and the renames that followed, if any.
type LogEntry struct {
	Closed  []*Period
	Renames Renames
}

// Changes bring a store up to date. They must be applied together, those that drop first.
type Changes struct {
	Time                           model.Time
	DroppedRecords, DroppedPeriods []Key
	Records                        []Record
	Open                           []Period
	Log                            []LogEntry
}

// Stored is what all the Changes so far have left.
type Stored struct {
	Records []Record
	Open    []Period
	// Time is the latest at which anything was stored or shown.
	Time model.Time
}

// Journal says what must be stored for the counters to outlive a restart.
//
// A grant changes the counters of its user and its queue at every level, but only one thing in the
// store: the open period of its user in its leaf. When the hour is over the period is closed. It is
// then added to the record of each account above it, and goes to the log of which usage history is made.
//
// A nil Journal keeps nothing.
type Journal struct {
	kinds *vec.Kinds
	now   model.Time
	// open has the users with an open period, by the end of its hour.
	open ordered.Tree[hourEnd, *UserMetrics]

	// These are read when the changes are taken, and so once however often they changed.
	staleQueues              []*QueueMetrics
	staleUsers, stalePeriods []*UserMetrics
	changes                  Changes
}

type hourEnd model.Time

func (h hourEnd) Less(other hourEnd) bool { return h < other }

func startOfHour(t model.Time) model.Time { return t - t%model.Time(time.Hour) }

// storeState is how a record in memory stands to the one in the store.
type storeState struct{ stored, stale bool }

// NewJournal returns the journal of a ledger whose kinds are in the given table.
func NewJournal(kinds *vec.Kinds, now model.Time) *Journal { return &Journal{kinds: kinds, now: now} }

// Advance moves the clock, and closes some of the periods whose hour is over.
func (j *Journal) Advance(now model.Time) {
	if j == nil {
		return
	}
	j.now = now
	for closed := 0; closed < closesPerAdvance && j.NextDeadline() <= now; closed++ {
		j.open.First().Value.closePastHours()
	}
}

// NextDeadline returns when Advance next has something to do.
func (j *Journal) NextDeadline() model.Time {
	if j == nil || j.open.Len() == 0 {
		return model.Never
	}
	return model.Time(j.open.First().Key())
}

// Rename notes that queues have new paths. Their accounts must have been vacated.
func (j *Journal) Rename(renames Renames) {
	if j != nil && len(renames) > 0 {
		j.lastEntry().Renames = renames
	}
}

func (j *Journal) lastEntry() *LogEntry {
	if log := j.changes.Log; len(log) == 0 || log[len(log)-1].Renames != nil {
		j.changes.Log = append(j.changes.Log, LogEntry{})
	}
	return &j.changes.Log[len(j.changes.Log)-1]
}

func (j *Journal) log(p *Period) {
	entry := j.lastEntry()
	entry.Closed = append(entry.Closed, p)
}

// Take returns the changes since the last call. Open is valid until the next.
func (j *Journal) Take() Changes {
	changes := j.changes
	changes.Time = j.now
	changes.Records = make([]Record, 0, len(j.staleQueues)+len(j.staleUsers))
	changes.Open = slices.Grow(changes.Open, len(j.stalePeriods))
	for _, q := range j.staleQueues {
		if q.record.take() {
			changes.Records = append(changes.Records, q.read(j.now))
		}
	}
	for _, u := range j.staleUsers {
		if u.record.take() {
			changes.Records = append(changes.Records, Record{Key: u.key(), Tally: Tally{Counters: u.closed}})
		}
	}
	for _, u := range j.stalePeriods {
		p := u.period
		if p == nil {
			continue
		}
		// An allocation that was tried and undone is no reason to write.
		p.stale = p.stale && p.changes != 0
		if p.take() {
			p.changes = 0
			changes.Open = append(changes.Open, u.readPeriod())
		}
	}
	j.staleQueues, j.staleUsers, j.stalePeriods = nil, nil, j.stalePeriods[:0]
	j.changes = Changes{Open: changes.Open[:0]}
	return changes
}

// take reports whether the record is to be written, and assumes that it will be.
func (s *storeState) take() bool {
	stale := s.stale
	s.stored, s.stale = s.stored || stale, false
	return stale
}

// drop has the record deleted from the store, if it is there.
func (s *storeState) drop(key Key, dropped *[]Key) {
	if s.stored {
		*dropped = append(*dropped, key)
	}
	*s = storeState{}
}
