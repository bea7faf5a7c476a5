package exporter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
)

var everyUser = config.Metrics{PerUser: true, MaxUsers: 1_000_000}

// sampleBooks has a different number in every figure, so that a series cannot show another's.
func sampleBooks() *scheduler.Books {
	usage := scheduler.Usage{
		Pending: scheduler.Figures{1.5, 2, 3}, Allocated: scheduler.Figures{4, 5, 6}, Available: scheduler.Figures{7, 8, 9},
		PendingContainers: 10, AllocatedContainers: 11, AppsPending: 12, AppsRunning: 13,
		Counters: metrics.Counters{
			ContainersAllocated: 14, ContainersReleased: 15, ContainersPreempted: 16,
			AppsSubmitted: 17, AppsSucceeded: 18, AppsFailed: 19, AppsKilled: 20,
		},
	}
	leaf := scheduler.QueueStatus{
		Path: "root.a", Leaf: true, Usage: usage,
		Share: scheduler.Figures{21, 22, 23}, Entitlement: scheduler.Figures{24, 25, 26}, Max: scheduler.Figures{27, 28, 29},
		Marked: scheduler.Figures{30, 31, 32}, Held: scheduler.Figures{33, 34, 35}, Reserved: scheduler.Figures{36, 37, 38},
		UsedSeconds: scheduler.Figures{39, 40, 41}, LostSeconds: scheduler.Figures{42, 43, 44},
		ActiveUsers: 45, StarvedSeconds: 46,
	}
	leaf.Grants.NodeLocal, leaf.Grants.RackLocal, leaf.Grants.OffRack, leaf.Grants.NoPreference = 47, 48, 49, 50
	return &scheduler.Books{
		Kinds:  [resource.MaxKinds]resource.Name{resource.CPU, resource.Memory, resource.GPU},
		Queues: []scheduler.QueueStatus{leaf},
		Users:  []scheduler.UserStatus{{Queue: "root.a", User: `o"hara\é`, Usage: usage}},
		Nodes:  map[scheduler.NodeState]int{scheduler.NodeReady: 51, scheduler.NodeBackingOff: 52},
	}
}

func collectorOf(books *scheduler.Books, settings config.Metrics) prometheus.Collector {
	return NewBooks(func() (*scheduler.Books, config.Metrics, error) { return books, settings, nil })
}

func scrape(t *testing.T, collector prometheus.Collector, names ...string) string {
	t.Helper()
	text, err := testutil.CollectAndFormat(collector, expfmt.TypeTextPlain, names...)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The file pins every name, label and type, none of which may change.
func TestSeries(t *testing.T) {
	want, err := os.Open("testdata/books.prom")
	if err != nil {
		t.Fatal(err)
	}
	defer want.Close()
	if err := testutil.CollectAndCompare(collectorOf(sampleBooks(), everyUser), want); err != nil {
		t.Error(err)
	}
}

func TestUsersHaveAvailableOnlyInLeaves(t *testing.T) {
	books := sampleBooks()
	books.Queues[0].Leaf = false
	collector := collectorOf(books, everyUser)
	for name, want := range map[string]int{
		"heddle_user_available_cpu_cores":  0,
		"heddle_user_available_resource":   0,
		"heddle_user_allocated_cpu_cores":  1,
		"heddle_queue_available_cpu_cores": 1,
	} {
		if got := testutil.CollectAndCount(collector, name); got != want {
			t.Errorf("%s has %d series, want %d", name, got, want)
		}
	}
}

func TestUserSettings(t *testing.T) {
	books := sampleBooks()
	books.Users = []scheduler.UserStatus{
		{Queue: "root.a", User: "idle1"},
		{Queue: "root.a", User: "idle2"},
		{Queue: "root.a", User: "working", Usage: scheduler.Usage{AppsPending: 1}},
	}
	capped := scrape(t, collectorOf(books, config.Metrics{PerUser: true, MaxUsers: 2}),
		"heddle_user_pending_containers", "heddle_metrics_omitted_user_records")
	for text, want := range map[string]bool{"working": true, "idle1": true, "idle2": false, "heddle_metrics_omitted_user_records 1": true} {
		if strings.Contains(capped, text) != want {
			t.Errorf("want %q to be there: %t, in\n%s", text, want, capped)
		}
	}
	if got := testutil.CollectAndCount(collectorOf(books, config.Metrics{MaxUsers: 2}), "heddle_user_apps"); got != 0 {
		t.Errorf("with perUser off there are %d series of users", got)
	}
}

func fullRegistry(source Source) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	service := NewService(registry, "v1", "abc")
	service.Call("a/b", codes.OK, time.Millisecond)
	service.StreamOpened("a/c")
	registry.MustRegister(NewBooks(source))
	return registry
}

func sampleSource() (*scheduler.Books, config.Metrics, error) { return sampleBooks(), everyUser, nil }

func TestPromlint(t *testing.T) {
	problems, err := testutil.GatherAndLint(fullRegistry(sampleSource))
	if err != nil || len(problems) > 0 {
		t.Errorf("error %v, problems %v", err, problems)
	}
}

func TestServiceMetricsOutliveTheBooks(t *testing.T) {
	families, err := fullRegistry(func() (*scheduler.Books, config.Metrics, error) {
		return nil, config.Metrics{}, errors.New("held up")
	}).Gather()
	if err == nil || !strings.Contains(err.Error(), "held up") || len(families) == 0 {
		t.Errorf("got %d families and error %v", len(families), err)
	}
}

func TestTheManualNamesEveryServiceMetric(t *testing.T) {
	manual, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	families, err := fullRegistry(sampleSource).Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		name, ours := strings.CutPrefix(family.GetName(), "heddle_")
		name = strings.TrimPrefix(strings.TrimPrefix(name, "queue_"), "user_")
		// The manual lists the three series of a figure once, by what they begin with.
		for _, kind := range []string{"cpu_core", "memory_byte", "resource"} {
			if figure, _, ok := strings.Cut(name, "_"+kind); ok {
				name = "`" + figure + "_"
			}
		}
		if ours && !strings.Contains(string(manual), name) {
			t.Errorf("docs/metrics.md does not name %s", family.GetName())
		}
	}
}

func BenchmarkScrape(b *testing.B) {
	books := sampleBooks()
	queue, user := books.Queues[0], books.Users[0]
	books.Queues, books.Users = nil, nil
	for q := range 1000 {
		queue.Path = config.Root.Child(fmt.Sprint("q", q))
		books.Queues = append(books.Queues, queue)
		for u := range 10 {
			user.Queue, user.User = queue.Path, config.User(fmt.Sprint("u", u))
			books.Users = append(books.Users, user)
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectorOf(books, everyUser))
	for b.Loop() {
		families, err := registry.Gather()
		if err != nil {
			b.Fatal(err)
		}
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(io.Discard, family); err != nil {
				b.Fatal(err)
			}
		}
	}
}
