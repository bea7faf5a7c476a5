package reload

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/watch"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	head  = "root:\n  queues:\n    prod:\n      queues:\n        etl: {weight: 2}\n"
	whole = head + "    dev:\n      maxApps: 100\n"

	placeholder = "root: {queues: {default: {}}}\n"

	asked = heddlev1.ConfigSource_CONFIG_SOURCE_RELOAD
)

// rig is a file in memory, and the target that it is applied to.
type rig struct {
	*Reloader
	t       *testing.T
	changed chan struct{}
	state   *memory
	options Options
	metrics *prometheus.Registry
	stop    context.CancelFunc

	guard              sync.Mutex
	content            watch.Content
	missing            bool
	applied            int
	startedOn, running *config.Config
	refusal            error
	log                strings.Builder
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newMemory(), "", whole)
		r.lead()
		test(t, r)
	})
}

// newRig returns a server that stands by. One with no host name has the store to itself.
func newRig(t *testing.T, state *memory, host, text string) *rig {
	r := &rig{t: t, state: state, changed: make(chan struct{}, 1), content: watch.Content{Data: []byte(text)}, stop: func() {}}
	r.options = Options{
		Host: host, Path: "queues.yaml", File: r, Shared: host != "", Placeholder: []byte(placeholder),
		Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	r.boot()
	return r
}

// boot starts the process anew.
func (r *rig) boot() {
	r.resign()
	r.metrics = prometheus.NewRegistry()
	r.options.firstSeen, r.options.Metrics = nil, exporter.NewService(r.metrics, "", "")
	if err := r.options.Introduce(r.t.Context(), r.state); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) resign() {
	r.stop()
	synctest.Wait()
}

func (r *rig) tryToLead() (err error) {
	r.Reloader, err = Start(r.t.Context(), r.options, r.state, func(cfg *config.Config) (Target, error) {
		r.startedOn, r.running = cfg, cfg
		return target{r}, nil
	})
	return err
}

func (r *rig) lead() {
	r.t.Helper()
	if err := r.tryToLead(); err != nil {
		r.t.Fatal(err)
	}
	var term context.Context
	term, r.stop = context.WithCancel(r.t.Context())
	go r.Follow(term, r.changed)
}

func (r *rig) Read() (watch.Content, error) {
	r.guard.Lock()
	defer r.guard.Unlock()
	if r.missing {
		return watch.Content{}, &fs.PathError{Op: "open", Path: r.Path, Err: fs.ErrNotExist}
	}
	return r.content, nil
}

type target struct{ *rig }

func (r target) Reload(ctx context.Context, cfg *config.Config, record func([]string) []store.Change) ([]string, error) {
	r.guard.Lock()
	defer r.guard.Unlock()
	if r.refusal != nil {
		return nil, r.refusal
	}
	r.applied, r.running = r.applied+1, cfg
	return nil, r.state.Commit(ctx, record(nil))
}

func (r *rig) change(edit func()) {
	r.guard.Lock()
	edit()
	r.guard.Unlock()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *rig) save(text string) {
	r.change(func() { r.content, r.missing = watch.Content{Data: []byte(text), Changed: time.Now()}, false })
}

func (r *rig) leaveOpen(text string) {
	r.change(func() { r.content = watch.Content{Data: []byte(text), Open: true} })
}

// after lets time pass, and then checks how many configs were applied, and why the file is
// refused; an empty cause means that it is not.
func (r *rig) after(d time.Duration, applied int, cause string) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	status := r.Status()
	problems := (&RefusedError{status.GetLastRefusal()}).Error()
	r.guard.Lock()
	defer r.guard.Unlock()
	if r.applied != applied || status.GetCurrent().GetVersion() != uint64(applied)+1 {
		r.t.Fatalf("%d configs were applied and the version is %d, want %d", r.applied, status.GetCurrent().GetVersion(), applied)
	}
	if status.GetRefused() != (cause != "") || !strings.Contains(problems, cause) {
		r.t.Fatalf("refused is %t, for %q; want %q", status.GetRefused(), problems, cause)
	}
}

