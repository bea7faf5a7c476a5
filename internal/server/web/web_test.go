package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// stub is a manager with made-up totals, nodes and apps, that counts its views.
type stub struct {
	Manager
	totals *model.Totals
	nodes  []model.NodeStatus
	apps   int
	delay  time.Duration
	views  atomic.Int32
}

func (s *stub) View(context.Context) (*manager.View, error) {
	s.views.Add(1)
	time.Sleep(s.delay)
	return &manager.View{Totals: s.totals, Config: config.Default()}, nil
}

func (s *stub) LazyView(ctx context.Context) (*manager.View, error) { return s.View(ctx) }

func (s *stub) Nodes(context.Context, model.NodeID) iter.Seq2[model.NodeStatus, error] {
	return func(yield func(model.NodeStatus, error) bool) {
		for _, node := range s.nodes {
			if !yield(node, nil) {
				return
			}
		}
	}
}

func (s *stub) Reservations(context.Context) (all []model.SliceStatus, _ error) {
	for _, node := range s.nodes {
		all = append(all, node.Slices...)
	}
	return all, nil
}

func (s *stub) Apps(_ context.Context, filter manager.AppFilter) iter.Seq2[*model.AppStatus, error] {
	return func(yield func(*model.AppStatus, error) bool) {
		for i := range s.apps {
			id := model.AppID(i + 1)
			if filter.NewestFirst {
				id = model.AppID(s.apps - i)
			}
			follows := filter.After == 0 || id != filter.After && id < filter.After == filter.NewestFirst
			if follows && !yield(&model.AppStatus{ID: id}, nil) {
				return
			}
		}
	}
}

// teams returns totals in which root has some teams, and each team some leaves. Team i holds i cores.
func teams(count, leaves int) *model.Totals {
	totals := &model.Totals{Kinds: [resource.MaxKinds]resource.Name{resource.CPU, resource.Memory, resource.GPU}}
	add := func(path config.Path, cores int) {
		totals.Queues = append(totals.Queues, model.QueueStatus{
			Path: path, Share: model.Figures{1e4, 1 << 40}, Usage: model.Usage{Allocated: model.Figures{float64(cores)}},
		})
	}
	add(config.Root, count*(count-1)/2)
	for i := range count {
		team := config.Root.Child(fmt.Sprint("t", i))
		add(team, i)
		for j := range leaves {
			add(team.Child(fmt.Sprint("q", j)), 0)
		}
	}
	return totals
}

func leading(m Manager) *Dashboard {
	return New(Options{ServerState: func() ServerState { return ServerState{Role: Leading, Term: stubTerm(m)} }})
}

func stubTerm(m Manager) Term { return Term{Manager: m, Configs: noConfigs{}} }

type noConfigs struct{ Configs }

func (noConfigs) History() []*storedv1.Config { return nil }

func fetch(d *Dashboard, path string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	d.ServeHTTP(w, r)
	return w
}

