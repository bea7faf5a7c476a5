// Package web is the dashboard: a read-only page, embedded in the binary, and the data that it
// polls for.
//
// The page is at / and keeps its place in the URL's fragment. All else is under Prefix, which is
// private to the page and may change in any release. Viewers share what is read from the manager,
// and the longer a read takes, the longer its answer is kept.
package web

import (
	"context"
	"iter"
	"log/slog"
	"net/http"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Prefix starts the path of everything that the page loads.
const Prefix = "/_dashboard/"

// StaticPrefix starts the path of the page's own files, which hold nothing of a cluster's.
const StaticPrefix = Prefix + "static/"

// contentPolicy lets the page load nothing but its own files and data. Trusted Types with no policy
// makes the browser refuse every way of turning a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Manager is what the dashboard reads of a *manager.Manager.
type Manager interface {
	View(ctx context.Context) (*manager.View, error)
	LazyView(ctx context.Context) (*manager.View, error)
	Apps(ctx context.Context, filter manager.AppFilter) iter.Seq2[*model.AppStatus, error]
	App(ctx context.Context, id model.AppID) (*model.AppStatus, error)
	Tasks(ctx context.Context, caller model.Caller, id model.AppID, filter manager.TaskFilter) (manager.TaskList, error)
	LogSources(ctx context.Context, caller model.Caller, id model.AppID) (manager.LogSources, error)
	Explain(ctx context.Context, id model.AppID) (model.Explanation, error)
	AppContainers(ctx context.Context, id model.AppID, limit int) ([]model.ContainerStatus, error)
	Nodes(ctx context.Context, after model.NodeID) iter.Seq2[model.NodeStatus, error]
	Node(ctx context.Context, id model.NodeID) (model.NodeStatus, error)
	NodeContainers(ctx context.Context, id model.NodeID) ([]model.ContainerStatus, error)
	Charge(ctx context.Context, kind allowance.Kind, work func() error) error
	Reservations(ctx context.Context) ([]model.SliceStatus, error)
}

// Term is what a server has while it leads.
type Term struct {
	Manager Manager
	Configs Configs
	Usage   Usage
}

// Viewer is a user who has signed in.
type Viewer struct {
	model.Caller
	// Credential is the id of the one that they signed in with.
	Credential string
	// Metadata makes a call to the API theirs.
	Metadata metadata.MD
}

// Role is a server's part in its cluster.
type Role string

// The roles.
const (
	Leading    Role = "leading"
	Recovering Role = "recovering" // it has won the lead, and is loading the stored state
	Standby    Role = "standby"
)

// ServerState is a server's role at one moment.
type ServerState struct {
	Role Role
	// Leader is the leader's gRPC address, if a standby knows it.
	Leader string
	// Term is set while the server is Leading.
	Term Term
}

// Options need only ServerState.
type Options struct {
	// ServerState must answer at once.
	ServerState func() ServerState
	Version     string
	// ViewerOf returns nil unless a user sent the request. Apps is where their logs are read.
	ViewerOf func(*http.Request) *Viewer
	Apps     heddlev1.ApplicationServiceClient
	// ChartFile keeps the charts' samples through a restart. Logger hears of trouble with it.
	ChartFile string
	Logger    *slog.Logger
}

// Dashboard serves / and all under Prefix. It checks no credentials: that is for its caller.
type Dashboard struct {
	options    Options
	routes     *http.ServeMux
	history    *history
	starvation starvation

	replies   memo[replyKey, *reply]
	queueTree memo[Manager, *queueTree]
	nodeList  memo[Manager, *nodeList]
	// builders bounds the replies that are being made at once.
	builders chan struct{}
}

// New returns a dashboard, whose charts stay empty unless Run is called.
func New(options Options) *Dashboard {
	d := &Dashboard{options: options, routes: http.NewServeMux(), history: newHistory(), builders: make(chan struct{}, maxBuilders)}
	d.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	d.routes.HandleFunc("GET "+StaticPrefix+"{file...}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
	d.routes.HandleFunc("GET "+Prefix+"data/status", d.serveStatus)
	route(d, "summary", d.summary)
	route(d, "tree", d.tree)
	route(d, "queue", d.queue)
	route(d, "chart", d.chart)
	route(d, "apps", d.listApps)
	routeFor(d, "app", d.viewerOf, showApp)
	routeFor(d, "tasks", d.viewerOf, listTasks)
	routeFor(d, "logs", d.viewerOf, d.showLogs)
	route(d, "usage", d.usage)
	route(d, "nodes", d.nodes)
	route(d, "node", showNode)
	route(d, "versions", listVersions)
	route(d, "version", showVersion)
	return d
}

func (d *Dashboard) viewerOf(r *http.Request) *Viewer {
	if d.options.ViewerOf == nil {
		return nil
	}
	return d.options.ViewerOf(r)
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "private, no-cache")
	d.routes.ServeHTTP(w, r)
}

// Run samples the totals for the charts, and frees what viewers have left behind, until ctx ends.
func (d *Dashboard) Run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	file := d.openChartFile()
	defer file.save()
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		timer.Reset(d.sample(ctx))
		file.saveIfDue()
		d.replies.sweep()
		d.queueTree.sweep()
		d.nodeList.sweep()
	}
}
