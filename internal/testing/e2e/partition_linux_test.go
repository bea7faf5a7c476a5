package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// namespace is a network, and a table of mounts, of its own. It lasts as long as the test.
type namespace struct {
	t   *testing.T
	pid string
}

func newNamespace(t *testing.T) namespace {
	for _, program := range []string{"unshare", "nsenter", "ip"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("network namespaces cannot be made: %v", err)
		}
	}
	if output, err := exec.Command("unshare", "--net", "--mount", "ip", "link", "add", "type", "veth").CombinedOutput(); err != nil {
		t.Skipf("network namespaces cannot be made and joined, which takes root: %v: %s", err, output)
	}
	holder := startProgram(t, t.TempDir(), "unshare", "--net", "--mount", "/bin/sh", "-c", "echo inside; exec tail --pid=$PPID -f /dev/null")
	holder.expect("inside")
	n := namespace{t, strconv.Itoa(holder.cmd.Process.Pid)}
	n.ip("link set lo up")
	return n
}

// enter returns the start of a command that runs in the namespace.
func (n namespace) enter() []string { return []string{"nsenter", "--target", n.pid, "--net"} }

func (n namespace) ip(command string) {
	n.t.Helper()
	n.run(strings.Fields("ip " + command)...)
}

func (n namespace) run(command ...string) {
	n.t.Helper()
	if output, err := n.command(command...).CombinedOutput(); err != nil {
		n.t.Fatalf("%s: %v: %s", command, err, output)
	}
}

// command also sees the namespace's mounts, and so starts in the root directory.
func (n namespace) command(command ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", n.pid, "--net", "--mount"}, command...)...)
}

func TestAPartitionedNodePausesItsTasks(t *testing.T) {
	t.Parallel()
	near, far := newNamespace(t), newNamespace(t)
	near.ip("link add near type veth peer name far netns " + far.pid)
	near.ip("address add 10.0.0.1/24 dev near")
	far.ip("address add 10.0.0.2/24 dev far")
	near.ip("link set near up")
	far.ip("link set far up")

	s := &site{t: t, home: t.TempDir(), serverArgs: []string{"server", "--http", "127.0.0.1:0", nodeExpiryFlag}, address: "10.0.0.1:8032", via: near.enter()}
	s.startServer()
	s.heddle("creds", "issue", "--node", "n1", "--out", "n1.creds").succeed()
	remote := *s
	remote.via = far.enter()
	remote.startAgent("n1")
	run := s.run(appendAttempts)
	first := s.awaitAttempt("0")
	s.startAgent("n2")

	near.ip("link set near down")
	s.awaitAttempt("1")
	awaitPause(t, first)
	near.ip("link set near up")
	awaitExit(t, first)
	s.finishInTurn(run, "0", "1")
}
