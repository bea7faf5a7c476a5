package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

const (
	nodeExpiry     = 8 * time.Second
	nodeExpiryFlag = "--node-expiry=8s"
	// appendAttempts keeps adding its attempt to one file. It does so for a while after SIGTERM too.
	appendAttempts = `note() { echo $HEDDLE_TASK_ATTEMPT >> attempts; sleep 0.05; }
		trap 'for i in 1 2 3 4 5 6 7 8 9 10; do note; done; exit 1' TERM
		echo $$ > pid.$HEDDLE_TASK_ATTEMPT; until [ -e released ]; do note; done`
)

func (s *site) attempts() []string {
	text, _ := os.ReadFile(filepath.Join(s.home, "attempts")) // There is none at first.
	return strings.Fields(string(text))
}

// awaitAttempt returns the id of the attempt's process, once it has written.
func (s *site) awaitAttempt(attempt string) int {
	s.t.Helper()
	eventually(s.t, "attempt "+attempt, func() bool { return slices.Contains(s.attempts(), attempt) })
	text, err := os.ReadFile(filepath.Join(s.home, "pid."+attempt))
	must(s.t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(s.t, err)
	return pid
}

// finishInTurn lets the task end, and checks that these attempts wrote, each only after the last.
func (s *site) finishInTurn(run *process, want ...string) {
	s.t.Helper()
	s.release()
	run.succeed()
	if got := slices.Compact(s.attempts()); !slices.Equal(got, want) {
		s.t.Errorf("the attempts wrote in the order %v, want %v", got, want)
	}
}

// wantProgressPastTheExpiry waits for a line that was written more than an expiry from now.
func (s *site) wantProgressPastTheExpiry() {
	s.t.Helper()
	due := time.Now().Add(nodeExpiry)
	eventually(s.t, "the task to outlast the expiry", func() bool {
		info, err := os.Stat(filepath.Join(s.home, "attempts"))
		return err == nil && info.ModTime().After(due)
	})
}

func processState(pid int) string {
	process, _ := procfs.NewProc(pid) // One that has gone has no stat.
	stat, _ := process.Stat()
	return stat.State
}

func awaitPause(t *testing.T, pid int) {
	t.Helper()
	// A shell that is between vfork and its child's exec cannot stop, but waits for the stopped child.
	eventually(t, "the pause", func() bool {
		all, _ := procfs.AllProcs() // It is tried again.
		return slices.ContainsFunc(all, func(p procfs.Proc) bool {
			stat, err := p.Stat()
			return err == nil && stat.PGRP == pid && stat.State == "T"
		})
	})
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the first copy's end", func() bool { return processState(pid) == "" })
}

func TestTwoCopiesNeverRunAtOnce(t *testing.T) {
	t.Parallel()
	for name, silence := range map[string]func(s *site, agent *process) (restore func()){
		"the agent is killed": func(s *site, agent *process) func() {
			agent.crash()
			return func() { s.startAgent("n1") }
		},
		"the agent is frozen": func(_ *site, agent *process) func() {
			agent.signal(syscall.SIGSTOP)
			return func() { agent.signal(syscall.SIGCONT) }
		},
		"its credential is revoked": func(s *site, _ *process) func() {
			s.heddle("creds", "revoke", "--node", "n1").succeed()
			return func() {
				s.heddle("creds", "issue", "--node", "n1", "--out", "new.creds").succeed()
				must(s.t, os.Rename(filepath.Join(s.home, "new.creds"), filepath.Join(s.home, "n1.creds")))
			}
		},
		"the server restarts with a shorter expiry": func(s *site, agent *process) func() {
			agent.crash()
			s.server.crash()
			s.serverArgs = append(s.serverArgs, "--node-expiry=3s")
			s.startServer()
			return func() { s.startAgent("n1") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, nodeExpiryFlag)
			agent := s.startAgent("n1")
			run := s.run(appendAttempts)
			first := s.awaitAttempt("0")
			s.startAgent("n2")

			restore := silence(s, agent)
			s.awaitAttempt("1")
			awaitPause(t, first)
			s.heddle("nodes").succeed().expect(`LOST SINCE(?s:.*)n1 +lost .* \d{4}-\d\d-\d\d \d\d:\d\d`)
			s.heddle("nodes", "--state", "lost", "-o", "json").succeed().expect(`"lostSince": \d+`)
			restore()
			awaitExit(t, first)
			s.finishInTurn(run, "0", "1")
		})
	}
}

func TestAPausedTaskResumesIfItIsStillWanted(t *testing.T) {
	t.Parallel()
	s := newSite(t, nodeExpiryFlag)
	s.startAgent("n1")
	run := s.run(appendAttempts)
	pid := s.awaitAttempt("0")
	s.server.signal(syscall.SIGSTOP)
	awaitPause(t, pid)
	s.server.signal(syscall.SIGCONT)
	s.finishInTurn(run, "0")
}

