// Package retry repeats calls to a manager through outages and throttling.
package retry

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	// DefaultTimeout is how long a command tries again a manager that has stopped answering. It covers
	// a failover, or a restart with a large state.
	DefaultTimeout = 2 * time.Minute
	// Interval is the wait between attempts in an outage.
	Interval = 250 * time.Millisecond

	attemptTimeout = 15 * time.Second
	minThrottle    = time.Millisecond
)

// Unanswered reports whether a call ended with no word from the manager, so that it may or may
// not have taken effect.
func Unanswered(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled
}

// Policy says how long to keep trying. A manager that asks for a slower pace has answered, and is
// obeyed for as long as it asks.
type Policy struct {
	// Timeout is the longest outage to sit through.
	Timeout time.Duration
	// OnOutage and OnThrottle are called before each wait of their kind. They may be nil.
	OnOutage, OnThrottle func(cause error)
}

// Call makes a call that is safe to repeat, until the manager answers it.
func Call[Request, Reply any](ctx context.Context, policy Policy,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (Reply, error) {
	for heard := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		reply, err := method(attempt, request)
		cancel()
		delay, throttled := protocol.Throttled(err)
		switch {
		case throttled:
			tell(policy.OnThrottle, err)
			// Callers that share a limit are told the same time, and should not all return at it.
			delay = max(delay, minThrottle)
			if !sleep.For(ctx, delay+rand.N(delay/4)) {
				return reply, status.FromContextError(ctx.Err()).Err()
			}
			heard = time.Now()
		case !Unanswered(err) || ctx.Err() != nil || time.Since(heard) >= policy.Timeout:
			return reply, err
		default:
			tell(policy.OnOutage, err)
			if !sleep.For(ctx, Interval) {
				return reply, err
			}
		}
	}
}

func tell(listener func(error), cause error) {
	if listener != nil {
		listener(cause)
	}
}
