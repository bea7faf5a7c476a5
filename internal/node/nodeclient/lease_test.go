package nodeclient

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// recordedLeases counts seconds from 1, and notes grants among the runner's calls.
type recordedLeases struct {
	*bench
	began time.Time
}

func (recordedLeases) Directory() string    { return "d" }
func (recordedLeases) NoteServers([]string) {}
func (r recordedLeases) Now() Stamp         { return 1 + Stamp(time.Since(r.began)/time.Second) }

func (r recordedLeases) Granted(from Stamp, length time.Duration) {
	r.guard.Lock()
	defer r.guard.Unlock()
	r.calls = append(r.calls, fmt.Sprint("lease from ", from, " for ", length))
}

func withLeases(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{links: make(chan *link), ended: make(chan error, 1), started: map[string]*Container{}}
		b.Node = New(b, Options{Runner: b, Leaseholder: recordedLeases{b, time.Now()}})
		go func() { b.ended <- b.Run(t.Context()) }()
		test(t, b)
	})
}

func lease(stamp uint64) *heddlev1.NodeCommand {
	return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Lease{Lease: &heddlev1.Lease{Stamp: stamp, Duration: durationpb.New(time.Minute)}}}
}

func TestALeaseCountsFromWhenItWasAskedFor(t *testing.T) {
	withLeases(t, func(t *testing.T, b *bench) {
		l := <-b.links
		register := (<-l.requests).GetRegister()
		answer := registered(1)
		answer.GetRegistered().LeaseFollows = true
		l.command(answer)
		wantEqual(t, &heddlev1.Heartbeat{}, l.heartbeat()) // To ask would say that it has the first.
		l.command(lease(register.GetLeaseStamp()))

		stamp := l.heartbeat().GetLeaseStamp()
		time.Sleep(5 * time.Second)
		l.command(lease(stamp))
		b.wantCalls(t, "lease from 1 for 1m0s", "lease from 15 for 1m0s")
	})
}

func TestAManagerThatGivesNoLeasesPausesNothing(t *testing.T) {
	withLeases(t, func(t *testing.T, b *bench) {
		b.accept(1, launch("a"))
		b.wantCalls(t, "lease from 1 for 0s", "start a")
	})
}
