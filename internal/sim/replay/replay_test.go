package replay_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/sim/replay"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/internal/testing/clustertest"
	"github.com/heddle-sched/heddle/internal/testing/tracetest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	cpus       = 8
	strictFIFO = "root: {queues: {batch: {policy: fifo, strict: true}}}"
)

// rig is a manager, and what a replay against it has said.
type rig struct {
	*clustertest.Cluster
	t       *testing.T
	manager *remote.Manager
	last    replay.Progress
	notices []string
}

func (r *rig) Progress(progress replay.Progress) { r.last = progress }
func (r *rig) Notice(message string)             { r.notices = append(r.notices, message) }

func onRig(t *testing.T, queues string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Cluster: clustertest.New(t), t: t}
		r.Start(queues, server.Options{})
		r.manager = r.Client(clustertest.Admin)
		test(t, r)
	})
}

func (r *rig) addNodes(faults nmsim.Faults) {
	r.RunNodes(nmsim.Options{Shapes: []nmsim.Shape{{Count: cpus, Resources: resource.List{resource.CPU: resource.Core}}}, Faults: faults})
	synctest.Wait()
}

func (r *rig) options(log *trace.Log) replay.Options {
	return replay.Options{Log: log, Queue: "root.batch", Speed: 10, Insecure: true, Observer: r}
}

func (r *rig) replay(options replay.Options) *replay.Summary {
	r.t.Helper()
	summary, err := replay.Run(r.t.Context(), r.manager, options)
	if err != nil {
		r.t.Fatal(err)
	}
	return summary
}

func (r *rig) apps() []model.AppStatus {
	r.t.Helper()
	apps, err := r.manager.Apps(r.t.Context(), remote.AppFilter{})
	if err != nil {
		r.t.Fatal(err)
	}
	return apps
}

func (r *rig) wantNotices(want ...string) {
	r.t.Helper()
	if !slices.EqualFunc(r.notices, want, strings.Contains) {
		r.t.Errorf("got the notices %q, want %q", r.notices, want)
	}
}

func (r *rig) wantProblems(summary *replay.Summary, want ...trace.Problem) {
	r.t.Helper()
	if diff := cmp.Diff(want, summary.Problems, cmpopts.IgnoreFields(trace.Problem{}, "Message"), cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("(-want +got):\n%s", diff)
	}
	if s := summary; s.Succeeded != s.Jobs-len(want) || s.Failed+s.Killed+s.Refused+s.Lost != len(want) || s.Unfinished != 0 {
		r.t.Errorf("the counts do not add up: %+v", s)
	}
}

// gangs makes a log of jobs 100s apart, each of user N and group N, that run for a minute.
func gangs(sizes ...int) *trace.Log {
	log := &trace.Log{}
	for i, size := range sizes {
		n := int64(i + 1)
		log.Jobs = append(log.Jobs, trace.Job{
			Number: n, Line: i + 1, Submit: time.Duration(i) * 100 * time.Second, Runtime: time.Minute, Tasks: size, User: n, Group: n,
		})
	}
	return log
}

// intercept stands between the replay and the manager.
func (r *rig) intercept(around func(method string, call func() error) error) {
	r.manager = r.Client(clustertest.Admin, grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string,
		request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		return around(method, func() error { return invoke(ctx, method, request, reply, conn, options...) })
	}))
}

