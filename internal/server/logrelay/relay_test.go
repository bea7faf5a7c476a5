package logrelay

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/logs"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// answer sends a text one byte at a time, and breaks after two bytes of it.
type answer struct {
	ctx          context.Context
	node, text   string
	offset, sent int64
	// finished is nil unless the read follows.
	finished chan struct{}
}

func (a *answer) Send(*heddlev1.SendLogsResponse) error {
	if a.finished != nil {
		close(a.finished)
	}
	return nil
}

func (a *answer) Recv() (*heddlev1.SendLogsRequest, error) {
	switch {
	case a.sent == 2:
		return nil, status.Error(codes.Canceled, "broken")
	case a.offset < int64(len(a.text)):
		chunk := &heddlev1.LogChunk{Offset: a.offset, Data: []byte{a.text[a.offset]}}
		a.offset, a.sent = a.offset+1, a.sent+1
		entry := &heddlev1.LogEntry{ContainerId: a.node, Content: &heddlev1.LogEntry_Chunk{Chunk: chunk}}
		return &heddlev1.SendLogsRequest{Event: &heddlev1.SendLogsRequest_Entry{Entry: entry}}, nil
	case a.finished == nil:
		return nil, io.EOF
	}
	select {
	case <-a.finished:
		return nil, io.EOF
	case <-a.ctx.Done():
		return nil, a.ctx.Err()
	}
}

// serve has a node with one task answer reads, from some time on.
func serve(t *testing.T, relay *Relay, after time.Duration, node model.NodeID, text string) {
	time.AfterFunc(after, func() {
		_ = relay.Listen(t.Context(), node, func(read *heddlev1.WatchLogReadsResponse) error {
			ctx, cancel := context.WithCancel(t.Context())
			a := &answer{ctx: ctx, node: string(node), text: text, offset: logs.NewPositions(read.GetRequest().GetPositions())[string(node)].GetStdoutOffset()}
			if read.GetRequest().GetFollow() {
				a.finished = make(chan struct{})
			}
			if err := relay.Deliver(ctx, "another", read.GetReadId(), a); status.Code(err) != codes.NotFound {
				t.Errorf("another node's answer got %v", err)
			}
			go func() {
				defer cancel()
				_ = relay.Deliver(ctx, node, read.GetReadId(), a)
			}()
			return nil
		})
	})
}

// readAll returns what a reader gets of an app that has each of these states for an hour.
func readAll(ctx context.Context, relay *Relay, follow bool, states ...Sources) string {
	var got strings.Builder
	began := time.Now()
	err := relay.Read(ctx, &heddlev1.ReadLogsRequest{Follow: follow}, func(ctx context.Context) iter.Seq2[Sources, error] {
		return func(yield func(Sources, error) bool) {
			for i := 0; yield(states[i], ctx.Err()); i++ {
				select {
				case <-time.After(time.Hour):
				case <-ctx.Done():
				}
			}
		}
	}, func(step *heddlev1.ReadLogsResponse) error {
		if got.Write(step.GetEntry().GetChunk().GetData()); step.GetProblem() != "" {
			fmt.Fprintf(&got, "(no %s)", step.GetNode())
		}
		return nil
	})
	return fmt.Sprint(got.String(), " ", err, " ", time.Since(began).Round(5*time.Second))
}

func on(nodes ...model.NodeID) Sources { return Sources{Nodes: nodes} }

func TestRead(t *testing.T) {
	finished := Sources{Nodes: []model.NodeID{"gone", "late", "n1", "n2"}, Finished: true}
	for name, c := range map[string]struct {
		follow bool
		states []Sources
		want   string
	}{
		"nothing has run":              {false, []Sources{on()}, " <nil> 0s"},
		"broken answers are resumed":   {false, []Sources{on("n1", "n2")}, "firstsecond <nil> 0s"},
		"a returning node is awaited":  {false, []Sources{on("restarting")}, "back <nil> 5s"},
		"absent nodes share a timeout": {false, []Sources{finished}, "(no gone)(no late)firstsecond <nil> 10s"},
		"a follower waits while the app runs": {
			true, []Sources{on("n1"), on("gone", "late", "n1"), on("gone", "late", "n1", "n2"), finished}, "firstlatesecond(no gone) <nil> 3h0m0s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var relay Relay
				serve(t, &relay, 0, "n1", "first")
				serve(t, &relay, 0, "n2", "second")
				serve(t, &relay, 4*time.Second, "restarting", "back")
				serve(t, &relay, 90*time.Minute, "late", "late")
				if got := readAll(t.Context(), &relay, c.follow, c.states...); got != c.want {
					t.Errorf("%q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestReaderWhoLeavesLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var relay Relay
		serve(t, &relay, 0, "n1", "first")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		got := readAll(ctx, &relay, true, on("gone", "n1"), on())
		if synctest.Wait(); got != "first context deadline exceeded 1m0s" || len(relay.reads.byID) > 0 {
			t.Errorf("%q, with %d calls open", got, len(relay.reads.byID))
		}
	})
}
