package client

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"os"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Options say which cluster to reach, and as whom. The zero value reaches a manager on this
// machine, as its admin.
type Options struct {
	// Server is the manager's HOST:PORT, or those of all its servers, separated by commas. It
	// defaults to the servers that the credential names.
	Server string
	// Credentials is the path of a file from "heddle creds". It defaults to the admin credential of
	// a server that this account runs.
	Credentials string

	// Insecure turns off TLS and authentication, for a manager that has done the same. User and
	// Groups then name the caller. User defaults to the account that runs this process.
	Insecure bool
	User     string
	Groups   []string

	// Logger is told of outages, and of the manager's warnings about asks. It defaults to
	// [slog.Default].
	Logger *slog.Logger
}

// OptionsFromEnv reads HEDDLE_SERVER, HEDDLE_CREDENTIALS, HEDDLE_INSECURE and HEDDLE_USER. In an
// app's master, Heddle has set them.
func OptionsFromEnv() (Options, error) {
	insecure, err := dial.InsecureFromEnv()
	if err != nil {
		return Options{}, invalid(err.Error())
	}
	options := Options{Server: os.Getenv("HEDDLE_SERVER"), Credentials: os.Getenv("HEDDLE_CREDENTIALS"), Insecure: insecure}
	if insecure {
		options.User = os.Getenv("HEDDLE_USER")
	}
	return options, nil
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	conn   *dial.Conn
	apps   heddlev1.ApplicationServiceClient
	logger *slog.Logger
	// open ends when the client is closed.
	open  context.Context
	close context.CancelCauseFunc
}

// New returns a client. It checks the options, and does not wait for the manager to answer.
func New(options Options) (*Client, error) { return newClient(options) }

func newClient(options Options, extra ...grpc.DialOption) (*Client, error) {
	conn, err := dial.New(dial.Options{
		Server: options.Server, Credentials: options.Credentials, Insecure: options.Insecure,
		User: options.User, Groups: slices.Clone(options.Groups),
	}, extra...)
	if err != nil {
		return nil, &Error{Message: err.Error(), kind: ErrInvalid, cause: err}
	}
	c := &Client{conn: conn, apps: heddlev1.NewApplicationServiceClient(conn), logger: cmp.Or(options.Logger, slog.Default())}
	c.open, c.close = context.WithCancelCause(context.Background())
	return c, nil
}

// Close ends the client's calls and drivers with [ErrClosed]. Their apps go on.
func (c *Client) Close() error {
	if c.open.Err() != nil {
		return nil
	}
	c.close(ErrClosed)
	return c.conn.Close()
}

// do runs work for as long as ctx and the client last, and converts its error.
func (c *Client) do(ctx context.Context, work func(context.Context, *outage) error) error {
	if err := cmp.Or(context.Cause(c.open), ctx.Err()); err != nil {
		return err
	}
	// A deadline would travel with a call. The manager could then end the call just before this
	// process saw the deadline pass, which would look like an outage.
	attempts, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	defer context.AfterFunc(c.open, cancel)()

	away := &outage{logger: c.logger}
	err := work(attempts, away)
	switch {
	case err == nil:
		return nil
	case c.open.Err() != nil:
		return ErrClosed
	case retry.Unanswered(err) && ctx.Err() != nil:
		return gaveUp(ctx.Err(), away.cause)
	default:
		return refusal(err)
	}
}

// call makes a call that is safe to repeat.
func call[Request, Reply any](ctx context.Context, c *Client,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	err = c.do(ctx, func(ctx context.Context, away *outage) (err error) {
		reply, err = retry.Call(ctx, away.policy(), method, request)
		return err
	})
	return reply, err
}

// outage logs once that the manager is away, and remembers why.
type outage struct {
	logger *slog.Logger
	// cause is nil while the manager answers.
	cause error
}

// policy never gives up.
func (o *outage) policy() retry.Policy {
	return retry.Policy{Timeout: math.MaxInt64, OnOutage: o.note, OnThrottle: func(error) { o.end() }}
}

func (o *outage) note(cause error) {
	if o.cause == nil {
		o.logger.Warn("waiting for Heddle's manager", "cause", status.Convert(cause).Message())
	}
	o.cause = cause
}

func (o *outage) end() { o.cause = nil }
