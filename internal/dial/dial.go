// Package dial connects clients and nodes to a manager, and says who is calling.
package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/heddle-sched/heddle/config"
)

const (
	defaultPort = "8032"
	// DefaultServer is where a manager listens unless it is told otherwise.
	DefaultServer = "127.0.0.1:" + defaultPort

	connectTimeout = 5 * time.Second
	// The books of ten thousand queues come in one reply, which is past gRPC's default of 4 MiB.
	maxReplyBytes = 256 << 20
)

// ErrNoTLS refuses a connection that was not asked to be insecure.
var ErrNoTLS = errors.New("this build has no TLS or authentication: " +
	"pass --insecure, or set HEDDLE_INSECURE=1, to connect without them")

// Options say which manager to reach, and as whom.
type Options struct {
	// Server is HOST or HOST:PORT. Empty means DefaultServer.
	Server string
	// Insecure turns off TLS and authentication. The manager then believes User and Groups.
	Insecure bool
	// User defaults to the account that runs this process.
	User   config.User
	Groups []config.Group
}

// New returns a connection that is made on first use and made again whenever it breaks. It suits
// a daemon, which may start before its manager does.
func New(options Options, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	if !options.Insecure {
		return nil, ErrNoTLS
	}
	address, err := Address(options.Server)
	if err != nil {
		return nil, err
	}
	who := caller{user: options.User, groups: options.Groups}
	if who.user == "" {
		who.user = ProcessUser()
	}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, 500*time.Millisecond
	return grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 2 * connectTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithNoProxy(),
		grpc.WithChainUnaryInterceptor(who.unary),
		grpc.WithChainStreamInterceptor(who.stream),
	}, extra...)...)
}

// Connect is New for a command that someone waits on: it returns once the manager has answered,
// or says at the first failure why it cannot be reached.
func Connect(ctx context.Context, options Options, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	// gRPC reports a failure to connect only as nested text, so keep the error itself.
	var dialError atomic.Pointer[error]
	dialer := grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			dialError.Store(&err)
		}
		return conn, err
	})
	conn, err := New(options, append([]grpc.DialOption{dialer}, extra...)...)
	if err != nil {
		return nil, err
	}
	state := settle(ctx, conn)
	if state == connectivity.Ready {
		return conn, nil
	}
	_ = conn.Close() // It carried nothing.

	unreachable := &UnreachableError{Address: strings.TrimPrefix(conn.Target(), "passthrough:///")}
	switch cause := dialError.Load(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case cause != nil:
		unreachable.Cause = plainCause(*cause)
	case state == connectivity.TransientFailure:
		unreachable.Cause = "what listens there does not speak gRPC"
	default:
		unreachable.Cause = "no answer in " + connectTimeout.String()
	}
	return nil, unreachable
}

// settle waits until the first attempt to connect has succeeded, failed or taken too long.
func settle(ctx context.Context, conn *grpc.ClientConn) connectivity.State {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for {
		conn.Connect()
		state := conn.GetState()
		if state == connectivity.Ready || state == connectivity.TransientFailure || !conn.WaitForStateChange(ctx, state) {
			return state
		}
	}
}

// UnreachableError says that no manager answered at an address.
type UnreachableError struct {
	Address, Cause string
}

func (e *UnreachableError) Error() string {
	return "cannot reach a manager at " + e.Address + ": " + e.Cause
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

// Address checks the name of a server, and fills in what it leaves out.
func Address(server string) (string, error) {
	server = strings.TrimSpace(server)
	if server == "" {
		return DefaultServer, nil
	}
	host, port, err := net.SplitHostPort(server)
	if bare := strings.Trim(server, "[]"); err != nil && (!strings.Contains(bare, ":") || net.ParseIP(bare) != nil) {
		host, port = bare, defaultPort
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || strings.ContainsAny(host, "/, ") {
		return "", fmt.Errorf("%q is not a server's address: write HOST:PORT, as in %s", server, DefaultServer)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}
