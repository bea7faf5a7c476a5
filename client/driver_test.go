package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

func workers(total int) client.Ask {
	return client.Ask{Name: "worker", Total: total, Resources: oneCore, Simulated: true}
}

func (r *rig) drive(id client.AppID) *client.Driver {
	r.t.Helper()
	driver, err := r.heddle.Drive(r.ctx, id)
	r.must(err)
	return driver
}

// next returns the next event but for headroom, which must be of the given kind.
func next[Kind client.Event](r *rig, driver *client.Driver) Kind {
	r.t.Helper()
	for {
		event, err := driver.Next(r.ctx)
		r.must(err)
		if wanted, ok := event.(Kind); ok {
			return wanted
		} else if _, ok := event.(client.Headroom); !ok {
			r.t.Fatalf("got %#v, want a %T", event, wanted)
		}
	}
}

// wantQuiet fails if there is any event but for headroom in the given time.
func (r *rig) wantQuiet(driver *client.Driver, length time.Duration) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, length)
	defer cancel()
	for {
		event, err := driver.Next(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return
		} else if _, ok := event.(client.Headroom); !ok {
			r.t.Fatalf("got %#v, %v", event, err)
		}
	}
}

func TestADrivenAppFromStartToFinish(t *testing.T) {
	onRig(t, 4, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Driven: true})
		driver := r.drive(id)
		if room := next[client.Headroom](r, driver); room.Resources[resource.CPU] != 4*resource.Core {
			t.Errorf("the headroom is %v", room)
		}
		r.must(driver.SetAsks(r.ctx, workers(3)))
		brief, spare, endless := next[client.Grant](r, driver), next[client.Grant](r, driver), next[client.Grant](r, driver)
		if brief.Ask != "worker" || brief.Node == "" || brief.Resources.String() != oneCore.String() || brief.Launched {
			t.Errorf("got %+v", brief)
		}
		r.must(driver.Launch(r.ctx, brief.Container, client.Process{Duration: time.Minute}))
		r.must(driver.Launch(r.ctx, endless.Container, client.Process{}))
		r.wantError(driver.Launch(r.ctx, endless.Container, client.Process{}), client.ErrConflict)
		r.wantError(driver.Launch(r.ctx, "c-1-99", client.Process{}), client.ErrNotFound)
		r.wantError(driver.Launch(r.ctx, spare.Container, client.Process{Command: []string{"caf\xe9"}}), client.ErrInvalid)
		r.wantError(driver.SetAsks(r.ctx, workers(-1)), client.ErrInvalid)
		r.wantError(driver.Finish(r.ctx, client.StateRunning, ""), client.ErrInvalid)
		r.must(driver.Release(r.ctx, spare.Container))
		r.must(driver.Launch(r.ctx, spare.Container, client.Process{}))

		wantEnd := func(grant client.Grant, outcome client.Outcome) {
			t.Helper()
			if got := next[client.Completion](r, driver); got.Container != grant.Container || got.Outcome != outcome || got.Ask != "worker" {
				t.Errorf("got %+v, want %s to be %s", got, grant.Container, outcome)
			}
		}
		wantEnd(spare, client.OutcomeReleased)
		wantEnd(brief, client.OutcomeSucceeded)
		r.wantQuiet(driver, 15*time.Minute) // Past the expiry of an app that sends no heartbeats.
		if spent := driver.Spent("worker"); spent != 2 {
			t.Errorf("%d are spent", spent)
		}

		r.must(driver.Finish(r.ctx, client.StateSucceeded, "done"))
		wantEnd(endless, client.OutcomeKilled)
		_, err := driver.Next(r.ctx)
		r.wantError(err, client.ErrFinished)
		r.must(driver.Finish(r.ctx, client.StateSucceeded, ""))
		r.wantError(driver.Finish(r.ctx, client.StateFailed, ""), client.ErrFinished)
		_, err = r.heddle.Drive(r.ctx, id)
		r.wantError(err, client.ErrFinished)
		if app := r.get(id); app.State != client.StateSucceeded || app.Message != "done" {
			t.Errorf("got %+v", app)
		}
	})
}

// flaky breaks a stream now and then, losing what it has just received.
type flaky struct {
	grpc.ClientStream
	breaks func() bool
}

