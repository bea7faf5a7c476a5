package remote

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var errAway = status.Error(codes.Unavailable, "away")

// stub stands in for a manager, to fail in ways that a real one seldom does on cue.
type stub struct {
	heddlev1.ApplicationServiceClient
	list    func(*heddlev1.ListAppsRequest) (*heddlev1.ListAppsResponse, error)
	submit  func(context.Context, *heddlev1.SubmitAppRequest) (*heddlev1.SubmitAppResponse, error)
	streams []*stream
}

func (s *stub) manager() *Manager {
	return &Manager{ApplicationServiceClient: s, Retry: retry.Policy{Timeout: retry.DefaultTimeout}}
}

func (s *stub) ListApps(_ context.Context, r *heddlev1.ListAppsRequest, _ ...grpc.CallOption) (*heddlev1.ListAppsResponse, error) {
	return s.list(r)
}

func (s *stub) SubmitApp(ctx context.Context, r *heddlev1.SubmitAppRequest, _ ...grpc.CallOption) (*heddlev1.SubmitAppResponse, error) {
	return s.submit(ctx, r)
}

func (s *stub) WatchApp(context.Context, *heddlev1.WatchAppRequest, ...grpc.CallOption) (heddlev1.ApplicationService_WatchAppClient, error) {
	if len(s.streams) == 0 {
		return nil, errAway
	}
	next := s.streams[0]
	s.streams = s.streams[1:]
	return next, nil
}

// stream sends its states, is quiet for an hour, and then fails.
type stream struct {
	grpc.ClientStream
	submitted model.Time
	states    []model.AppState
	end       error
}

func (s *stream) Recv() (*heddlev1.WatchAppResponse, error) {
	if len(s.states) == 0 {
		time.Sleep(time.Hour)
		return nil, s.end
	}
	app := wire.App(&model.AppStatus{ID: 1, Submitted: s.submitted, State: s.states[0]})
	s.states = s.states[1:]
	return &heddlev1.WatchAppResponse{App: app}, nil
}

func TestAppsFollowsPages(t *testing.T) {
	const total, perPage = 7, 2
	aborts := 0
	manager := (&stub{list: func(r *heddlev1.ListAppsRequest) (*heddlev1.ListAppsResponse, error) {
		from, _ := strconv.Atoi(r.GetPageToken())
		if from > perPage && aborts > 0 {
			aborts--
			return nil, status.Error(codes.Aborted, "start again")
		}
		page := &heddlev1.ListAppsResponse{}
		for i := from; i < min(from+perPage, total); i++ {
			id := model.AppID(i + 1)
			if r.GetNewestFirst() {
				id = model.AppID(total - i)
			}
			page.Apps = append(page.Apps, &heddlev1.App{Id: id.String()})
		}
		if from+perPage < total {
			page.NextPageToken = strconv.Itoa(from + perPage)
		}
		return page, nil
	}}).manager()

	all := []model.AppID{1, 2, 3, 4, 5, 6, 7}
	for _, test := range []struct {
		newest, aborts int
		want           []model.AppID
	}{{0, 0, all}, {0, 2, all}, {3, 0, all[4:]}, {99, 0, all}, {0, 1000, nil}} {
		aborts = test.aborts
		apps, err := manager.Apps(t.Context(), AppFilter{Newest: test.newest})
		got := each(apps, func(app model.AppStatus) model.AppID { return app.ID })
		if !slices.Equal(got, test.want) || (err != nil) != (test.want == nil) {
			t.Errorf("%+v: got %v, %v", test, got, err)
		}
	}
}

func TestSubmitRepeatsOnlyWhatWentUnanswered(t *testing.T) {
	errHang, errRefused := errors.New("no answer"), status.Error(codes.ResourceExhausted, "maxApps")
	throttle, err := status.New(codes.ResourceExhausted, "too fast").WithDetails(&errdetails.RetryInfo{RetryDelay: protocol.Duration(retry.DefaultTimeout)})
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		answers []error
		want    error
	}{
		"admitted in the end": {[]error{errAway, errHang, nil}, nil},
		"refused":             {[]error{errAway, errRefused}, errRefused},
		"throttled for long":  {[]error{throttle.Err(), throttle.Err(), errAway, nil}, nil},
		"never answered":      {slices.Repeat([]error{errAway}, int(retry.DefaultTimeout/retry.Interval)+1), errAway},
	} {
		synctest.Test(t, func(t *testing.T) {
			var keys []string
			manager := (&stub{submit: func(ctx context.Context, r *heddlev1.SubmitAppRequest) (*heddlev1.SubmitAppResponse, error) {
				keys = append(keys, r.GetIdempotencyKey())
				if err := test.answers[len(keys)-1]; !errors.Is(err, errHang) {
					return nil, err
				}
				<-ctx.Done()
				return nil, status.FromContextError(ctx.Err()).Err()
			}}).manager()
			began, due := time.Now(), time.Duration(0)
			manager.Retry.OnThrottle = func(error) { due += retry.DefaultTimeout }
			_, err := manager.Submit(t.Context(), &model.Job{}, "key")
			if took := time.Since(began); took < due {
				t.Errorf("%s: told to wait for %v, it took %v", name, due, took)
			}
			if !errors.Is(err, test.want) || !slices.Equal(keys, slices.Repeat([]string{"key"}, len(test.answers))) {
				t.Errorf("%s: got %v after sending %q", name, err, keys)
			}
		})
	}
}

func TestAwait(t *testing.T) {
	type states = []model.AppState
	running := func(end error) *stream {
		return &stream{submitted: 1, states: states{model.AppPending, model.AppRunning}, end: end}
	}
	succeeded := func(submitted model.Time) *stream {
		return &stream{submitted: submitted, states: states{model.AppSucceeded}, end: errAway}
	}
	for name, test := range map[string]struct {
		streams []*stream
		wantErr string
	}{
		"a broken connection":        {[]*stream{running(errAway), running(errAway), succeeded(1)}, ""},
		"dropped for being slow":     {[]*stream{running(status.Error(codes.ResourceExhausted, "slow")), succeeded(1)}, ""},
		"the manager stays away":     {[]*stream{running(errAway)}, "away"},
		"the app is forgotten":       {[]*stream{running(status.Error(codes.NotFound, "unknown")), succeeded(1)}, "has lost app-1"},
		"another app now has the id": {[]*stream{running(errAway), succeeded(2)}, "another app"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var seen states
			app, err := (&stub{streams: test.streams}).manager().Await(t.Context(), 1, func(app *model.AppStatus) {
				seen = append(seen, app.State)
			})
			if test.wantErr == "" && (err != nil || app.State != model.AppSucceeded) ||
				test.wantErr != "" && (err == nil || !strings.Contains(err.Error(), test.wantErr)) {
				t.Errorf("%s: got %+v, %v", name, app, err)
			}
			if slices.Contains(seen, model.AppSucceeded) != (test.wantErr == "") || !slices.Contains(seen, model.AppRunning) {
				t.Errorf("%s: saw %v", name, seen)
			}
		})
	}
}
