//go:build linux

package service

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// neighbours are the worst that one user, or one event, can do to another user.
var neighbours = []struct {
	name string
	run  measure
}{
	{"Calm", calm},
	{"Sizes/2000", gpuSizes(2000)},
	{"Sizes/20000", gpuSizes(20_000)},
	{"FairApps", fairApps},
	{"Max/groups", groupsUnderMax},
	{"Max/users", appsUnderUsersMax},
	{"Gangs", gangsWhileNodesFlap},
	{"Sim/sizes", simulatedSizes},
	{"Sim/gangs", simulatedGangs},
	{"Why/leaves", whyAmongLeaves},
	{"Why/loop", whyInALoop},
	{"DryRun/loop", dryRunsInALoop},
	{"DryRun/selectors", dryRunOfSelectors},
	{"Huge/kill", killHugeApp},
	{"Huge/watch", watchHugeApp},
	{"Huge/audit", auditHugeApp},
	{"Huge/scrape", scrapeHugeApp},
	{"Environment", largeEnvironment},
	{"Memory/groups", jobsOfManyGroups},
	{"Memory/bytes", largeJobs},
	{"History", largeFinishedJobs},
	{"TinyTasks", tinyTasksAndARestart},
}

// BenchmarkNeighbours times a probe's submissions beside each neighbour, once, whatever b.N is.
func BenchmarkNeighbours(b *testing.B) {
	for _, m := range neighbours {
		b.Run(m.name, func(b *testing.B) { report(b, m.run) })
	}
}

func TestEveryNeighbourAtATinyScale(t *testing.T) {
	const moment = 100 * time.Millisecond
	tiny := scale{shrink: 1000, submitRate: 100, neighbourWindow: moment, scrapeEvery: moment}
	for _, m := range neighbours {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			for unit, value := range m.run(t, tiny) {
				if math.IsNaN(value) || math.IsInf(value, 0) {
					t.Errorf("%v %s", value, unit)
				}
			}
		})
	}
}

// of returns a size as -shrink leaves it.
func (s scale) of(full int) int { return max(full/s.shrink, 1) }

const (
	probeQueue, noisyQueue = "root.probe", "root.noisy"
	fullNodes              = 5000
)

// neighbourhood is a cluster with a queue for the probe, and one for its neighbour.
type neighbourhood struct {
	*cluster
	prober, noisy client
	// answered and refused count the neighbour's calls since the probe began.
	answered, refused atomic.Int64
}

type client = heddlev1.ApplicationServiceClient

// startNeighbourhood takes the keys of the neighbour's queue, and any more lines of the queue file.
func startNeighbourhood(tb testing.TB, s scale, noisy, more string) *neighbourhood {
	file := "root: {queues: {probe: {guarantee: 10%}, noisy: {" + noisy + "}}}\n" + more
	n := &neighbourhood{cluster: startCluster(tb, s, setup{queueFile: file})}
	n.signIn()
	return n
}

func (n *neighbourhood) signIn() {
	n.prober, n.noisy = heddlev1.NewApplicationServiceClient(n.dialAs("prober")), heddlev1.NewApplicationServiceClient(n.dialAs("noisy"))
}

func (n *neighbourhood) dialAs(user string) *dial.Conn {
	options := n.dial
	options.User = user
	conn, err := dial.New(options)
	must(n.tb, err)
	n.tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

// addNodes starts nm-sim at the lowest priority, since it stands for other machines.
func (n *neighbourhood) addNodes(prefix string, count int, resources string, flags ...string) {
	args := []string{"nm-sim", "--server", n.dial.Server, "--insecure", "--prefix", prefix, "--nodes", fmt.Sprint(count), "--resources", resources}
	sim := startProcess(n.tb, append(args, flags...)...)
	sim.await("nodes registered")
	for _, thread := range sim.threads() {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, thread, 19) // The thread may have ended.
	}
}

// addPlainNodes returns how many tasks of 1 cpu fill them.
func (n *neighbourhood) addPlainNodes() (slots int) {
	n.addNodes("plain", n.of(fullNodes), "cpu=32,memory=128Gi")
	return n.of(fullNodes) * slotsPerNode
}

func group(count int, shape model.Shape) model.TaskGroup {
	return model.TaskGroup{Count: count, Shape: shape}
}

func plainTasks(count int) model.TaskGroup { return group(count, model.Shape{Resources: size(1, 2)}) }

func noisyJob(groups ...model.TaskGroup) *heddlev1.SubmitAppRequest {
	return &heddlev1.SubmitAppRequest{Job: wire.Job(&model.Job{Queue: noisyQueue, Tasks: groups})}
}

