package e2e

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/sleep"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

// scrapeLeader returns "" unless a server leads, and answers in full.
func (c *cluster) scrapeLeader(ctx context.Context) string {
	for _, m := range c.servers {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		info, err := remote.New(m.direct).GetServerInfo(ctx, &heddlev1.GetServerInfoRequest{})
		if err != nil {
			continue
		}
		if text := queueMetrics(ctx, http.DefaultClient, info.GetHttpAddress()); text != "" {
			return text
		}
	}
	return ""
}

// queueMetrics returns "" unless the server answers in full, with the queues' series.
func queueMetrics(ctx context.Context, via *http.Client, address string) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	reply, err := via.Do(request)
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || !strings.Contains(string(text), "heddle_queue_") {
		return ""
	}
	return string(text)
}

// counterWatch scrapes whichever server leads, and fails the test if a counter of a queue or user falls or goes.
type counterWatch struct {
	t *testing.T
	// leaderMetrics returns "" unless a server leads, and answers in full.
	leaderMetrics func(context.Context) string

	mu      sync.Mutex
	highest map[string]float64
	scrapes int
}

var (
	counterSample = regexp.MustCompile(`(?m)^(heddle_(?:queue|user)_\w+_total\{.*\}) (\S+)$`)
	movingName    = regexp.MustCompile(`moving-\d+`)
)

func watchCounters(c *cluster) *counterWatch {
	return watchCountersOf(c.t, 25*time.Millisecond, c.scrapeLeader)
}

func watchCountersOf(t *testing.T, every time.Duration, leaderMetrics func(context.Context) string) *counterWatch {
	w := &counterWatch{t: t, leaderMetrics: leaderMetrics}
	background(t, func(ctx context.Context) {
		for sleep.For(ctx, every) {
			w.scrape(ctx)
		}
	})
	return w
}

func (w *counterWatch) scrape(ctx context.Context) map[string]float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.leaderMetrics(ctx)
	if text == "" {
		return nil
	}
	counters := map[string]float64{}
	for _, sample := range counterSample.FindAllStringSubmatch(movingName.ReplaceAllString(text, "moving"), -1) {
		counters[sample[1]], _ = strconv.ParseFloat(sample[2], 64)
	}
	for series, before := range w.highest {
		if now, present := counters[series]; !present || now < before {
			w.t.Errorf("%s was %v, and is now %v (present: %t)", series, before, now, present)
		}
	}
	w.highest = counters
	w.scrapes++
	return counters
}

// checkTotals compares the counters and the usage report of a cluster at rest with what its nodes ran.
// It returns the core-seconds.
func (w *counterWatch) checkTotals(nodes *witness, heddle *client.Client) float64 {
	t := w.t
	t.Helper()
	var counters map[string]float64
	eventually(t, "a scrape", func() bool { counters = w.scrape(t.Context()); return counters != nil })
	report, err := heddle.Usage(t.Context(), client.UsageQuery{})
	must(t, err)
	usage := report.Rows[0]
	containers, _ := nodes.tally()
	nodes.mu.Lock()
	apps := len(nodes.succeeded)
	nodes.mu.Unlock()
	for name, want := range map[string]float64{
		"containers_allocated": float64(containers), "containers_released": float64(containers), "apps_submitted": float64(apps),
		"used_cpu_core_seconds": usage.UsedSeconds[resource.CPU],
	} {
		if got := counters["heddle_queue_"+name+`_total{queue="root"}`]; math.Abs(got-want) > 1e-6 {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if usage.Succeeded != apps || usage.Started != apps {
		t.Errorf("%d apps ran, and the report has %+v", apps, usage)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t.Logf("no counter fell in %d scrapes", w.scrapes)
	return usage.UsedSeconds[resource.CPU]
}

// steadyWork is tasks of one core that end when the test says so.
type steadyWork struct {
	*witness
	heddle *client.Client
	// overhead is at least the time for which tasks had their containers before they began, or after
	// they ended while the server was up.
	overhead time.Duration
}

func newSteadyWork(c *cluster) *steadyWork {
	w := &steadyWork{witness: newWitness(c.t)}
	var err error
	w.heddle, err = client.New(client.Options{Server: c.addresses(), Insecure: true, Logger: slog.New(slog.DiscardHandler)})
	must(c.t, err)
	c.t.Cleanup(func() { w.heddle.Close() })
	w.join(connect(c.t, c.addresses()), "n-1", loadPool)
	return w
}

func (w *steadyWork) begin(tasks int) (runs []*run) {
	submitted := time.Now()
	admission, err := w.heddle.Submit(w.t.Context(), client.Job{
		Queue: "batch", Tasks: []client.TaskGroup{{Count: tasks, Resources: resource.List{resource.CPU: resource.Core}}},
	})
	must(w.t, err)
	eventually(w.t, "the tasks' start", func() bool { runs = w.running(string(admission.ID)); return len(runs) == tasks })
	for _, r := range runs {
		w.overhead += r.began.Sub(submitted)
	}
	return runs
}

func (w *steadyWork) endAll(runs []*run) {
	for _, r := range runs {
		w.end(r)
	}
}

func (w *steadyWork) awaitAcknowledged(count int) {
	eventually(w.t, "the acknowledgements", func() bool { _, acknowledged := w.tally(); return acknowledged == count })
}

func TestUsageThroughAKillIsWhatRan(t *testing.T) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) {
		t.Parallel()
		checkUsageThroughAKill(t, startCluster(t, 1))
	})
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		checkUsageThroughAKill(t, startCluster(t, 2, "--etcd", etcdtest.Start(t).Endpoint))
	})
}

