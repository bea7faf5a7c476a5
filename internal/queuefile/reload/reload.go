// Package reload decides which config is in force, and keeps the history of those that were.
//
// A change on disk, SIGHUP and the RPC all take one path: read the file, parse it here, and hand
// the scheduler's loop a config to apply whole or refuse. They differ only in how long they wait
// to be sure that the file is complete. A config that comes through the API joins the same path,
// and stands until the file's content changes.
package reload

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Target is what runs on a config.
type Target interface {
	// Reload applies all of cfg and stores what record returns, or returns a *model.Refusal.
	Reload(ctx context.Context, cfg *config.Config, record func(warnings []string) []store.Change) (warnings []string, err error)
}

// Records is the store, during one term.
type Records interface {
	Load(ctx context.Context, prefix store.Key, each func(store.Key, []byte) error) error
	Commit(ctx context.Context, changes []store.Change) error
}

// RefusedError says that a config was refused, and changed nothing.
type RefusedError struct{ Refusal *heddlev1.ConfigRefusal }

func (e *RefusedError) Error() string { return wire.ReadProblems(e.Refusal.GetProblems()).Error() }

// Options last as long as the server does.
type Options struct {
	// Host and Path name File to people.
	Host, Path string
	File       File
	// Shared says that other servers use the store, each with a copy of the file.
	Shared bool
	// Placeholder is what a server writes if it finds no file. It never replaces a stored config.
	Placeholder []byte
	// Rewrite replaces the content of a file that is the server's own. It is nil for any other.
	Rewrite func(text []byte) error
	Logger  *slog.Logger
	Metrics *exporter.Service

	// firstSeen is set by Introduce.
	firstSeen *storedv1.ConfigFile
}

// Reloader applies configs to a target for one term. Its methods are safe for concurrent use.
type Reloader struct {
	Options
	records Records
	target  Target
	status  atomic.Pointer[heddlev1.ConfigStatus]
	history atomic.Pointer[history]

	// mu is held from reading the file to applying it, so that an older reading never wins.
	mu      sync.Mutex
	inForce *config.Config
	// handled is the content of the file that has been dealt with, and does nothing if it is read again.
	handled content
	// decided is the reading that was last applied, skipped or refused.
	decided *reading
	// blocked is a valid file that was refused for what the cluster held at the time, such as an app.
	blocked *reading
}

// Status returns what is in force, and the last refusal. It must not be changed.
func (r *Reloader) Status() *heddlev1.ConfigStatus { return r.status.Load() }

// Reload reads the file now, for a user or else for a signal. Whoever asks for that vouches for the
// file being complete, so it hesitates only over one that is still open for writing.
func (r *Reloader) Reload(ctx context.Context, source heddlev1.ConfigSource, user config.User) (*heddlev1.ReloadConfigResponse, error) {
	r.awaitClosed(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	next, before := r.read(), r.Status().GetCurrent()
	next.parse(r.Path)
	if next.Open && r.looksPartial(next) {
		return nil, r.refuse(next, source, stillOpen(r.Path))
	}
	if err := r.decide(ctx, next, source, user); err != nil {
		return nil, err
	}
	status := r.Status()
	return &heddlev1.ReloadConfigResponse{Current: status.GetCurrent(), Changed: status.GetCurrent() != before, Superseded: status.GetSuperseded()}, nil
}

// decide applies a parsed reading, or refuses it.
func (r *Reloader) decide(ctx context.Context, next *reading, source heddlev1.ConfigSource, user config.User) error {
	if next.problems != nil {
		return r.refuse(next, source, next.problems)
	}
	if r.isHandled(next) || bytes.Equal(next.Data, r.current().GetText()) {
		r.Metrics.Reload(exporter.Unchanged)
		return r.skip(ctx, next, source)
	}
	err := r.apply(ctx, next.config, next.Data, r.fromFile(source, user), next.content())
	if _, refused := errors.AsType[*model.Refusal](err); refused {
		return r.block(next, source, problemsOf(r.Path, err))
	} else if err != nil {
		return err
	}
	r.decided = next
	r.Metrics.Reload(exporter.Applied)
	r.publish(false, nil)
	return nil
}

// block refuses a file that Follow is to try again. It says nothing new while the cause stays the same.
func (r *Reloader) block(next *reading, source heddlev1.ConfigSource, problems config.Problems) error {
	last := r.Status().GetLastRefusal()
	if r.blocked == next && slices.Equal(problems, wire.ReadProblems(last.GetProblems())) {
		return &RefusedError{last}
	}
	r.blocked = next
	return r.refuse(next, source, problems)
}

func (r *Reloader) isHandled(next *reading) bool {
	return next.err == nil && next.content().digest == r.handled.digest
}

func (r *Reloader) fromFile(source heddlev1.ConfigSource, user config.User) *heddlev1.ConfigVersion {
	return &heddlev1.ConfigVersion{Source: source, User: string(user), Host: protocol.Clip(r.Host), File: protocol.Clip(r.Path)}
}

// skip marks a reading as handled, and changes nothing.
func (r *Reloader) skip(ctx context.Context, next *reading, source heddlev1.ConfigSource) error {
	version := r.current().GetVersion().GetVersion()
	if !r.isHandled(next) || source == heddlev1.ConfigSource_CONFIG_SOURCE_START {
		// A commit that is cancelled would end the term.
		if err := r.records.Commit(context.WithoutCancel(ctx), []store.Change{r.seenRecord(next.content(), version)}); err != nil {
			return err
		}
	}
	r.handled, r.decided = next.content(), next
	r.publish(false, nil)
	log := r.Logger.With("path", r.Path, "version", version, "source", sourceName(source))
	if r.Status().GetSuperseded() {
		log.Warn("the queue file is not in force: the stored config stands until the file's content changes")
	} else {
		log.Info("the queue file is the one in force")
	}
	return nil
}

func (r *Reloader) refuse(next *reading, source heddlev1.ConfigSource, problems config.Problems) error {
	refused := refusal(source, problems)
	r.Logger.Error("queue file refused; running on the last good config", "path", r.Path, "source", sourceName(source),
		"problems", len(problems), "version", r.current().GetVersion().GetVersion())
	for _, problem := range problems {
		r.Logger.Error("queue file problem", "problem", problem.String())
	}
	r.decided = next
	r.Metrics.Reload(exporter.Refused)
	r.publish(true, refused.Refusal)
	return refused
}

func refusal(source heddlev1.ConfigSource, problems config.Problems) *RefusedError {
	return &RefusedError{&heddlev1.ConfigRefusal{RefuseTime: timestamppb.Now(), Source: source, Problems: wire.Problems(problems)}}
}

// publish keeps the last refusal on record unless there is a new one.
func (r *Reloader) publish(refused bool, refusal *heddlev1.ConfigRefusal) {
	current := r.current().GetVersion()
	status := &heddlev1.ConfigStatus{
		Path: strings.ToValidUTF8(r.Path, "?"), Current: current, Refused: refused, LastRefusal: refusal,
		Superseded: !refused && r.handled.digest != current.GetDigest(),
	}
	if refusal == nil {
		status.LastRefusal = r.Status().GetLastRefusal()
	}
	r.Metrics.Config(current.GetVersion(), current.GetApplyTime().AsTime(), status.GetRefused(), status.GetSuperseded())
	r.status.Store(status)
}

func sourceName(source heddlev1.ConfigSource) string { return wire.ConfigSources.Word(source) }