func (s flaky) RecvMsg(message any) error {
	if err := s.ClientStream.RecvMsg(message); err != nil || !s.breaks() {
		return err
	}
	return status.Error(codes.Unavailable, "the stream broke")
}

func interceptStreams(wrap func(grpc.ClientStream) grpc.ClientStream) grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, options...)
		return wrap(stream), err
	})
}

// leashed returns a driver whose stream is broken for as long as a function given to whileAway runs.
func (r *rig) leashed(id client.AppID) (driver *client.Driver, whileAway func(func())) {
	r.t.Helper()
	var away sync.WaitGroup
	var breakStream atomic.Value
	heddle := r.connect("ann", grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
		method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		away.Wait()
		ctx, cancel := context.WithCancel(ctx)
		breakStream.Store(cancel)
		return open(ctx, desc, conn, method, options...)
	}))
	driver, err := heddle.Drive(r.ctx, id)
	r.must(err)
	return driver, func(happen func()) {
		away.Add(1)
		defer away.Done()
		breakStream.Load().(context.CancelFunc)()
		synctest.Wait()
		happen()
	}
}

func TestEachGrantAndCompletionIsSeenOnceThroughRestartsAndLostReplies(t *testing.T) {
	const total, width = 30, 3
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onRig(t, 8, func(t *testing.T, r *rig) {
				faults, dice := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				r.heddle = r.connect("ann", interceptStreams(func(stream grpc.ClientStream) grpc.ClientStream {
					return flaky{stream, func() bool { return faults.IntN(4) == 0 }}
				}))
				id := r.submit(client.Job{Driven: true})
				driver := r.drive(id)
				r.must(driver.SetAsks(r.ctx, workers(width)))
				granted, ended := map[client.ContainerID]bool{}, map[client.ContainerID]bool{}
				for len(ended) < total {
					event, err := driver.Next(r.ctx)
					r.must(err)
					if dice.IntN(12) == 0 {
						r.outage(time.Duration(dice.IntN(20)) * time.Second)
					}
					switch event := event.(type) {
					case client.Grant:
						if granted[event.Container] || event.Launched || len(granted)-len(ended) >= 2*width {
							t.Fatalf("got %+v after %v", event, granted)
						}
						granted[event.Container] = true
						r.must(driver.Launch(r.ctx, event.Container, client.Process{Duration: time.Duration(1+dice.IntN(9)) * time.Second}))
					case client.Completion:
						if ended[event.Container] || !granted[event.Container] || event.Outcome != client.OutcomeSucceeded {
							t.Fatalf("got %+v after %v", event, ended)
						}
						ended[event.Container] = true
						r.must(driver.SetAsks(r.ctx, client.Ask{Name: "worker", Total: min(driver.Spent("worker")+width, total)}))
					}
				}
				r.restart()
				r.wantQuiet(driver, time.Minute)
				spent := driver.Spent("worker")
				r.must(driver.Finish(r.ctx, client.StateSucceeded, ""))
				if app := r.get(id); spent != total || app.Tasks != (client.TaskCounts{Succeeded: total}) || r.runs() != total {
					t.Errorf("%d are spent, and the app is %+v", spent, app)
				}
			})
		})
	}
}

// tap shows what is sent on a stream.
type tap struct {
	grpc.ClientStream
	see func(*heddlev1.DriveAppRequest)
}

func (s tap) SendMsg(message any) error {
	s.see(message.(*heddlev1.DriveAppRequest))
	return s.ClientStream.SendMsg(message)
}

