package dial

import (
	"context"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// redirect reports whether a call's error shows that the one server it went to is a standby. A lone
// server is not watched until then, which saves each command a round trip.
func (c *Conn) redirect(from route, err error) bool {
	if _, lone := from.(*link); !lone || err == nil || c.options.Direct || !protocol.NamesLeader(err) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.route == from && !c.closed {
		c.route = c.follow()
	}
	return true
}

func (c *Conn) invokeOnLeader(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	first := c.currentRoute()
	err := first.Invoke(ctx, method, request, reply, options...)
	if c.redirect(first, err) {
		err = c.currentRoute().Invoke(ctx, method, request, reply, options...)
	}
	if err == nil {
		c.answered.Store(true)
	}
	return err
}

// NewStream opens a stream. If a standby ends it with UNAVAILABLE, the next goes to the leader.
func (c *Conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if _, lone := c.currentRoute().(*link); lone && c.retries && !c.answered.Load() {
		// A command may open only one stream, so find the leader first. The stream meets any error again.
		_ = c.invokeOnLeader(ctx, heddlev1.AdminService_GetServerInfo_FullMethodName, &heddlev1.GetServerInfoRequest{}, &heddlev1.GetServerInfoResponse{})
	}
	r := c.currentRoute()
	stream, err := r.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return &redirectingStream{ClientStream: stream, conn: c, route: r}, nil
}

type redirectingStream struct {
	grpc.ClientStream
	conn  *Conn
	route route
}

func (s *redirectingStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	s.conn.redirect(s.route, err)
	return err
}
