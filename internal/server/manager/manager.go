// Package manager runs the scheduler in real time.
//
// One goroutine, the loop, owns the core and all that is kept beside it: nodes' and apps' streams,
// finished apps, and who has been silent. Every exported method may be called from any goroutine,
// and reaches that state by queueing a function for the loop.
//
// A turn of the loop first decides: it runs commands, places work, and writes down what must be
// said to whom. None of that leaves until the changes behind it are in the store. The loop does not
// wait for the store, and goes on deciding while it writes.
package manager

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics/exporter"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Errors other than the scheduler's refusals.
var (
	ErrStopped    = errors.New("the server is shutting down, or has ceased to lead")
	ErrInternal   = errors.New("internal error; the server's log has the details")
	ErrKeyReused  = errors.New("the idempotency key was used for another job")
	ErrTooSlow    = errors.New("the stream was dropped because it is not being read")
	ErrReplaced   = errors.New("another stream has taken this one's place")
	ErrSuperseded = errors.New("the node has opened a newer stream")
	ErrSilent     = errors.New("the node was silent for too long, and was given up")
)

// queueLength is how many requests may wait in each queue. Past it, callers wait too.
const queueLength = 4096

// Store keeps what must outlive the manager.
type Store interface {
	state.Source
	// Commit makes all of the changes or none. After an error the manager stops.
	Commit(ctx context.Context, changes []store.Change) error
}

// Options are required unless they say otherwise.
type Options struct {
	Store Store
	// Decoded, which is optional, has the store's records.
	Decoded *state.Decoded
	// SoleServer says that no other manager can take the store while this one has it.
	SoleServer bool
	// Epoch is the least that the manager's may be.
	Epoch                              model.Epoch
	HeartbeatInterval                  time.Duration
	NodeExpiry, AppExpiry, GrantExpiry time.Duration
	// FinishedAge and FinishedApps bound how long, and how many, finished apps are remembered.
	FinishedAge  time.Duration
	FinishedApps int
	// KeyAge is how long after an app has finished its idempotency key lasts at least, within FinishedAge.
	KeyAge time.Duration
	// AppMemory and HistoryMemory are how many bytes unfinished and finished apps may take up.
	AppMemory, HistoryMemory int
	// SubmitRate is how many apps each user may submit in a second; 0 is any number.
	SubmitRate float64
	// SurgeRate is how many containers may be killed in a second, or start beyond those that end; 0 is any number.
	SurgeRate int

	// MasterCredential, which is optional, returns the credential file for an app's master.
	MasterCredential func(app model.AppID, owner config.User, submitted model.Time) string

	Logger  *slog.Logger
	Metrics *exporter.Service
}

// Manager is the scheduler as a service. It does nothing until Run is called.
type Manager struct {
	options Options
	log     *slog.Logger
	clock   clock
	// Each has a queue of its own, so that none can crowd out another. Submissions are the commands
	// that admit apps, reports those of nodes' streams, and reads the queries that a caller is charged for.
	commands, submissions, reports, queries, reads chan request
	allowances                                     *allowance.Ledger
	stopped                                        chan struct{}
	publisher                                      publisher
	throttle                                       *throttle
	appMemory                                      atomic.Int64

	// The rest belongs to the loop.
	core     *scheduler.Scheduler
	recorder *state.Recorder
	now      model.Time
	apps     registry
	nodes    map[model.NodeID]*node
	lost     lostNodes
	liveness liveness
	effects  effects
	surge    surge
	// reruns has the tasks whose last container may still be running.
	reruns map[state.TaskID]rerun
	// drained has the driven apps that have been told of each node's drain.
	drained map[model.NodeID]map[model.AppID]bool
	// overLogged says when the log last named each user who met a bound, and overSwept when it was tidied.
	overLogged map[overKey]model.Time
	overSwept  model.Time
	// committing is nil while no commit is under way.
	committing *commit
	lastCommit time.Time
	// changed means that the published totals may be out of date.
	changed bool
	// missing is how many nodes had yet to report, when last it was told.
	missing int
	// headroomDue lists the driven apps whose headroom is to be checked in this turn.
	headroomDue []*app
	// excused is how much stalled time grants have been given back.
	excused time.Duration
	// placingSince is since when the core has had more to place, or zero.
	placingSince time.Time
	// readsPaidOff is when callers' reads will have left the rest of the loop its share of the time.
	readsPaidOff time.Time
}

