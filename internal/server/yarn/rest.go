package yarn

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/yarn/ipc"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// RESTPrefix starts the paths of YARN's REST API.
const RESTPrefix = "/ws/"

// The exceptions that YARN's REST API names.
const (
	badRequest   ipc.Class = "org.apache.hadoop.yarn.webapp.BadRequestException"
	notSupported ipc.Class = "java.lang.UnsupportedOperationException"
)

// REST serves the part of YARN's REST API that autoscalers and dashboards read. It has only what every
// user may know, and checks no credentials: that is for its caller.
func (g *Gateway) REST() http.Handler {
	routes := http.NewServeMux()
	for _, path := range []string{"", "/{$}", "/info"} {
		routes.HandleFunc("GET /ws/v1/cluster"+path, func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusOK, map[string]clusterInfo{"clusterInfo": g.info()})
		})
	}
	route(g, routes, "metrics", "clusterMetrics", (*term).restMetrics)
	route(g, routes, "apps", "apps", (*term).restApps)
	route(g, routes, "apps/{id}", "app", (*term).restApp)
	route(g, routes, "nodes", "nodes", (*term).restNodes)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, notSupported.Errorf("%s %.200s is not supported by Heddle, which serves GET of /ws/v1/cluster/info, metrics, apps and nodes", r.Method, r.URL.Path))
	})
	return routes
}

func route[Answer any](g *Gateway, routes *http.ServeMux, path, key string, answer func(*term, *http.Request) (Answer, error)) {
	routes.HandleFunc("GET /ws/v1/cluster/"+path, func(w http.ResponseWriter, r *http.Request) {
		var value Answer
		t, err := g.leading()
		if err == nil {
			value, err = answer(t, r)
		}
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, map[string]Answer{key: value})
	})
}

func writeJSON[Value any](w http.ResponseWriter, status int, value Value) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // A client that has gone needs no answer.
}

func writeError(w http.ResponseWriter, err error) {
	class, status := yarnException, http.StatusInternalServerError
	if exception, ok := errors.AsType[*ipc.Exception](err); ok {
		class = exception.Class
		status = map[ipc.Class]int{badRequest: http.StatusBadRequest, appNotFound: http.StatusNotFound, notSupported: http.StatusNotImplemented}[class]
	} else if isPassing(err) {
		class, status, err = standby, http.StatusServiceUnavailable, errNotLeading
	}
	writeJSON(w, status, map[string]map[string]string{"RemoteException": {
		"exception": string(class[strings.LastIndex(string(class), ".")+1:]), "javaClassName": string(class), "message": err.Error(),
	}})
}

type clusterInfo struct {
	ID        int64  `json:"id"`
	StartedOn int64  `json:"startedOn"`
	State     string `json:"state"`
	HAState   string `json:"haState"`
	Version   string `json:"resourceManagerVersion"`
}

func (g *Gateway) info() clusterInfo {
	info := clusterInfo{State: "STARTED", HAState: "STANDBY", Version: "Heddle " + g.options.Version}
	if t, err := g.leading(); err == nil {
		info.ID, info.StartedOn, info.HAState = int64(t.manager.Epoch()), millis(t.manager.Started()), "ACTIVE"
	}
	return info
}

// restMetrics has room that is held for a waiting app as what YARN calls reserved.
func (t *term) restMetrics(*http.Request) (map[string]int64, error) {
	view, err := t.manager.View(t.ctx)
	if err != nil {
		return nil, err
	}
	root, nodes := &view.Totals.Queues[0], nodeCounts(view.Totals)
	metrics := map[string]int64{
		"appsSubmitted": int64(root.AppsSubmitted), "appsCompleted": int64(root.AppsSucceeded), "appsFailed": int64(root.AppsFailed),
		"appsKilled": int64(root.AppsKilled), "appsPending": int64(root.AppsPending), "appsRunning": int64(root.AppsRunning),
		"containersAllocated": int64(root.AllocatedContainers), "containersPending": int64(root.PendingContainers),
		"activeNodes": int64(nodes.GetActive()), "unhealthyNodes": int64(nodes.GetUnhealthy()), "lostNodes": int64(nodes.GetLost()),
		"decommissioningNodes": int64(nodes.GetDecommissioning()), "decommissionedNodes": int64(nodes.GetDecommissioned()),
		"rebootedNodes": 0, "shutdownNodes": 0,
	}
	for _, count := range view.Totals.Nodes {
		metrics["totalNodes"] += int64(count)
	}
	for name, figures := range map[string]*model.Figures{
		"total": &root.Max, "allocated": &root.Allocated, "available": &root.Available, "pending": &root.Pending, "reserved": &root.Held,
	} {
		amount := resourceOfAmounts(view.Totals.Amounts(figures))
		metrics[name+"MB"], metrics[name+"VirtualCores"] = amount.GetMemoryMib(), int64(amount.GetVcores())
	}
	return metrics, nil
}

type restApp struct {
	ID                string  `json:"id"`
	User              string  `json:"user"`
	Name              string  `json:"name"`
	Queue             string  `json:"queue"`
	State             string  `json:"state"`
	FinalStatus       string  `json:"finalStatus"`
	Progress          float32 `json:"progress"`
	TrackingURL       string  `json:"trackingUrl"`
	Diagnostics       string  `json:"diagnostics"`
	ClusterID         int64   `json:"clusterId"`
	Type              string  `json:"applicationType"`
	Tags              string  `json:"applicationTags"`
	Priority          int32   `json:"priority"`
	Started           int64   `json:"startedTime"`
	Launched          int64   `json:"launchTime"`
	Finished          int64   `json:"finishedTime"`
	Elapsed           int64   `json:"elapsedTime"`
	AllocatedMB       int64   `json:"allocatedMB"`
	AllocatedVCores   int32   `json:"allocatedVCores"`
	RunningContainers int32   `json:"runningContainers"`
	Unmanaged         bool    `json:"unmanagedApplication"`
}

