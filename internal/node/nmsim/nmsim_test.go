package nmsim_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/testing/clustertest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const oneQueue = "root: {}"

func cpus(count resource.Quantity) resource.List {
	return resource.List{resource.CPU: count * resource.Core}
}

func plain(nodes int, size resource.Quantity) nmsim.Options {
	return nmsim.Options{Shapes: []nmsim.Shape{{Count: nodes, Resources: cpus(size)}}}
}

// rig is a manager with nodes that have all registered.
type rig struct {
	*clustertest.Cluster
	t       *testing.T
	manager *remote.Manager
	ended   <-chan error
}

func onRig(t *testing.T, options nmsim.Options, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Cluster: clustertest.New(t), t: t}
		r.Start(oneQueue, server.Options{NodeExpiry: time.Minute})
		ready := make(chan struct{})
		options.OnReady = func() { close(ready) }
		r.ended, r.manager = r.RunNodes(options), r.Client(clustertest.Admin)
		select {
		case <-ready:
			test(t, r)
		case err := <-r.ended:
			t.Fatalf("the nodes stopped: %v", err)
		}
	})
}

func (r *rig) submit(tasks string) model.AppID {
	r.t.Helper()
	job, err := jobfile.Parse([]byte("{name: job, tasks: [" + tasks + "]}"))
	if err != nil {
		r.t.Fatal(err)
	}
	reply, err := r.manager.Submit(r.t.Context(), job, "")
	if err != nil {
		r.t.Fatal(err)
	}
	return wire.ReadAdmission(reply).ID
}

func (r *rig) appAfter(wait time.Duration, id model.AppID) model.AppStatus {
	r.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	reply, err := r.manager.GetApp(r.t.Context(), &heddlev1.GetAppRequest{AppId: id.String()})
	if err != nil {
		r.t.Fatal(err)
	}
	return wire.ReadApp(reply.GetApp())
}

func (r *rig) nodes() (lines []string) {
	r.t.Helper()
	nodes, err := r.manager.Nodes(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	for _, node := range nodes {
		lines = append(lines, fmt.Sprintf("%s %s %s %v %s", node.ID, node.Resources, node.Rack, node.Labels, node.State))
	}
	return lines
}

func TestNodesHaveTheirShapesAndStayAlive(t *testing.T) {
	options := nmsim.Options{Prefix: "lab", Racks: 2, Shapes: []nmsim.Shape{
		{Count: 3, Resources: cpus(4)},
		{Name: "gpu", Count: 1, Resources: resource.List{resource.GPU: 8}, Labels: model.Labels{"model": "x"}},
	}}
	onRig(t, options, func(t *testing.T, r *rig) {
		time.Sleep(5 * time.Minute)
		want := []string{
			"lab-1 cpu=4 rack-1 map[] ready", "lab-2 cpu=4 rack-2 map[] ready", "lab-3 cpu=4 rack-1 map[] ready",
			"lab-gpu-1 gpu=8 rack-2 map[model:x] ready",
		}
		if diff := cmp.Diff(want, r.nodes()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestAllNodesAreBackWithinTwoSecondsOfALongOutage(t *testing.T) {
	options := plain(100, 1)
	options.Connections = 10
	onRig(t, options, func(t *testing.T, r *rig) {
		r.Cut(true)
		time.Sleep(30 * time.Second)
		r.Start(oneQueue, server.Options{})
		r.Cut(false)
		time.Sleep(2 * time.Second)
		if back := len(r.nodes()); back != 100 {
			t.Errorf("%d nodes are back", back)
		}
	})
}

func TestTasksRunForTheirDurationOrUntilKilled(t *testing.T) {
	onRig(t, plain(2, 2), func(t *testing.T, r *rig) {
		timed := r.submit("{count: 12, resources: {cpu: 1}, duration: 10s}, {count: 5, resources: {cpu: 1}, duration: 0s}")
		if app := r.appAfter(time.Minute, timed); app.Succeeded != 17 || app.Ended.Sub(app.Started).Round(time.Second) != 30*time.Second {
			t.Errorf("got %+v, want three waves of 10s", app)
		}
		endless := r.submit("{resources: {cpu: 1}, timeout: 20m}")
		if app := r.appAfter(19*time.Minute, endless); app.Running != 1 {
			t.Errorf("got %+v, want it running", app)
		}
		if app := r.appAfter(2*time.Minute, endless); app.State != model.AppFailed {
			t.Errorf("got %+v, want it timed out", app)
		}
		if app := r.appAfter(time.Second, r.submit("{resources: {cpu: 1}, command: [date]}")); app.Reason != model.NeverFits {
			t.Errorf("got %+v, want a command kept from simulated nodes", app)
		}
	})
}

func TestThousandsOfNodesShareAFewConnections(t *testing.T) {
	onRig(t, plain(2001, 1), func(t *testing.T, r *rig) {
		if got := r.Connections(); got != 3 {
			t.Errorf("there are %d connections, want 3", got)
		}
		if app := r.appAfter(3*time.Second, r.submit("{count: 4002, resources: {cpu: 1}, duration: 1s}")); app.Succeeded != 4002 {
			t.Errorf("got %+v", app.TaskCounts)
		}
	})
}

func TestAnOutageLosesNoTaskAndRunsNoneTwice(t *testing.T) {
	onRig(t, plain(4, 2), func(t *testing.T, r *rig) {
		id := r.submit("{count: 4, resources: {cpu: 1}, duration: 10s}, {count: 8, resources: {cpu: 1}, duration: 40s}")
		time.Sleep(5 * time.Second)
		r.Cut(true)
		time.Sleep(15 * time.Second)
		r.Cut(false)
		if app := r.appAfter(2*time.Minute, id); app.Succeeded != 12 || r.Root().ContainersAllocated != 12 {
			t.Errorf("got %+v, and %d containers", app.TaskCounts, r.Root().ContainersAllocated)
		}
	})
}

// journal keeps the message of each line that is logged.
type journal struct {
	mu       sync.Mutex
	messages []string
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.messages = append(j.messages, strings.Split(string(line), `"`)[1])
	return len(line), nil
}

func (j *journal) after(wait time.Duration) []string {
	time.Sleep(wait)
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.messages)
}

func TestAMissingManagerIsAwaitedAndMentionedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, log, options := clustertest.New(t), &journal{}, plain(20, 1)
		options.Logger = slog.New(slog.NewTextHandler(log, nil))
		cluster.RunNodes(options)
		var want []string
		expect := func(more ...string) {
			t.Helper()
			want = append(want, more...)
			if diff := cmp.Diff(want, log.after(time.Minute)); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
		}
		expect("waiting for the manager")
		cluster.Start(oneQueue, server.Options{})
		expect("nodes registered")
		cluster.Start(oneQueue, server.Options{})
		expect("lost the manager; tasks go on while the nodes try again", "nodes registered")
		if share := cluster.Root().Share[0]; share != 20 {
			t.Errorf("the new manager has %v cpu, want 20", share)
		}
	})
}

func TestARunEndsIfItsNamesAreTakenOrRefused(t *testing.T) {
	onRig(t, plain(3, 1), func(t *testing.T, r *rig) {
		r.RunNodes(plain(1, 2))
		if err := <-r.ended; !errors.Is(err, nodeclient.ErrReplaced) {
			t.Errorf("the first run ended with %v", err)
		}
		tooLong := plain(1, 1)
		tooLong.Prefix = strings.Repeat("n", model.MaxTextLength)
		if err := <-r.RunNodes(tooLong); err == nil || !strings.Contains(err.Error(), "was refused") {
			t.Errorf("got %v", err)
		}
	})
}

func TestFaultsCostContainersAndTheWorkStillFinishes(t *testing.T) {
	const tasks = 200
	for name, test := range map[string]struct {
		faults  nmsim.Faults
		retries int
	}{
		"failures":   {nmsim.Faults{TaskFailureRate: 0.2}, 20},
		"rejections": {nmsim.Faults{LaunchRejectionRate: 0.1}, 0},
		"crashes":    {nmsim.Faults{NodeUptime: time.Minute, NodeDowntime: 10 * time.Second}, 0},
		"expiries":   {nmsim.Faults{NodeUptime: time.Minute, NodeDowntime: 2 * time.Minute}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			options := plain(5, 4)
			options.Faults = test.faults
			onRig(t, options, func(t *testing.T, r *rig) {
				id := r.submit(fmt.Sprintf("{count: %d, resources: {cpu: 1}, duration: 10s, retries: %d}", tasks, test.retries))
				app, root := r.appAfter(30*time.Minute, id), r.Root()
				if app.Succeeded != tasks || root.ContainersAllocated <= tasks || root.AllocatedContainers != 0 {
					t.Errorf("got %+v from %d containers, of which %d are live", app.TaskCounts, root.ContainersAllocated, root.AllocatedContainers)
				}
			})
		})
	}
}