func repeated[T any](count int, item func(int) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// submit sends a job again for as long as the server asks for a slower pace.
func submit(ctx context.Context, to client, request *heddlev1.SubmitAppRequest) (*heddlev1.SubmitAppResponse, error) {
	for {
		reply, err := to.SubmitApp(ctx, request)
		if delay, throttled := protocol.Throttled(err); !throttled || !sleep.For(ctx, delay) {
			return reply, err
		}
	}
}

func (n *neighbourhood) submitOne(request *heddlev1.SubmitAppRequest) (app string) {
	reply, err := submit(n.tb.Context(), n.noisy, request)
	must(n.tb, err)
	return reply.GetAppId()
}

// backlog submits jobs for 100 users, so that no limit on one user keeps the load from its size.
func (n *neighbourhood) backlog(jobs int, request func(int) *heddlev1.SubmitAppRequest) (last string) {
	ids := make([]string, jobs)
	must(n.tb, inParallel(jobs, 64, func(i int) error {
		r := request(i)
		r.OnBehalfOf = &heddlev1.Principal{User: fmt.Sprint("user-", i%100)}
		reply, err := submit(n.tb.Context(), n.ApplicationServiceClient, r)
		ids[i] = reply.GetAppId()
		return err
	}))
	return ids[jobs-1]
}

func inParallel(count, width int, do func(int) error) error {
	var calls errgroup.Group
	calls.SetLimit(width)
	for i := range count {
		calls.Go(func() error { return do(i) })
	}
	return calls.Wait()
}

// tally counts one of the neighbour's calls. To be refused for passing a limit is no error.
func (n *neighbourhood) tally(err error) error {
	switch status.Code(err) {
	case codes.OK:
		n.answered.Add(1)
	case codes.ResourceExhausted:
		n.refused.Add(1)
	default:
		return err
	}
	return nil
}

// A disturbance runs beside the probe. Its context ends with the window, and the probe goes on
// until it has returned.
type disturbance func(window context.Context) error

// inALoop makes calls from several goroutines, which heed no request to slow down.
func (n *neighbourhood) inALoop(width int, call func(context.Context) error) disturbance {
	return func(window context.Context) error {
		return inParallel(width, width, func(int) error {
			for {
				if err := n.tally(call(window)); window.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
}

// probeBeside submits small jobs at random times, whether or not earlier ones have been answered,
// and times each from when it was due to its reply. The disturbance may be nil.
func (n *neighbourhood) probeBeside(disturb disturbance) figures {
	finishProfile, began, cpu := n.profile(n.neighbourWindow), time.Now(), n.server.cpu()
	window, endWindow := context.WithCancel(n.tb.Context())
	defer time.AfterFunc(n.neighbourWindow, endWindow).Stop()
	over := make(chan error, 1)
	go func() {
		var err error
		if disturb != nil {
			err = disturb(window)
		}
		<-window.Done()
		over <- err
	}()

	random, request := rand.New(rand.NewPCG(1, 1)), job("probe", probeQueue, 1, new(100*time.Millisecond))
	var probes []*span
	var submissions errgroup.Group
	for due := time.Now(); len(over) == 0; {
		due = due.Add(time.Duration(random.ExpFloat64() / n.submitRate * float64(time.Second)))
		probe := &span{from: due}
		probes = append(probes, probe)
		time.Sleep(time.Until(due))
		submissions.Go(func() error {
			_, err := n.prober.SubmitApp(n.tb.Context(), request)
			probe.to = time.Now()
			return err
		})
	}
	must(n.tb, submissions.Wait())
	must(n.tb, <-over)

	found := figures{
		"server-peak-MiB": n.server.peakResidentMiB(), "server-cores": (n.server.cpu() - cpu) / time.Since(began).Seconds(),
		"probes": float64(len(probes)),
	}
	found.addQuantiles("probe-", repeated(len(probes), func(i int) span { return *probes[i] }))
	if answered, refused := n.answered.Load(), n.refused.Load(); answered+refused > 0 {
		found["answered"], found["refused"] = float64(answered), float64(refused)
	}
	finishProfile()
	expect(n.tb, "internal errors", int(n.readMetrics().value("heddle_internal_errors_total")), 0)
	return found
}

func (n *neighbourhood) restart() {
	n.crash()
	n.launch()
	n.connect()
	n.signIn()
}

func calm(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "", "")
	n.addPlainNodes()
	return n.probeBeside(nil)
}
