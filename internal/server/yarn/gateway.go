// Package yarn lets programs that were written for Hadoop YARN run on Heddle. It serves YARN's client,
// application-master and container-management protocols, and makes each YARN application a driven app.
//
// The gateway stores nothing of its own. A token says all that is needed of its holder, an annotation
// holds what YARN knows of an app and Heddle does not, and a master states its asks again when it is
// told that it has not registered. So the next leader can take over at any moment.
package yarn

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/yarn/ipc"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
)

// maxConnections has room for a master and a client of many thousands of apps. Others wait their turn.
const maxConnections = 16 << 10

// The exceptions that YARN's clients tell apart.
const (
	yarnException    ipc.Class = "org.apache.hadoop.yarn.exceptions.YarnException"
	appNotFound      ipc.Class = "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException"
	attemptNotFound  ipc.Class = "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException"
	notRegistered    ipc.Class = "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException"
	invalidHeartbeat ipc.Class = "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException"
	invalidAsk       ipc.Class = "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"
	// A client of the resource manager tries again after the first, and one of a node after the second.
	standby   ipc.Class = "org.apache.hadoop.ipc.StandbyException"
	retriable ipc.Class = "org.apache.hadoop.ipc.RetriableException"
)

// Options are all required.
type Options struct {
	// Authority has the cluster's keys, which the gateway needs even if the server is Insecure.
	Authority *auth.Authority
	Insecure  bool
	// Servers returns those that share the state, this one first.
	Servers func(context.Context) []*hadooppb.Server
	// DashboardURL is the HTTP port's, and ends with a slash.
	DashboardURL string
	Version      string
	Audit        *auditlog.Log
}

// Gateway lasts as long as its server, and answers calls while that leads.
type Gateway struct {
	options Options
	tokens  tokens
	records records
	// term is the latest, or nil.
	term atomic.Pointer[term]
}

// New returns a gateway that does not lead yet.
func New(options Options) *Gateway {
	return &Gateway{options: options, tokens: newTokens(options.Authority, options.Insecure), records: newRecords(options.Authority)}
}

// Serve answers the clients of a port until ctx ends, and closes the listener.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) {
	relay.Accept(ctx, listener, maxConnections, func(conn net.Conn) {
		g.serve(ctx, conn, &client{gateway: g, peer: conn.RemoteAddr().String()})
	})
}

// ServeRelayed answers one client that has dialled a node, and closes the connection.
func (g *Gateway) ServeRelayed(ctx context.Context, conn net.Conn, node string) {
	g.serve(ctx, conn, &client{gateway: g, peer: "node " + node, relayed: true})
}

func (g *Gateway) serve(ctx context.Context, conn net.Conn, c *client) {
	if err := ipc.Serve(ctx, conn, c); err != nil {
		g.options.Audit.RecordRepetitive(c.auditEntry("connect", auditlog.Unauthenticated, err))
	}
}

// client is one connection.
type client struct {
	gateway *Gateway
	peer    string
	relayed bool
	// token is nil until the client has shown that it holds one.
	token *token
}

// Password implements ipc.Authenticator.
func (c *client) Password(identifier []byte) []byte { return c.gateway.tokens.password(identifier) }

// Accept implements ipc.Authenticator.
func (c *client) Accept(identifier []byte) (_ ipc.Handler, err error) {
	c.token, err = parseToken(identifier)
	switch {
	case err != nil:
		return nil, err
	case c.relayed && c.token.GetProtocol() != hadooppb.Protocol_PROTOCOL_CONTAINERS:
		return nil, errors.New("a node serves only the protocol for containers, and this token is for another")
	}
	return c.answer, c.gateway.tokens.check(c.token)
}

// answer runs a call for as long as the term lasts, so that a client that leaves cannot cut one in half.
func (c *client) answer(_ context.Context, request *ipc.Call) (proto.Message, error) {
	response, err := c.dispatch(request)
	exception, isException := errors.AsType[*ipc.Exception](err)
	switch {
	case err == nil:
		return response, nil
	case isException && exception.Class == ipc.InvalidToken:
		c.gateway.options.Audit.RecordRepetitive(c.auditEntry(request.Method, auditlog.Unauthenticated, err))
	case isException && exception.Class == ipc.AccessDenied, isDenial(err):
		c.gateway.options.Audit.RecordRepetitive(c.auditEntry(request.Method, auditlog.Denied, err))
	}
	switch {
	case isException:
		return nil, err
	case isPassing(err) && c.token.GetProtocol() == hadooppb.Protocol_PROTOCOL_CONTAINERS:
		return nil, retriable.Errorf("%v", errNotLeading)
	case isPassing(err):
		return nil, standby.Errorf("%v", errNotLeading)
	}
	return nil, yarnException.Errorf("%v", err)
}

