package server

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/server/api"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/usage"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// The pause before another campaign doubles while terms keep failing. A term that has served
	// for stableTerm ends such a run.
	firstPause, longestPause = 500 * time.Millisecond, 4 * time.Second
	stableTerm               = 10 * time.Second
	// pollInterval is how often a server on etcd looks at what the others have done.
	pollInterval = time.Second
	// surgeRatePerCore is how many containers take about a third of a core's second to start or to kill.
	surgeRatePerCore = 64_000
)

// term is one period of leadership, with all that runs during it.
type term struct {
	api.Term
	// ctx ends when any of the workers does.
	ctx     context.Context
	stop    context.CancelFunc
	workers *errgroup.Group
}

// lead takes one term after another until ctx ends. What is in memory after a failed write is ahead
// of the store, so that is met in the same way as losing an election: drop it all, and load again.
func (s *Server) lead(ctx context.Context) error {
	for pause := time.Duration(0); ; {
		var err error
		var served time.Duration
		t := s.first
		s.first = nil
		if t == nil {
			t, err = s.campaign(ctx)
		}
		if err == nil {
			api.SetHealth(s.health, true)
			began := time.Now()
			err = s.serve(ctx, t)
			served = time.Since(began)
		}
		if ctx.Err() != nil {
			return nil
		}
		if needsOperator(err) {
			return err
		}
		s.metrics.StoreError()
		pause = nextPause(pause, served)
		s.options.Logger.Error("not leading, and about to try again", "error", err, "pause", pause.String())
		s.leaderState.Set(api.Leadership{Why: "has ceased to lead: " + err.Error()})
		if !sleep.For(ctx, pause) {
			return nil
		}
	}
}

func nextPause(last, served time.Duration) time.Duration {
	if served >= stableTerm {
		return firstPause
	}
	return min(max(2*last, firstPause), longestPause)
}

// needsOperator reports whether another term would only fail in the same way.
func needsOperator(err error) bool {
	_, misconfigured := errors.AsType[config.Problems](err)
	return store.NeedsOperator(err) || misconfigured || history.IsRefusal(err) || errors.Is(err, manager.ErrBroken)
}

