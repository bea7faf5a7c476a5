package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestOneMachineFromAnEmptyFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t, "--with-node")
	s.run("echo hi; exit 3").exitsWith(3).wantStdout("hi\n")
	s.heddle("apps", "--server", s.address, "--insecure").exitsWith(1).expect("TLS")
	s.heddle("node").exitsWith(1).expect("another agent is using")
	s.server.signal(syscall.SIGINT).succeed()
}

func TestRunIsLikeALocalCommand(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	s.run(`printf 'a\000\377\033b\r'; printf oops >&2; exit 255`).exitsWith(255).wantStdout("a\x00\xff\x1bb\r").wantStderr("oops")
	writeFile(t, filepath.Join(s.home, "here"), "found\n")
	s.heddle("run", "--env", "A=b=c", "--env", "TMPDIR", "sh", "-c", `cat here; echo $A $TMPDIR`).succeed().wantStdout("found\nb=c " + s.home + "\n")
	s.run("ls", "--workdir", "").succeed().wantStdout("").wantStderr("")
	s.heddle("run", "no-such-command").exitsWith(127).expect(`task 0 on n1: command "no-such-command" not found`)
	s.run("kill -KILL $$").exitsWith(137).expect("signal 9")
	s.run("sleep 3600", "--timeout", "200ms").exitsWith(143).expect("timeout of 200ms")
	s.run("echo $HEDDLE_TASK_ATTEMPT; exit $((HEDDLE_TASK_ATTEMPT + 4))", "--retries", "1").exitsWith(5).wantStdout("0\n1\n")

	var numbers strings.Builder
	for i := range 500_000 {
		fmt.Fprintln(&numbers, i+1)
	}
	s.heddle("run", "seq", "500000").succeed().wantStdout(numbers.String()).wantStderr("")
}

func TestLogsOfManyTasks(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	run := s.run(`printf "out $HEDDLE_TASK_INDEX"; echo err >&2`, "-n", "6").succeed()
	var want string
	for i := range 6 {
		want += fmt.Sprintf("[%d] out %[1]d\n", i)
	}
	if got := strings.Join(slices.Sorted(strings.Lines(run.stdout.String())), ""); got != want {
		t.Errorf("run printed %q", got)
	}
	s.heddle("logs", "app-1").succeed().wantStdout(want)
	s.heddle("logs", "1", "-f", "--task", "4").succeed().wantStdout("out 4").wantStderr("err\n")
	s.heddle("logs", "1", "--task", "6").exitsWith(1).expect(`app-1 has no task "6"`)

	s.run("echo done; exit $((HEDDLE_TASK_INDEX * 9))", "-n", "2").exitsWith(9).expect("task 1 on n1 exited with status 9")

	s.heddle("creds", "issue", "--user", "eve", "--out", "eve.creds").succeed()
	s.heddle("logs", "1", "--credentials", "eve.creds").exitsWith(1).wantStdout("").expect("eve is not an admin")
}

func TestRunKillsItsAppWhenItIsEnded(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	running := s.run(`trap 'echo last words; exit 1' TERM; echo ready; `+untilReleased, "--cpu", "4")
	running.expect("ready")
	waiting := s.run("true")
	waiting.expect(`app-2 pending \(no-room\)`)
	waiting.signal(syscall.SIGINT).exitsWith(130).wantStdout("")
	running.signal(syscall.SIGINT).exitsWith(130).wantStdout("ready\nlast words\n")

	piped, output := s.unread("run", "--", "sh", "-c", "while :; do echo y; sleep 0.01; done")
	output.Close()
	if _ = piped.Wait(); piped.ProcessState.ExitCode() != 141 {
		t.Errorf("with its pipe closed, run ended with %s", piped.ProcessState)
	}

	handled := make(chan os.Signal, 1)
	signal.Notify(handled, syscall.SIGHUP) // Under nohup, the command would inherit it as ignored.
	defer signal.Stop(handled)
	hungUp := s.run("echo ready; " + untilReleased)
	hungUp.expect("ready")
	hungUp.signal(syscall.SIGHUP).exitsWith(130)
	for _, id := range []string{"1", "2", "3", "4"} {
		s.wantApp(id, "killed", 0)
	}
}

func TestStalledReaderHoldsUpNobody(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	const size = 40 << 20 // More than all the buffers on the way.
	stalled, output := s.unread("run", "--", "head", "-c", fmt.Sprint(size), "/dev/zero")
	reader := bufio.NewReader(output)
	if _, err := reader.Peek(1); err != nil {
		t.Fatal(err)
	}
	s.run("echo hi").succeed().wantStdout("hi\n")
	if got := len(s.heddle("logs", "1", "-f").succeed().stdout.String()); got != size {
		t.Errorf("another reader got %d bytes", got)
	}
	if got, _ := reader.Discard(2 * size); got != size || stalled.Wait() != nil {
		t.Errorf("the stalled reader got %d bytes, and ended with %s", got, stalled.ProcessState)
	}
}

func TestNewClusterDoesNotReadAnOldOnesLogs(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t, "--node-output-limit", "64Ki")
	s.run("echo old").succeed()
	s.server.signal(syscall.SIGTERM).succeed()
	state, _ := filepath.Glob(filepath.Join(s.home, ".local/state/heddle/*"))
	for _, path := range state {
		if filepath.Base(path) != "node" && os.RemoveAll(path) != nil {
			t.Fatalf("cannot remove %s", path)
		}
	}
	s.startServer()
	cluster := s.server.expect(`--node-join-cluster (\w+)`)[0]
	s.server.signal(syscall.SIGTERM).succeed()
	s.serverArgs = append(s.serverArgs, "--node-join-cluster", cluster)
	s.startServer()
	s.run("echo $HEDDLE_APP_ID").succeed().wantStdout("app-1\n")

	s.run("head -c 100000 /dev/zero; echo end").succeed()
	s.heddle("logs", "2").exitsWith(1).expect(`end\nheddle: task 0: 40960 bytes of stdout are left out`)
}

// unread starts heddle with its output on a pipe that only the test reads.
func (s *site) unread(args ...string) (*exec.Cmd, *os.File) {
	s.t.Helper()
	output, pipe, err := os.Pipe()
	if err != nil {
		s.t.Fatal(err)
	}
	defer pipe.Close()
	cmd := exec.CommandContext(s.t.Context(), heddlePath, args...)
	cmd.Dir, cmd.Env, cmd.Stdout = s.home, []string{"HOME=" + s.home}, pipe
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { output.Close() })
	return cmd, output
}
