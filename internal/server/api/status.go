package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxDetailBytes keeps a status within the 8 KiB of headers that many clients accept.
const maxDetailBytes = 4 << 10

// statusOf gives an error its gRPC status.
func statusOf(err error) error {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		return wire.Status(refusal).Err()
	}
	if refused, ok := errors.AsType[*reload.RefusedError](err); ok {
		return refusedConfig(refused.Refusal)
	}
	if throttled, ok := errors.AsType[*manager.ThrottledError](err); ok {
		return tryLater(throttled, throttled.Retry)
	}
	if exceeded, ok := errors.AsType[*allowance.ExceededError](err); ok {
		return tryLater(exceeded, exceeded.Retry)
	}
	if _, ok := status.FromError(err); ok {
		return err
	}
	code := codes.Internal
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	case errors.Is(err, manager.ErrStopped):
		code = codes.Unavailable
	case errors.Is(err, manager.ErrKeyReused), errors.Is(err, manager.ErrReplaced):
		code = codes.AlreadyExists
	case errors.Is(err, manager.ErrTooSlow):
		code = codes.ResourceExhausted
	case errors.Is(err, manager.ErrSuperseded), errors.Is(err, manager.ErrSilent):
		code = codes.Aborted
	}
	return status.Error(code, err.Error())
}

// tryLater has the detail that tells a limit on the rate from one that waiting will not lift.
func tryLater(throttled error, delay time.Duration) error {
	plain := status.New(codes.ResourceExhausted, throttled.Error())
	detailed, err := plain.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

func refusedConfig(refusal *heddlev1.ConfigRefusal) error {
	all := refusal.GetProblems()
	brief := &heddlev1.ConfigRefusal{RefuseTime: refusal.GetRefuseTime(), Source: refusal.GetSource()}
	for i, problem := range all {
		if i > 0 && proto.Size(brief)+proto.Size(problem) > maxDetailBytes {
			brief.Problems = append(brief.Problems, &heddlev1.ConfigProblem{
				Message: fmt.Sprintf("and %d more", len(all)-i),
				Remedy:  `the server's log and "heddle config check" list them all`,
			})
			break
		}
		brief.Problems = append(brief.Problems, problem)
	}
	message := "the queue file was refused: " + wire.ReadProblems(all[:1]).Error()
	if len(all) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(all)-1)
	}
	plain := status.New(codes.FailedPrecondition, protocol.Clip(message))
	detailed, err := plain.WithDetails(brief)
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}
