package nodeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const interval = 7 * time.Second

var (
	errDown   = status.Error(codes.Unavailable, "down")
	succeeded = model.Exit{Outcome: model.Succeeded}
)

// link is one stream, with the test at the manager's end. Nothing on it is buffered.
type link struct {
	grpc.ClientStream
	ctx      context.Context
	requests chan *heddlev1.ConnectNodeRequest
	replies  chan *heddlev1.ConnectNodeResponse
	end      context.CancelCauseFunc
}

func (l *link) Send(request *heddlev1.ConnectNodeRequest) error {
	select {
	case l.requests <- request:
		return nil
	case <-l.ctx.Done():
		return io.EOF
	}
}

func (l *link) Recv() (*heddlev1.ConnectNodeResponse, error) {
	select {
	case reply := <-l.replies:
		return reply, nil
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

func (l *link) command(commands ...*heddlev1.NodeCommand) {
	l.replies <- &heddlev1.ConnectNodeResponse{Commands: commands}
	synctest.Wait()
}

func (l *link) heartbeat() *heddlev1.Heartbeat { return (<-l.requests).GetHeartbeat() }

// bench is a node, its runner, and the manager that it reaches.
type bench struct {
	heddlev1.NodeServiceClient
	*Node
	links chan *link
	ended chan error

	guard    sync.Mutex
	down     bool
	attempts []time.Time
	calls    []string
	started  map[string]*Container
}

func (b *bench) ConnectNode(ctx context.Context, _ ...grpc.CallOption) (stream, error) {
	b.guard.Lock()
	down := b.down
	b.attempts = append(b.attempts, time.Now())
	b.guard.Unlock()
	if down {
		return nil, errDown
	}
	l := &link{requests: make(chan *heddlev1.ConnectNodeRequest), replies: make(chan *heddlev1.ConnectNodeResponse)}
	l.ctx, l.end = context.WithCancelCause(ctx)
	select {
	case b.links <- l:
	case <-ctx.Done():
	}
	return l, nil
}

func (b *bench) Start(container *Container, _ *heddlev1.Launch, task *heddlev1.Task) Task {
	b.guard.Lock()
	defer b.guard.Unlock()
	b.started[task.GetContainerId()] = container
	b.calls = append(b.calls, "start "+container.id)
	return &recordedTask{b, container}
}

func (b *bench) container(id string) *Container {
	b.guard.Lock()
	defer b.guard.Unlock()
	return b.started[id]
}

func (b *bench) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	b.guard.Lock()
	defer b.guard.Unlock()
	if !slices.Equal(b.calls, want) {
		t.Errorf("the runner was told %q, want %q", b.calls, want)
	}
	b.calls = nil
}

type recordedTask struct {
	*bench
	container *Container
}

func (r *recordedTask) record(verb string) {
	r.guard.Lock()
	defer r.guard.Unlock()
	r.calls = append(r.calls, verb+" "+r.container.id)
}

func (r *recordedTask) Mark(grace time.Duration) { r.record("mark for " + grace.String()) }
func (r *recordedTask) Unmark()                  { r.record("unmark") }

func (r *recordedTask) Kill() {
	r.record("kill")
	r.container.Ended(model.Exit{Outcome: model.Killed})
}

func onBench(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{links: make(chan *link), ended: make(chan error, 1), started: map[string]*Container{}}
		b.Node = New(b, Options{
			Spec:   model.NodeSpec{ID: "n-1", Resources: resource.List{resource.CPU: resource.Core}, Workload: model.Simulated},
			Runner: b,
		})
		go func() { b.ended <- b.Run(t.Context()) }()
		test(t, b)
	})
}

// accept takes the node's next stream, and answers it from the given epoch.
func (b *bench) accept(epoch uint64, commands ...*heddlev1.NodeCommand) (*link, *heddlev1.Register) {
	l := <-b.links
	register := (<-l.requests).GetRegister()
	l.command(slices.Insert(commands, 0, registered(epoch))...)
	return l, register
}

func registered(epoch uint64) *heddlev1.NodeCommand {
	answer := &heddlev1.Registered{Epoch: epoch, HeartbeatInterval: durationpb.New(interval)}
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Registered{Registered: answer}}
}

func launch(ids ...string) *heddlev1.NodeCommand {
	command := &heddlev1.Launch{}
	for _, id := range ids {
		command.Tasks = append(command.Tasks, &heddlev1.Task{ContainerId: id})
	}
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Launch{Launch: command}}
}

