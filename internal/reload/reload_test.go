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
	"github.com/heddle-sched/heddle/internal/store"
	"github.com/heddle-sched/heddle/internal/watch"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

const (
	head  = "root:\n  queues:\n    prod:\n      queues:\n        etl: {weight: 2}\n"
	whole = head + "    dev:\n      maxApps: 100\n"

	asked = heddlev1.ConfigSource_CONFIG_SOURCE_RELOAD
)

// rig is a file in memory, and the target that it is applied to.
type rig struct {
	*Reloader
	t       *testing.T
	changed chan struct{}

	guard   sync.Mutex
	content watch.Content
	missing bool
	applied int
	refusal error
	log     strings.Builder
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, changed: make(chan struct{}, 1), content: watch.Content{Data: []byte(whole)}}
		options := Options{
			Path:    "queues.yaml",
			File:    r,
			Logger:  slog.New(slog.NewTextHandler(&r.log, nil)),
			Metrics: exporter.NewService(prometheus.NewRegistry(), "", ""),
		}
		var err error
		if r.Reloader, err = Start(t.Context(), options, func(*config.Config) (Target, error) { return target{r}, nil }); err != nil {
			t.Fatal(err)
		}
		go r.Follow(t.Context(), r.changed)
		test(t, r)
	})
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

func (r target) Reload(context.Context, *config.Config, func([]string) []store.Change) ([]string, error) {
	r.guard.Lock()
	defer r.guard.Unlock()
	if r.refusal == nil {
		r.applied++
	}
	return nil, r.refusal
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
	r.change(func() { r.content, r.missing = watch.Content{Data: []byte(text)}, false })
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
			r.after(settle*3/4, 0, "")
		}
		r.after(settle, 1, "")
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
		"with the file open":   {(*rig).leaveOpen, openAlarm - time.Second},
		"with the file closed": {(*rig).save, longSettle - time.Second},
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
		r.after(longSettle-lookInterval, 0, "")
		r.after(2*lookInterval, 1, "")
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
			if _, changed, err := r.Reload(t.Context(), asked); !changed || err != nil {
				t.Fatalf("changed %t, error %v", changed, err)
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
		r.after(longSettle/2, 0, "") // It may be on its way back.
		r.after(longSettle, 0, "cannot be read")
		r.save("")
		r.after(time.Second, 0, "empty")
	})
}

func TestAFileLeftOpenIsReportedAndAppliedWhenClosed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.leaveOpen(head)
		if _, _, err := r.Reload(t.Context(), asked); !strings.Contains(err.Error(), "still open") {
			t.Errorf("an explicit reload gave %v", err)
		}
		r.leaveOpen(whole + "    new:\n")
		r.after(openAlarm+time.Second, 0, "still open")
		r.save(whole + "    new:\n")
		r.after(time.Second, 1, "")
	})
}

func TestTheTargetMayRefuseAndBeAskedAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.change(func() { r.refusal = &scheduler.Refusal{Code: scheduler.Conflict, Message: "root.dev is busy"} })
		r.save(whole + "      queues: {a: {}}\n")
		r.after(time.Second, 0, "root.dev is busy")
		_, _, err := r.Reload(t.Context(), asked)
		if _, refused := errors.AsType[*RefusedError](err); !refused {
			t.Errorf("got %v", err)
		}
		r.change(func() { r.refusal = nil })
		for _, want := range []bool{true, false} {
			if _, changed, err := r.Reload(t.Context(), asked); changed != want || err != nil {
				t.Errorf("changed %t, error %v; want %t", changed, err, want)
			}
		}
		r.after(time.Hour, 1, "")
	})
}
