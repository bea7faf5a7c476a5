package usage

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Recorder turns the changes of a core's counters into changes of the store.
type Recorder struct {
	logPrefix        store.Key
	entries, renames uint64
	// clock is the latest time that an earlier leader stored.
	clock   model.Time
	shown   bool
	encoder encoder
}

// Open reads the counters that are stored. If any record makes no sense, a *store.DamagedError names
// all that do.
func Open(ctx context.Context, source store.Reader, epoch model.Epoch) (*Recorder, *metrics.Stored, error) {
	s, err := readSnapshot(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	stored := &metrics.Stored{Open: s.openPeriods()}
	stored.Time = s.clock
	s.closedPeriods() // Damage there would keep the history from being compacted.
	err = source.Load(ctx, countersPrefix, func(key store.Key, value []byte) error {
		queue, user, _ := strings.Cut(string(key[len(countersPrefix):]), "/")
		m := &storedv1.Tally{}
		malformed := proto.Unmarshal(value, m)
		r, err := readRecord(metrics.Key{Queue: config.Path(queue), User: config.User(user)}, m)
		s.check(key, cmp.Or(malformed, err))
		stored.Records, stored.Time = append(stored.Records, r), max(stored.Time, r.StarvedAt)
		return nil
	})
	r := &Recorder{logPrefix: numbered(logPrefix, uint64(epoch)) + "/", renames: uint64(len(s.renames)), clock: stored.Time}
	return r, stored, cmp.Or(err, s.err())
}

// Shown notes that counters which rise with the clock are about to be shown. A later leader counts at
// least that far, whatever its own clock says.
func (r *Recorder) Shown() { r.shown = true }

// Append adds to a commit all that has changed until now.
func (r *Recorder) Append(commit []store.Change, changes *metrics.Changes) []store.Change {
	for _, key := range changes.DroppedRecords {
		commit = append(commit, store.Change{Key: accountKey(countersPrefix, key)})
	}
	for _, key := range changes.DroppedPeriods {
		commit = append(commit, store.Change{Key: accountKey(openPrefix, key)})
	}
	for i := range changes.Records {
		commit = append(commit, put(accountKey(countersPrefix, changes.Records[i].Key), r.encoder.fillRecord(&changes.Records[i])))
	}
	for i := range changes.Open {
		commit = append(commit, put(accountKey(openPrefix, changes.Open[i].Key), r.encoder.fillPeriod(&changes.Open[i])))
	}
	for i := range changes.Log {
		commit = r.appendLogEntry(commit, &changes.Log[i])
	}
	// The last leader's clock may have been ahead, and would stretch this one's open periods.
	if r.shown || r.clock > changes.Time {
		commit, r.shown, r.clock = append(commit, put(clockKey, &storedv1.UsageClock{Time: int64(changes.Time)})), false, 0
	}
	return commit
}

func (r *Recorder) appendLogEntry(commit []store.Change, entry *metrics.LogEntry) []store.Change {
	if len(entry.Closed) > 0 {
		change, one := put(numbered(r.logPrefix, r.entries), &storedv1.UsageLog{Renames: r.renames}), &storedv1.UsageLog{}
		for i := range entry.Closed { // To append one encoded list to another joins them.
			one.Periods = append(one.Periods[:0], r.encoder.fillPeriod(entry.Closed[i]))
			change = extend(change, one)
		}
		commit = append(commit, change)
		r.entries++
	}
	if len(entry.Renames) > 0 {
		m := &storedv1.Renames{Paths: map[string]string{}}
		for from, to := range entry.Renames {
			m.Paths[string(from)] = string(to)
		}
		commit = append(commit, put(numbered(renamePrefix, r.renames), m))
		r.renames++
	}
	return commit
}

func put(key store.Key, record proto.Message) store.Change {
	return extend(store.Change{Key: key, Value: []byte{}}, record)
}

func extend(change store.Change, record proto.Message) store.Change {
	value, err := proto.MarshalOptions{}.MarshalAppend(change.Value, record)
	if err != nil {
		panic(fmt.Sprintf("%s cannot be encoded: %v", change.Key, err)) // All text was checked on its way in.
	}
	return store.Change{Key: change.Key, Value: value}
}
