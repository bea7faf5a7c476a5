package dial

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// leaderConn is the link to one server, for as long as calls go to it. Its end cuts short those that are still
// open, which a server that is frozen would never do.
type leaderConn struct {
	*link
	ended context.Context
	end   context.CancelCauseFunc
}

func newLeaderConn(l *link) *leaderConn {
	r := &leaderConn{link: l}
	r.ended, r.end = context.WithCancelCause(context.Background())
	return r
}

// bind returns a context for one call, which ends with the leaderConn.
func (r *leaderConn) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unbind := context.AfterFunc(r.ended, cancel)
	context.AfterFunc(ctx, func() { unbind() })
	return ctx, cancel
}

// mapError gives a call that the leaderConn's end cancelled the status that makes its caller try again.
func (r *leaderConn) mapError(caller context.Context, err error) error {
	if status.Code(err) == codes.Canceled && caller.Err() == nil && r.ended.Err() != nil {
		return context.Cause(r.ended)
	}
	return err
}

func (f *follower) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	r, err := f.await(ctx)
	if err != nil {
		return err
	}
	bound, release := r.bind(ctx)
	defer release()
	return r.mapError(ctx, r.Invoke(bound, method, request, reply, options...))
}

func (f *follower) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	r, err := f.await(ctx)
	if err != nil {
		return nil, err
	}
	bound, release := r.bind(ctx)
	stream, err := r.NewStream(bound, desc, method, options...)
	if err != nil {
		release()
		return nil, r.mapError(ctx, err)
	}
	return &boundStream{ClientStream: stream, conn: r, caller: ctx, release: release}, nil
}

// boundStream is a stream that ends with a leaderConn. As on any stream, a send then gives io.EOF and
// a receive gives the cause.
type boundStream struct {
	grpc.ClientStream
	conn    *leaderConn
	caller  context.Context
	release context.CancelFunc
}

func (s *boundStream) SendMsg(message any) error {
	return s.conn.mapError(s.caller, s.ClientStream.SendMsg(message))
}

func (s *boundStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if err != nil {
		s.release()
	}
	return s.conn.mapError(s.caller, err)
}