func kill(id string) *heddlev1.NodeCommand {
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Kill{Kill: &heddlev1.Kill{ContainerId: id}}}
}

func mark(id string) *heddlev1.NodeCommand {
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Mark{Mark: &heddlev1.Mark{ContainerId: id, Grace: durationpb.New(time.Second)}}}
}

func unmark(id string) *heddlev1.NodeCommand {
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Unmark{Unmark: &heddlev1.Unmark{ContainerId: id}}}
}

func acknowledge(ids ...string) *heddlev1.NodeCommand {
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Acknowledge{Acknowledge: &heddlev1.Acknowledge{ContainerIds: ids}}}
}

func completions(outcome heddlev1.Outcome, ids ...string) (list []*heddlev1.Completion) {
	for _, id := range ids {
		list = append(list, &heddlev1.Completion{ContainerId: id, Outcome: outcome})
	}
	return list
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	inAnyOrder := protocmp.SortRepeatedFields(&heddlev1.Register{}, "running", "completed")
	if diff := cmp.Diff(want, got, protocmp.Transform(), inAnyOrder); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestChangesGoAtOnceAndEmptyHeartbeatsAtTheInterval(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("a"))
		last := time.Now()
		next := func(after time.Duration, want *heddlev1.Heartbeat) {
			t.Helper()
			wantEqual(t, want, l.heartbeat())
			wantEqual(t, after, time.Since(last))
			last = time.Now()
		}
		next(interval, &heddlev1.Heartbeat{})
		time.Sleep(time.Second)
		b.container("a").Started()
		next(time.Second, &heddlev1.Heartbeat{Started: []string{"a"}})
		next(interval, &heddlev1.Heartbeat{})
		b.SetHealth("disk full")
		next(0, &heddlev1.Heartbeat{Health: &heddlev1.Health{Problem: "disk full"}})
		b.SetHealth("disk full")
		next(interval, &heddlev1.Heartbeat{})
	})
}

func TestStartsAndEndsGatherWhileAnEndIsUnacknowledged(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("a", "b", "c", "d", "e"))
		next := func(after time.Duration, want *heddlev1.Heartbeat) {
			t.Helper()
			since := time.Now()
			wantEqual(t, want, l.heartbeat())
			wantEqual(t, after, time.Since(since))
		}
		end := func(ids ...string) []*heddlev1.Completion {
			for _, id := range ids {
				synctest.Wait()
				b.container(id).Ended(model.Exit{Outcome: model.Succeeded})
			}
			synctest.Wait()
			return completions(heddlev1.Outcome_OUTCOME_SUCCEEDED, ids...)
		}
		next(0, &heddlev1.Heartbeat{Completed: end("a")})
		b.container("e").Started()
		gathered := end("b", "c")
		l.command(acknowledge("a"))
		next(0, &heddlev1.Heartbeat{Started: []string{"e"}, Completed: gathered})
		// With no acknowledgement they go all the same, and a signal does not wait.
		next(min(maxGathering, interval/2), &heddlev1.Heartbeat{Completed: end("d")})
		b.container("e").Signalled()
		next(0, &heddlev1.Heartbeat{Signalled: []string{"e"}})
	})
}

func TestWhatChangesDuringASendGoesInBatchesThatTheManagerAccepts(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		var ids []string
		for i := range 3 * maxBatch {
			ids = append(ids, fmt.Sprint("c-1-", i))
		}
		l, _ := b.accept(1, launch(ids...))
		time.Sleep(2 * interval) // A heartbeat is now waiting for the manager to read it.
		for _, id := range ids {
			b.container(id).Started()
			b.container(id).Ended(model.Exit{Outcome: model.Failed, Message: strings.Repeat("x", 5000)})
		}
		l.heartbeat()
		var got []string
		for range 6 {
			heartbeat := l.heartbeat()
			if size := proto.Size(heartbeat); size > protocol.MaxRequestBytes {
				t.Errorf("a heartbeat has %d bytes", size)
			}
			got = append(got, heartbeat.GetStarted()...)
			for _, completion := range heartbeat.GetCompleted() {
				got = append(got, completion.GetContainerId())
			}
		}
		if !slices.Equal(got, slices.Concat(ids, ids)) {
			t.Errorf("got %d reports, want %d starts and then as many ends", len(got), len(ids))
		}
	})
}

