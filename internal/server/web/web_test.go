package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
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
	return New(Options{ServerState: func() ServerState { return ServerState{Role: Leading, Term: Term{Manager: m}} }})
}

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
	for query, want := range map[string]struct {
		Rows, Unlisted int
		Second, Last   config.Path
	}{
		"":                          {51, 50, "root.t0", "root.t49"},
		"sort=busy":                 {51, 50, "root.t99", "root.t50"},
		"more=root":                 {101, 0, "root.t0", "root.t99"},
		"open=root.t49":             {101, 50, "root.t0", "root.t49.q49"},
		"queue=t7":                  {51, 50, "root.t7.q0", "root.t7.q49"},
		"q=T99+q9":                  {11, 0, "root.t99.q90", "root.t99.q99"},
		"levels=9&shut=root.t0":     {maxRows, 50, "root.t0", "root.t20.q27"},
		"open=root.gone&shut=other": {51, 50, "root.t0", "root.t49"},
	} {
		tree, got := get[treeForm](t, d, "tree?"+query), want
		got.Rows, got.Unlisted, got.Second, got.Last = len(tree.Rows), tree.Rows[0].Unlisted, tree.Rows[1].Path, tree.Rows[len(tree.Rows)-1].Path
		same(t, query, got, want)
		same(t, query+" is cut", tree.Cut, want.Rows == maxRows)
	}
	same(t, "the rows of a small tree", len(get[treeForm](t, leading(&stub{totals: teams(3, 3)}), "tree").Rows), 13)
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
		same(t, query, fmt.Sprintf("%s..%s newer=%t older=%t", page.Apps[0].ID, page.Apps[len(page.Apps)-1].ID, page.Newer, page.Older), want)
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
	for query, want := range map[string]string{"disk%3Dssd": "[n-10] 0", "drained": "[n-1] 0", "reserved+r-10": "[n-3] 1", "nothing": "[] 0"} {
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