func TestASlowLaunchDelaysItsTask(t *testing.T) {
	options := plain(1, 1)
	options.Faults = nmsim.Faults{SlowLaunchRate: 1, SlowLaunchDelay: 7 * time.Second}
	onRig(t, options, func(t *testing.T, r *rig) {
		app := r.appAfter(time.Minute, r.submit("{count: 2, resources: {cpu: 1}, duration: 10s}"))
		if took := app.Ended.Sub(app.Started).Round(time.Second); took != 34*time.Second {
			t.Errorf("it took %v, want 34s", took)
		}
	})
}

func TestASeedGivesTheSameFaultsAtTheGivenRate(t *testing.T) {
	containers := func(seed uint64) (count uint64) {
		options := plain(1, 1)
		options.Faults = nmsim.Faults{Seed: seed, TaskFailureRate: 0.25}
		onRig(t, options, func(_ *testing.T, r *rig) {
			r.appAfter(time.Minute, r.submit("{count: 600, resources: {cpu: 1}, duration: 10ms, retries: 50}"))
			count = r.Root().ContainersAllocated
		})
		return count
	}
	if first, again, other := containers(1), containers(1), containers(2); first != again || first == other || first < 740 || first > 860 {
		t.Errorf("got %d and %d containers from one seed and %d from another, want about 800", first, again, other)
	}
}

func TestCheck(t *testing.T) {
	one := []nmsim.Shape{{Count: 1}}
	for want, options := range map[string]nmsim.Options{
		"from 1 to":          {},
		"1000000 nodes":      {Shapes: []nmsim.Shape{{Count: 1}, {Name: "b", Count: nmsim.MaxNodes}}},
		`are called "a"`:     {Shapes: []nmsim.Shape{{Name: "a", Count: 1}, {Name: "a", Count: 1}}},
		"racks":              {Shapes: one, Racks: -1},
		"from 0 to 1":        {Shapes: one, Faults: nmsim.Faults{SlowLaunchRate: 5}},
		"cannot be negative": {Shapes: one, Faults: nmsim.Faults{NodeUptime: -1}},
	} {
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
