package logs

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Sink takes what is read. An error ends the reading.
type Sink interface {
	// Entry takes a task's next entry, and the number of bytes that its node dropped before it.
	Entry(node string, entry *heddlev1.LogEntry, dropped int64) error
	// Problem takes the reason why some of a node's part is missing.
	Problem(node, problem string)
}

// Read passes on each of an app's entries once, however often the connection breaks. It sits
// through outages as the policy says.
func Read(ctx context.Context, apps heddlev1.ApplicationServiceClient, policy retry.Policy, request *heddlev1.ReadLogsRequest, sink Sink) error {
	r := reader{apps: apps, request: proto.CloneOf(request), sink: sink, positions: NewPositions(request.GetPositions())}
	for heard := time.Now(); ; {
		accepted, err := r.stream(ctx)
		if accepted {
			heard = time.Now()
		}
		outage := retry.Unanswered(err)
		delay, throttled := protocol.Throttled(err)
		if !outage && !throttled || ctx.Err() != nil || time.Since(heard) >= policy.Timeout {
			return err
		}
		if outage && policy.OnOutage != nil {
			policy.OnOutage(err)
		}
		if !sleep.For(ctx, max(delay, retry.Interval)) {
			return ctx.Err()
		}
	}
}

type reader struct {
	apps      heddlev1.ApplicationServiceClient
	request   *heddlev1.ReadLogsRequest
	sink      Sink
	positions Positions
}

func (r *reader) stream(ctx context.Context) (accepted bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.request.Positions = r.positions.List()
	stream, err := r.apps.ReadLogs(ctx, r.request)
	for err == nil {
		var step *heddlev1.ReadLogsResponse
		step, err = stream.Recv()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		accepted = accepted || err == nil
		if entry := step.GetEntry(); entry != nil {
			err = r.sink.Entry(step.GetNode(), entry, r.positions.Advance(step.GetNode(), entry))
		} else if step.GetProblem() != "" {
			r.sink.Problem(step.GetNode(), step.GetProblem())
		}
	}
	return accepted, err
}
