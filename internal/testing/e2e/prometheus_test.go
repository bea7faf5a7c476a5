package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/testing/manual"
)

func copyPrometheusFiles(t *testing.T, dir string) {
	t.Helper()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(manual.Root(t), "deploy/prometheus"))); err != nil {
		t.Fatal(err)
	}
}

func TestPromtoolAcceptsTheRulesAndConfigs(t *testing.T) {
	needProgram(t, "promtool")
	r := newReader(t).types("heddle server")
	copyPrometheusFiles(t, r.home)
	for _, step := range regexp.MustCompile(`(?m)^# +(heddle .*)`).FindAllStringSubmatch(manual.File(t, "deploy/prometheus/prometheus-tls.yml"), -1) {
		r.types(step[1])
	}
	r.types("promtool check config prometheus.yml prometheus-tls.yml\npromtool test rules alerts_test.yml").saw("SUCCESS")
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	promtool := needProgram(t, "promtool")
	t.Parallel()
	_, demo := startScrapedDemo(t)
	reply, err := http.Get(demo.url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = reply.Body
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestPrometheusScrapesTheDemo(t *testing.T) {
	program := needProgram(t, "prometheus")
	t.Parallel()
	demo, _ := startScrapedDemo(t)
	home := t.TempDir()
	copyPrometheusFiles(t, home)
	hurried := strings.NewReplacer(server.DefaultHTTP, demo, "15s", "1s").Replace(manual.File(t, "deploy/prometheus/prometheus.yml"))
	writeFile(t, filepath.Join(home, "prometheus.yml"), hurried)
	running := startProgram(t, home, program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	api := "http://" + running.expect(`Listening on.* address=(\S+)`)[0] + "/api/v1/"
	running.expect("Server is ready")

	results := func(expr string) int {
		var data struct{ Result []json.RawMessage }
		askPrometheus(t, api+"query?query="+url.QueryEscape(expr), &data)
		return len(data.Result)
	}
	// A rate needs two scrapes.
	eventually(t, "two scrapes", func() bool { return results(`sum_over_time(up[1m]) >= 2`) > 0 })
	for _, q := range grafanaQueries(t) {
		eventually(t, "data for "+q.source+": "+q.expr, func() bool { return results(q.expr) > 0 })
	}
	for _, q := range manualQueries(t) {
		results(q.expr) // These ask about conditions that need not hold.
	}

	eventually(t, "the recorded series", func() bool { return results(`job_queue:heddle_queue_starved_seconds:rate5m`) > 0 })
	for _, rule := range alertRules(t) {
		// The demo starves queues on purpose, though never for long.
		if found := results(rule.Expr); found > 0 && rule.Alert != "" && rule.Alert != "HeddleQueueStarved" {
			t.Errorf("a healthy cluster meets the condition of %s", rule.Alert)
		}
	}
}

func askPrometheus(t *testing.T, address string, data any) {
	t.Helper()
	reply, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	answer := struct {
		Status, Error string
		Data          any
	}{Data: data}
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || answer.Status != "success" {
		t.Fatalf("%s: %s, %s (%v)", address, reply.Status, answer.Error, err)
	}
}
