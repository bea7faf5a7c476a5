package exporter

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"
	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var everyUser = config.Metrics{PerUser: true, MaxUsers: 1_000_000}

// sampleTotals has a different number in every figure, so that a series cannot show another's.
func sampleTotals() *model.Totals {
	usage := model.Usage{
		Pending: model.Figures{1.5, 2, 3}, Allocated: model.Figures{4, 5, 6}, Available: model.Figures{7, 8, 9},
		PendingContainers: 10, AllocatedContainers: 11, AppsPending: 12, AppsRunning: 13, Measured: model.Figures{55, 56},
		Counters: model.Counters{
			ContainersAllocated: 14, ContainersReleased: 15, ContainersPreempted: 16,
			AppsSubmitted: 17, AppsSucceeded: 18, AppsFailed: 19, AppsKilled: 20,
			MeasuredCPU: model.IntegralOfSeconds(53), MeasuredMemory: model.IntegralOfSeconds(54),
		},
	}
	leaf := model.QueueStatus{
		Path: "root.a", Leaf: true, Usage: usage,
		Share: model.Figures{21, 22, 23}, Entitlement: model.Figures{24, 25, 26}, Max: model.Figures{27, 28, 29},
		Marked: model.Figures{30, 31, 32}, Held: model.Figures{33, 34, 35}, Reserved: model.Figures{36, 37, 38},
		UsedSeconds: model.Figures{39, 40, 41}, LostSeconds: model.Figures{42, 43, 44},
		ActiveUsers: 45, StarvedSeconds: 46,
	}
	leaf.Grants.NodeLocal, leaf.Grants.RackLocal, leaf.Grants.OffRack, leaf.Grants.NoPreference = 47, 48, 49, 50
	return &model.Totals{
		Kinds:        [resource.MaxKinds]resource.Name{resource.CPU, resource.Memory, resource.GPU},
		Queues:       []model.QueueStatus{leaf},
		Users:        []model.UserStatus{{Queue: "root.a", User: `o"hara\é`, Usage: usage}},
		Nodes:        map[model.NodeState]int{model.NodeReady: 51, model.NodeBackingOff: 52},
		AvoidedNodes: 3,
	}
}

func sourceOf(totals *model.Totals, settings config.Metrics) Source {
	return func(context.Context) (*model.Totals, config.Metrics, error) { return totals, settings, nil }
}

func fullRegistry() *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	service := NewService(registry, "v1", "abc")
	service.Call("a/b", codes.OK, time.Millisecond)
	service.StreamOpened("a/c")
	return registry
}

func quietHandler(service prometheus.Gatherer, source Source) http.Handler {
	return NewHandler(service, source, slog.New(slog.DiscardHandler))
}

func request(encoding string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	r.Header.Set("Accept-Encoding", encoding)
	return r
}

func get(handler http.Handler, encoding string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request(encoding))
	return reply
}

func scrape(service prometheus.Gatherer, source Source) string {
	return get(quietHandler(service, source), "").Body.String()
}

func scrapeTotals(totals *model.Totals, settings config.Metrics) string {
	return scrape(prometheus.Gatherers{}, sourceOf(totals, settings))
}

type sample struct {
	labels map[string]string
	// value is a gauge's or a counter's.
	value float64
}

// samples parses and lints a scrape, and returns its samples by family.
func samples(t *testing.T, text string) map[string][]sample {
	t.Helper()
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Fatalf("promlint: error %v, problems %v", err, problems)
	}
	parser := expfmt.NewTextParser(prommodel.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]sample{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			s := sample{map[string]string{}, metric.GetGauge().GetValue() + metric.GetCounter().GetValue()}
			for _, pair := range metric.GetLabel() {
				s.labels[pair.GetName()] = pair.GetValue()
			}
			all[name] = append(all[name], s)
		}
	}
	return all
}

