package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/usage"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Source is where records are read from, in order of key.
type Source interface {
	Load(ctx context.Context, prefix store.Key, each func(store.Key, []byte) error) error
}

// Opened is the state as it was stored.
type Opened struct {
	// Core has output waiting if an app could not be restored.
	Core *scheduler.Scheduler
	// Recorder has the new epoch waiting, which must be stored before anyone is told of it.
	Recorder *Recorder
	// Apps has the finished ones too, in order of admission.
	Apps []*App
	// Records has those that are not finished, in the same order.
	Records []scheduler.AppRecord
	// LoneTickets are those that have outlasted their apps.
	LoneTickets []*LoneTicket
	// ExpectedNodes lists the nodes that are expected to report.
	ExpectedNodes []model.NodeID
	// Notes has those of the nodes that have any.
	Notes map[model.NodeID]*NodeNotes
	// Orphans are records whose app or ask has none of its own any more. They are deleted.
	Orphans []store.Key
}

// Open reads the state, and restores a core that runs on cfg, which must be the config that was in
// force. Its epoch is above the last one, and at least that of the options. If any record makes no
// sense, a *store.DamagedError names all that do.
func Open(ctx context.Context, source Source, cfg *config.Config, options scheduler.Options, now model.Time) (*Opened, error) {
	return Decode(ctx, source).Open(ctx, source, cfg, options, now)
}

// Decoded is the first half of Open, which a standby can do before it leads. It serves once.
type Decoded struct {
	loader
	err error
}

// Decode reads the records of apps, nodes and queues. Open returns any error.
func Decode(ctx context.Context, source Source) *Decoded {
	d := &Decoded{loader: loader{apps: map[model.AppID]*loadedApp{}}}
	d.err = d.load(ctx, source)
	return d
}

// Open is the second half. The source must have the records that were decoded.
func (d *Decoded) Open(ctx context.Context, source Source, cfg *config.Config, options scheduler.Options, now model.Time) (*Opened, error) {
	l := &d.loader
	l.snapshot.Config, l.snapshot.Now = cfg, now
	epoch := max(options.Epoch, l.epoch+1)
	counters, stored, err := usage.Open(ctx, source, epoch)
	if err := store.JoinDamage(d.err, err); err != nil {
		return nil, err
	}
	l.snapshot.Metrics, options.Durable = stored, true
	r := &Recorder{
		epoch: epoch, counters: counters, live: map[model.AppID]*App{}, processes: map[model.ContainerID]*heddlev1.Process{},
		staleNodes: map[model.NodeID]bool{}, staleQueues: map[config.Path]bool{},
	}
	r.notes = maps.Clone(l.notes)
	opened := &Opened{Recorder: r, Notes: l.notes}
	for _, id := range slices.Sorted(maps.Keys(l.apps)) {
		l.snapshot.LastApp = max(l.snapshot.LastApp, id)
		opened.add(l.apps[id])
	}
	for _, key := range opened.Orphans {
		r.delete(key)
	}
	l.snapshot.Apps, options.Epoch = opened.Records, r.epoch
	r.core, err = scheduler.Restore(&l.snapshot, options)
	if err != nil {
		return nil, err
	}
	opened.Core, opened.ExpectedNodes = r.core, r.core.Roster()
	r.lastApp, r.staleCluster = l.snapshot.LastApp, true
	return opened, nil
}

// add joins up the records of one app.
func (o *Opened) add(l *loadedApp) {
	r := o.Recorder
	if l.record.Job == nil {
		for _, piece := range l.pieces {
			o.Orphans = append(o.Orphans, piece.key)
		}
		if l.final != nil {
			o.Apps = append(o.Apps, l.final)
		}
		if l.lone != nil {
			o.LoneTickets = append(o.LoneTickets, l.lone)
			r.charge(l.lone.User, l.lone.memory())
		}
		return
	}
	record := &l.record
	if l.standing != nil {
		record.AppProgress = *l.standing
	}
	// A driven app restates an ask whose record is gone, but those after it would change places.
	for l.asks[int32(len(record.Asks))].Group != nil {
		record.Asks = append(record.Asks, scheduler.AskRecord{AskTerms: l.asks[int32(len(record.Asks))]})
	}
	a := newApp(record)
	a.Ticket, a.Hosts, a.Rendezvous = l.ticket, l.hosts, l.rendezvous
	a.failed, a.failedStored = l.failed, len(l.failed)
	a.Restarts = slices.SortedFunc(slices.Values(l.restarts), func(x, y model.Restart) int { return x.Number - y.Number })
	for _, piece := range l.pieces {
		switch {
		case int(piece.ask) >= len(record.Asks):
			o.Orphans = append(o.Orphans, piece.key)
		case piece.lasts:
			a.keys[piece.key] = struct{}{}
		}
	}
	for i := range record.Asks {
		k := &record.Asks[i]
		k.Progress, k.Tasks = l.progress[int32(i)], l.tasks[int32(i)]
		slices.SortFunc(k.Tasks, func(x, y scheduler.TaskRecord) int {
			return cmp.Or(cmp.Compare(x.Container.Serial, y.Container.Serial), cmp.Compare(x.Index, y.Index))
		})
		a.receipts += k.Preempted
	}
	record.Receipts = l.receipts
	slices.SortFunc(record.Receipts, func(x, y model.Receipt) int {
		return cmp.Or(cmp.Compare(x.Killed, y.Killed), cmp.Compare(x.Container.Serial, y.Container.Serial))
	})
	if a.driven {
		maps.Copy(a.Unacknowledged, l.ended)
		for id, process := range l.processes {
			r.keepProcess(a, id, process)
		}
	}
	r.track(a, record, l.jobBytes)
	r.grow(a, bytesPerNote*(len(a.Hosts)+len(a.Unacknowledged))+bytesPerFailedRun*len(a.failed))
	r.adoptAttempts(a, l.attempts)
	if l.annotations != nil {
		r.setAnnotations(a, l.annotations.GetAnnotations())
	}
	for i := range record.Asks {
		r.countAsk(a, int32(i), &record.Asks[i].AskTerms)
	}
	o.Apps, o.Records = append(o.Apps, a), append(o.Records, *record)
}

func decode[M any, Pointer interface {
	*M
	proto.Message
}](value []byte) (Pointer, error) {
	m := Pointer(new(M))
	return m, proto.Unmarshal(value, m)
}
