package yarn

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// An app that did not come through the gateway is reported too, so that lists agree with the metrics.
// Its id has the low bits of Heddle's as its number, and the rest as its time: app-12 is application_0_0012.
const (
	nativeType       = "HEDDLE"
	nativeNumberBits = 31
	// maxNativeTimestamp is far below any date.
	maxNativeTimestamp = 1 << 20
)

// none is YARN's word for a host or a URL that is not known.
const none = "N/A"

func nativeID(id model.AppID) *hadooppb.AppId {
	return &hadooppb.AppId{ClusterTimestamp: new(int64(id >> nativeNumberBits)), Id: new(int32(id & math.MaxInt32))}
}

// nativeAppOf is the inverse of nativeID, and 0 for any other id.
func nativeAppOf(id *hadooppb.AppId) model.AppID {
	if id.GetClusterTimestamp() < 0 || id.GetClusterTimestamp() >= maxNativeTimestamp || id.GetId() < 0 {
		return 0
	}
	return model.AppID(id.GetClusterTimestamp()<<nativeNumberBits | int64(id.GetId()))
}

func millis(t model.Time) int64 { return int64(t) / int64(time.Millisecond) }

func statusName(status hadooppb.FinalStatus) string {
	return strings.TrimPrefix(status.String(), "FINAL_")
}

// attemptOf returns the number of the master's attempt that runs, waits, or was the last.
func attemptOf(app *model.AppStatus) int32 {
	for _, restart := range slices.Backward(app.Restarts) {
		if restart.Group == masterGroup {
			return restart.Attempt + 2
		}
	}
	return 1
}

// stateOf keeps YARN's two results apart: an app whose master said that it failed is FINISHED, and only
// one whose master never said is FAILED.
func stateOf(app *model.AppStatus, record *hadooppb.AppRecord) (hadooppb.AppState, hadooppb.FinalStatus) {
	registered := record == nil && app.HasStarted || record.GetAttempt() == attemptOf(app)
	switch {
	case app.State == model.AppKilled:
		return hadooppb.AppState_APP_KILLED, hadooppb.FinalStatus_FINAL_KILLED
	case app.State.Finished() && registered && record != nil && record.FinalStatus != nil:
		return hadooppb.AppState_APP_FINISHED, record.GetFinalStatus()
	case app.State == model.AppSucceeded:
		return hadooppb.AppState_APP_FINISHED, hadooppb.FinalStatus_FINAL_SUCCEEDED
	case app.State == model.AppFailed:
		return hadooppb.AppState_APP_FAILED, hadooppb.FinalStatus_FINAL_FAILED
	case registered:
		return hadooppb.AppState_APP_RUNNING, hadooppb.FinalStatus_FINAL_UNDEFINED
	}
	return hadooppb.AppState_APP_ACCEPTED, hadooppb.FinalStatus_FINAL_UNDEFINED
}

// report has only what every user may know of an app.
func (g *Gateway) report(app *model.AppStatus, record *hadooppb.AppRecord) *hadooppb.AppReport {
	state, status := stateOf(app, record)
	id, kind := nativeID(app.ID), nativeType
	if record != nil {
		id, kind = record.GetApp(), record.GetType()
	}
	progress, _ := app.Annotations.Progress() // It is 0 until the app says.
	if app.State.Finished() {
		progress = 1
	}
	diagnostics := "Heddle knows it as " + app.ID.String()
	if app.Message != "" {
		diagnostics += ": " + app.Message
	}
	page := g.options.DashboardURL + "#/apps/" + app.ID.String()
	if state == hadooppb.AppState_APP_RUNNING || state == hadooppb.AppState_APP_FINISHED {
		page = cmp.Or(app.Annotations.URL(), page)
	}
	r := &hadooppb.AppReport{
		App: id, Type: &kind, Tags: record.GetTags(), Unmanaged: new(record.GetUnmanaged()),
		Name: &app.Name, User: new(string(app.User)), Queue: new(string(app.Queue)), Priority: &hadooppb.Priority{Priority: &app.Priority},
		State: &state, FinalStatus: &status, Progress: new(float32(progress)), Diagnostics: &diagnostics,
		Attempt: &hadooppb.AttemptId{App: id, Attempt: new(attemptOf(app))},
		Host:    new(none), RpcPort: new(int32(-1)), TrackingUrl: &page, OriginalTrackingUrl: &page,
		SubmitTime: new(millis(app.Submitted)), StartTime: new(millis(app.Submitted)), LaunchTime: new(millis(app.Started)), FinishTime: new(millis(app.Ended)),
		Usage: &hadooppb.AppUsage{
			Containers: new(int32(app.Running)), ReservedContainers: new(int32(0)),
			Used: resourceOfAmounts(app.Resources.Allocated), Needed: resourceOfAmounts(app.Resources.Allocated), Reserved: resourceOf(nil),
		},
	}
	if record != nil && record.GetAttempt() == attemptOf(app) {
		r.Host, r.RpcPort = record.Host, record.RpcPort
	}
	return r
}