var errNotLeading = errors.New("this Heddle server does not lead now")

// isPassing reports whether a call failed only because the server does not lead.
func isPassing(err error) bool {
	return errors.Is(err, errNotLeading) || errors.Is(err, manager.ErrStopped) || errors.Is(err, context.Canceled)
}

func (c *client) dispatch(request *ipc.Call) (proto.Message, error) {
	name, methods := protocolOf(c.token.GetProtocol())
	if strings.TrimPrefix(request.Protocol, "org.apache.hadoop.yarn.api.") != name {
		return nil, ipc.AccessDenied.Errorf("this token is good only for %s, and not for %.200s, which may not be supported", name, request.Protocol)
	}
	t, err := c.gateway.leading()
	if err != nil {
		return nil, err
	}
	if err := c.gateway.tokens.check(c.token); err != nil {
		return nil, ipc.InvalidToken.Errorf("%v", err)
	}
	method, supported := methods[request.Method]
	if !supported {
		return nil, yarnException.Errorf("%.100s is not supported by Heddle", request.Method)
	}
	return method(&call{t, c}, request.Body)
}

func (c *client) auditEntry(action string, outcome auditlog.Outcome, err error) auditlog.Entry {
	entry := auditlog.Entry{Action: "yarn/" + clip(action, 100), Outcome: outcome, Peer: c.peer}
	if c.token != nil {
		entry.Caller = c.token.credential().Audited()
	}
	if err != nil {
		entry.Error = err.Error()
	}
	return entry
}

// call is a request from a client whose token stands, to a server that leads.
type call struct {
	*term
	*client
}

// charged returns the context for the reads that a user asks for, which count against their allowance.
func (c *call) charged() context.Context { return allowance.For(c.ctx, c.token.credential().Payer()) }

type method func(*call, ipc.Frame) (proto.Message, error)

// protocolOf returns a protocol's name, and those of its methods that are supported.
func protocolOf(protocol hadooppb.Protocol) (string, map[string]method) {
	switch protocol {
	case hadooppb.Protocol_PROTOCOL_CLIENT:
		return "ApplicationClientProtocolPB", map[string]method{
			"getNewApplication":    unexpired(decoding((*call).newApp)),
			"submitApplication":    unexpired(decoding((*call).submit)),
			"getApplications":      unexpired(decoding((*call).listApps)),
			"getClusterNodes":      unexpired(decoding((*call).listNodes)),
			"getClusterMetrics":    unexpired(decoding((*call).countNodes)),
			"getQueueInfo":         unexpired(decoding((*call).describeQueue)),
			"getApplicationReport": decoding((*call).describeApp),
			"forceKillApplication": decoding((*call).kill),
		}
	case hadooppb.Protocol_PROTOCOL_MASTER:
		return "ApplicationMasterProtocolPB", map[string]method{
			"registerApplicationMaster": decoding((*call).register),
			"allocate":                  decoding((*call).allocate),
			"finishApplicationMaster":   decoding((*call).finish),
		}
	default:
		return "ContainerManagementProtocolPB", map[string]method{
			"startContainers":      decoding((*call).startContainers),
			"stopContainers":       decoding((*call).stopContainers),
			"getContainerStatuses": decoding((*call).describeContainers),
		}
	}
}

func decoding[Body any, Request interface {
	*Body
	proto.Message
}, Response proto.Message](answer func(*call, Request) (Response, error),
) method {
	return func(c *call, body ipc.Frame) (proto.Message, error) {
		request := Request(new(Body))
		if err := body.Next(request); err != nil {
			return nil, err
		}
		return answer(c, request)
	}
}

func unexpired(next method) method {
	return func(c *call, body ipc.Frame) (proto.Message, error) {
		if err := c.token.checkExpiry(); err != nil {
			return nil, err
		}
		return next(c, body)
	}
}

// clip makes a client's text UTF-8, which Hadoop's messages need not be, and cuts it to a length.
func clip(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}
