package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// untilReleased is the part of a script that waits until the test calls release.
const untilReleased = `until [ -e released ]; do sleep 0.02; done`

// site is a cluster of real processes, with TLS on, whose files are all in one folder.
type site struct {
	t          *testing.T
	home       string
	server     *process
	serverArgs []string
	address    string
	// via, if set, is a command that every heddle is run under.
	via []string
}

func newSite(t *testing.T, flags ...string) *site {
	t.Helper()
	s := &site{t: t, home: t.TempDir(), serverArgs: append([]string{"server", "--http", "127.0.0.1:0"}, flags...), address: "127.0.0.1:0"}
	s.startServer()
	return s
}

// newOneMachineSite has a node of a known size, so that what fits does not depend on the machine.
func newOneMachineSite(t *testing.T, flags ...string) *site {
	t.Helper()
	s := newSite(t, append([]string{"--with-node", "--node-name", "n1", "--node-resources", "cpu=4,memory=8Gi"}, flags...)...)
	s.server.expect("node registered")
	return s
}

func (s *site) startServer() {
	s.t.Helper()
	s.server = s.heddle(append(s.serverArgs, "--listen", s.address)...)
	s.address = s.server.expect(`grpc=(\S+) `)[0]
}

func (s *site) heddle(args ...string) *process {
	s.t.Helper()
	if len(s.via) > 0 {
		return startProgram(s.t, s.home, s.via[0], slices.Concat(s.via[1:], []string{heddlePath}, args)...)
	}
	return start(s.t, s.home, args...)
}

// run has a shell run a script as a task.
func (s *site) run(script string, flags ...string) *process {
	s.t.Helper()
	return s.heddle(append(append([]string{"run"}, flags...), "--", "sh", "-c", script)...)
}

// startAgent starts, or starts again, a node with room for one task of the default size.
func (s *site) startAgent(name string) *process {
	s.t.Helper()
	agent := s.launchAgent(name)
	agent.expect("node registered")
	return agent
}

// launchAgent is startAgent without the wait for a manager.
func (s *site) launchAgent(name string, flags ...string) *process {
	s.t.Helper()
	if _, err := os.Stat(filepath.Join(s.home, name+".creds")); err != nil {
		s.heddle("creds", "issue", "--node", name, "--out", name+".creds").succeed()
	}
	args := []string{"node", "--state-dir", name, "--credentials", name + ".creds", "--resources", "cpu=1,memory=1Gi"}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	return s.heddle(append(args, flags...)...)
}

func (s *site) release() { writeFile(s.t, filepath.Join(s.home, "released"), "") }

// wantApp checks how an app stands.
func (s *site) wantApp(id, state string, preempted int) {
	s.t.Helper()
	var app struct {
		State     string
		Preempted int
	}
	if s.heddle("app", id, "-o", "json").succeed().decode(&app); app.State != state || app.Preempted != preempted {
		s.t.Errorf("app %s is %+v, want %s after %d preemptions", id, app, state, preempted)
	}
}

// exitsWith waits for the process to end with a status, which is -1 for a signal.
func (p *process) exitsWith(status int) *process {
	p.t.Helper()
	eventually(p.t, "the end of heddle "+p.cmd.Args[1], p.hasEnded)
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("heddle %s: %s, want %d", p.cmd.Args[1], p.cmd.ProcessState, status)
	}
	return p
}

func (p *process) crash() { p.signal(syscall.SIGKILL).exitsWith(-1) }

func (p *process) wantStdout(want string) *process {
	p.t.Helper()
	if got := p.stdout.String(); got != want {
		p.t.Errorf("heddle %s printed %.200q (%d bytes), want %.200q (%d bytes)", p.cmd.Args[1], got, len(got), want, len(want))
	}
	return p
}

func (p *process) wantStderr(want string) {
	p.t.Helper()
	if got := p.stderr.String(); got != want {
		p.t.Errorf("heddle %s said %.200q, want %.200q", p.cmd.Args[1], got, want)
	}
}

func wantGone(t *testing.T, pids ...string) {
	t.Helper()
	for _, pid := range pids {
		probe := exec.Command("sh", "-c", "kill -0 "+strings.TrimSpace(pid))
		if _, failed := errors.AsType[*exec.ExitError](probe.Run()); !failed {
			t.Errorf("process %s has outlived its task", pid)
		}
	}
}
