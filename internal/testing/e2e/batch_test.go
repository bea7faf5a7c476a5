package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
