//go:build linux

package service

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// launchSlots is how many tasks run at a time in Agent/launch.
const launchSlots = 8

// site is a server with TLS and one leaf, and a real agent.
type site struct {
	*cluster
	agent *process
}

func startSite(tb testing.TB, s scale, slots int) site {
	s.queues = 1
	c := startCluster(tb, s, setup{tls: true})
	credential := filepath.Join(tb.TempDir(), "n1.creds")
	c.heddle("creds", "issue", "--node", "n1", "--out", credential)
	args := []string{"node", "--server", c.dial.Server, "--credentials", credential, "--resources", fmt.Sprintf("cpu=%d,memory=%dGi", slots, slots)}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	agent := startProcess(tb, args...)
	agent.await("node registered")
	return site{c, agent}
}

// heddle runs a command as the cluster's admin.
func (c *cluster) heddle(args ...string) {
	cmd := exec.Command(heddlePath, args...)
	cmd.Dir, cmd.Env = "/", []string{"HEDDLE_SERVER=" + c.dial.Server, "HEDDLE_CREDENTIALS=" + c.dial.Credentials, "PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		c.tb.Fatalf("heddle %s: %v\n%s", args[0], err, output)
	}
}

// submit gives each task 1 cpu, 1Gi and a fresh working directory.
func (s site) submit(tasks int, command ...string) (id string) {
	reply, err := s.SubmitApp(s.tb.Context(), &heddlev1.SubmitAppRequest{Job: wire.Job(&model.Job{Name: "real", Queue: s.leaves[0], Tasks: []model.TaskGroup{{
		Count: tasks, Shape: model.Shape{Resources: size(1, 1)}, Process: model.Process{Command: command},
	}}})})
	must(s.tb, err)
	return reply.GetAppId()
}

func (s site) awaitEnd(id string) {
	states, err := s.WatchApp(s.tb.Context(), &heddlev1.WatchAppRequest{AppId: id})
	for finished := false; !finished; {
		must(s.tb, err)
		var state *heddlev1.WatchAppResponse
		state, err = states.Recv()
		finished = err == nil && wire.ReadApp(state.GetApp()).State.Finished()
	}
}

// launchRate sets the agent against xargs, which runs before and after it.
func launchRate(tb testing.TB, s scale) figures {
	bare := func() time.Duration {
		xargs := exec.Command("xargs", "-P", strconv.Itoa(launchSlots), "-n1", "/bin/true")
		xargs.Stdin, xargs.Env = strings.NewReader(strings.Repeat("x\n", s.launches)), []string{}
		began := time.Now()
		must(tb, xargs.Run())
		return time.Since(began)
	}
	site := startSite(tb, s, launchSlots)
	before, began := bare(), time.Now()
	site.awaitEnd(site.submit(s.launches, "/bin/true"))
	took := time.Since(began)
	_, nodeCPU := site.overhead()
	serverCPU := site.server.cpu()
	after := bare()

	expect(tb, "tasks that succeeded", site.succeeded(), s.launches)
	expect(tb, "containers ever granted", int(site.usage().ContainersAllocated), s.launches)
	site.audit(1)
	tasks, xargs := float64(s.launches), (before+after).Seconds()/2
	return figures{
		"tasks/s": tasks / took.Seconds(), "xargs-tasks/s": tasks / xargs, "x-xargs": xargs / took.Seconds(),
		"node-µs/task": 1e6 * nodeCPU / tasks, "server-µs/task": 1e6 * serverCPU / tasks,
	}
}

// sleepingTasks measures what the agent and its supervisor spend on tasks that do nothing.
func sleepingTasks(tb testing.TB, s scale) figures {
	site := startSite(tb, s, s.sleepers)
	idleBytes, _ := site.overhead()
	id := site.submit(s.sleepers, "sleep", "3600")
	eventually(tb, "the tasks to sleep", func() bool {
		return len(slices.DeleteFunc(site.descendants(), func(p procfs.ProcStat) bool { return p.Comm != "sleep" })) == s.sleepers
	})
	time.Sleep(s.warmUp)
	began := time.Now()
	_, before := site.overhead()
	time.Sleep(s.window)
	bytes, after := site.overhead()
	took := time.Since(began)

	expect(tb, "containers ever granted", int(site.usage().ContainersAllocated), s.sleepers)
	expect(tb, "containers in the audit", site.audit(1).Containers, s.sleepers)
	site.heddle("kill", id)
	eventually(tb, "the tasks' ends", func() bool { return strings.Count(string(site.agent.log()), "task ended") == s.sleepers })
	return figures{"MB/task": (bytes - idleBytes) / 1e6 / float64(s.sleepers), "node-MB": bytes / 1e6, "node-%-of-a-core": 100 * (after - before) / took.Seconds()}
}

func runLatency(tb testing.TB, s scale) figures {
	site := startSite(tb, s, 1)
	times := make([]time.Duration, s.runs)
	for i := range times {
		began := time.Now()
		site.heddle("run", "--queue", site.leaves[0], "--", "true")
		times[i] = time.Since(began)
	}
	expect(tb, "tasks that succeeded", site.succeeded(), s.runs)
	site.audit(1)
	slices.Sort(times)
	return figures{"p50-ms": 1e3 * times[len(times)/2].Seconds()}
}

// descendants returns the agent, and all the processes below it.
func (s site) descendants() []procfs.ProcStat {
	all, err := procfs.AllProcs()
	must(s.tb, err)
	children := map[int][]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := []procfs.ProcStat{s.agent.stat()}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// overhead returns the private memory and the cpu time of the node's own processes.
func (s site) overhead() (bytes, seconds float64) {
	for _, stat := range s.descendants() {
		p, err := procfs.NewProc(stat.PID)
		if err != nil || stat.PID != s.agent.cmd.Process.Pid && stat.Comm != "heddle-task" {
			continue
		}
		status, _ := p.NewStatus() // One that has ended holds nothing.
		bytes, seconds = bytes+float64(status.RssAnon), seconds+stat.CPUTime()
	}
	return bytes, seconds
}
