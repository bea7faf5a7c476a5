package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
)

func startDemo(t *testing.T, home string, args ...string) *process {
	t.Helper()
	return start(t, home, append([]string{"demo", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestDemoStopsByItself(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	var result struct {
		Queues map[config.Path]report.Queue
		Audit  report.Audit
	}
	startDemo(t, home, "--for", "1s", "-o", "json").succeed().decode(&result)
	if root := result.Queues[config.Root]; !result.Audit.Clean || result.Audit.Containers == 0 || root.AppsSubmitted < 3 {
		t.Errorf("the audit is %+v, and root is %+v", result.Audit, root)
	}
	wantEmpty(t, home)
}

// TestDemoDoesAsItSays follows the demo's own instructions.
func TestDemoDoesAsItSays(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	demo := startDemo(t, home)
	told := demo.expect(`(?s)Edit and save (\S+), .*HEDDLE_SERVER=(\S+)\n.* why (app-\d+)\n.* submit --wait (\S+)\n`)
	queueFile, app, jobFile := told[0], told[2], told[3]
	client := func(args ...string) *process {
		return start(t, home, append(args, "--server", told[1], "--insecure")...).succeed()
	}
	original, err := os.ReadFile(queueFile)
	if err != nil {
		t.Fatal(err)
	}
	client("why", app).expect(`user-max`)
	client("submit", "--dry-run", jobFile).expect(`root\.dev`)

	writeFile(t, queueFile, strings.Replace(string(original), "strict: true", "strikt: true", 1))
	demo.expect(`Your edit was refused.*\n +line \d+: root\.batch: .*strict`)
	writeFile(t, queueFile, strings.Replace(string(original), "{cpu: 24}", "{cpu: 32}", 1))
	demo.expect(`Your edit was applied.*\n +changed root\.dev: users`)
	eventually(t, "the rest of "+app, func() bool { return strings.Contains(client("why", app).stdout.String(), "nothing waiting") })

	demo.signal(syscall.SIGINT).succeed().expect(`└─ batch(?s:.*)The audit is clean`)
	if strings.Contains(demo.stdout.String(), "\x1b") {
		t.Error("the demo wrote escape sequences to a pipe")
	}
	wantEmpty(t, home)
}
