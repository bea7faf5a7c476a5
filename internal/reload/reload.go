// Package reload keeps the config in force in step with the queue file.
//
// A change on disk, SIGHUP and the RPC all take one path: read the file, parse it here, and hand
// the scheduler's loop a config to apply whole or refuse. They differ only in how long they wait
// to be sure that the file is complete.
package reload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/store"
	"github.com/heddle-sched/heddle/internal/wire"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

// Target is what runs on a config.
type Target interface {
	// Reload applies all of cfg, or returns a *scheduler.Refusal.
	Reload(ctx context.Context, cfg *config.Config, record func(warnings []string) []store.Change) (warnings []string, err error)
}

// RefusedError says that the file was refused, and changed nothing.
type RefusedError struct{ Refusal *heddlev1.ConfigRefusal }

func (e *RefusedError) Error() string { return wire.ReadProblems(e.Refusal.GetProblems()).Error() }

// Options are all required.
type Options struct {
	// Path names File to people.
	Path    string
	File    File
	Logger  *slog.Logger
	Metrics *exporter.Service
}

// Reloader applies a queue file to a target. Its methods are safe for concurrent use.
type Reloader struct {
	Options
	target Target
	status atomic.Pointer[heddlev1.ConfigStatus]

	// mu is held from reading the file to applying it, so that an older reading never wins.
	mu sync.Mutex
	// inForce is the reading that was last applied, and decided the last applied or refused.
	inForce, decided *reading
}

// Start reads the file for the first time, and has start make the target from it.
func Start(ctx context.Context, options Options, start func(*config.Config) (Target, error)) (*Reloader, error) {
	r := &Reloader{Options: options}
	r.awaitClosed(ctx)
	first := r.read()
	if first.parse(r.Path); first.problems != nil {
		return nil, first.problems
	}
	var err error
	if r.target, err = start(first.config); err != nil {
		return nil, problemsOf(r.Path, err)
	}
	r.accept(first, heddlev1.ConfigSource_CONFIG_SOURCE_START, nil, nil)
	return r, nil
}

// Status returns what is in force, and the last refusal. It must not be changed.
func (r *Reloader) Status() *heddlev1.ConfigStatus { return r.status.Load() }

// Reload reads the file now. Whoever asks for that vouches for the file being complete, so it
// hesitates only over one that is still open for writing.
func (r *Reloader) Reload(ctx context.Context, source heddlev1.ConfigSource) (current *heddlev1.ConfigVersion, changed bool, err error) {
	if r.awaitClosed(ctx); ctx.Err() != nil {
		return nil, false, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.read()
	if next.parse(r.Path); next.Open && r.looksPartial(next) {
		return nil, false, r.refuse(next, source, stillOpen(r.Path))
	}
	changed, err = r.decide(ctx, next, source)
	return r.Status().GetCurrent(), changed, err
}

// decide applies a parsed reading, or refuses it.
func (r *Reloader) decide(ctx context.Context, next *reading, source heddlev1.ConfigSource) (changed bool, err error) {
	if next.problems != nil {
		return false, r.refuse(next, source, next.problems)
	}
	if next.sameContent(r.inForce) {
		r.decided = next
		r.publish(r.Status().GetCurrent(), nil)
		r.Metrics.Reload(exporter.Unchanged)
		r.Logger.Info("the queue file is the one in force", "path", r.Path, "source", sourceName(source))
		return false, nil
	}
	// Once it is asked, the target may apply the config, so the answer must be heard.
	warnings, err := r.target.Reload(context.WithoutCancel(ctx), next.config, nil)
	if _, refused := errors.AsType[*scheduler.Refusal](err); refused {
		return false, r.refuse(next, source, problemsOf(r.Path, err))
	} else if err != nil {
		return false, err
	}
	r.accept(next, source, new(config.Diff(r.inForce.config, next.config)), warnings)
	r.Metrics.Reload(exporter.Applied)
	return true, nil
}

func (r *Reloader) accept(next *reading, source heddlev1.ConfigSource, changes *config.Changes, warnings []string) {
	digest, now := sha256.Sum256(next.Data), time.Now()
	current := &heddlev1.ConfigVersion{
		Version:   r.Status().GetCurrent().GetVersion() + 1,
		Digest:    hex.EncodeToString(digest[:]),
		ApplyTime: timestamppb.New(now),
		Source:    source,
	}
	for _, warning := range next.config.Warnings() {
		current.Warnings = append(current.Warnings, warning.String())
	}
	current.Warnings = slices.Concat(current.GetWarnings(), warnings)
	log := r.Logger.With("path", r.Path, "version", current.GetVersion(), "source", sourceName(source))
	if changes != nil {
		current.Changes = wire.Changes(changes)
		log = log.With("changes", changes.String())
	}
	r.inForce, r.decided = next, next
	r.Metrics.Config(current.GetVersion(), now)
	r.publish(current, nil)
	log.Info("queue file applied")
	for _, warning := range current.GetWarnings() {
		r.Logger.Warn("queue file warning", "warning", warning)
	}
}

func (r *Reloader) refuse(next *reading, source heddlev1.ConfigSource, problems config.Problems) error {
	refusal := &heddlev1.ConfigRefusal{RefuseTime: timestamppb.Now(), Source: source, Problems: wire.Problems(problems)}
	r.Logger.Error("queue file refused; the config in force stays", "path", r.Path, "source", sourceName(source),
		"problems", len(problems), "version", r.Status().GetCurrent().GetVersion())
	for _, problem := range problems {
		r.Logger.Error("queue file problem", "problem", problem.String())
	}
	r.decided = next
	r.Metrics.Reload(exporter.Refused)
	r.publish(r.Status().GetCurrent(), refusal)
	return &RefusedError{Refusal: refusal}
}

// publish keeps the last refusal on record unless there is a new one.
func (r *Reloader) publish(current *heddlev1.ConfigVersion, refusal *heddlev1.ConfigRefusal) {
	status := &heddlev1.ConfigStatus{Path: strings.ToValidUTF8(r.Path, "?"), Current: current, Refused: refusal != nil, LastRefusal: refusal}
	if refusal == nil {
		status.LastRefusal = r.Status().GetLastRefusal()
	}
	r.status.Store(status)
}

func sourceName(source heddlev1.ConfigSource) string { return wire.ConfigSources.Word(source) }
