package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	// The examples are built, and so Go must be told that a change to this changes the result.
	_ "github.com/heddle-sched/heddle/client"
)

// newExampleSite has one agent, with room for the elastic example's master and three workers.
func newExampleSite(t *testing.T) *site {
	t.Helper()
	queueFile := filepath.Join(t.TempDir(), "queues.yaml")
	writeFile(t, queueFile, `
root: {queues: {default: {guarantee: 50%}, prod: {guarantee: 50%}}}
preemption: {enabled: true, after: 100ms, grace: 1h}`)
	s := newSite(t, "--config", queueFile)
	s.heddle("creds", "issue", "--node", "n1", "--out", "n1.creds").succeed()
	args := []string{"node", "--name", "n1", "--state-dir", "n1", "--credentials", "n1.creds", "--resources", "cpu=3.1,memory=8Gi"}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	s.heddle(args...).expect("node registered")
	return s
}

// buildExample returns a function that starts the example.
func (s *site) buildExample(name string) func(args ...string) *process {
	s.t.Helper()
	program := filepath.Join(s.home, name)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "github.com/heddle-sched/heddle/examples/"+name)
	if output, err := build.CombinedOutput(); err != nil {
		s.t.Fatalf("build %s: %v\n%s", name, err, output)
	}
	return func(args ...string) *process { return startProgram(s.t, s.home, program, args...) }
}

func TestTheArrayAndGangExamples(t *testing.T) {
	t.Parallel()
	s := newExampleSite(t)

	array, names := s.buildExample("array"), []string{"a.log", "b c.log", "$(d); -e"}
	for _, name := range names {
		writeFile(t, filepath.Join(s.home, name), "text of "+name)
	}
	array(names...).succeed().expect("app-1 succeeded: 3 of 3 done")
	for _, name := range names {
		if got := gunzip(t, filepath.Join(s.home, name+".gz")); got != "text of "+name {
			t.Errorf("%s.gz holds %q", name, got)
		}
	}
	array("absent").exitsWith(1).expect("task 0 of gzip failed on n1")

	gang := s.buildExample("gang")
	gang("-ranks", "3").succeed().expect("rank 0 of 3 on n1\nrank 1 of 3 on n1\nrank 2 of 3 on n1\n")
	gang("-ranks", "100").exitsWith(1).expect("app-4 can never start")
	s.wantApp("4", "killed", 0)
}

func gunzip(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheElasticExample(t *testing.T) {
	t.Parallel()
	s := newExampleSite(t)
	elastic, dir := s.buildExample("elastic"), t.TempDir()
	scale := func(workers int) { writeFile(t, filepath.Join(dir, "workers"), strconv.Itoa(workers)) }
	awaitWorkers := func(ever int) {
		t.Helper()
		eventually(t, fmt.Sprint(ever, " workers"), func() bool {
			checkpoints, _ := filepath.Glob(filepath.Join(dir, "*.json"))
			return len(checkpoints) == ever
		})
	}
	awaitMasterLog := func(pattern string) (groups []string) {
		t.Helper()
		eventually(t, "a master's log that matches "+pattern, func() bool {
			groups = regexp.MustCompile(pattern).FindStringSubmatch(logsOf(s.heddle("logs", "1").succeed()))
			return groups != nil
		})
		return groups[1:]
	}

	scale(1)
	submitter := elastic(dir)
	defer func() {
		if t.Failed() { // Tasks outlive their agent.
			t.Log(logsOf(s.heddle("logs", "1").succeed()))
			s.heddle("kill", "1").succeed()
		}
	}()
	awaitWorkers(1)
	scale(3)
	awaitWorkers(3)

	s.run("true", "--queue", "prod").succeed()
	marked := awaitMasterLog(`(c-\S+) is marked`)[0]
	var checkpoint struct{ Samples int }
	if data, err := os.ReadFile(filepath.Join(dir, marked+".json")); err != nil || json.Unmarshal(data, &checkpoint) != nil || checkpoint.Samples == 0 {
		t.Errorf("the marked worker left %q, %v", data, err)
	}
	awaitWorkers(4)

	// The first master must outlast the manager to dismiss a worker, and the second inherit the rest.
	s.server.crash()
	s.startServer()
	scale(2)
	first, err := strconv.Atoi(awaitMasterLog(`(?s)process (\d+) is the master.* ended: .* ended: succeeded`)[0])
	if err != nil || syscall.Kill(first, syscall.SIGKILL) != nil {
		t.Fatalf("cannot kill the master, process %d", first)
	}
	awaitMasterLog(`(?s)was taken over.*was taken over`)
	scale(0)
	submitter.succeed().expect(`pi is about 3\.1\d+, from \d+ samples by 4 workers`)
}

func logsOf(p *process) string { return p.stdout.String() + p.stderr.String() }

func TestAMasterRunsAgainUpToItsRetriesWithACredentialOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newExampleSite(t)
	script := `"$0" app "$HEDDLE_APP_ID" > /dev/null && ! "$0" apps && echo "$HEDDLE_TASK_ATTEMPT" >> runs; exit 7`
	writeFile(t, filepath.Join(s.home, "job.yaml"), fmt.Sprintf(
		"master: {resources: {cpu: 1, memory: 1Gi}, retries: 2, workdir: %q, command: [sh, -c, %q, %q]}", s.home, script, heddlePath))
	s.heddle("submit", "job.yaml", "--wait").exitsWith(1).expect("master failed on n1 with exit status 7")
	if runs, err := os.ReadFile(filepath.Join(s.home, "runs")); err != nil || strings.Join(strings.Fields(string(runs)), " ") != "0 1 2" {
		t.Errorf("the master ran as attempts %q, %v", runs, err)
	}
}