// New returns a manager with the state that is in the store, which cfg must be the config of.
func New(ctx context.Context, cfg *config.Config, options Options) (*Manager, error) {
	m := &Manager{
		options:     options,
		log:         options.Logger,
		clock:       clock{start: time.Now()},
		commands:    make(chan request, queueLength),
		queries:     make(chan request, queueLength),
		submissions: make(chan request, queueLength),
		reports:     make(chan request, queueLength),
		reads:       make(chan request, queueLength),
		allowances:  allowance.NewLedger(func(kind allowance.Kind) { options.Metrics.ReadThrottled(string(kind)) }),
		stopped:     make(chan struct{}),
		publisher:   publisher{building: make(chan struct{}, 1)},
		apps:        newRegistry(),
		overLogged:  map[overKey]model.Time{},
		nodes:       map[model.NodeID]*node{},
		drained:     map[model.NodeID]map[model.AppID]bool{},
		reruns:      map[state.TaskID]rerun{},
		liveness:    newLiveness(min(options.NodeExpiry, options.AppExpiry)),
		throttle:    newThrottle(options.SubmitRate),
		surge:       newSurge(options.SurgeRate),
	}
	m.now = m.clock.now()
	if err := m.recover(ctx, cfg); err != nil {
		return nil, err
	}
	return m, nil
}

// Options returns what the manager was made with.
func (m *Manager) Options() Options { return m.options }

// Epoch tells this manager from every earlier one on the same store.
func (m *Manager) Epoch() model.Epoch { return m.recorder.Epoch() }

// Started returns when the manager was made.
func (m *Manager) Started() model.Time { return model.Time(m.clock.start.UnixNano()) }

// Now returns the time on the manager's clock.
func (m *Manager) Now() model.Time { return m.clock.now() }

// request is a function for the loop to run.
type request struct {
	run func()
	// done, if not nil, is closed after it.
	done chan struct{}
	when replyTime
}

// replyTime says when a request is answered.
type replyTime uint8

const (
	// onceStored is when the turn's effects are released.
	onceStored replyTime = iota
	atOnce
)

// command runs a function that may change the state, and waits for its effects to be released. If
// ctx ends first, the function may still run.
func command[T any](ctx context.Context, m *Manager, run func() (T, error)) (T, error) {
	return call(ctx, m, m.commands, onceStored, run)
}

func call[T any](ctx context.Context, m *Manager, queue chan<- request, when replyTime, run func() (T, error)) (T, error) {
	var result, none T
	err := ErrInternal // It stands if a query panics.
	done := make(chan struct{})
	if err := m.enqueue(ctx, queue, request{run: func() { result, err = run() }, done: done, when: when}); err != nil {
		return none, err
	}
	if err := m.await(ctx, done); err != nil {
		return none, err
	}
	return result, err
}

// post queues a command, and does not wait for it. One goroutine's commands run in order.
func (m *Manager) post(ctx context.Context, run func()) error {
	return m.enqueue(ctx, m.commands, request{run: run})
}

func (m *Manager) enqueue(ctx context.Context, queue chan<- request, r request) error {
	select {
	case queue <- r:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-m.stopped:
		return ErrStopped
	}
}

// await waits for a signal from the loop.
func (m *Manager) await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-m.stopped:
	}
	select {
	case <-signal: // It came in the last turn.
		return nil
	default:
		return ErrStopped
	}
}

// sleep waits for d, unless ctx or the manager ends first.
func (m *Manager) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-m.stopped:
		return ErrStopped
	}
}