func TestAnEditIsAppliedOnceItHasSettled(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for _, weight := range []string{"3", "4", "5"} {
			r.save(strings.Replace(whole, "2", weight, 1))
			r.after(shortQuietTime*3/4, 0, "")
		}
		r.after(shortQuietTime, 1, "")
		if changed := r.Status().GetCurrent().GetChanges().GetChanged(); len(changed) != 1 || changed[0].GetQueue() != "root.prod.etl" {
			t.Errorf("the changes are %v", changed)
		}
		r.change(func() {}) // A touch.
		r.after(time.Hour, 1, "")
	})
}

func TestNoPrefixIsAppliedWhileAWriterPauses(t *testing.T) {
	next := strings.Replace(whole, "2", "3", 1)
	for name, test := range map[string]struct {
		write func(*rig, string)
		pause time.Duration
	}{
		"with the file open":   {(*rig).leaveOpen, openWarningTime - time.Second},
		"with the file closed": {(*rig).save, longQuietTime - time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				// The last queue's own keys are left out: a file that ends before them is a fair edit.
				for size := range strings.Index(next, "dev:") + len("dev:") {
					test.write(r, next[:size])
					time.Sleep(test.pause)
				}
				r.save(next)
				r.after(time.Second, 1, "")
			})
		})
	}
}

func TestRemovingAQueueWaitsLonger(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.save(head)
		r.after(longQuietTime-pollInterval, 0, "")
		r.after(2*pollInterval, 1, "")
	})
}

func TestAFileThatWasCutShortTakesAnExplicitReload(t *testing.T) {
	for text, sign := range map[string]string{
		strings.TrimSuffix(whole, "0\n"):      "middle of a line",
		"root:\n  queues:\n    prod:\n":       "none of its leaf queues",
		"# a new version\nroot:\n  queues:\n": "names no queues",
	} {
		withRig(t, func(t *testing.T, r *rig) {
			r.save(text)
			r.after(time.Hour, 0, sign)
			if reply, err := r.Reload(t.Context(), asked, "ops"); !reply.GetChanged() || err != nil {
				t.Fatalf("changed %t, error %v", reply.GetChanged(), err)
			}
			r.after(time.Hour, 1, "")
		})
	}
}

func TestARefusalIsReportedOnceAndKept(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.save(whole + "      wieght: 2\n      max: lots\n")
		r.after(time.Second, 0, "queues.yaml: line 8")
		r.change(func() {})
		r.after(time.Hour, 0, "line 9")
		for _, text := range []string{"wieght", "lots", "queue file refused"} {
			if got := strings.Count(r.log.String(), text); got != 1 {
				t.Errorf("%q is logged %d times in\n%s", text, got, r.log.String())
			}
		}
		r.save(whole)
		r.after(time.Second, 0, "")
		if len(r.Status().GetLastRefusal().GetProblems()) != 2 {
			t.Errorf("the last refusal is %v", r.Status().GetLastRefusal())
		}
	})
}

func TestAnEmptyOrMissingFileChangesNothing(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.change(func() { r.missing = true })
		r.after(longQuietTime/2, 0, "") // It may be on its way back.
		r.after(longQuietTime, 0, "cannot be read")
		r.save("")
		r.after(time.Second, 0, "empty")
	})
}

func TestAFileLeftOpenIsReportedAndAppliedWhenClosed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.leaveOpen(head)
		if _, err := r.Reload(t.Context(), asked, "ops"); !strings.Contains(err.Error(), "still open") {
			t.Errorf("an explicit reload gave %v", err)
		}
		r.leaveOpen(whole + "    new:\n")
		r.after(openWarningTime+time.Second, 0, "still open")
		r.save(whole + "    new:\n")
		r.after(time.Second, 1, "")
	})
}

func TestTheTargetMayRefuseAndBeAskedAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.change(func() { r.refusal = &model.Refusal{Code: model.Conflict, Message: "root.dev is busy"} })
		r.save(whole + "      queues: {a: {}}\n")
		r.after(time.Second, 0, "root.dev is busy")
		_, err := r.Reload(t.Context(), asked, "ops")
		if _, refused := errors.AsType[*RefusedError](err); !refused {
			t.Errorf("got %v", err)
		}
		r.change(func() { r.refusal = nil })
		for _, want := range []bool{true, false} {
			if reply, err := r.Reload(t.Context(), asked, "ops"); reply.GetChanged() != want || err != nil {
				t.Errorf("changed %t, error %v; want %t", reply.GetChanged(), err, want)
			}
		}
		r.after(time.Hour, 1, "")
	})
}