func TestRegisteringAgainStatesLiveContainersAndUnacknowledgedEnds(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, first := b.accept(1, launch("acknowledged", "sent", "unsent", "live"))
		for _, id := range []string{"acknowledged", "sent"} {
			b.container(id).Ended(succeeded)
			wantEqual(t, completions(heddlev1.Outcome_OUTCOME_SUCCEEDED, id), l.heartbeat().GetCompleted())
		}
		l.command(acknowledge("acknowledged"))
		l.end(errDown)
		b.container("unsent").Ended(succeeded)
		b.SetHealth("too hot")

		l, second := b.accept(1, acknowledge("sent", "unsent"))
		ages := map[string]time.Duration{}
		for _, c := range second.GetCompleted() {
			ages[c.GetContainerId()], c.EndedAgo = c.GetEndedAgo().AsDuration(), nil
		}
		if ages["unsent"] <= 0 || ages["sent"] <= ages["unsent"] {
			t.Errorf("they ended %v ago; want sent before unsent, and both before now", ages)
		}
		wantEqual(t, &heddlev1.Register{
			Node: first.GetNode(), Instance: first.GetInstance(), Sequence: first.GetSequence() + 1, Health: &heddlev1.Health{Problem: "too hot"},
			Running:   []*heddlev1.RunningContainer{{ContainerId: "live"}},
			Completed: completions(heddlev1.Outcome_OUTCOME_SUCCEEDED, "sent", "unsent"),
		}, second)
		l.end(errDown)
		_, third := b.accept(1)
		wantEqual(t, 0, len(third.GetCompleted()))
	})
}

func TestAnEndBetweenRegisterAndItsAnswerIsSentAtOnce(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("a"))
		l.end(errDown)
		l = <-b.links
		<-l.requests
		b.container("a").Ended(succeeded)
		ended := time.Now()
		l.command(registered(1))
		wantEqual(t, completions(heddlev1.Outcome_OUTCOME_SUCCEEDED, "a"), l.heartbeat().GetCompleted())
		wantEqual(t, time.Duration(0), time.Since(ended))
	})
}

func TestARegistrationThatIsTooLargeGoesInParts(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		ids := make([]string, 5000)
		for i := range ids {
			ids[i] = fmt.Sprintf("%01000d", i)
		}
		l, _ := b.accept(1, launch(ids...))
		l.end(errDown)
		l = <-b.links
		listed := map[string]bool{}
		for request := (*heddlev1.ConnectNodeRequest)(nil); request.GetRegister() == nil; {
			request = <-l.requests
			if size := proto.Size(request); size > protocol.MaxRequestBytes {
				t.Fatalf("a message takes %d bytes", size)
			}
			for _, running := range slices.Concat(request.GetRegisterPart().GetRunning(), request.GetRegister().GetRunning()) {
				listed[running.GetContainerId()] = true
			}
		}
		wantEqual(t, len(ids), len(listed))
	})
}

func TestRepeatedAndUnknownCommandsAreIgnored(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("a", "b"), launch("a"), &heddlev1.NodeCommand{}, kill("stranger"), mark("stranger"))
		b.wantCalls(t, "start a", "start b")
		l.command(kill("b"), kill("b"), launch("b"))
		b.container("b").Ended(succeeded)
		b.wantCalls(t, "kill b")
		wantEqual(t, completions(heddlev1.Outcome_OUTCOME_KILLED, "b"), l.heartbeat().GetCompleted())
		wantEqual(t, &heddlev1.Heartbeat{}, l.heartbeat())
	})
}

func TestOnlyASignalledMarkCannotBeLifted(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("told", "lifted", "forgotten"), mark("told"), mark("told"), mark("lifted"), mark("forgotten"))
		b.wantCalls(t, "start told", "start lifted", "start forgotten", "mark for 1s told", "mark for 1s lifted", "mark for 1s forgotten")
		b.container("told").Signalled()
		wantEqual(t, []string{"told"}, l.heartbeat().GetSignalled())
		l.command(unmark("told"), unmark("lifted"))
		b.wantCalls(t, "unmark lifted")

		l.end(errDown)
		l, register := b.accept(1)
		b.wantCalls(t, "unmark forgotten")
		wantEqual(t, &heddlev1.Register{Running: []*heddlev1.RunningContainer{
			{ContainerId: "told", Signalled: true}, {ContainerId: "lifted"}, {ContainerId: "forgotten"},
		}}, &heddlev1.Register{Running: register.GetRunning()})
		b.container("told").Ended(succeeded)
		wantEqual(t, completions(heddlev1.Outcome_OUTCOME_PREEMPTED, "told"), l.heartbeat().GetCompleted())
	})
}