// The file pins every name, label, type and help, none of which may change.
func TestSeries(t *testing.T) {
	want, err := os.ReadFile("testdata/totals.prom")
	if err != nil {
		t.Fatal(err)
	}
	got := scrapeTotals(sampleTotals(), everyUser)
	if diff := cmp.Diff(slices.Sorted(strings.Lines(string(want))), slices.Sorted(strings.Lines(got))); diff != "" {
		t.Error(diff)
	}
	family := ""
	for line := range strings.Lines(got) {
		if words := strings.Fields(strings.Replace(line, "{", " ", 1)); words[0] == "#" {
			family = words[2]
		} else if words[0] != family {
			t.Errorf("%q is among the samples of %s", line, family)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{
		`a"b`, `back\`, `\n`, `\"`, "line\nbreak", "cr\r\ttab\x00", "é 名 🧵", `a",queue="b`, "# HELP x y", "{},=",
		"x\"} 1\nheddle_nodes{state=\"forged\"} 9\n#",
	}
	totals := sampleTotals()
	totals.Queues[0].Path, totals.Kinds[2], totals.Users = "root.\"\\\n", "\"\\\n", nil
	for _, name := range append([]string{"not\xffutf8"}, names...) {
		totals.Users = append(totals.Users, model.UserStatus{Queue: totals.Queues[0].Path, User: config.User(name)})
	}
	all := samples(t, scrape(fullRegistry(), sourceOf(totals, everyUser)))
	var got []string
	for _, s := range all["heddle_user_pending_resource"] {
		if got = append(got, s.labels["user"]); len(s.labels) != 3 ||
			s.labels["queue"] != string(totals.Queues[0].Path) || s.labels["resource"] != string(totals.Kinds[2]) {
			t.Errorf("the labels are %q", s.labels)
		}
	}
	if diff := cmp.Diff(names, got); diff != "" {
		t.Error(diff)
	}
	if nodes, omitted := all["heddle_nodes"], all["heddle_metrics_omitted_user_records"]; len(nodes) != 7 || omitted[0].value != 1 {
		t.Errorf("nodes are %v, and omitted %v", nodes, omitted)
	}
}

func TestValuesAreExact(t *testing.T) {
	totals := sampleTotals()
	for _, value := range []float64{0, 1, -1, 0.001, 999_999, 999_999.5, 1e6, 1<<53 - 1, 1e300, math.Inf(1)} {
		totals.Queues[0].Max[0] = value
		if got := samples(t, scrapeTotals(totals, everyUser))["heddle_queue_max_cpu_cores"][0].value; got != value {
			t.Errorf("%v was read as %v", value, got)
		}
	}
}

func TestUsersHaveAvailableOnlyInLeaves(t *testing.T) {
	totals := sampleTotals()
	totals.Queues[0].Leaf = false
	all := samples(t, scrapeTotals(totals, everyUser))
	for name, want := range map[string]int{
		"heddle_user_available_cpu_cores":  0,
		"heddle_user_available_resource":   0,
		"heddle_user_allocated_cpu_cores":  1,
		"heddle_queue_available_cpu_cores": 1,
	} {
		if got := len(all[name]); got != want {
			t.Errorf("%s has %d series, want %d", name, got, want)
		}
	}
}

func TestUserSettings(t *testing.T) {
	totals := sampleTotals()
	totals.Users = []model.UserStatus{
		{Queue: "root.a", User: "idle1"},
		{Queue: "root.a", User: "idle2"},
		{Queue: "root.a", User: "working", Usage: model.Usage{AppsPending: 1}},
	}
	capped := scrapeTotals(totals, config.Metrics{PerUser: true, MaxUsers: 2})
	for text, want := range map[string]bool{"working": true, "idle1": true, "idle2": false, "heddle_metrics_omitted_user_records 1": true} {
		if strings.Contains(capped, text) != want {
			t.Errorf("want %q to be there: %t, in\n%s", text, want, capped)
		}
	}
	if got := scrapeTotals(totals, config.Metrics{MaxUsers: 2}); strings.Contains(got, userPrefix) {
		t.Errorf("with perUser off there are series of users in\n%s", got)
	}
}

func TestServiceMetricsOutliveTheTotals(t *testing.T) {
	var log strings.Builder
	reply := get(NewHandler(fullRegistry(), func(context.Context) (*model.Totals, config.Metrics, error) {
		return nil, config.Metrics{}, errors.New("held up")
	}, slog.New(slog.NewTextHandler(&log, nil))), "")
	if all := samples(t, reply.Body.String()); len(all["heddle_leader"]) != 1 || !strings.Contains(log.String(), "held up") {
		t.Errorf("got %d families, and the log %q", len(all), &log)
	}
}

func TestCompression(t *testing.T) {
	handler, want := quietHandler(prometheus.Gatherers{}, sourceOf(sampleTotals(), everyUser)), scrapeTotals(sampleTotals(), everyUser)
	for encoding, zipped := range map[string]bool{"gzip": true, "br, GZIP; q=0.5": true, "gzip;q=0": false, "zstd": false, "identity": false} {
		reply := get(handler, encoding)
		if got := reply.Header().Get("Content-Encoding"); (got == "gzip") != zipped {
			t.Fatalf("asked for %q, got %q", encoding, got)
		}
		var body io.Reader = reply.Body
		if zipped {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := io.ReadAll(body); err != nil || string(got) != want {
			t.Errorf("with %q: error %v, and\n%s", encoding, err, got)
		}
	}
}

func TestScrapesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		handler := quietHandler(prometheus.Gatherers{}, func(context.Context) (*model.Totals, config.Metrics, error) {
			<-answer
			return nil, config.Metrics{}, nil
		})
		for range maxScrapes {
			go get(handler, "")
		}
		synctest.Wait()
		during := get(handler, "").Code
		close(answer)
		synctest.Wait()
		if after := get(handler, "").Code; during != http.StatusServiceUnavailable || after != http.StatusOK {
			t.Errorf("one scrape too many got %d, and a later one %d", during, after)
		}
	})
}