func (c *call) describeApp(request *hadooppb.AppReportRequest) (*hadooppb.AppReportResponse, error) {
	app, err := c.findApp(c.charged(), request.GetApp())
	if err != nil {
		return nil, err
	}
	if err := c.token.checkExpiryFor(app); err != nil {
		return nil, err
	}
	record := c.records.open(app)
	report := c.report(app, record)
	if record.GetUnmanaged() && !app.State.Finished() && app.User == c.token.caller().User && c.token.checkExpiry() == nil {
		report.MasterToken = c.tokens.issue(c.tokens.masterClaims(record.GetApp(), app.User), 1)
	}
	if record != nil && app.State.Finished() {
		*report.Diagnostics += c.privateDiagnostics(app, record)
	}
	return &hadooppb.AppReportResponse{Report: report}, nil
}

func (c *call) listApps(request *hadooppb.AppsRequest) (*hadooppb.AppsResponse, error) {
	if request.GetScope() == hadooppb.AppScope_SCOPE_OWN {
		request.Users = []string{c.token.GetUser()}
	}
	reports, err := c.findReports(c.charged(), request)
	return &hadooppb.AppsResponse{Reports: reports}, err
}

// findReports returns those that match a request, newest first. If any statuses are given, they have one of them.
func (t *term) findReports(ctx context.Context, request *hadooppb.AppsRequest, statuses ...hadooppb.FinalStatus) (reports []*hadooppb.AppReport, _ error) {
	filter := manager.AppFilter{NewestFirst: true}
	isFinal := func(state hadooppb.AppState) bool { return state >= hadooppb.AppState_APP_FINISHED }
	if len(request.GetStates()) > 0 && !slices.ContainsFunc(request.GetStates(), isFinal) {
		filter.States = []model.AppState{model.AppPending, model.AppRunning}
	}
	for app, err := range t.manager.Apps(ctx, filter) {
		if err != nil || request.Limit != nil && int64(len(reports)) >= request.GetLimit() {
			return reports, err
		}
		report := t.report(app, t.records.open(app))
		if matches(request, report) && (len(statuses) == 0 || slices.Contains(statuses, report.GetFinalStatus())) {
			reports = append(reports, report)
		}
	}
	return reports, nil
}

func matches(request *hadooppb.AppsRequest, r *hadooppb.AppReport) bool {
	oneOf := func(wanted []string, is func(string) bool) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, is)
	}
	within := func(time int64, begin, end *int64) bool {
		return (begin == nil || time >= *begin) && (end == nil || time <= *end)
	}
	hasTag := func(wanted string) bool {
		return slices.ContainsFunc(r.GetTags(), func(tag string) bool { return strings.EqualFold(tag, wanted) })
	}
	queue := config.Path(r.GetQueue())
	return (len(request.GetStates()) == 0 || slices.Contains(request.GetStates(), r.GetState())) &&
		(request.Name == nil || request.GetName() == r.GetName()) &&
		oneOf(request.GetTypes(), func(kind string) bool { return strings.EqualFold(kind, r.GetType()) }) &&
		oneOf(request.GetUsers(), func(user string) bool { return user == r.GetUser() }) &&
		oneOf(request.GetQueues(), func(name string) bool { return name == queue.Name() || config.Rooted(name).Contains(queue) }) &&
		oneOf(request.GetTags(), hasTag) &&
		within(r.GetStartTime(), request.StartBegin, request.StartEnd) && within(r.GetFinishTime(), request.FinishBegin, request.FinishEnd)
}