func get[Form any](t *testing.T, d *Dashboard, path string) (form Form) {
	t.Helper()
	w := fetch(d, Prefix+"data/"+path)
	if err := json.Unmarshal(w.Body.Bytes(), &form); err != nil {
		t.Errorf("%s: %d %.200s", path, w.Code, w.Body)
	}
	return form
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTreeSendsOnlyWhatIsInSight(t *testing.T) {
	d := leading(&stub{totals: teams(100, 100)})
	// Each is the number of rows, then the second and the last on the page. A plus is an offer of more.
	for query, want := range map[string]string{
		"":                             "52 t99 root+50",
		"sort=file":                    "52 t0 root+50",
		"sort=busy&resource=memory":    "52 t0 root+50",
		"more=root":                    "101 t99 t0",
		"sort=file&open=root.t0":       "103 t0 root+50",
		"queue=t7":                     "52 t7.q0 t7+50",
		"q=T99+q9":                     "1 t99.q9 t99.q9",
		"q=.q&tree.from=9950":          "10000 t99.q51 t99.q99",
		"q=.q&tree.from=99999":         "10000 t99.q51 t99.q99",
		"levels=9&tree.from=250":       "2602 t95.q41 t90.q29",
		"open=root.gone&shut=root.t99": "52 t99 root+50",
	} {
		rows := get[treeForm](t, d, "tree?"+query).Rows
		name := func(i int) string {
			row := rows.Items[min(i, len(rows.Items)-1)]
			return strings.TrimSuffix(fmt.Sprint(strings.TrimPrefix(string(row.Path), "root."), "+", row.Unlisted), "+0")
		}
		same(t, query, fmt.Sprint(rows.Total, " ", name(1), " ", name(rows.Size)), want)
	}
	same(t, "the rows of a small tree", get[treeForm](t, leading(&stub{totals: teams(3, 3)}), "tree").Rows.Total, 13)
}

func TestTheBusiestOfManyChildrenHasABand(t *testing.T) {
	totals := teams(1, 1200)
	for _, i := range []int{0, 1, 1201} {
		totals.Queues[i].Allocated[0] = 7
	}
	d := leading(&stub{totals: totals})
	d.sample(t.Context())
	same(t, "bands", get[chartForm](t, d, "chart?queue=t0").Bands, []band{{"root.t0.q1199", []float32{7}}})
}

func TestUsersStartWithWhatMatters(t *testing.T) {
	totals := teams(1, 0)
	for i := range 32 {
		totals.Users = append(totals.Users, model.UserStatus{Queue: "root.t0", User: config.User(fmt.Sprint("u", i))})
	}
	totals.Users[29].Allocated[0], totals.Users[30].Allocated[1], totals.Users[31].PendingContainers = 1, 1<<39, 1
	d := leading(&stub{totals: totals})
	for query, want := range map[string]string{
		"": "32 u31", "users.sort=holds+cpu": "32 u29", "users.sort=holds+memory": "32 u30", "users.sort=-name": "32 u31",
		"users.sort=name&users.from=25": "32 u25", "users.q=U3": "1 u3", "users.q=3": "5 u31",
	} {
		users := get[queueDetail](t, d, "queue?queue=t0&"+query).Users
		same(t, query, fmt.Sprint(users.Total, " ", users.Items[0].Name), want)
	}
}

func TestALineageFollowsMoves(t *testing.T) {
	step := func(second int64, from, to config.Path) rename {
		return rename{time.Unix(second, 0), []move{{from, to}}, []move{{to, from}}}
	}
	all := renames{step(10, "root.a", "root.b"), step(20, "root.b.x", "root.y")}
	same(t, "where root.a.x went", all.follow("root.a.x"), "root.y")
	for path, want := range map[config.Path][3]config.Path{
		"root.y": {"root.a.x", "root.b.x", "root.y"}, "root.a": {"", "root.a", "root.a"}, "root.ab": {"root.ab", "root.ab", "root.ab"},
	} {
		paths := all.lineageOf(path)
		same(t, string(path), [3]config.Path{paths.at(time.Unix(5, 0)), paths.at(time.Unix(15, 0)), paths.at(time.Unix(25, 0))}, want)
	}
}

func TestChartsAreSavedWhileTheServerRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "charts")
		newDashboard := func() *Dashboard {
			d := leading(&stub{totals: teams(3, 3)})
			d.options.ChartFile, d.options.Logger = path, slog.New(slog.DiscardHandler)
			return d
		}
		if err := os.WriteFile(path, []byte("damaged"), 0o600); err != nil {
			t.Fatal(err)
		}
		first, next := newDashboard(), newDashboard()
		ctx, stop := context.WithCancel(t.Context())
		go first.Run(ctx)
		time.Sleep(saveStep + quickStep)
		synctest.Wait()
		next.openChartFile() // As after a crash.
		same(t, "the chart", get[chartForm](t, next, "chart"), get[chartForm](t, first, "chart"))
		stop()
		synctest.Wait()
	})
}