func TestTheManualNamesEveryServiceMetric(t *testing.T) {
	manual, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for series := range samples(t, scrape(fullRegistry(), sourceOf(sampleTotals(), everyUser))) {
		name, ours := strings.CutPrefix(series, "heddle_")
		name = strings.TrimPrefix(strings.TrimPrefix(name, "queue_"), "user_")
		// The manual lists the three series of a figure once, by what they begin with.
		for _, kind := range []string{"cpu_core", "memory_byte", "resource"} {
			if figure, _, ok := strings.Cut(name, "_"+kind); ok {
				name = "`" + figure + "_"
			}
		}
		if ours && !strings.Contains(string(manual), name) {
			t.Errorf("docs/metrics.md does not name %s", series)
		}
	}
}

func BenchmarkScrape(b *testing.B) {
	totals := sampleTotals()
	queue, user := totals.Queues[0], totals.Users[0]
	totals.Queues, totals.Users = nil, nil
	for q := range 1000 {
		queue.Path = config.Root.Child(fmt.Sprint("q", q))
		totals.Queues = append(totals.Queues, queue)
		for u := range 10 {
			user.Queue, user.User = queue.Path, config.User(fmt.Sprint("u", u))
			totals.Users = append(totals.Users, user)
		}
	}
	handler := quietHandler(fullRegistry(), sourceOf(totals, everyUser))
	for _, encoding := range []string{"identity", "gzip"} {
		b.Run(encoding, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				handler.ServeHTTP(discard{}, request(encoding))
			}
		})
	}
}

type discard struct{}

func (discard) Header() http.Header            { return http.Header{} }
func (discard) Write(data []byte) (int, error) { return len(data), nil }
func (discard) WriteHeader(int)                {}
