package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// shell runs a script in which "$0" is heddle.
func (s *site) shell(script string) *process {
	s.t.Helper()
	return startProgram(s.t, s.home, "sh", "-c", script, heddlePath)
}

// piped starts heddle with its standard input on a pipe that the test writes.
func (s *site) piped(args ...string) (*process, *os.File) {
	s.t.Helper()
	theirs, pipe, err := os.Pipe()
	must(s.t, err)
	defer theirs.Close()
	s.t.Cleanup(func() { pipe.Close() })
	cmd := exec.Command(heddlePath, args...)
	cmd.Stdin = theirs
	return startCommand(s.t, s.home, cmd), pipe
}

func write(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	must(t, err)
}

func TestRunPassesOnStandardInput(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	s.shell(`printf 'b\na\n' | "$0" run -- sort`).succeed().wantStdout("a\nb\n").wantStderr("")
	s.shell(`printf 'a\000\377' > in; "$0" run -- cat /dev/stdin < in`).succeed().wantStdout("a\x00\xff")
	s.shell(`: | "$0" run -- wc -c | tr -d ' '`).succeed().wantStdout("0\n")
	s.shell(`echo x | "$0" run -n 3 -- cat`).succeed().wantStdout("[0] x\n")
	s.shell(`echo kept | { "$0" run --no-stdin -- cat; echo then; cat; }`).succeed().wantStdout("then\nkept\n")
	s.shell(`yes | "$0" run -- head -n 2`).succeed().wantStdout("y\ny\n")
	s.shell(`"$0" run -- sh -c 'cat && echo whole' < .`).exitsWith(1).wantStdout("").expect("standard input: .*is a directory")

	// A pipe that stays open holds up neither the task's answers nor its end.
	talk, input := s.piped("run", "--", "sh", "-c", `read a; echo got $a; read b; echo got $b`)
	write(t, input, "one\n")
	talk.expect("got one")
	write(t, input, "two\n")
	talk.succeed().wantStdout("got one\ngot two\n")
}

func TestInputWaitsForItsTaskAndOutlastsRestarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	agent := s.startAgent("n1")
	const piece, pieces = 8 << 20, 4
	// It takes one piece at each step, so each crash finds every buffer on the way full.
	run, input := s.piped("run", "--", "sh", "-c", fmt.Sprintf(
		`for i in 1 2 3 4; do until [ -e go$i ]; do sleep 0.02; done; head -c %d; echo took $i >&2; done > got; cat >> got`, piece))
	var written atomic.Int64
	sent := sha256.New()
	go func() {
		defer input.Close()
		source, block := rand.NewChaCha8([32]byte{}), make([]byte, 4096)
		for written.Load() < piece*pieces {
			_, _ = source.Read(block)
			sent.Write(block)
			if _, err := input.Write(block); err != nil {
				return
			}
			written.Add(int64(len(block)))
		}
	}()
	for step, crash := range []func(){
		func() {},
		func() { s.server.crash(); s.startServer() },
		func() { agent.crash(); agent = s.startAgent("n1") },
		func() { agent.crash(); s.server.crash(); s.startServer(); s.startAgent("n1") },
	} {
		taken := int64(step * piece)
		eventually(t, "input on its way", func() bool { return written.Load() > taken+1<<20 })
		crash()
		if ahead := written.Load() - taken; ahead > 3<<20 {
			t.Errorf("run has read %d bytes more than its task", ahead)
		}
		writeFile(t, filepath.Join(s.home, fmt.Sprint("go", step+1)), "")
		run.expect(fmt.Sprint("took ", step+1))
	}
	run.succeed()
	got, err := os.ReadFile(filepath.Join(s.home, "got"))
	must(t, err)
	if written.Load() != piece*pieces || sha256.Sum256(got) != [sha256.Size]byte(sent.Sum(nil)) {
		t.Errorf("the task got %d bytes that are not the %d that were sent", len(got), written.Load())
	}
}

func TestTasksGetTheSubmittersUmask(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	s.shell(`umask 077; "$0" run -- sh -c umask`).succeed().wantStdout("0077\n")
	s.shell(`umask 000; "$0" run -- sh -c umask`).succeed().wantStdout("0000\n")
	writeFile(t, filepath.Join(s.home, "job.yaml"), "tasks: [{resources: {cpu: 1}, command: [sh, -c, umask]}]")
	s.shell(`umask 027; "$0" submit job.yaml --wait --idempotency-key k`).succeed()
	s.heddle("logs", "3").succeed().wantStdout("0027\n")
	s.shell(`umask 022; "$0" submit job.yaml --idempotency-key k`).succeed().expect("app-3 was already submitted")
}

func TestTaskWaitsForASlowRun(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t, "--node-output-limit", "1Mi")
	const size = 48 << 20 // More than the limit, and all the buffers on the way.
	run, output := s.unread("run", "--", "head", "-c", fmt.Sprint(size), "/dev/zero")
	eventually(t, "the task's start", func() bool { return strings.Contains(s.server.stderr.String(), "task starting") })
	s.run("head -c 4000000 /dev/zero >/dev/null").succeed()
	if got, _ := io.Copy(io.Discard, output); got != size || run.Wait() != nil {
		t.Errorf("run printed %d bytes, and ended with %s", got, run.ProcessState)
	}
}

func TestJobOverTheMessageLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	group := "  - {resources: {cpu: 1}, command: [echo, " + strings.Repeat("x", 100_000) + "%s]}\n"
	writeFile(t, filepath.Join(s.home, "job.yaml"), "tasks:\n"+strings.Repeat(fmt.Sprintf(group, ""), 45)+fmt.Sprintf(group, "x"))
	const sizes = `the job takes 46\d{5} bytes, and the limit is 4194304 \(4 MiB\); its largest group, tasks\[45\], takes 100\d{3}`
	s.heddle("submit", "job.yaml").exitsWith(1).expect(sizes)
	s.heddle("submit", "job.yaml", "--dry-run").exitsWith(1).expect(sizes)
}