func TestJobsArriveInOrderAtTheirScaledTimesAsTheirUsers(t *testing.T) {
	onRig(t, strictFIFO, func(t *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		log := tracetest.Generate(3, 40, cpus)
		summary := r.replay(r.options(log))
		r.wantProblems(summary)
		r.wantNotices()

		apps := r.apps()
		if len(apps) != len(log.Jobs) || r.last != (replay.Progress{Jobs: 40, Done: 40}) {
			t.Fatalf("there are %d apps, and the last progress was %+v", len(apps), r.last)
		}
		var waited, longest time.Duration
		for i, app := range apps {
			job := log.Jobs[i]
			if app.Name != job.Name() || app.User != job.Owner().User || !app.Gang || app.Succeeded != job.Tasks ||
				(app.Submitted.Sub(apps[0].Submitted)-job.Submit/10).Abs() > 50*time.Millisecond ||
				(app.Ended.Sub(app.Started)-job.Runtime/10).Abs() > 50*time.Millisecond {
				t.Fatalf("%+v became %+v", job, app)
			}
			waited, longest = waited+app.Started.Sub(app.Submitted), max(longest, app.Started.Sub(app.Submitted))
		}
		want, got := []float64{waited.Seconds() / 40, longest.Seconds()}, []float64{summary.MeanWait, summary.MaxWait}
		if longest == 0 || !cmp.Equal(want, got, cmpopts.EquateApprox(1e-9, 0)) {
			t.Errorf("the mean and longest waits are %v, want %v", got, want)
		}
		if root := r.Root(); root.ContainersAllocated != uint64(summary.Tasks) || root.AllocatedContainers+root.PendingContainers != 0 {
			t.Errorf("after %d tasks the totals are %+v", summary.Tasks, root.Usage)
		}
	})
}

func TestFollowingManyJobsTakesFewCalls(t *testing.T) {
	onRig(t, strictFIFO, func(t *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		reads := 0
		r.intercept(func(method string, call func() error) error {
			if method != heddlev1.ApplicationService_SubmitApp_FullMethodName {
				reads++
			}
			return call()
		})
		options := r.options(tracetest.Generate(1, 500, cpus))
		options.Speed = 100_000
		if r.wantProblems(r.replay(options)); reads > 50 {
			t.Errorf("it took %d calls", reads)
		}
	})
}

func TestUsersAndGroupsReachThePlacementRules(t *testing.T) {
	const queues = "root: {queues: {a: {}, b: {}}}\nplacement: [{user: u1, queue: root.a}, {group: g3, queue: root.b}]"
	for _, caller := range []config.User{clustertest.Admin, "someone"} {
		onRig(t, queues, func(t *testing.T, r *rig) {
			r.addNodes(nmsim.Faults{})
			r.manager = r.Client(caller)
			options := r.options(gangs(1, 1, 1))
			options.Queue = ""
			r.wantProblems(r.replay(options), trace.Problem{Job: "job-2", Line: 2, State: trace.Refused})
			r.wantNotices("job-2, on line 2, was refused")
			if apps := r.apps(); apps[0].Queue != "root.a" || apps[1].Queue != "root.b" {
				t.Errorf("as %s: got %+v", caller, apps)
			}
		})
	}
}