func TestTotalsAreRestatedButNotThoseThatWereRefusedOrGivenUp(t *testing.T) {
	onRig(t, 0, func(t *testing.T, r *rig) {
		var mu sync.Mutex
		var stated []string
		r.heddle = r.connect("ann", interceptStreams(func(stream grpc.ClientStream) grpc.ClientStream {
			return tap{stream, func(request *heddlev1.DriveAppRequest) {
				mu.Lock()
				defer mu.Unlock()
				for _, ask := range request.GetSetAsks().GetAsks() {
					stated = append(stated, fmt.Sprint(ask.GetTotal(), " x ", ask.GetShape().GetResources().GetCpuMillis()))
				}
			}}
		}))
		driver := r.drive(r.submit(client.Job{Driven: true}))
		r.must(driver.SetAsks(r.ctx, workers(5)))
		r.must(driver.SetAsks(r.ctx, client.Ask{Name: "worker", Total: 2}))
		r.wantError(driver.SetAsks(r.ctx, workers(-1)), client.ErrInvalid)
		r.outage(time.Minute)
		synctest.Wait()
		brief, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		r.wantError(driver.SetAsks(brief, workers(9)), client.ErrUnavailable, context.DeadlineExceeded)
		r.wantQuiet(driver, 2*time.Minute)

		mu.Lock()
		defer mu.Unlock()
		if want := []string{"5 x 1000", "2 x 0", "-1 x 1000", "2 x 1000"}; !slices.Equal(stated, want) {
			t.Errorf("the manager was told %q, want %q", stated, want)
		}
	})
}

func TestMarks(t *testing.T) {
	onRig(t, 2, func(t *testing.T, r *rig) {
		driver, whileAway := r.leashed(r.submit(client.Job{Driven: true}))
		r.must(driver.SetAsks(r.ctx, workers(2)))
		for range 2 {
			r.must(driver.Launch(r.ctx, next[client.Grant](r, driver).Container, client.Process{}))
		}

		claimant := r.submit(sleepers("prod", 1, 0))
		mark := next[client.Mark](r, driver)
		if left := time.Until(mark.Deadline); mark.Master || left != time.Minute {
			t.Errorf("got %+v, with %v left", mark, left)
		}
		whileAway(func() {})
		r.wantQuiet(driver, 10*time.Second)
		whileAway(func() { r.must(r.heddle.Kill(r.ctx, claimant, "")) })
		if unmark := next[client.Unmark](r, driver); unmark.Container != mark.Container {
			t.Errorf("got %+v after %+v", unmark, mark)
		}

		r.submit(sleepers("prod", 1, time.Minute))
		mark = next[client.Mark](r, driver)
		if end := next[client.Completion](r, driver); end.Container != mark.Container || end.Outcome != client.OutcomePreempted {
			t.Errorf("got %+v after %+v", end, mark)
		}
		if next[client.Grant](r, driver); driver.Spent("worker") != 0 {
			t.Error("a preempted container was counted")
		}
	})
}

func TestANewDriverTakesOver(t *testing.T) {
	onRig(t, 4, func(t *testing.T, r *rig) {
		id := r.submit(client.Job{Driven: true})
		first := r.drive(id)
		r.must(first.SetAsks(r.ctx, workers(4)))
		var ids []client.ContainerID
		for range 4 {
			ids = append(ids, next[client.Grant](r, first).Container)
		}
		running, idle, handled, inHand := ids[0], ids[1], ids[2], ids[3]
		r.must(first.Launch(r.ctx, running, client.Process{}))
		r.must(first.Release(r.ctx, handled, inHand))
		next[client.Completion](r, first)
		next[client.Completion](r, first)
		synctest.Wait()
		r.restart()
		time.Sleep(time.Minute)

		second := r.drive(id)
		launched := map[client.ContainerID]bool{}
		for range 2 {
			grant := next[client.Grant](r, second)
			launched[grant.Container] = grant.Launched
		}
		if got, ok := launched[idle]; got || !ok || !launched[running] {
			t.Errorf("it was told of %v", launched)
		}
		if end := next[client.Completion](r, second); end.Container != inHand || end.Ask != "worker" || second.Spent("worker") != 2 {
			t.Errorf("got %+v, with %d spent", end, second.Spent("worker"))
		}
		r.wantQuiet(second, time.Minute)
		_, err := first.Next(r.ctx)
		r.wantError(err, client.ErrReplaced)

		r.must(second.Close())
		r.wantError(second.Release(r.ctx, running), client.ErrClosed)
		if app := r.get(id); app.Tasks.Running != 2 {
			t.Errorf("got %+v", app)
		}
	})
}