func TestAnOlderEpochIsNotObeyed(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(5, launch("a"))
		l.end(errDown)
		stale, _ := b.accept(4, kill("a"), launch("stale"))
		if stale.ctx.Err() == nil {
			t.Error("the node kept the stream")
		}
		b.accept(6, launch("fresh"))
		b.wantCalls(t, "start a", "start fresh")
	})
}

func TestASilentManagerIsGivenUp(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		began := time.Now()
		silent := <-b.links
		<-silent.ctx.Done()
		wantEqual(t, registerTimeout, time.Since(began))
		b.accept(1, launch("a"))
		b.wantCalls(t, "start a")
	})
}

func TestAttemptsBackOffWithJitterUpToABound(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1)
		b.guard.Lock()
		b.down = true
		b.guard.Unlock()
		l.end(errDown)
		time.Sleep(500 * maxBackoff)

		b.guard.Lock()
		defer b.guard.Unlock()
		var gaps []time.Duration
		for i := 1; i < len(b.attempts); i++ {
			gaps = append(gaps, b.attempts[i].Sub(b.attempts[i-1]))
		}
		late := gaps[10:]
		if gaps[0] > firstBackoff || slices.Max(late) > maxBackoff || slices.Max(late) < maxBackoff/2 || slices.Min(late) > maxBackoff/2 {
			t.Errorf("the first gap is %v, and later ones are from %v to %v", gaps[0], slices.Min(late), slices.Max(late))
		}
	})
}

func TestRunEndsOnlyWhenTheManagerWillNotHaveTheNode(t *testing.T) {
	for code, want := range map[codes.Code]string{
		codes.AlreadyExists:      ErrReplaced.Error(),
		codes.InvalidArgument:    "no such kind",
		codes.FailedPrecondition: "no such kind",
		codes.PermissionDenied:   "no such kind",
		codes.Unauthenticated:    "no such kind",
		codes.Internal:           "",
		codes.ResourceExhausted:  "",
	} {
		t.Run(code.String(), func(t *testing.T) {
			onBench(t, func(t *testing.T, b *bench) {
				(<-b.links).end(status.Error(code, "no such kind"))
				select {
				case <-b.links:
					wantEqual(t, want, "")
				case err := <-b.ended:
					if want == "" || !strings.Contains(err.Error(), want) || errors.Is(err, ErrReplaced) != (code == codes.AlreadyExists) {
						t.Errorf("Run ended with %v, want %q", err, want)
					}
				}
			})
		})
	}
}

func TestANodeWhoseCredentialEndsWaitsForAnother(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("c-1-1"))
		for range 3 {
			refused := time.Now()
			l.end(status.Error(codes.Unauthenticated, "revoked"))
			l = <-b.links
			if waited := time.Since(refused); waited < RenewalInterval || waited > RenewalInterval+maxBackoff {
				t.Errorf("it tried again after %v", waited)
			}
		}
		wantEqual(t, 1, len((<-l.requests).GetRegister().GetRunning()))
	})
}

// A report that cannot be sent is in every later registration, so the node would never return.
func TestWhateverATaskLeavesBehindCanBeRegistered(t *testing.T) {
	for name, test := range map[string]struct {
		tasks           int
		message, health string
	}{
		"a message that is not UTF-8": {tasks: 1, message: "caf\xe9"},
		"a problem that is not UTF-8": {health: "caf\xe9"},
		"a long problem":              {health: strings.Repeat("x", protocol.MaxRequestBytes)},
		"many long messages":          {tasks: 3 * maxBatch, message: strings.Repeat("x", protocol.MaxMessageBytes)},
	} {
		onBench(t, func(t *testing.T, b *bench) {
			var ids []string
			for i := range test.tasks {
				ids = append(ids, fmt.Sprint("c-1-", i))
			}
			l, _ := b.accept(1, launch(ids...))
			l.end(errDown)
			b.SetHealth(test.health)
			for _, id := range ids {
				b.container(id).Ended(model.Exit{Outcome: model.Failed, Code: 3, Message: test.message})
			}
			_, register := b.accept(1)
			encoded, err := proto.Marshal(&heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: register}})
			if err != nil || len(encoded) > protocol.MaxRequestBytes {
				t.Errorf("%s: the registration has %d bytes: %v", name, len(encoded), err)
			}
			wantEqual(t, test.tasks, len(register.GetCompleted()))
			for _, completion := range register.GetCompleted() {
				if completion.GetOutcome() != heddlev1.Outcome_OUTCOME_FAILED || completion.GetExitCode() != 3 {
					t.Fatalf("%s: got %v", name, completion)
				}
			}
		})
	}
}