// campaign waits for leadership, and loads the state before it lets anyone in.
func (s *Server) campaign(ctx context.Context) (*term, error) {
	o := &s.options
	if err := s.queueFile.Introduce(ctx, s.store); err != nil {
		return nil, err
	}
	writer, decoded, err := s.standBy(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	s.leaderState.Set(api.Leadership{Why: "is loading its state", Loading: true})
	t := &term{Term: api.Term{Store: writer}}
	t.ctx, t.stop = context.WithCancel(ctx)
	t.workers, t.ctx = errgroup.WithContext(t.ctx)
	t.workers.Go(func() error {
		select {
		case <-writer.Done():
			return writer.Err()
		case <-t.ctx.Done():
			return nil
		}
	})
	t.History, err = history.Begin(t.ctx, s.store, writer, s.lastSeen, cmp.Or(o.Epoch, model.Epoch(time.Now().UnixMilli())), o.Logger)
	if err != nil {
		return nil, cmp.Or(t.end(), err)
	}
	if len(o.Etcd.Endpoints) > 0 {
		t.workers.Go(func() error {
			return poll(t.ctx, func(ctx context.Context) error {
				s.servers.refresh(ctx)
				return t.History.CheckOthers(ctx)
			})
		})
	}
	t.Credentials, err = s.loadCredentials(t.ctx, writer)
	if err != nil {
		return nil, cmp.Or(t.end(), err)
	}
	if s.lacksQueueFile() {
		// The reloader says what follows from that: the stored config stands, or there is none.
		if err := s.writeQueueFile(t.ctx, writer); err != nil {
			o.Logger.Error("the queue file could not be written", "error", err)
		}
	}
	// The reloader takes every failure to start for one of the queue file's.
	var loadError error
	start := func(cfg *config.Config) (reload.Target, error) {
		options := s.managerOptions(writer)
		options.Decoded, decoded = decoded, nil
		t.Manager, loadError = manager.New(t.ctx, cfg, options)
		if loadError != nil {
			return nil, loadError
		}
		t.workers.Go(func() error { return t.Manager.Run(t.ctx) })
		return t.Manager, nil
	}
	t.Reloader, err = reload.Start(t.ctx, s.queueFile, writer, start)
	if err != nil {
		return nil, cmp.Or(t.end(), loadError, err)
	}
	t.Usage = usage.New(usage.Options{
		Store: writer, Age: o.UsageAge, Flush: t.Manager.FlushUsage, Logger: o.Logger,
		Now: func() time.Time { return time.Unix(0, int64(t.Manager.Now())) },
	})
	t.workers.Go(func() error { t.Usage.Run(t.ctx); return nil })
	if s.yarn.Gateway != nil {
		run := s.yarn.Lead(t.ctx, t.Manager, &t.Logs)
		t.workers.Go(func() error { run(); return nil })
	}
	s.metrics.Lead(uint64(t.Manager.Epoch()))
	s.leaderState.Set(api.Leadership{Term: &t.Term, Leader: s.advertised(), Cluster: writer.Position().Cluster})
	o.Logger.Info("leading", "cluster", writer.Position().Cluster, "epoch", t.Manager.Epoch(), "loaded_in", time.Since(began).Round(time.Millisecond).String())
	return t, nil
}

// standBy waits to be the store's one writer, and meanwhile keeps track of who is, and of how far the
// state has come. Decoded is nil unless the records were decoded while the last leader's lease ran out.
func (s *Server) standBy(ctx context.Context) (writer *store.Term, decoded *state.Decoded, err error) {
	if len(s.options.Etcd.Endpoints) == 0 {
		writer, err = s.store.Lead(ctx, s.advertised())
		return writer, nil, err
	}
	const why = "is a standby"
	s.leaderState.Set(api.Leadership{Why: why})
	s.options.Logger.Info("standing by to lead")
	waiting, elected := context.WithCancel(ctx)
	poller, waiting := errgroup.WithContext(waiting)
	poller.Go(func() error {
		return poll(waiting, func(ctx context.Context) error {
			if err := history.Check(ctx, s.store, s.lastSeen); history.IsRefusal(err) {
				return err
			}
			leader, err := s.store.Leader(ctx)
			if err == nil && leader != s.advertised() {
				s.leaderState.Set(api.Leadership{Why: why, Leader: leader, Cluster: s.lastSeen.Get().Cluster})
			}
			return err
		})
	})
	writer, err = s.store.LeadPrepared(waiting, s.advertised(), func(p *store.Preview) (use func()) {
		s.options.Logger.Info("the leader is late to renew its lease; preparing to lead")
		records := state.Decode(waiting, p)
		return func() { decoded = records }
	})
	elected()
	refusal := poller.Wait()
	if refusal != nil && err == nil {
		writer.Resign()
	}
	return writer, decoded, cmp.Or(refusal, err)
}

// poll runs check until ctx ends or it refuses the state. The election and the term report other errors.
func poll(ctx context.Context, check func(context.Context) error) error {
	for ctx.Err() == nil {
		if err := check(ctx); history.IsRefusal(err) {
			return err
		}
		sleep.For(ctx, pollInterval)
	}
	return nil
}

func (s *Server) advertised() string {
	_, public := s.options.addresses()
	return public
}

func (s *Server) managerOptions(writer *store.Term) manager.Options {
	o := &s.options
	return manager.Options{
		Store:             writer,
		Epoch:             model.Epoch(writer.Position().Epoch),
		SoleServer:        len(o.Etcd.Endpoints) == 0,
		HeartbeatInterval: o.HeartbeatInterval,
		NodeExpiry:        o.NodeExpiry,
		AppExpiry:         o.AppExpiry,
		GrantExpiry:       o.GrantExpiry,
		FinishedAge:       o.FinishedAge,
		FinishedApps:      o.FinishedApps,
		KeyAge:            o.KeyAge,
		AppMemory:         int(o.AppMemory),
		HistoryMemory:     int(o.HistoryMemory),
		MasterCredential:  s.masterCredential,
		SubmitRate:        o.SubmitRate,
		SurgeRate:         surgeRatePerCore * min(runtime.GOMAXPROCS(0), runtime.NumCPU()),
		Logger:            o.Logger,
		Metrics:           s.metrics,
	}
}

// serve follows the queue file until the term or ctx ends, and returns why it did.
func (s *Server) serve(ctx context.Context, t *term) error {
	defer context.AfterFunc(ctx, t.stop)()
	if !s.options.NoWatch {
		t.workers.Go(func() error { t.Reloader.Follow(t.ctx, s.fileChanged); return nil })
	}
	for t.ctx.Err() == nil {
		select {
		case <-s.options.Hangups:
			s.reloadOnHangup(t)
		case <-t.ctx.Done():
		}
	}
	s.leaderState.Set(api.Leadership{Why: "has ceased to lead"})
	api.SetHealth(s.health, false)
	s.metrics.StandBy()
	return cmp.Or(t.end(), manager.ErrStopped)
}

// end stops the term, hands leadership on, and returns what cut it short, if anything did.
func (t *term) end() error {
	t.stop()
	err := t.workers.Wait()
	t.Store.Resign()
	return err
}

func (s *Server) reloadOnHangup(t *term) {
	_, err := t.Reloader.Reload(t.ctx, heddlev1.ConfigSource_CONFIG_SOURCE_SIGNAL, "")
	if _, logged := errors.AsType[*reload.RefusedError](err); err != nil && !logged && t.ctx.Err() == nil {
		s.options.Logger.Error("the queue file could not be applied", "error", err)
	}
}