func TestADriverThatWasCutOffCannotTakeTheAppBack(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		onRig(t, 0, func(t *testing.T, r *rig) {
			id := r.submit(client.Job{Driven: true})
			var cut atomic.Bool
			gate := grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
				open grpc.Streamer, options ...grpc.CallOption,
			) (grpc.ClientStream, error) {
				if cut.Load() {
					return nil, status.Error(codes.Unavailable, "cut off")
				}
				return open(ctx, desc, conn, method, options...)
			})
			first, err := r.connect("ann", gate).Drive(r.ctx, id)
			r.must(err)
			r.must(first.SetAsks(r.ctx, workers(1)))
			cut.Store(true)
			r.outage(time.Second)
			second := r.drive(id)
			r.must(second.SetAsks(r.ctx, workers(3)))
			if restarts {
				r.restart()
				time.Sleep(time.Minute)
			}

			cut.Store(false)
			r.wantQuiet(second, time.Minute)
			_, err = first.Next(r.ctx)
			r.wantError(err, client.ErrReplaced)
			if total := r.get(id).Groups[0].Total; total != 3 {
				t.Errorf("the total is %d", total)
			}
		})
	}
}

func TestADriverStopsWhenItsAppIsGone(t *testing.T) {
	for name, test := range map[string]struct {
		happen func(*rig, client.AppID)
		want   error
	}{
		"killed while it was away": {func(r *rig, id client.AppID) { r.must(r.heddle.Kill(r.ctx, id, "")) }, client.ErrFinished},
		"wiped":                    {func(r *rig, _ client.AppID) { r.wipe() }, client.ErrNotFound},
		"wiped, and its id reused": {func(r *rig, _ client.AppID) { r.wipe(); r.submit(client.Job{Driven: true}) }, client.ErrNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, 1, func(t *testing.T, r *rig) {
				id := r.submit(client.Job{Driven: true})
				driver, whileAway := r.leashed(id)
				r.must(driver.SetAsks(r.ctx, workers(1)))
				grant := next[client.Grant](r, driver)

				whileAway(func() { test.happen(r, id) })
				if errors.Is(test.want, client.ErrFinished) {
					if end := next[client.Completion](r, driver); end.Container != grant.Container || end.Outcome != client.OutcomeKilled {
						t.Errorf("got %+v", end)
					}
				}
				r.wantError(driver.SetAsks(r.ctx, workers(2)), test.want)
				_, err := driver.Next(r.ctx)
				r.wantError(err, test.want)
			})
		})
	}
}

func (r *rig) wipe() {
	time.Sleep(time.Minute)
	r.options.StateDir = r.t.TempDir()
	r.restart()
}

func TestAMasterRunsAgainUpToItsRetries(t *testing.T) {
	onRig(t, 0, func(t *testing.T, r *rig) {
		r.addNodes(1, nmsim.Faults{TaskFailureRate: 1})
		id := r.submit(client.Job{Master: &client.TaskGroup{Resources: oneCore, Duration: time.Minute, Retries: 2}})
		time.Sleep(time.Minute)
		r.restart()
		app, err := r.heddle.Wait(r.ctx, id)
		r.must(err)
		if runs := r.runs(); runs != 3 || app.State != client.StateFailed || !strings.Contains(app.Message, "master") {
			t.Errorf("after %d runs it is %+v", runs, app)
		}
	})
}

func TestAMasterThatWasGivenUpCannotTakeTheAppBack(t *testing.T) {
	onRig(t, 1, func(t *testing.T, r *rig) {
		t.Setenv("HEDDLE_APP_ID", "")
		_, err := r.heddle.DriveAsMaster(r.ctx)
		r.wantError(err, client.ErrInvalid)

		id := r.submit(client.Job{Master: &client.TaskGroup{Resources: oneCore, Timeout: 5 * time.Minute, Retries: 1}})
		time.Sleep(6 * time.Minute)
		t.Setenv("HEDDLE_APP_ID", string(id))
		t.Setenv("HEDDLE_CONTAINER_ID", "c-1-2")
		second, err := r.heddle.DriveAsMaster(r.ctx)
		r.must(err)
		t.Setenv("HEDDLE_CONTAINER_ID", "c-1-1")
		_, err = r.heddle.DriveAsMaster(r.ctx)
		r.wantError(err, client.ErrReplaced)
		r.must(second.SetAsks(r.ctx, workers(1)))
	})
}
