package state

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var errKey = errors.New("no record has such a key")

// loader decodes records, each by itself.
type loader struct {
	epoch    model.Epoch
	snapshot scheduler.Snapshot
	apps     map[model.AppID]*loadedApp
	notes    map[model.NodeID]*NodeNotes
}

type loadedApp struct {
	final *App
	lone  *LoneTicket

	record   scheduler.AppRecord
	ticket   *Ticket
	jobBytes int

	// pieces lists all the other records.
	pieces     []piece
	standing   *scheduler.AppProgress
	asks       map[int32]scheduler.AskTerms
	progress   map[int32]scheduler.Progress
	tasks      map[int32][]scheduler.TaskRecord
	processes  map[model.ContainerID]*heddlev1.Process
	ended      map[model.ContainerID]*heddlev1.Completion
	receipts   []model.Receipt
	restarts   []model.Restart
	attempts   attemptLog
	failed     []failedRun
	hosts      []model.NodeID
	rendezvous Rendezvous
	// annotations is nil while those of the job stand.
	annotations *storedv1.Annotations
}

type piece struct {
	key store.Key
	// ask is the one that it belongs to, or -1.
	ask int32
	// lasts is false for a live container's and for a batch of attempts, which go when those do.
	lasts bool
}

func (l *loader) load(ctx context.Context, source Source) error {
	var damage store.DamagedError
	for _, kind := range []struct {
		prefix store.Key
		read   func(key store.Key, name string, value []byte) error
	}{{clusterKey, l.readCluster}, {queuePrefix, l.readQueue}, {nodePrefix, l.readNode}, {appPrefix, l.readApp}, {decayedPrefix, l.readHistory}} {
		err := source.Load(ctx, kind.prefix, func(key store.Key, value []byte) error {
			if err := kind.read(key, string(key[len(kind.prefix):]), value); err != nil {
				damage.Keys, damage.Cause = append(damage.Keys, key), cmp.Or(damage.Cause, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(damage.Keys) > 0 {
		return &damage
	}
	return nil
}

func (l *loader) readCluster(_ store.Key, _ string, value []byte) error {
	m, err := decode[storedv1.Cluster](value)
	l.epoch, l.snapshot.LastApp = model.Epoch(m.GetEpoch()), model.AppID(m.GetLastApp())
	return err
}

func (l *loader) readQueue(_ store.Key, path string, value []byte) error {
	m, err := decode[storedv1.Queue](value)
	if policy := config.Policy(m.GetPolicy()); err == nil && wire.Policies.Value(policy) == 0 {
		err = errors.New("its policy is not known")
	}
	l.snapshot.Queues = append(l.snapshot.Queues, readQueue(config.Path(path), m))
	return err
}

func (l *loader) readNode(_ store.Key, name string, value []byte) error {
	m, err := decode[storedv1.Node](value)
	if err == nil && m.GetSpec().GetName() != name {
		err = errors.New("it is another node's")
	}
	return cmp.Or(err, l.addNode(m))
}

func (l *loader) readApp(key store.Key, name string, value []byte) error {
	number, name, _ := strings.Cut(name, "/")
	id, err := model.ParseAppID(number)
	if err != nil {
		return errKey
	}
	a := l.apps[id]
	if a == nil {
		a = &loadedApp{}
		l.apps[id] = a
	}
	switch kind, name, _ := strings.Cut(name, "/"); part(kind) {
	case finalPart:
		return a.readFinal(id, value)
	case ticketPart:
		a.lone, err = readLoneTicket(id, value)
		return err
	case jobPart:
		m, err := decode[storedv1.Admission](value)
		if err == nil {
			a.record, err = readAdmission(id, m)
			a.ticket, a.jobBytes = readTicket(id, m.GetTicket()), len(value)
		}
		return err
	default:
		p := piece{key: key, ask: -1, lasts: true}
		err := a.readPiece(&p, part(kind), name, value)
		a.pieces = append(a.pieces, p)
		return err
	}
}

func (a *loadedApp) readFinal(id model.AppID, value []byte) error {
	m, err := decode[storedv1.Final](value)
	a.final = &App{
		ID: id, Final: new(wire.ReadApp(m.GetApp())), Ticket: readTicket(id, m.GetTicket()),
		Hosts: wire.Strings[model.NodeID](m.GetHosts()), finalAttempts: readFinalAttempts(m),
		rerun: readRerun(m),
	}
	a.final.Submitted, a.final.size = a.final.Final.Submitted, finishedMemory(a.final.Final, len(a.final.Hosts), len(value))
	if err == nil && (a.final.Final.ID != id || !a.final.Final.State.Finished()) {
		return errors.New("it is not the last state of that app")
	}
	return err
}

func (a *loadedApp) readPiece(p *piece, kind part, name string, value []byte) error {
	switch kind {
	case standingPart:
		m, err := decode[storedv1.Standing](value)
		a.standing = new(readStanding(m))
		return err
	case receiptPart:
		m, err := decode[heddlev1.Receipt](value)
		a.receipts = append(a.receipts, wire.ReadReceipt(m))
		return err
	case restartPart:
		m, err := decode[heddlev1.Restart](value)
		a.restarts = append(a.restarts, wire.ReadRestart(m))
		return err
	case attemptsPart:
		p.lasts = false
		return a.attempts.readBatch(name, value)
	case annotationsPart:
		m, err := decode[storedv1.Annotations](value)
		a.annotations = m
		return err
	case failedPart:
		task, err := readFailed(name)
		a.failed = append(a.failed, task)
		return err
	case rendezvousPart:
		at, err := readRendezvous(value)
		a.rendezvous = at
		return err
	case hostPart:
		a.hosts = append(a.hosts, model.NodeID(name))
		return nil
	case endedPart:
		m, err := decode[heddlev1.Completion](value)
		id, idError := model.ParseContainerID(name)
		set(&a.ended, id, m)
		return cmp.Or(err, idError)
	default:
		return a.readOfAsk(p, kind, name, value)
	}
}

func (a *loadedApp) readOfAsk(p *piece, kind part, name string, value []byte) (err error) {
	number, name, _ := strings.Cut(name, "/")
	p.ask, err = parseIndex(number)
	if err != nil {
		return err
	}
	switch kind {
	case askPart:
		m, err := decode[storedv1.Ask](value)
		terms, shapeError := readAsk(m)
		set(&a.asks, p.ask, terms)
		return cmp.Or(err, shapeError)
	case progressPart:
		m, err := decode[storedv1.Progress](value)
		progress, indexError := readProgress(m)
		set(&a.progress, p.ask, progress)
		return cmp.Or(err, indexError)
	case taskPart:
		m, err := decode[storedv1.Task](value)
		index, indexError := parseIndex(name)
		t := readTask(index, m)
		set(&a.tasks, p.ask, append(a.tasks[p.ask], t))
		p.lasts = t.Node == "" || t.Succeeded
		if m.GetProcess() != nil {
			set(&a.processes, t.Container, m.GetProcess())
		}
		return cmp.Or(err, indexError)
	default:
		return errKey
	}
}

func parseIndex(text string) (int32, error) {
	index, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errKey
	}
	return int32(index), nil
}

// set makes the map on first use, since most apps need few of theirs.
func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
