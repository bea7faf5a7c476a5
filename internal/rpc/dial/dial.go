// Package dial connects clients and nodes to a manager, and says who is calling. A connection follows
// the server that leads: one of those that it was given, or one of their cluster that they name.
package dial

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
)

// leaderWait is how long a call waits for some server to lead. It covers a failover.
const leaderWait = 8 * time.Second

// Options say which manager to reach, and as whom.
type Options struct {
	// Server is HOST or HOST:PORT, or several separated by commas. Empty means those that the
	// credential names, or else DefaultServer.
	Server string
	// Credentials is the path of a credential file, or of a state directory. Empty means the admin
	// credential in the default state directory.
	Credentials string
	// Source, if set, is used in place of Credentials.
	Source *credfile.Source
	// Insecure turns off TLS and authentication. The manager then believes User and Groups.
	Insecure bool
	// User defaults to the account that runs this process.
	User   string
	Groups []string
	// Direct keeps calls to the servers that are given, even if they name another as the leader.
	Direct bool
}

// Conn is a connection to a cluster's manager. Calls and streams that a change of leader
// interrupts end with UNAVAILABLE.
type Conn struct {
	// links lead to the servers that were given.
	links []*link
	// options are resolved.
	options Options
	extra   []grpc.DialOption
	// retries says to repeat a call that went unanswered, where that is safe.
	retries bool
	// answered says that some call has succeeded.
	answered atomic.Bool

	mu     sync.Mutex
	route  route
	closed bool
}

// route is the way to the manager: a link to its one server, or a follower of several.
type route interface {
	grpc.ClientConnInterface
	Close() error
	// reach waits until calls can be sent.
	reach(ctx context.Context) error
	// explain says who was tried, given the error of a call that went unanswered.
	explain(err error) error
}

// New returns a connection that is made again whenever it breaks. It suits a daemon, which may
// start before its manager does.
func New(options Options, extra ...grpc.DialOption) (*Conn, error) {
	options, err := Resolve(options)
	if err != nil {
		return nil, err
	}
	addresses, err := Addresses(options.Server)
	if err != nil {
		return nil, err
	}
	links := make([]*link, len(addresses))
	for i, address := range addresses {
		links[i], err = newLink(address, newSecurity(options), extra)
		if err != nil {
			for _, made := range links[:i] {
				_ = made.Close() // It carried nothing.
			}
			return nil, err
		}
	}
	c := &Conn{route: links[0], links: links, options: options, extra: extra}
	if len(links) > 1 {
		c.route = c.follow()
	}
	return c, nil
}

// Close ends the connection and its calls.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.route.Close()
}

func (c *Conn) currentRoute() route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.route
}

// Connect is New for a command that someone waits on. It says at once if no server is there.
// While one is loading its state or taking over, it and its calls wait for a few seconds.
func Connect(ctx context.Context, options Options, extra ...grpc.DialOption) (*Conn, error) {
	conn, err := New(options, extra...)
	if err != nil {
		return nil, err
	}
	if err := conn.route.reach(ctx); err != nil {
		_ = conn.Close() // It carried nothing.
		return nil, err
	}
	conn.retries = true
	return conn, nil
}
