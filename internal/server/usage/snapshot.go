package usage

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxRenames is far more than a cluster sees. It keeps a key that makes no sense from filling memory.
const maxRenames = 1 << 24

// snapshot is the usage records at one moment. Most are decoded only when they are needed.
type snapshot struct {
	// clock is how far the open periods have come, once they have been read.
	clock     model.Time
	renames   []metrics.Renames
	open, log []store.Change
	// segments are by their start, in UTC.
	segments [grains]map[time.Time][]byte
	// kept says from when each grain is complete.
	kept [grains]time.Time

	renamed map[renameKey]config.Path
	damage  store.DamagedError
}

type renameKey struct {
	path    config.Path
	renames uint64
}

func readSnapshot(ctx context.Context, source store.Reader) (*snapshot, error) {
	s := &snapshot{renamed: map[renameKey]config.Path{}}
	for g := range grains {
		s.segments[g], s.kept[g] = map[time.Time][]byte{}, timeOf(0)
	}
	return s, source.Load(ctx, usagePrefix, func(key store.Key, value []byte) error {
		s.check(key, s.add(key, value))
		return nil
	})
}

func (s *snapshot) add(key store.Key, value []byte) error {
	under := func(prefix store.Key) bool { return strings.HasPrefix(string(key), string(prefix)) }
	switch {
	case under(openPrefix):
		s.open = append(s.open, store.Change{Key: key, Value: value})
		return nil
	case under(logPrefix):
		s.log = append(s.log, store.Change{Key: key, Value: value})
		return nil
	case under(renamePrefix):
		return s.addRenames(string(key[len(renamePrefix):]), value)
	case key == clockKey:
		m := &storedv1.UsageClock{}
		err := proto.Unmarshal(value, m)
		s.clock = model.Time(m.GetTime())
		return err
	case key == keptKey:
		m := &storedv1.UsageKept{}
		err := proto.Unmarshal(value, m)
		s.kept = [grains]time.Time{timeOf(model.Time(m.GetHoursTime())), timeOf(model.Time(m.GetDaysTime())), timeOf(model.Time(m.GetMonthsTime()))}
		return err
	}
	for g := range grains {
		if under(g.prefix()) {
			start, err := time.Parse(g.layout(), string(key[len(g.prefix()):]))
			s.segments[g][start] = value
			return err
		}
	}
	return errors.New("no record has such a key")
}

func (s *snapshot) addRenames(number string, value []byte) error {
	n, err := strconv.Atoi(number)
	if err != nil || n < 0 || n >= maxRenames {
		return errors.New("its key has no number")
	}
	m := &storedv1.Renames{}
	err = proto.Unmarshal(value, m)
	s.renames = append(s.renames, make([]metrics.Renames, max(n+1-len(s.renames), 0))...)
	s.renames[n] = metrics.Renames{}
	for from, to := range m.GetPaths() {
		s.renames[n][config.Path(from)] = config.Path(to)
	}
	return err
}

// check notes a record that makes no sense, and reports whether this one does.
func (s *snapshot) check(key store.Key, err error) bool {
	if err != nil {
		s.damage.Keys, s.damage.Cause = append(s.damage.Keys, key), cmp.Or(s.damage.Cause, err)
	}
	return err == nil
}

// err names all the records so far that made no sense.
func (s *snapshot) err() error {
	if len(s.damage.Keys) > 0 {
		return &s.damage
	}
	return nil
}

// presentPath follows a path through the renames that it has yet to go through.
func (s *snapshot) presentPath(path config.Path, renames uint64) config.Path {
	if renames >= uint64(len(s.renames)) {
		return path
	}
	key := renameKey{path, renames}
	if present, known := s.renamed[key]; known {
		return present
	}
	for _, later := range s.renames[renames:] {
		path = later.Apply(path)
	}
	s.renamed[key] = path
	return path
}

// openPeriods decodes them, and brings the clock up to the latest.
func (s *snapshot) openPeriods() []metrics.Period {
	periods := make([]metrics.Period, 0, len(s.open))
	for _, record := range s.open {
		m := &storedv1.Period{}
		malformed := proto.Unmarshal(record.Value, m)
		if p, err := readPeriod(m); s.check(record.Key, cmp.Or(malformed, err)) {
			periods, s.clock = append(periods, p), max(s.clock, p.To)
		}
	}
	return periods
}

// closedPeriods decodes those in the log, under their present paths.
func (s *snapshot) closedPeriods() (periods []*metrics.Period) {
	for _, record := range s.log {
		entry := &storedv1.UsageLog{}
		s.check(record.Key, proto.Unmarshal(record.Value, entry))
		for _, m := range entry.GetPeriods() {
			if p, err := readPeriod(m); s.check(record.Key, err) {
				p.Queue, periods = s.presentPath(p.Queue, entry.GetRenames()), append(periods, &p)
			}
		}
	}
	return periods
}

func timeOf(t model.Time) time.Time { return time.Unix(0, int64(t)).UTC() }
