package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-sched/heddle/client"
)

// startTasks submits a job whose tasks run until the test calls release.
func (s *site) startTasks(flags ...string) string {
	s.t.Helper()
	id := s.submit(untilReleased, flags...)
	eventually(s.t, "the start of every task", func() bool { return len(s.tasks(id, "--state", "pending")) == 0 })
	return id
}

func TestExecRunsACommandInATask(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	id := s.startTasks("-n", "2", "--env", "WORD=hello")
	s.shell(`echo in | "$0" exec 1 --task 1 -- sh -c 'echo $WORD $HEDDLE_TASK_INDEX $(pwd) $(cat); echo oops >&2; exit 3'`).
		exitsWith(3).wantStdout("hello 1 " + s.home + " in\n").wantStderr("oops\n")
	s.shell(`head -c 5000000 /dev/zero | "$0" exec 1 -- cat | wc -c | tr -d ' '`).succeed().wantStdout("5000000\n")
	s.heddle("exec", id, "--", "no-such-command").exitsWith(127).expect("not found")
	s.heddle("exec", id, "--task", "5", "--", "true").exitsWith(1).expect("no such task running")

	var output bytes.Buffer
	end, err := s.client().Exec(t.Context(), client.AppID(id), client.ExecOptions{
		Command: []string{"stty", "size"}, Stdout: &output, Terminal: &client.Terminal{Size: client.WindowSize{Rows: 10, Columns: 33}},
	})
	if err != nil || end.ExitCode != 0 || !strings.HasSuffix(output.String(), "10 33\r\n") {
		t.Errorf("through the client: %+v, %v, %q", end, err, &output)
	}

	s.heddle("creds", "issue", "--user", "ops", "--admin", "--out", "ops.creds").succeed()
	s.heddle("exec", id, "--credentials", "ops.creds", "--", "true").exitsWith(1).expect("only its owner")
	audit := s.read(".local/state/heddle/audit.log")
	if ok, denied := strings.Count(audit, `/Exec","outcome":"ok"`), strings.Count(audit, `/Exec","outcome":"denied"`); ok != 4 || denied != 1 {
		t.Errorf("the audit log has %d commands and %d refusals:\n%s", ok, denied, audit)
	}
	s.release()
	s.heddle("wait", id).succeed()
	s.heddle("logs", id).succeed().wantStdout("")
	s.heddle("exec", id, "--", "true").exitsWith(1).expect("has finished")
}

func TestAnExecEndsWithItsCallerOrItsTask(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	id := s.startTasks()
	// It reads none of its input, which must not hide that its caller has gone.
	left := s.shell(`exec "$0" exec 1 -- sh -c 'exec 2>/dev/null; trap "touch hung-up; exit" HUP; echo ready; while :; do sleep 0.02; done' </dev/zero`)
	left.expect("ready")
	left.signal(syscall.SIGINT).exitsWith(130)
	eventually(t, "the SIGHUP", func() bool { found, _ := filepath.Glob(filepath.Join(s.home, "hung-up")); return found != nil })

	staying := s.heddle("exec", id, "--", "sh", "-c", "echo $$; exec sleep 600")
	pid := staying.expect(`(\d+)\n`)[0]
	s.release()
	staying.exitsWith(128 + int(syscall.SIGTERM))
	s.heddle("wait", id).succeed()
	wantGone(t, pid)
}
