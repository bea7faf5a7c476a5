package dial

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

const (
	connectTimeout = 5 * time.Second
	// However long a server has been away, its return is noticed within about maxRedial.
	firstRedial, maxRedial = 100 * time.Millisecond, 500 * time.Millisecond
	// A stream that only listens would otherwise never learn that the server's machine has gone.
	pingAfter, pingTimeout = 20 * time.Second, 20 * time.Second
	// The metrics of ten thousand queues come in one reply, which is past gRPC's default of 4 MiB.
	maxReplyBytes = 256 << 20
)

// link is a connection to one server.
type link struct {
	*grpc.ClientConn
	address  string
	security security
	// dialError is from the latest attempt to connect, which gRPC reports only as nested text.
	dialError atomic.Pointer[error]
}

func newLink(address string, security security, extra []grpc.DialOption) (l *link, err error) {
	l = &link{address: address, security: security}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = firstRedial, maxRedial
	l.ClientConn, err = grpc.NewClient("passthrough:///"+address, slices.Concat([]grpc.DialOption{
		grpc.WithContextDialer(l.dial),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 2 * connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithNoProxy(),
	}, security.dialOptions, extra)...)
	return l, err
}

func (l *link) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	l.dialError.Store(&err)
	return conn, err
}

// reach waits until the first attempt to connect has succeeded, failed or taken too long.
func (l *link) reach(ctx context.Context) error {
	attempt, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for {
		l.Connect()
		switch state := l.GetState(); {
		case state == connectivity.Ready:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case state == connectivity.TransientFailure:
			return l.explain(errors.New("it hung up"))
		case attempt.Err() != nil:
			return &UnreachableError{Attempts: []Attempt{{Address: l.address, Cause: "no answer in " + connectTimeout.String()}}}
		default:
			l.WaitForStateChange(attempt, state)
		}
	}
}

func (l *link) explain(err error) error {
	return &UnreachableError{Attempts: []Attempt{l.attempt(err)}}
}

// attempt puts a failure on this link in plain words.
func (l *link) attempt(err error) Attempt {
	attempt := Attempt{Address: l.address, Cause: status.Convert(err).Message()}
	switch state, dialError := l.GetState(), l.dialError.Load(); {
	case state != connectivity.TransientFailure:
		attempt.Answered = state == connectivity.Ready
	case dialError != nil && *dialError != nil:
		attempt.Cause = plainCause(*dialError)
	case dialError != nil:
		attempt.Cause, attempt.Answered = l.security.explain(), true
	}
	return attempt
}

func plainCause(err error) string {
	if syscallError, ok := errors.AsType[*os.SyscallError](err); ok {
		return syscallError.Err.Error()
	}
	if dnsError, ok := errors.AsType[*net.DNSError](err); ok {
		return dnsError.Err
	}
	return err.Error()
}

// UnreachableError says that no manager took a call. Its gRPC status is UNAVAILABLE.
type UnreachableError struct {
	Attempts []Attempt
}

// Attempt is what came of trying one address.
type Attempt struct {
	Address, Cause string
	// Answered means that a server is there, though it did not take the call.
	Answered bool
	// Passing means that it is one of several, which have yet to elect a leader.
	Passing bool
}

func (e *UnreachableError) Error() string {
	tried := make([]string, len(e.Attempts))
	for i, attempt := range e.Attempts {
		tried[i] = attempt.Address + ": " + attempt.Cause
	}
	return "cannot reach a manager at " + strings.Join(tried, "; or at ")
}

// Answered reports whether there is a server at any of the addresses.
func (e *UnreachableError) Answered() bool {
	return slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Answered })
}

// Passing reports whether a failover may be under way, so that it is worth trying again.
func (e *UnreachableError) Passing() bool {
	return slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Passing })
}

// GRPCStatus lets callers treat the error as they would any other outage.
func (e *UnreachableError) GRPCStatus() *status.Status {
	return status.New(codes.Unavailable, e.Error())
}