func TestNoPauseWhileTheManagerRefusesConnections(t *testing.T) {
	t.Parallel()
	s := newSite(t, nodeExpiryFlag)
	s.startAgent("n1")
	run := s.run(appendAttempts)
	s.awaitAttempt("0")
	s.server.crash()
	s.wantProgressPastTheExpiry()
	s.startServer()
	s.finishInTurn(run, "0")
}

func TestNoPauseWhileNoServerLeads(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t)
	s := newSite(t, nodeExpiryFlag, "--etcd", etcd.Endpoint)
	s.server.expect("msg=leading")
	s.startAgent("n1")
	run := s.run(appendAttempts)
	s.awaitAttempt("0")
	etcd.Kill()
	s.server.expect("not leading")
	s.wantProgressPastTheExpiry()
	must(t, etcd.Restart())
	s.finishInTurn(run, "0")
}

func TestANodePausesWhileAServerThatItWasNotGivenLeads(t *testing.T) {
	t.Parallel()
	s := newSite(t, nodeExpiryFlag, "--etcd", etcdtest.Start(t).Endpoint)
	s.server.expect("msg=leading")
	agent := s.startAgent("n1")
	s.heddle("creds", "issue", "--node", "n2", "--out", "n2.creds").succeed()
	added := s.heddle(append(s.serverArgs, "--listen", "127.0.0.1:0", "--state-dir", "added")...).expect(`grpc=(\S+) `)[0]
	eventually(t, "the node to hear of the added server", func() bool {
		text, _ := os.ReadFile(filepath.Join(s.home, "n1", "node", "servers.json")) // There is none at first.
		return strings.Contains(string(text), added)
	})
	run := s.run(appendAttempts, "--server", s.address+","+added)
	first := s.awaitAttempt("0")

	s.server.crash()
	agent.crash()
	s.launchAgent("n1")
	s.launchAgent("n2", "--server", added)
	s.awaitAttempt("1")
	awaitPause(t, first)
	s.finishInTurn(run, "0", "1")
}

func TestAManagersOutageResumesNoTaskThatRunsElsewhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, nodeExpiryFlag)
	agent := s.startAgent("n1")
	run := s.run(appendAttempts)
	first := s.awaitAttempt("0")
	s.startAgent("n2")
	agent.signal(syscall.SIGSTOP)
	s.awaitAttempt("1")
	s.server.crash()
	agent.signal(syscall.SIGCONT)
	s.wantProgressPastTheExpiry()
	s.startServer()
	awaitExit(t, first)
	s.finishInTurn(run, "0", "1")
}

func TestAServersOwnNodePausesOnlyOnceTheServerRunsWithoutIt(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t, nodeExpiryFlag)
	run := s.run(appendAttempts)
	first := s.awaitAttempt("0")
	s.server.signal(syscall.SIGINT).succeed()
	s.wantProgressPastTheExpiry()

	s.serverArgs = []string{"server", "--http", "127.0.0.1:0", nodeExpiryFlag}
	s.startServer()
	s.startAgent("n2")
	s.awaitAttempt("1")
	awaitPause(t, first)
	s.heddle("nodes", "forget", "n1").succeed().wantStdout("n1 is forgotten\n")
	s.heddle("nodes", "--state", "lost").succeed().wantStdout("No nodes.\n")
	s.finishInTurn(run, "0", "1")
}

func TestAReplacedAgentHandsOverAndStaysDown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.startAgent("n1")
	run := s.run(appendAttempts)
	s.awaitAttempt("0")
	must(t, os.Link(filepath.Join(s.home, "n1.creds"), filepath.Join(s.home, "twin.creds")))
	s.startAgent("twin")
	const replaced = 3
	first.exitsWith(replaced)
	s.awaitAttempt("1")
	s.finishInTurn(run, "0", "1")

	for _, unit := range []string{"heddle-node.service", "heddle-server.service"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "..", "deploy", "systemd", unit))
		must(t, err)
		if !strings.Contains(string(text), "\nRestartPreventExitStatus="+strconv.Itoa(replaced)+"\n") {
			t.Errorf("%s would start it again", unit)
		}
	}
}

func TestADrainedTaskEndsBeforeItRunsAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startAgent("n1")
	run := s.run(appendAttempts)
	s.awaitAttempt("0")
	s.startAgent("n2")
	s.heddle("drain", "n1", "--deadline", "0").succeed()
	s.awaitAttempt("1")
	s.finishInTurn(run, "0", "1")
}