func TestPagingMissesNoApp(t *testing.T) {
	d := leading(&stub{apps: 120})
	for query, want := range map[string]string{
		"":               "app-120..app-71 newer=false older=true",
		"before=app-71":  "app-70..app-21 newer=true older=true",
		"before=app-21":  "app-20..app-1 newer=true older=false",
		"after=app-20":   "app-70..app-21 newer=true older=true",
		"after=app-100":  "app-120..app-71 newer=false older=true",
		"before=app-51":  "app-50..app-1 newer=true older=false",
		"state=active&q": "app-120..app-71 newer=false older=true",
	} {
		page := get[appsForm](t, d, "apps?"+query)
		same(t, query, fmt.Sprintf("%s..%s newer=%t older=%t", page.Items[0].ID, page.Items[len(page.Items)-1].ID, page.Newer, page.Older), want)
	}
}

func TestHeatMap(t *testing.T) {
	node := func(name model.NodeID, rack model.Rack, used resource.Quantity) model.NodeStatus {
		return model.NodeStatus{
			NodeSpec: model.NodeSpec{ID: name, Rack: rack, Resources: resource.List{resource.CPU: 1000}},
			State:    model.NodeReady, Allocated: resource.List{resource.CPU: used},
		}
	}
	nodes := []model.NodeStatus{node("n-1", "r-10", 0), node("n-10", "r-2", 999), node("n-2", "r-2", 1), node("n-3", "r-10", 1000)}
	nodes[0].State, nodes[1].Labels, nodes[3].Slices = model.NodeDrained, model.Labels{"disk": "SSD"}, []model.SliceStatus{{Node: "n-3"}}
	d := leading(&stub{totals: teams(1, 0), nodes: nodes})

	all := get[nodesForm](t, d, "nodes")
	same(t, "names", all.Names, []model.NodeID{"n-2", "n-10", "n-1", "n-3"})
	same(t, "racks", all.Racks, []rackRun{{"r-2", 2}, {"r-10", 2}})
	same(t, "use", all.Used, [][]byte{{1, 99, 0, 100}, slices.Repeat([]byte{lacksKind}, 4)})
	same(t, "marks", all.Marks, []byte{0, 0, 0, markReserved})
	same(t, "the state of n-1", all.StateNames[all.States[2]], model.NodeDrained)
	for query, want := range map[string]string{
		"disk%3Dssd": "[n-10] 0", "drained": "[n-1] 0", "reserved+r-10": "[n-3] 1", "nothing": "[] 0",
		"n-1": "[n-1] 0", "r-1": "[n-1 n-3] 1", "full": "[n-3] 1", "full&resource=memory": "[] 0", "full+r-2": "[] 0",
	} {
		found := get[nodesForm](t, d, "nodes?q="+query)
		same(t, query, fmt.Sprint(found.Names, found.Reservations.Total), want)
	}
}

func TestViewersShareReads(t *testing.T) {
	for delay, want := range map[time.Duration]int32{time.Millisecond: 30, 500 * time.Millisecond: 3} {
		synctest.Test(t, func(t *testing.T) {
			m := &stub{totals: teams(3, 3), delay: delay}
			d, end := leading(m), time.Now().Add(30*time.Second)
			var viewers sync.WaitGroup
			for i := range 20 {
				viewers.Go(func() {
					for ; time.Now().Before(end); time.Sleep(time.Second) {
						get[treeForm](t, d, fmt.Sprint("tree?q=t", i%3))
					}
				})
			}
			viewers.Wait()
			same(t, fmt.Sprint("views that take ", delay), m.views.Load(), want)
		})
	}
}

func TestKeptRepliesAreBoundedAndFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := leading(&stub{totals: teams(1, 0)})
		for i := range 2 * maxKept {
			get[treeForm](t, d, fmt.Sprint("tree?q=", i))
		}
		same(t, "replies kept", len(d.replies.answers), maxKept)
		time.Sleep(longestKeep)
		d.replies.sweep()
		same(t, "replies kept later", len(d.replies.answers), 0)
	})
}

func TestNewTermIsNotAnsweredFromTheOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := ServerState{Role: Leading, Term: Term{Manager: &stub{totals: teams(1, 0)}}}
		d := New(Options{ServerState: func() ServerState { return state }})
		same(t, "queues", get[summaryForm](t, d, "summary").Queues, 2)
		state = ServerState{Role: Standby, Leader: "other:8032"}
		same(t, "a standby's answer", fetch(d, Prefix+"data/summary").Code, http.StatusServiceUnavailable)
		same(t, "the leader", get[statusForm](t, d, "status").Leader, "other:8032")
		state = ServerState{Role: Leading, Term: Term{Manager: &stub{totals: teams(2, 0)}}}
		same(t, "queues in the next term", get[summaryForm](t, d, "summary").Queues, 3)
	})
}

func TestChartsCoverAnHourInBoundedSpace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := leading(&stub{totals: teams(8, 60)})
		go d.Run(t.Context())
		time.Sleep(62 * time.Minute)
		synctest.Wait()
		for query, want := range map[string]int{"": 361, "minutes=5": 151, "queue=t7.q59": 61, "minutes=999999999999": 361} {
			same(t, "samples for "+query, len(get[chartForm](t, d, "chart?"+query).Times), want)
		}
		chart := get[chartForm](t, d, "chart?resource=all")
		same(t, "the hour", chart.Times[360]-chart.Times[0], 3600)
		same(t, "root's cores", chart.Allocated[0], 28)
		var bands []string
		for _, band := range chart.Bands {
			bands = append(bands, fmt.Sprint(band.Path.Name(), "=", band.Allocated[0]))
		}
		same(t, "the busiest teams", bands, []string{"t2=2", "t3=3", "t4=4", "t5=5", "t6=6", "t7=7"})
		for _, series := range d.history.series {
			if len(series.frames) > int(series.span/series.step)+1 || len(series.frames[0].readings) > series.readings {
				t.Errorf("the series of %s has %d frames of %d readings", series.step, len(series.frames), len(series.frames[0].readings))
			}
		}
	})
}

func TestBadRequestsAreNamed(t *testing.T) {
	d := leading(&stub{totals: teams(1, 0)})
	for path, want := range map[string]string{
		"data/queue?queue=gone":  `404 there is no queue "gone"`,
		"data/tree?levels=-1":    `400 levels must be a whole number, not "-1"`,
		"data/apps?state=asleep": `400 "asleep" is not a state of an app`,
		"data/apps?before=x":     `400 "x" is not an app id, such as app-12`,
		"data/app":               `400 "" is not an app id, such as app-12`,
		"static/":                "404 404 page not found",
		"static/%2e%2e%2fweb.go": "404 404 page not found",
		"data/nodes?q=" + strings.Repeat("x", maxSearch+1): "400 a search may be at most 1024 bytes long",
		"data/tree?open=" + strings.Repeat("x", maxQuery):  "400 the query may be at most 32768 bytes long",
	} {
		w := fetch(d, Prefix+path)
		same(t, path[:min(len(path), 40)], fmt.Sprint(w.Code, " ", strings.TrimSpace(w.Body.String())), want)
	}
}

func TestRepliesArePackedAndNotSentTwice(t *testing.T) {
	d := leading(&stub{totals: teams(100, 0)})
	const path = Prefix + "data/tree"
	plain, packed := fetch(d, path), fetch(d, path, "Accept-Encoding", "gzip")
	if packed.Header().Get("Content-Encoding") != "gzip" || packed.Body.Len() > plain.Body.Len()/4 {
		t.Errorf("%d bytes were packed into %d, as %v", plain.Body.Len(), packed.Body.Len(), packed.Header())
	}
	for _, path := range []string{path, "/"} {
		same(t, path+" again", fetch(d, path, "If-None-Match", fetch(d, path).Header().Get("ETag")).Code, http.StatusNotModified)
	}
}

func TestFilesAreSelfContained(t *testing.T) {
	d := leading(&stub{})
	outside := regexp.MustCompile(`https?://[^/\s]+`)
	err := fs.WalkDir(files, "static", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		w := fetch(d, Prefix+path)
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == contentType("") || w.Header().Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("%s: %d %v", path, w.Code, w.Header())
		}
		for _, host := range outside.FindAllString(w.Body.String(), -1) {
			same(t, "an address in "+path, host, "http://www.w3.org") // It is SVG's namespace.
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
