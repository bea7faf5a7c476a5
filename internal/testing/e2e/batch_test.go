package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/client"
)

// submit has a shell run a script as a job, and returns the app's id.
func (s *site) submit(script string, flags ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.heddle(slices.Concat([]string{"submit"}, flags, []string{"--", "sh", "-c", script})...).succeed().stdout.String())
}

type listedTask struct {
	Index, Attempt, ExitCode int
	State, Node, Workdir     string
	StartedAt, EndedAt       float64
}

func (s *site) tasks(id string, flags ...string) []listedTask {
	s.t.Helper()
	var list struct{ Tasks []listedTask }
	s.heddle(append([]string{"tasks", id, "-o", "json"}, flags...)...).succeed().decode(&list)
	return list.Tasks
}

func (s *site) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.home, name))
	must(s.t, err)
	return string(text)
}

func (s *site) client() *client.Client {
	s.t.Helper()
	heddle, err := client.New(client.Options{Server: s.address, Credentials: filepath.Join(s.home, ".local/state/heddle/admin.creds")})
	must(s.t, err)
	s.t.Cleanup(func() { heddle.Close() })
	return heddle
}

func TestSubmitACommandAndWalkAway(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	here, fresh := s.submit("pwd; echo oops >&2"), s.submit(untilReleased, "--workdir", "")
	s.heddle("wait", here).succeed().wantStdout("app-1 succeeded: 1 task succeeded\n")
	if got := s.tasks(here)[0]; got.Workdir != s.home || got.Node != "n1" || got.EndedAt < got.StartedAt {
		t.Errorf("its task is %+v", got)
	}
	var output [2]string
	for chunk, err := range s.client().Logs(t.Context(), client.AppID(here), client.LogOptions{}) {
		must(t, err)
		output[map[bool]int{true: 1}[chunk.Stderr]] += string(chunk.Data)
	}
	if output != [2]string{s.home + "\n", "oops\n"} {
		t.Errorf("the client read %q", output)
	}

	var dir string
	eventually(t, "the fresh directory", func() bool { dir = s.tasks(fresh)[0].Workdir; return dir != "" })
	s.server.crash()
	s.startServer()
	eventually(t, "the same directory", func() bool { return s.tasks(fresh)[0].Workdir == dir })
	eventually(t, "its creation", func() bool {
		return !errors.Is(os.WriteFile(filepath.Join(dir, "released"), nil, 0o600), os.ErrNotExist)
	})
	s.heddle("wait", fresh, here).succeed()
	s.heddle("wait", here, s.submit("exit 3")).exitsWith(1).expect("app-3 failed")
}

func TestTheCallersEnvironmentCarriesOver(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	must(t, os.Mkdir(filepath.Join(s.home, "venv"), 0o700))
	must(t, os.WriteFile(filepath.Join(s.home, "venv", "tool"), []byte("#!/bin/sh\necho \"$A,$B,$C,$HEDDLE_TASK_INDEX\"\n"), 0o700))
	writeFile(t, filepath.Join(s.home, "vars.env"), "B=file\r\nC=file\r\n")
	const activate = `export PATH="$HOME/venv:/usr/bin:/bin" A=shell B=shell C=shell HEDDLE_TASK_INDEX=9; `
	s.shell(activate + `"$0" run -- tool`).succeed().wantStdout(",,,0\n")
	s.shell(activate + `"$0" run --no-path -- tool`).exitsWith(127)
	s.shell(activate + `"$0" logs -f $("$0" submit --env C=flag --env-file vars.env --env-all --indexes 4 -- tool)`).succeed().wantStdout("shell,file,flag,4\n")
	s.shell(`echo in | "$0" run --indexes 7 -- cat`).succeed().wantStdout("in\n")
}

func TestAPipelineStopsAtTheStageThatFails(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	fetch := s.submit(untilReleased + "; echo fetch >> stages")
	train := s.submit("echo train >> stages; until [ -e go-on ]; do sleep 0.02; done; test -e mended", "--after", fetch)
	report := s.submit("echo report >> stages", "--after", train)
	clean := s.submit("echo clean >> stages", "--after-any", report)
	s.heddle("why", report).succeed().expect("dependency\nit waits for app-2 to succeed")

	s.server.crash()
	s.release()
	s.startServer()
	eventually(t, "the second stage", func() bool { return s.tasks(train)[0].State == "running" })
	s.server.crash()
	writeFile(t, filepath.Join(s.home, "go-on"), "")
	s.startServer()
	s.heddle("wait", fetch, train, report, clean).exitsWith(1).expect("app-3 failed: its dependency app-2 failed\napp-4 succeeded")
	s.wantFile("stages", "fetch\ntrain\nclean\n")

	writeFile(t, filepath.Join(s.home, "mended"), "")
	s.shell(`"$0" wait $("$0" retry 3 --after $("$0" retry 2))`).succeed()
	s.wantFile("stages", "fetch\ntrain\nclean\ntrain\nreport\n")
}

func TestASweepRunsOnlyItsFailuresAgain(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	// The first ten wait for each other, so ten do run at once.
	const item = `i=$HEDDLE_TASK_INDEX; echo $i >> runs; until [ $(wc -l < runs) -ge 10 ]; do sleep 0.02; done
		case $i in 17|88|199) test -e mended;; esac`
	id := s.submit(item, "-n", "200", "--max-parallel", "10", "--cpu", "0.1", "--memory", "64Mi")
	s.heddle("wait", id).exitsWith(1).expect("197 tasks succeeded, 3 failed")
	tasks, most := s.tasks(id), 0
	for _, task := range tasks {
		beside := slices.DeleteFunc(slices.Clone(tasks), func(other listedTask) bool {
			return other.StartedAt > task.StartedAt || other.EndedAt <= task.StartedAt
		})
		most = max(most, len(beside))
	}
	if failed := s.tasks(id, "--state", "failed"); most != 10 || len(tasks) != 200 || len(failed) != 3 || failed[1].Index != 88 || failed[1].ExitCode != 1 {
		t.Errorf("of %d tasks %d ran at once, and these failed: %+v", len(tasks), most, failed)
	}

	writeFile(t, filepath.Join(s.home, "mended"), "")
	s.shell(`"$0" wait $("$0" retry 1 --failed)`).succeed()
	if again := strings.Fields(s.read("runs"))[200:]; !slices.Equal(slices.Sorted(slices.Values(again)), []string{"17", "199", "88"}) {
		t.Errorf("the retry ran %v", again)
	}
}

func TestANewTimeoutReachesTheNode(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	heddle := s.client()
	extended := s.submit(untilReleased, "--timeout", "5s") // It is launched before this returns.
	must(t, heddle.Update(t.Context(), client.AppID(extended), client.Update{Timeout: new(time.Hour)}))
	s.heddle("wait", s.submit(untilReleased, "--timeout", "5s")).exitsWith(1).expect("timeout of 5s")
	s.wantApp(extended, "running", 0)
	s.heddle("update", extended, "--timeout", "1s").succeed()
	s.heddle("wait", extended).exitsWith(1).expect("timeout of 1s")
}
