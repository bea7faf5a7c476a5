package client_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

func TestAJobIsWatchedThroughRestarts(t *testing.T) {
	onRig(t, 2, func(t *testing.T, r *rig) {
		job := sleepers("prod", 4, 5*time.Minute)
		job.Name, job.Tasks[0].Name = "etl", "map"
		id, began := r.submit(job), time.Now()
		var done []int
		var last client.App
		for app, err := range r.heddle.Watch(r.ctx, id) {
			r.must(err)
			if last = app; !slices.Contains(done, app.Tasks.Succeeded) {
				if done = append(done, app.Tasks.Succeeded); len(done) <= 2 {
					r.outage(3 * time.Minute)
				}
			}
		}
		counts := client.TaskCounts{Succeeded: 4}
		want := client.App{
			ID: id, Name: "etl", User: "ann", Queue: "root.prod", State: client.StateSucceeded,
			Submitted: began, Started: began, Ended: last.Ended,
			Tasks: counts, Groups: []client.GroupStatus{{Name: "map", Total: 4, Tasks: counts}},
		}
		if diff := cmp.Diff(want, last); diff != "" || last.Ended.Sub(began) < 10*time.Minute {
			t.Errorf("it ended at %v (-want +got):\n%s", last.Ended, diff)
		}
		if outages, runs := r.logged("waiting for Heddle's manager"), r.runs(); outages != 2 || runs != 4 {
			t.Errorf("%d outages were logged and %d tasks run, want 2 and 4", outages, runs)
		}
	})
}

func TestASubmissionIsAdmittedOnce(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		calls := 0
		r.heddle = r.connect("ann", grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string,
			request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
		) error {
			err := invoke(ctx, method, request, reply, conn, options...)
			if calls++; calls == 1 {
				r.outage(time.Minute)
				return status.Error(codes.Unavailable, "the reply was lost")
			}
			return err
		}))
		job := sleepers("", 1, 0)
		first := r.submit(job)
		job.IdempotencyKey = "nightly"
		second := r.submit(job)
		r.restart()
		if again := r.submit(job); first != "app-1" || second != "app-2" || again != second {
			t.Errorf("got %s, %s and %s", first, second, again)
		}
		job.Name = "another"
		_, err := r.heddle.Submit(r.ctx, job)
		r.wantError(err, client.ErrConflict)
	})
}

func TestTheRateLimitIsWaitedOut(t *testing.T) {
	onRig(t, 0, func(t *testing.T, r *rig) {
		r.options.SubmitRate = 1
		r.restart()
		began := time.Now()
		for range 10 {
			r.submit(sleepers("", 1, 0))
		}
		if took := time.Since(began); took < 5*time.Second || took > 7*time.Second {
			t.Errorf("a burst of five, and five more at one a second, took %v", took)
		}
	})
}

func TestWhyAndKill(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		job := sleepers("", 1, 0)
		job.Tasks[0].Resources = resource.List{resource.CPU: 2 * resource.Core}
		admission, err := r.heddle.Submit(r.ctx, job)
		r.must(err)
		why, err := r.heddle.Why(r.ctx, admission.ID)
		r.must(err)
		if why.Reason != client.ReasonNeverFits || why.Message == "" || len(why.Remedies) == 0 || len(admission.Warnings) != 1 {
			t.Errorf("got %+v and %+v", admission, why)
		}
		for app, err := range r.heddle.Watch(r.ctx, admission.ID) {
			if err != nil || app.Reason != client.ReasonNeverFits {
				t.Errorf("got %+v, %v", app, err)
			}
			break
		}
		r.wantError(r.connect("bob").Kill(r.ctx, admission.ID, ""), client.ErrDenied)
		r.must(r.heddle.Kill(r.ctx, admission.ID, "too big \xff"))
		app, err := r.heddle.Wait(r.ctx, admission.ID)
		if err != nil || app.State != client.StateKilled || !strings.Contains(app.Message, "too big") || !app.Started.IsZero() {
			t.Errorf("got %+v, %v", app, err)
		}
	})
}

