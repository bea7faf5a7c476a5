package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	// Go caches a test's result until what it imports changes, and knows nothing of what it builds.
	_ "github.com/heddle-sched/heddle/internal/cli"
)

// waitTimeout bounds every wait. Only a test that fails uses it up.
const waitTimeout = 2 * time.Minute

var heddlePath string

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == rankCommand {
		os.Exit(actAsRank())
	}
	flag.StringVar(&heddlePath, "heddle", "", "the absolute `path` of the program to test (default: build it)")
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
	dir, err := os.MkdirTemp("", "heddle-e2e-")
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

// transcript is output that may be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// process is a running heddle.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

// start runs heddle with nothing of this machine's environment, and with home as its folder for
// everything.
func start(t *testing.T, home string, args ...string) *process {
	t.Helper()
	return startProgram(t, home, heddlePath, args...)
}

func startProgram(t *testing.T, home, program string, args ...string) *process {
	t.Helper()
	return startCommand(t, home, exec.Command(program, args...))
}

func startCommand(t *testing.T, home string, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // The exit status is read from ProcessState.
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // It has usually ended.
		<-p.ended
		if t.Failed() {
			t.Logf("heddle %s\n%s%s", strings.Join(cmd.Args[1:], " "), &p.stdout, &p.stderr)
		}
	})
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// expect waits for the process to print something, and returns the pattern's groups.
func (p *process) expect(pattern string) (groups []string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(p.t, "output that matches "+pattern, func() bool {
		ended := p.hasEnded()
		if groups = wanted.FindStringSubmatch(p.stdout.String() + p.stderr.String()); groups == nil && ended {
			p.t.Fatalf("heddle %s ended without printing %s", p.cmd.Args[1], pattern)
		}
		return groups != nil
	})
	return groups[1:]
}

// succeed waits for the process to exit with 0.
func (p *process) succeed() *process {
	p.t.Helper()
	eventually(p.t, "the end of heddle "+p.cmd.Args[1], p.hasEnded)
	if !p.cmd.ProcessState.Success() {
		p.t.Fatalf("heddle %s: %s", p.cmd.Args[1], p.cmd.ProcessState)
	}
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// decode reads the JSON of a process that has ended.
func (p *process) decode(into any) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), into); err != nil {
		p.t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	within(t, waitTimeout, what, holds)
}

func within(t *testing.T, timeout time.Duration, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(timeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
