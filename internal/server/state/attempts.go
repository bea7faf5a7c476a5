package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// KeptAttempts is how many of an app's ended attempts are remembered.
	KeptAttempts = 10_000
	// leastKeptAttempts takes its place for a user who has more of maxAttemptBytes than is free.
	leastKeptAttempts = 500
	maxAttemptBytes   = 128 << 20
	attemptsPerBatch  = 100
	smallBatchBytes   = 512
)

// attemptClass says how much an attempt is worth keeping. The lowest is dropped first.
type attemptClass int32

const (
	succeededAttempts attemptClass = iota
	// otherAttempts were killed, or were not their tasks' last.
	otherAttempts
	failedAttempts
	attemptClasses
)

func classOf(attempt *model.Attempt) attemptClass {
	switch {
	case attempt.State == model.TaskSucceeded:
		return succeededAttempts
	case attempt.State == model.TaskFailed && !attempt.Restarted:
		return failedAttempts
	}
	return otherAttempts
}

// attemptBatch is the attempts of one class that share a record. They stay encoded, which takes a
// third of the memory and none of the garbage collector's time.
type attemptBatch struct {
	// before is how many of its class had ended before it.
	before, count int
	// encoded is a storedv1.Attempts. It only ever grows, so readers may share it.
	encoded []byte
	// stored is how many of its attempts are in the store.
	stored int
}

// isFull is false for a small batch even once it is stored: to write that again costs less than
// to keep a record for each attempt.
func (b *attemptBatch) isFull() bool {
	return b.count >= attemptsPerBatch || b.stored == b.count && len(b.encoded) >= smallBatchBytes
}

// attemptLog has the ended attempts of an unfinished app. Each class keeps at least its latest batch.
type attemptLog struct {
	batches     [attemptClasses][]attemptBatch
	kept, bytes int
}

// Attempts are the ended attempts that were kept of an app at one time. They may be read on any goroutine.
type Attempts struct {
	encoded [][]byte
	// Dropped counts those that are no longer kept.
	Dropped int
}

// Attempts returns those of the app's that have ended.
func (a *App) Attempts() (all Attempts) {
	if a.Final != nil {
		return a.finalAttempts
	}
	for _, batches := range a.attempts.batches {
		for i := range batches {
			all.encoded = append(all.encoded, batches[i].encoded)
		}
		if len(batches) > 0 {
			all.Dropped += batches[0].before
		}
	}
	return all
}

// Decode returns the attempts in order of key.
func (a Attempts) Decode() (attempts []model.Attempt, err error) {
	for _, encoded := range a.encoded {
		batch, err := decode[storedv1.Attempts](encoded)
		if err != nil {
			return nil, fmt.Errorf("the record of ended attempts is damaged: %w", err)
		}
		for _, m := range batch.GetAttempts() {
			attempts = append(attempts, readAttempt(m))
		}
	}
	slices.SortFunc(attempts, func(x, y model.Attempt) int { return x.Compare(y.AttemptKey) })
	return attempts, nil
}

// NoteWorkdir notes where a live container runs. Its node says so again whenever it registers, so
// this is stored only with its end.
func (r *Recorder) NoteWorkdir(id model.ContainerID, dir string) { set(&r.workdirs, id, dir) }

// Workdir returns where a live container runs, if its node has said.
func (r *Recorder) Workdir(id model.ContainerID) string { return r.workdirs[id] }

// NoteEndedAgo notes that an end which NoteAttempts is about to see was reported late.
func (r *Recorder) NoteEndedAgo(id model.ContainerID, ago time.Duration) { set(&r.endedAgo, id, ago) }

// NoteAttempts records the attempts that end among the events. It is called before Note, which may
// finish their apps.
func (r *Recorder) NoteAttempts(events []scheduler.Event, now model.Time) {
	for i := range events {
		e := &events[i]
		if e.Kind != scheduler.Ended {
			continue
		}
		restarted := e.Task != nil && !e.Task.Succeeded
		r.addAttempt(r.live[e.App], &model.Attempt{
			AttemptKey: model.AttemptKey{Ask: e.Ask, Index: e.Index, Number: e.Attempt},
			Group:      e.Group.Name, State: model.StateAfter(e.Exit.Outcome, restarted), Container: e.ID, Node: e.Node,
			Started: e.Granted, Exit: *e.Exit, Ended: max(now.Add(-r.endedAgo[e.ID]), e.Granted),
			Restarted: restarted, Workdir: r.workdirs[e.ID], Measured: e.Measured,
		})
		delete(r.workdirs, e.ID)
		delete(r.endedAgo, e.ID)
	}
}

func (r *Recorder) addAttempt(a *App, ended *model.Attempt) {
	batches := &a.attempts.batches[classOf(ended)]
	if len(*batches) == 0 {
		*batches = append(*batches, attemptBatch{})
	} else if last := &(*batches)[len(*batches)-1]; last.isFull() {
		// This one is likely to grow as large.
		*batches = append(*batches, attemptBatch{before: last.before + last.count, encoded: make([]byte, 0, len(last.encoded))})
	}
	open := &(*batches)[len(*batches)-1]
	// To append one encoded list to another joins them.
	r.oneAttempt.Attempts = append(r.oneAttempt.Attempts[:0], fillAttempt(&r.attempt, ended))
	encoded, err := proto.MarshalOptions{}.MarshalAppend(open.encoded, &r.oneAttempt)
	if err != nil {
		panic(fmt.Sprintf("an attempt of %s cannot be encoded: %v", a.ID, err)) // All text was checked on its way in.
	}
	r.countAttempts(a, 1, len(encoded)-len(open.encoded))
	open.encoded, open.count = encoded, open.count+1
	r.trimAttempts(a)
}