func TestRefusalsHaveAKindAndAField(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		r.submit(sleepers("one", 1, 0))
		for _, test := range []struct {
			job   client.Job
			kind  error
			field string
		}{
			{sleepers("", -1, 0), client.ErrInvalid, "tasks[0].count"},
			{sleepers("nowhere", 1, 0), client.ErrNotFound, "queue"},
			{sleepers("private", 1, 0), client.ErrDenied, "queue"},
			{sleepers("shut", 1, 0), client.ErrConflict, "queue"},
			{sleepers("one", 1, 0), client.ErrLimit, "queue"},
			{sleepers("caf\xe9", 1, 0), client.ErrInvalid, ""},
			{sleepers(strings.Repeat("x", 5<<20), 1, 0), client.ErrInvalid, ""},
		} {
			_, err := r.heddle.Submit(r.ctx, test.job)
			if refusal, ok := errors.AsType[*client.Error](err); !ok || !errors.Is(err, test.kind) || refusal.Field != test.field {
				t.Errorf("got %#v, want %v in %q", err, test.kind, test.field)
			}
		}
		for id, kind := range map[client.AppID]error{"app-99": client.ErrNotFound, "": client.ErrInvalid, "\xff": client.ErrInvalid} {
			_, err := r.heddle.Get(r.ctx, id)
			r.wantError(err, kind)
			_, err = r.heddle.Wait(r.ctx, id)
			r.wantError(err, kind)
			_, err = r.heddle.Drive(r.ctx, id)
			r.wantError(err, kind)
		}
	})
}

func TestAWaitEndsWithItsContextOrItsClient(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		id := r.submit(sleepers("", 1, 0))
		waitAMinute := func() error {
			ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
			defer cancel()
			_, err := r.heddle.Wait(ctx, id)
			return err
		}
		if err := waitAMinute(); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, client.ErrUnavailable) {
			t.Errorf("with the manager there, got %v", err)
		}
		r.Cut(true)
		r.wantError(waitAMinute(), context.DeadlineExceeded, client.ErrUnavailable)
		time.AfterFunc(time.Second, func() { _ = r.heddle.Close() })
		r.wantError(waitAMinute(), client.ErrClosed)
		_, err := r.heddle.Submit(r.ctx, sleepers("", 1, 0))
		r.wantError(err, client.ErrClosed)
	})
}

func TestOptionsFromEnv(t *testing.T) {
	t.Setenv("HEDDLE_SERVER", "a,b")
	t.Setenv("HEDDLE_CREDENTIALS", "file")
	t.Setenv("HEDDLE_USER", "ann")
	for insecure, want := range map[string]client.Options{
		"":  {Server: "a,b", Credentials: "file"},
		"1": {Server: "a,b", Credentials: "file", Insecure: true, User: "ann"},
	} {
		t.Setenv("HEDDLE_INSECURE", insecure)
		if got, err := client.OptionsFromEnv(); err != nil || !cmp.Equal(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	t.Setenv("HEDDLE_INSECURE", "perhaps")
	if _, err := client.OptionsFromEnv(); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	if _, err := client.New(client.Options{Server: "http://a", Insecure: true}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestTheAPIShowsOnlyStableTypes(t *testing.T) {
	const module = "github.com/heddle-sched/heddle/"
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		switch path := typ.PkgPath(); {
		case seen[typ]:
			return
		case path == "", path == module+"client", path == module+"resource":
			seen[typ] = true
		case strings.Contains(path, "."):
			t.Errorf("the API shows %s", typ)
			return
		default: // It is the standard library's.
			return
		}
		for i := range typ.NumMethod() {
			visit(typ.Method(i).Type)
		}
		switch typ.Kind() {
		case reflect.Map:
			visit(typ.Key())
			visit(typ.Elem())
		case reflect.Pointer, reflect.Slice:
			visit(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() {
					visit(field.Type)
				}
			}
		case reflect.Func:
			for _, operand := range append(slices.Collect(typ.Ins()), slices.Collect(typ.Outs())...) {
				visit(operand)
			}
		default:
		}
	}
	for _, root := range []any{client.New, client.Error{}, client.Grant{}, client.Mark{}, client.Unmark{}, client.Completion{}, client.Headroom{}} {
		visit(reflect.TypeOf(root))
	}
	if !seen[reflect.TypeFor[client.Ask]()] {
		t.Error("the walk did not reach a driver's methods")
	}
}

func TestAJobOverTheMessageLimitIsRefusedWithItsSizes(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		job := sleepers("prod", 1, time.Minute)
		job.Tasks[0].Env = map[string]string{"A": strings.Repeat("x", 100_000)}
		job.Tasks = slices.Repeat(job.Tasks, 50)
		_, err := r.heddle.Submit(r.ctx, job)
		if !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), "the limit is 4194304 (4 MiB); its largest group, tasks[0], takes 1000") {
			t.Errorf("the error is %v", err)
		}
	})
}
