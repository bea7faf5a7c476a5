package e2e

import (
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/testing/tracetest"
)

// The first file lets the log's widest jobs in but not run, so the replay cannot end before the
// last file is in force, however fast or slow the machine is.
const (
	firstQueues = `
root:
  queues:
    batch: {policy: fifo, max: 50%}
    idle: {guarantee: 50%}
`
	wrongQueues = `
root:
  queues:
    batch: {policy: fifo, max: 150%}
`
	lastQueues = `
root:
  queues:
    batch: {policy: fair, guarantee: 40%}
    idle: {guarantee: 50%}
    added:
`
)

func TestReplayThroughTwoEditsOfTheQueueFile(t *testing.T) {
	t.Parallel()
	const jobs, cpus = 300, 16
	home, log := t.TempDir(), tracetest.Generate(1, jobs, cpus)
	tasks, wide := 0, 0
	for _, job := range log.Jobs {
		if tasks += job.Tasks; job.Tasks > cpus/2 {
			wide++
		}
	}
	if wide == 0 {
		t.Fatal("no job is too wide for the first queue file")
	}
	queueFile := filepath.Join(home, "queues.yaml")
	writeFile(t, queueFile, firstQueues)
	writeFile(t, filepath.Join(home, "log.swf"), tracetest.Format(log))

	server := start(t, home, "server", "--config", queueFile, "--insecure", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	addresses := server.expect(`grpc=(\S+) http=(\S+) `)
	client := func(args ...string) *process {
		return start(t, home, append(args, "--server", addresses[0], "--insecure")...)
	}
	metrics := &monitor{t: t, url: "http://" + addresses[1] + "/metrics"}
	nodes := client("nm-sim", "--nodes", strconv.Itoa(cpus), "--resources", "cpu=1")
	nodes.expect("nodes registered")
	replay := client("replay", "log.swf", "--queue", "root.batch", "--speed", "5000", "-o", "json")

	const succeeded = `heddle_queue_apps_finished_total{outcome="succeeded",queue="root.batch"}`
	metrics.await(succeeded, jobs/10)
	writeFile(t, queueFile, wrongQueues)
	metrics.await("heddle_config_refused", 1)
	metrics.await(succeeded, jobs/3)
	if version := metrics.scrape()["heddle_config_version"]; version != 1 || replay.hasEnded() {
		t.Fatalf("after the wrong edit, version %v is in force (the replay has ended: %t)", version, replay.hasEnded())
	}
	writeFile(t, queueFile, lastQueues)
	metrics.await("heddle_config_version", 2)
	eventually(t, "the end of the replay", func() bool { metrics.scrape(); return replay.hasEnded() })

	var summary struct{ Jobs, Succeeded int }
	replay.succeed().decode(&summary)
	if summary.Jobs != jobs || summary.Succeeded != jobs {
		t.Errorf("the replay reports %+v, want %d of each", summary, jobs)
	}
	var tree struct{ Queues map[config.Path]report.Queue }
	client("queues", "-o", "json").succeed().decode(&tree)
	if batch := tree.Queues["root.batch"]; batch.Policy != config.Fair || batch.AppsSucceeded != jobs ||
		batch.ContainersAllocated != uint64(tasks) || batch.ContainersReleased != uint64(tasks) {
		t.Errorf("root.batch is %+v, want it fair, with %d apps and %d containers done", batch, jobs, tasks)
	}
	metrics.await(succeeded, jobs)
	wantIdle(t, metrics.scrape())
	client("audit").succeed().expect("The audit is clean")

	nodes.signal(syscall.SIGTERM).succeed()
	server.signal(syscall.SIGTERM).succeed()
}

func wantIdle(t *testing.T, samples map[string]float64) {
	t.Helper()
	inUse, gauges := regexp.MustCompile(`^heddle_(queue|user)_(pending_|allocated_|apps\{)`), map[string]bool{}
	for series, value := range samples {
		if match := inUse.FindString(series); match != "" {
			gauges[match] = true
			if value != 0 {
				t.Errorf("%s ends at %v", series, value)
			}
		}
	}
	if len(gauges) != 6 {
		t.Errorf("the scrape has only these gauges: %v", gauges)
	}
}
