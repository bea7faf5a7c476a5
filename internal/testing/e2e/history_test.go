package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

// anAgent starts, or starts again, the one node of an insecure cluster.
func (c *cluster) anAgent(flags ...string) *process {
	args := []string{"node", "--insecure", "--server", c.addresses(), "--name", "n1", "--state-dir", "n1", "--resources", "cpu=2,memory=4Gi"}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	return start(c.t, c.home, append(args, flags...)...)
}

func (c *cluster) heddle(command string, args ...string) *process {
	return start(c.t, c.home, append([]string{command, "--insecure", "--server", c.addresses()}, args...)...)
}

// startTask returns the pid of a task that runs until the test ends.
func (c *cluster) startTask() string {
	run := c.heddle("run", "--queue", "batch", "--", "sh", "-c", `echo $$; while [ -d "$0" ]; do sleep 0.05; done`, c.home)
	pid := run.expect(`(?m)^(\d+)\n`)[0]
	run.crash()
	return pid
}

func isRunning(pid string) bool { return exec.Command("sh", "-c", "kill -0 "+pid).Run() == nil }

func TestAServerOnAnEmptyDirectoryKillsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	server, agent := c.servers[0], c.anAgent()
	agent.expect("node registered")
	pid := c.startTask()

	// Even an agent that has restarted knows its cluster.
	server.kill()
	agent.crash()
	right, wrong := server.dir, filepath.Join(c.home, "wrong")
	server.dir = wrong
	server.restart()
	agent = c.anAgent()
	join := agent.expect(`start the agent with (--join-cluster \w+)`)[0]

	server.kill()
	server.dir = right
	server.restart()
	agent.expect("node registered")
	c.heddle("app", "1").succeed().expect("running")
	if !isRunning(pid) {
		t.Fatal("the task was killed")
	}

	server.kill()
	agent.crash()
	server.dir = wrong
	server.restart()
	c.anAgent(strings.Fields(join)...).expect("node registered")
	eventually(t, "the end of the other cluster's task", func() bool { return !isRunning(pid) })
}

func TestEtcdRestoredFromAnOlderSnapshot(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t)
	c := startCluster(t, 2, "--etcd", etcd.Endpoint)
	_, epoch := c.leader(0)
	agent := c.anAgent()
	agent.expect("node registered")
	before := c.startTask()
	snapshot := etcd.Snapshot(t)
	after := c.startTask()

	etcd.Restore(t, snapshot)
	var command string
	for _, m := range c.servers {
		command = m.exitsWith(1).expect(`run: heddle (state accept .*)`)[0]
	}

	// A server on a new machine has seen nothing, and is stopped by the node.
	etcd.Restore(t, snapshot)
	newcomer := c.servers[0]
	newcomer.dir = filepath.Join(c.home, "new")
	newcomer.restart()
	newcomer.exitsWith(1).expect(`node "n1" has seen changes`)
	if !isRunning(before) || !isRunning(after) {
		t.Fatal("a task was killed")
	}

	start(t, c.home, strings.Fields(command)...).succeed()
	for _, m := range c.servers {
		m.restart()
	}
	c.leader(epoch)
	eventually(t, "the end of the task that the snapshot lacks", func() bool { return !isRunning(after) })
	c.heddle("app", "1").succeed().expect("running")
	if !isRunning(before) {
		t.Error("the task that the snapshot has was killed")
	}
}