// The sleeps here are the time that is to be counted, or not to be.
func checkUsageThroughAKill(t *testing.T, c *cluster) {
	leader, epoch := c.leader(0)
	w, watch := newSteadyWork(c), watchCounters(c)
	runs := w.begin(12)
	time.Sleep(2 * time.Second)
	leader.kill()
	time.Sleep(300 * time.Millisecond)
	w.endAll(runs[:6])
	time.Sleep(2 * time.Second)
	leader.restart()
	c.leader(epoch)
	w.awaitAcknowledged(6)
	time.Sleep(2 * time.Second)
	ending := time.Now()
	w.endAll(runs[6:])
	w.awaitAcknowledged(12)
	w.overhead += 6 * time.Since(ending)

	used, ran := watch.checkTotals(w.witness, w.heddle), w.runTime().Seconds()
	if used < 0.99*ran || used > 1.01*ran+w.overhead.Seconds() {
		t.Errorf("tasks ran for %.3f core-seconds, with %v of overhead at most, and %.3f are counted", ran, w.overhead, used)
	}
	t.Logf("tasks ran for %.3f core-seconds, and %.3f are counted: %+.2f%%", ran, used, 100*(used/ran-1))
}

func TestPrometheusSeesOnlyWhatHappenedAcrossAKill(t *testing.T) {
	program := needProgram(t, "prometheus")
	t.Parallel()
	c := startCluster(t, 1)
	leader, _ := c.leader(0)
	w := newSteadyWork(c)
	w.endAll(w.begin(7))
	w.begin(5)
	// The server has another port after its restart.
	target := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		reply.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(reply, c.scrapeLeader(r.Context()))
	}))
	t.Cleanup(target.Close)
	home := t.TempDir()
	writeFile(t, filepath.Join(home, "prometheus.yml"), fmt.Sprintf(
		"scrape_configs: [{job_name: heddle, scrape_interval: 250ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr()))
	running := startProgram(t, home, program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	api := "http://" + running.expect(`Listening on.* address=(\S+)`)[0] + "/api/v1/"
	running.expect("Server is ready")
	ask := func(expr string) (value float64) {
		var data struct{ Result []struct{ Value [2]any } }
		askPrometheus(t, api+"query?query="+url.QueryEscape(expr), &data)
		if len(data.Result) > 0 {
			value, _ = strconv.ParseFloat(fmt.Sprint(data.Result[0].Value[1]), 64)
		}
		return value
	}
	const grants = `heddle_queue_containers_allocated_total{queue="root"}`
	eventually(t, "some scrapes", func() bool { return ask(grants) == 12 && ask("count_over_time("+grants+"[1h])") >= 8 })

	leader.kill()
	leader.restart()
	w.begin(3)
	eventually(t, "a scrape of the new grants", func() bool { return ask(grants) == 15 })
	// Prometheus extrapolates by up to a scrape interval at each end.
	if got := ask("increase(" + grants + "[1h])"); got < 3 || got >= 4 {
		t.Errorf("3 containers were granted, and increase() is %v", got)
	} else {
		t.Logf("3 containers were granted, and increase() is %v", got)
	}
	if resets := ask(`sum(resets(heddle_queue_used_cpu_core_seconds_total[1h])) + sum(resets(heddle_user_apps_submitted_total[1h])) + 1`) - 1; resets != 0 {
		t.Errorf("Prometheus saw %v resets", resets)
	}
}