func (r *Recorder) countAttempts(a *App, count, bytes int) {
	a.attempts.kept, a.attempts.bytes, r.attemptBytes = a.attempts.kept+count, a.attempts.bytes+bytes, r.attemptBytes+bytes
	r.ownerOf(a).attempts += bytes
	r.grow(a, textCopies*bytes)
}

func (r *Recorder) trimAttempts(a *App) {
	limit := KeptAttempts
	if r.ownerOf(a).attempts > maxAttemptBytes-r.attemptBytes {
		limit = leastKeptAttempts
	}
	for class := range attemptClasses {
		for batches := &a.attempts.batches[class]; a.attempts.kept > limit && len(*batches) > 1; {
			oldest := (*batches)[0]
			(*batches)[0], *batches = attemptBatch{}, (*batches)[1:]
			r.countAttempts(a, -oldest.count, -len(oldest.encoded))
			if oldest.stored > 0 {
				r.delete(batchKey(a.ID, class, &oldest))
			}
		}
	}
}

func batchKey(id model.AppID, class attemptClass, batch *attemptBatch) store.Key {
	return appKey(id, attemptsPart, int32(class)) + "/" + store.Key(strconv.Itoa(batch.before))
}

// storeAttempts writes the batches that have grown.
func (r *Recorder) storeAttempts(a *App) {
	for class, batches := range a.attempts.batches {
		for i := len(batches) - 1; i >= 0 && batches[i].stored < batches[i].count; i-- {
			batches[i].stored = batches[i].count
			r.Add(store.Change{Key: batchKey(a.ID, attemptClass(class), &batches[i]), Value: batches[i].encoded})
		}
	}
}

// closeAttempts joins the batches of an app that is about to finish.
func (r *Recorder) closeAttempts(a *App, final *storedv1.Final) {
	for class, batches := range a.attempts.batches {
		for i := 0; i < len(batches) && batches[i].stored > 0; i++ {
			r.delete(batchKey(a.ID, attemptClass(class), &batches[i]))
		}
	}
	all := a.Attempts()
	final.Attempts, final.DroppedAttempts = slices.Concat(all.encoded...), int64(all.Dropped)
	r.countAttempts(a, -a.attempts.kept, -a.attempts.bytes)
	a.attempts, a.finalAttempts = attemptLog{}, readFinalAttempts(final)
}

func readFinalAttempts(m *storedv1.Final) Attempts {
	return Attempts{encoded: [][]byte{m.GetAttempts()}, Dropped: int(m.GetDroppedAttempts())}
}

// readBatch takes what follows attemptsPart in a batch's key.
func (l *attemptLog) readBatch(name string, value []byte) error {
	first, second, _ := strings.Cut(name, "/")
	class, classError := parseIndex(first)
	before, err := strconv.Atoi(second)
	if cmp.Or(classError, err) != nil || attemptClass(class) >= attemptClasses || before < 0 {
		return errKey
	}
	m, err := decode[storedv1.Attempts](value)
	batch := attemptBatch{before: before, count: len(m.GetAttempts()), encoded: slices.Clone(value), stored: len(m.GetAttempts())}
	l.batches[class], l.kept, l.bytes = append(l.batches[class], batch), l.kept+batch.count, l.bytes+len(value)
	return err
}

// adoptAttempts gives an app the batches that were read, in the order of their keys' text.
func (r *Recorder) adoptAttempts(a *App, read attemptLog) {
	for _, batches := range read.batches {
		slices.SortFunc(batches, func(x, y attemptBatch) int { return cmp.Compare(x.before, y.before) })
	}
	a.attempts.batches = read.batches
	r.countAttempts(a, read.kept, read.bytes)
}

func fillAttempt(m *storedv1.Attempt, a *model.Attempt) *storedv1.Attempt {
	*m = storedv1.Attempt{
		Ask: a.Ask, Index: a.Index, Attempt: a.Number, Group: a.Group,
		Epoch: uint64(a.Container.Epoch), Serial: a.Container.Serial, Node: string(a.Node),
		GrantTime: int64(a.Started), Duration: int64(a.Ended - a.Started),
		Outcome: wire.Outcomes.Value(a.Outcome), ExitCode: a.Code, Message: a.Message, Restarted: a.Restarted, Workdir: a.Workdir,
		Measured: wire.MeasuredUse(a.Measured),
	}
	return m
}

func readAttempt(m *storedv1.Attempt) model.Attempt {
	exit := model.Exit{Outcome: wire.Outcomes.Word(m.GetOutcome()), Code: m.GetExitCode(), Message: m.GetMessage()}
	return model.Attempt{
		AttemptKey: model.AttemptKey{Ask: m.GetAsk(), Index: m.GetIndex(), Number: m.GetAttempt()},
		Group:      m.GetGroup(), State: model.StateAfter(exit.Outcome, m.GetRestarted()),
		Container: model.ContainerID{Epoch: model.Epoch(m.GetEpoch()), Serial: m.GetSerial()}, Node: model.NodeID(m.GetNode()),
		Started: model.Time(m.GetGrantTime()), Ended: model.Time(m.GetGrantTime() + m.GetDuration()),
		Exit: exit, Restarted: m.GetRestarted(), Workdir: m.GetWorkdir(), Measured: wire.ReadMeasuredUse(m.GetMeasured()),
	}
}