func (t *term) newRESTApp(r *hadooppb.AppReport) restApp {
	return restApp{
		ID: launch.AppName(r.GetApp()), User: r.GetUser(), Name: r.GetName(), Queue: r.GetQueue(),
		State: strings.TrimPrefix(r.GetState().String(), "APP_"), FinalStatus: statusName(r.GetFinalStatus()), Progress: 100 * r.GetProgress(),
		TrackingURL: r.GetTrackingUrl(), Diagnostics: r.GetDiagnostics(), ClusterID: int64(t.manager.Epoch()),
		Type: r.GetType(), Tags: strings.Join(r.GetTags(), ","), Priority: r.GetPriority().GetPriority(),
		Started: r.GetStartTime(), Launched: r.GetLaunchTime(), Finished: r.GetFinishTime(),
		Elapsed:     cmp.Or(r.GetFinishTime(), millis(t.manager.Now())) - r.GetStartTime(),
		AllocatedMB: r.GetUsage().GetUsed().GetMemoryMib(), AllocatedVCores: r.GetUsage().GetUsed().GetVcores(),
		RunningContainers: r.GetUsage().GetContainers(), Unmanaged: r.GetUnmanaged(),
	}
}

func (t *term) restApp(r *http.Request) (restApp, error) {
	id, err := launch.ParseAppName(r.PathValue("id"))
	if err != nil {
		return restApp{}, badRequest.Errorf("%v", err)
	}
	app, err := t.findApp(r.Context(), id)
	if err != nil {
		return restApp{}, err
	}
	return t.newRESTApp(t.report(app, t.records.open(app))), nil
}

func (t *term) restApps(r *http.Request) (map[string][]restApp, error) {
	q := &query{Values: r.URL.Query()}
	request := &hadooppb.AppsRequest{
		States: enums[hadooppb.AppState](q, hadooppb.AppState_value, "APP_", "states", "state"),
		Types:  q.list("applicationTypes"), Tags: q.list("applicationTags"), Users: q.list("user"), Queues: q.list("queue"), Limit: q.number("limit"),
		StartBegin: q.number("startedTimeBegin"), StartEnd: q.number("startedTimeEnd"),
		FinishBegin: q.number("finishedTimeBegin"), FinishEnd: q.number("finishedTimeEnd"),
	}
	if q.Get("name") != "" {
		request.Name = new(q.Get("name"))
	}
	statuses := enums[hadooppb.FinalStatus](q, hadooppb.FinalStatus_value, "FINAL_", "finalStatus")
	if q.err != nil {
		return nil, q.err
	}
	reports, err := t.findReports(r.Context(), request, statuses...)
	apps := []restApp{}
	for _, report := range reports {
		apps = append(apps, t.newRESTApp(report))
	}
	return map[string][]restApp{"app": apps}, err
}

type restNode struct {
	ID             string `json:"id"`
	Host           string `json:"nodeHostName"`
	HTTPAddress    string `json:"nodeHTTPAddress"`
	Rack           string `json:"rack"`
	State          string `json:"state"`
	HealthReport   string `json:"healthReport"`
	Containers     int32  `json:"numContainers"`
	UsedMB         int64  `json:"usedMemoryMB"`
	AvailableMB    int64  `json:"availMemoryMB"`
	UsedCores      int32  `json:"usedVirtualCores"`
	AvailableCores int32  `json:"availableVirtualCores"`
}

func (t *term) restNodes(r *http.Request) (map[string][]restNode, error) {
	q := &query{Values: r.URL.Query()}
	states := enums[hadooppb.NodeState](q, hadooppb.NodeState_value, "NODE_", "states")
	if q.err != nil {
		return nil, q.err
	}
	reports, err := t.findNodes(r.Context(), states)
	nodes := []restNode{}
	for _, n := range reports {
		used, size := n.GetUsed(), n.GetCapability()
		nodes = append(nodes, restNode{
			ID: n.GetHttpAddress(), Host: n.GetNode().GetHost(), HTTPAddress: n.GetHttpAddress(), Rack: n.GetRack(),
			State: strings.TrimPrefix(n.GetState().String(), "NODE_"), HealthReport: n.GetHealthReport(), Containers: n.GetContainers(),
			UsedMB: used.GetMemoryMib(), AvailableMB: size.GetMemoryMib() - used.GetMemoryMib(),
			UsedCores: used.GetVcores(), AvailableCores: size.GetVcores() - used.GetVcores(),
		})
	}
	return map[string][]restNode{"node": nodes}, err
}

// query reads a request's parameters, and keeps a fault that it finds in them.
type query struct {
	url.Values
	err error
}

// list takes a parameter that is repeated, or has commas between its values.
func (q *query) list(name string) []string {
	return strings.FieldsFunc(strings.Join(q.Values[name], ","), func(r rune) bool { return r == ',' })
}

func (q *query) number(name string) *int64 {
	if q.Get(name) == "" {
		return nil
	}
	number, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil || number < 0 {
		q.err = badRequest.Errorf("%s is %.64q, and must be a whole number that is not negative", name, q.Get(name))
	}
	return &number
}

func enums[Enum ~int32](q *query, numbers map[string]int32, prefix string, names ...string) (values []Enum) {
	for _, name := range names {
		for _, text := range q.list(name) {
			number, known := numbers[prefix+strings.ToUpper(strings.TrimSpace(text))]
			if !known {
				q.err = badRequest.Errorf("%s has %.64q, which is not one of YARN's", name, text)
			}
			values = append(values, Enum(number))
		}
	}
	return values
}