func TestWhatWouldRefuseEveryJobStopsTheReplayAtOnce(t *testing.T) {
	onRig(t, strictFIFO, func(t *testing.T, r *rig) {
		began, options := time.Now(), r.options(gangs(1, 1))
		options.Queue = "root.bach"
		if _, err := replay.Run(t.Context(), r.manager, options); err == nil || !strings.Contains(err.Error(), "bach") {
			t.Errorf("got %v", err)
		}
		options = r.options(gangs(1, 1))
		options.Insecure = false
		if _, err := replay.Run(t.Context(), r.Client("someone"), options); err == nil || !strings.Contains(err.Error(), "cluster admin") {
			t.Errorf("got %v", err)
		}
		if took := time.Since(began); took > time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestALostReplyAdmitsNoJobTwice(t *testing.T) {
	onRig(t, strictFIFO, func(t *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		submissions := 0
		r.intercept(func(method string, call func() error) error {
			err := call()
			if method == heddlev1.ApplicationService_SubmitApp_FullMethodName {
				if submissions++; submissions%2 == 1 {
					return status.Error(codes.Unavailable, "the reply was lost")
				}
			}
			return err
		})
		// A second replay of the same log is other work, and not a repeat.
		r.wantProblems(r.replay(r.options(gangs(1, 2, 3))))
		r.wantProblems(r.replay(r.options(gangs(1, 2, 3))))
		if apps := r.apps(); len(apps) != 6 || submissions != 12 {
			t.Errorf("%d submissions made %d apps, want 12 and 6", submissions, len(apps))
		}
	})
}

func TestABriefOutageIsRiddenOut(t *testing.T) {
	onRig(t, strictFIFO, func(t *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		time.AfterFunc(12*time.Second, func() { r.Cut(true) })
		time.AfterFunc(32*time.Second, func() { r.Cut(false) })
		summary := r.replay(r.options(gangs(1, 2, 3, 4, 5, 6)))
		r.wantProblems(summary)
		r.wantNotices("does not answer")
		if summary.MaxLag < 12 || r.Root().ContainersAllocated != 21 {
			t.Errorf("got %+v", summary)
		}
	})
}

func TestALongOutageOrAnInterruptEndsTheReplayWithItsSummary(t *testing.T) {
	for _, outage := range []bool{true, false} {
		onRig(t, strictFIFO, func(t *testing.T, r *rig) {
			r.addNodes(nmsim.Faults{})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			if outage {
				time.AfterFunc(12*time.Second, func() { r.Cut(true) })
			} else {
				time.AfterFunc(12*time.Second, stop)
			}
			summary, err := replay.Run(ctx, r.manager, r.options(gangs(1, 2, 3)))
			if outage && status.Code(err) != codes.Unavailable || !outage && !errors.Is(err, context.Canceled) && status.Code(err) != codes.Canceled {
				t.Errorf("outage %t: got %v", outage, err)
			}
			if summary.Succeeded != 1 || summary.Unfinished != 2 {
				t.Errorf("outage %t: got %+v", outage, summary)
			}
		})
	}
}

func TestJobsThatAManagerForgetsAreLostNotDone(t *testing.T) {
	onRig(t, strictFIFO, func(_ *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		log := gangs(1, 1, 1, 1)
		log.Jobs[0].Runtime, log.Jobs[1].Runtime = time.Hour, time.Hour
		time.AfterFunc(15*time.Second, func() { r.Start(strictFIFO, server.Options{}) })
		r.wantProblems(r.replay(r.options(log)),
			trace.Problem{Job: "job-1", Line: 1, State: "lost"}, trace.Problem{Job: "job-2", Line: 2, State: "lost"})
	})
}

func TestFailedJobsAreListed(t *testing.T) {
	onRig(t, strictFIFO, func(_ *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{TaskFailureRate: 1})
		r.wantProblems(r.replay(r.options(gangs(2))), trace.Problem{Job: "job-1", Line: 1, State: model.AppFailed})
	})
}

func TestJobsThatCanNeverStartAreNamedAndTakenAway(t *testing.T) {
	onRig(t, "root: {queues: {batch: {policy: fifo, strict: true, max: {cpu: 4}}}}", func(_ *testing.T, r *rig) {
		r.addNodes(nmsim.Faults{})
		r.manager = r.Client("someone")
		r.wantProblems(r.replay(r.options(gangs(1, cpus+1, 2, 5, 3))),
			trace.Problem{Job: "job-2", Line: 2, State: model.AppKilled, Reason: model.NeverFits},
			trace.Problem{Job: "job-4", Line: 4, State: model.AppKilled, Reason: model.QueueMax})
		r.wantNotices("can never fit: job-2, on line 2", "will be killed")
	})
}

func TestNodesMayJoinAfterTheReplayHasBegun(t *testing.T) {
	onRig(t, strictFIFO, func(_ *testing.T, r *rig) {
		shape := nmsim.Shape{Count: 1, Resources: resource.List{resource.CPU: 2 * resource.Core}}
		time.AfterFunc(25*time.Second, func() { r.RunNodes(nmsim.Options{Shapes: []nmsim.Shape{shape}}) })
		r.wantProblems(r.replay(r.options(gangs(1, 2))))
	})
}
