//go:build linux

package service

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	// Go caches a test's result until what it imports changes, and knows nothing of what it builds.
	_ "github.com/heddle-sched/heddle/internal/cli"
)

// scale is the size of every measure.
type scale struct {
	nodes, queues, streams      int
	largeNodes, largeContainers int
	failoverContainers          int
	submitRate                  float64
	launches, sleepers, runs    int

	warmUp, window, bareWindow, largeWindow time.Duration
	shortTask, largeTask, largeExpiry       time.Duration
	scrapeEvery, rapidScrapeEvery           time.Duration

	// shrink divides the sizes in Neighbours.
	shrink          int
	neighbourWindow time.Duration

	// profiles is the folder for the server's profiles, if they are wanted.
	profiles string
}

var (
	flagged    scale
	heddlePath string
)

func TestMain(m *testing.M) {
	flag.IntVar(&flagged.nodes, "nodes", 5000, "nodes of 32 cpu and 128Gi")
	flag.IntVar(&flagged.queues, "queues", 1000, "leaf queues, each with 10 users' apps")
	flag.IntVar(&flagged.streams, "streams", 5000, "bare gRPC streams")
	flag.IntVar(&flagged.launches, "launches", 2000, "real tasks in Agent/launch")
	flag.IntVar(&flagged.sleepers, "sleepers", 500, "real tasks in Agent/sleep")
	flag.IntVar(&flagged.runs, "runs", 100, "runs of 'heddle run' in Agent/run")
	flag.Float64Var(&flagged.submitRate, "submissions", 100, "timed submissions a second")
	flag.DurationVar(&flagged.warmUp, "warm-up", 10*time.Second, "how long a load runs before it is measured")
	flag.DurationVar(&flagged.window, "window", 30*time.Second, "how long a load is measured")
	flag.DurationVar(&flagged.bareWindow, "bare-window", 10*time.Second, "how long bare gRPC is measured")
	flag.DurationVar(&flagged.shortTask, "short-task", time.Second, "a short task runs for 0.5 to 1.5 times this")
	flag.DurationVar(&flagged.scrapeEvery, "scrape-every", 5*time.Second, "the time between scrapes")
	flag.DurationVar(&flagged.rapidScrapeEvery, "rapid-scrape-every", time.Second, "the time between scrapes in Scrape")
	flag.IntVar(&flagged.failoverContainers, "failover-containers", 100_000, "live containers in Failover, 32 to a node")
	flag.IntVar(&flagged.largeNodes, "large-nodes", 50_000, "nodes in Large")
	flag.IntVar(&flagged.largeContainers, "large-containers", 1_000_000, "live containers in Large")
	flag.DurationVar(&flagged.largeWindow, "large-window", 5*time.Minute, "how long Large is measured")
	flag.DurationVar(&flagged.largeTask, "large-task", 2*time.Minute, "a task in Large runs for 0.5 to 1.5 times this")
	flag.DurationVar(&flagged.largeExpiry, "large-expiry", 20*time.Second, "the server's --node-expiry in Large")
	flag.IntVar(&flagged.shrink, "shrink", 1, "divide the sizes in Neighbours by this")
	flag.DurationVar(&flagged.neighbourWindow, "neighbour-window", 20*time.Second, "the least time for which the probe runs in Neighbours")
	flag.StringVar(&flagged.profiles, "profiles", "", "save the server's CPU and heap profiles in this `folder`, which slows it a little")
	flag.StringVar(&heddlePath, "heddle", "", "the absolute `path` of the program to measure (default: build it)")
	flag.Parse()
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (int, error) {
	if heddlePath != "" {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	heddlePath = filepath.Join(dir, "heddle")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", heddlePath, "github.com/heddle-sched/heddle/cmd/heddle")
	if output, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("build heddle: %w\n%s", err, output)
	}
	return m.Run(), nil
}

// figures are what a measure found, by unit.
type figures map[string]float64

// A measure fails if the service did something wrong, and never for being slow.
type measure func(testing.TB, scale) figures

var measures = []struct {
	name string
	run  measure
}{
	{"Throughput/insecure", throughput(setup{})},
	{"Throughput/tls", throughput(setup{tls: true})},
	{"Throughput/etcd", throughput(setup{etcd: true})},
	{"Latency", latency},
	{"Scrape", scrapeUnderLoad},
	{"Idle/scraped", idle(setup{})},
	{"Idle/heartbeats", idle(setup{unscraped: true})},
	{"Idle/core", idle(setup{unscraped: true, flags: noHeartbeats})},
	{"Restart", restart},
	{"Failover/kill", failover(outage{killLeader: true})},
	{"Failover/etcd-freeze", failover(outage{freezeEtcdLeader: true})},
	{"Failover/both", failover(outage{killLeader: true, freezeEtcdLeader: true})},
	{"Large", large},
	{"Agent/launch", launchRate},
	{"Agent/sleep", sleepingTasks},
	{"Agent/run", runLatency},
}

// BenchmarkService runs each measure once, whatever b.N is: -window sets the length, and -count repeats.
func BenchmarkService(b *testing.B) {
	for _, m := range measures {
		b.Run(m.name, func(b *testing.B) {
			report(b, m.run)
		})
	}
}

func report(b *testing.B, run measure) {
	for unit, value := range run(b, flagged) {
		b.ReportMetric(value, unit)
	}
	b.ReportMetric(0, "ns/op")
}

func TestEveryMeasureAtATinyScale(t *testing.T) {
	const moment = 100 * time.Millisecond
	tiny := scale{
		nodes: 2, queues: 2, streams: 8, largeNodes: 4, largeContainers: 40, failoverContainers: 40, submitRate: 100, launches: 20, sleepers: 4, runs: 2,
		warmUp: moment, window: 2 * moment, bareWindow: moment, largeWindow: 2 * moment,
		shortTask: moment, largeTask: moment, largeExpiry: waitTimeout,
		scrapeEvery: moment, rapidScrapeEvery: moment,
	}
	for _, m := range measures {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			s := tiny
			if m.name == "Latency" {
				s.profiles = t.TempDir()
			}
			for unit, value := range m.run(t, s) {
				if math.IsNaN(value) || math.IsInf(value, 0) {
					t.Errorf("%v %s", value, unit)
				}
			}
			if saved, _ := os.ReadDir(s.profiles); s.profiles != "" && len(saved) != 2 {
				t.Errorf("the profiles are %v", saved)
			}
		})
	}
}

// waitTimeout bounds every wait. Only a run that fails uses it up.
const waitTimeout = 5 * time.Minute

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	giveUp := time.Now().Add(waitTimeout)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 500*time.Millisecond) {
		if time.Now().After(giveUp) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func expect(tb testing.TB, what string, got, want int) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: %d, want %d", what, got, want)
	}
}
