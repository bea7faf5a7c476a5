package state

import (
	"errors"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

const decayedPrefix store.Key = "decayed/"

func decayedKey(key metrics.Key) store.Key {
	return decayedPrefix + store.Key(key.Queue) + "/" + store.Key(key.User)
}

func (r *Recorder) storeHistory() {
	dropped, records := r.core.TakeHistory()
	for _, key := range dropped {
		r.delete(decayedKey(key))
	}
	for i := range records {
		h := &records[i]
		m := &storedv1.DecayedUsage{
			HalfLife: int64(h.HalfLife), Time: int64(h.At), ShareSeconds: h.Seconds.Share, ShareHeld: h.Held.Share, Discount: float64(h.Discount),
		}
		for k, name := range h.Kinds.Names() {
			m.Kinds = append(m.Kinds, &storedv1.DecayedKind{Name: string(name), Seconds: h.Seconds.Resources[k], Held: h.Held.Resources[k]})
		}
		r.put(decayedKey(h.Key), m)
	}
}

func (l *loader) readHistory(_ store.Key, name string, value []byte) error {
	m, err := decode[storedv1.DecayedUsage](value)
	if err != nil {
		return err
	}
	queue, user, _ := strings.Cut(name, "/")
	h := scheduler.HistoryRecord{Key: metrics.Key{Queue: config.Path(queue), User: config.User(user)}, Discount: policy.Discount(m.GetDiscount())}
	if len(m.GetKinds()) > len(h.Kinds) || !(h.Discount >= 0 && h.Discount < 1) {
		return errors.New("it is not the decayed usage of a queue or a user")
	}
	h.HalfLife, h.At, h.Seconds.Share, h.Held.Share = time.Duration(m.GetHalfLife()), model.Time(m.GetTime()), m.GetShareSeconds(), m.GetShareHeld()
	for k, kind := range m.GetKinds() {
		h.Kinds[k], h.Seconds.Resources[k], h.Held.Resources[k] = resource.Name(kind.GetName()), kind.GetSeconds(), kind.GetHeld()
	}
	l.snapshot.History = append(l.snapshot.History, h)
	return nil
}
