package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// gate applies the access table to every call, and keeps the audit log.
type gate struct {
	*Options
	rules map[string]rule
	// peerOf returns the address that a call came from.
	peerOf func(context.Context) string
}

// call is one RPC on its way through the gate.
type call struct {
	*gate
	method string
	rule   rule
	peer   string
	// who is nil for a stranger. With --insecure it holds only what the caller claims.
	who *auth.Credential

	// term is the one that the call was let into, if any.
	term *Term

	request any
	// owner is set if the call is an admin action on another user's app.
	owner config.User
	// recorded is set once the call has been seen to succeed.
	recorded atomic.Bool
}

// admit says who is calling, and refuses them if the method is not for their kind.
func (c *call) admit(ctx context.Context) (_ context.Context, err error) {
	if c.rule.admits.has(strangers) {
		return ctx, nil
	}
	// The term comes first, so that the credential is checked against that term's revocations.
	inTerm, unavailable := c.LeaderState.enter(ctx, c.method)
	c.who, err = c.identify(ctx)
	if err != nil {
		return nil, err
	}
	if unavailable != nil {
		return nil, unavailable
	}
	c.term = termOf(inTerm)
	if err := checkMasterLives(inTerm, c.who); err != nil {
		return nil, err
	}
	switch name := path.Base(c.method); {
	case c.rule.admits == 0:
		return nil, denied("%s has no access rule, so nobody may call it", name)
	case !c.rule.admits.has(c.audiences()):
		return nil, denied("%s may not call %s: the credential must be %s", c.who.Identity, name, c.rule.admits)
	}
	return context.WithValue(allowance.For(inTerm, c.who.Payer()), callerKey{}, c.who), nil
}

// audiences returns those that the caller belongs to.
func (c *call) audiences() audience {
	switch {
	case c.who.ClusterAdmin:
		return ^audience(0)
	case c.Authority == nil:
		return users | ownNode | anyNode
	case c.who.Kind == auth.User:
		return users
	case c.who.Kind == auth.ReadOnly:
		return readers
	case c.who.Kind == auth.Node:
		return ownNode | anyNode
	case c.who.Kind == auth.App:
		return ownMaster | anyMaster
	}
	return 0
}

// checkMasterLives ends a master's credential with its app. A standby cannot tell, and says only who leads.
func checkMasterLives(ctx context.Context, who *auth.Credential) error {
	if who.Kind != auth.App || termOf(ctx) == nil {
		return nil
	}
	app, err := managerOf(ctx).Owner(ctx, who.App)
	if _, forgotten := errors.AsType[*model.Refusal](err); err != nil && !forgotten {
		return err
	}
	// After a restore from a backup, the id may be that of someone else's app.
	if err != nil || app.Finished || string(app.User) != who.Name {
		return status.Errorf(codes.Unauthenticated, "this is the credential of %s, and that app has ended", who.Identity)
	}
	return nil
}

// inspect keeps nodes and masters to their own names, and notes whose app is acted on.
func (c *call) inspect(ctx context.Context, request any) error {
	if c.who == nil {
		return nil
	}
	c.request = request
	// A malformed id is no app's, and the handler has the words for it.
	id, _ := model.ParseAppID(appNamed(request))
	switch node := nodeNamed(request); {
	case c.who.Kind == auth.Node && !c.rule.admits.has(anyNode) && !c.who.SpeaksFor(model.NodeID(node)):
		return denied("the credential of %s does not speak for node %.253q", c.who.Identity, node)
	case c.who.Kind == auth.App && !c.rule.admits.has(anyMaster) && id != c.who.App:
		return denied("%s may act only on its own app", c.who.Identity)
	case c.who.Kind == auth.User && c.rule.audit == onOthersApps && id != 0:
		app, err := managerOf(ctx).Owner(ctx, id)
		if err != nil {
			return err
		}
		if string(app.User) != c.who.Name {
			c.owner = app.User
		}
	}
	return nil
}

func denied(format string, args ...any) error {
	return &model.Refusal{Code: model.Denied, Message: fmt.Sprintf(format, args...)}
}

// guardedStream passes messages only for as long as the caller's credential lasts.
type guardedStream struct {
	grpc.ServerStream
	ctx  context.Context
	call *call
	// The first message each way is where the stream is checked, and where it is seen to succeed.
	received, sent bool
}

// guard runs a stream's handler, whose context ends when the credential does.
func (c *call) guard(ctx context.Context, stream grpc.ServerStream, handle func(grpc.ServerStream) error) error {
	if c.who != nil && c.Authority != nil {
		var release func()
		ctx, release = c.Authority.Lease(ctx, c.who)
		defer release()
	}
	err := handle(&guardedStream{ServerStream: stream, ctx: ctx, call: c})
	if cause := context.Cause(ctx); errors.Is(cause, auth.ErrExpired) || errors.Is(cause, auth.ErrRevoked) {
		return status.Error(codes.Unauthenticated, cause.Error())
	}
	return err
}

func (s *guardedStream) Context() context.Context { return s.ctx }

func (s *guardedStream) RecvMsg(message any) error {
	first := !s.received
	s.received = true
	var err error
	if !first && s.call.method == heddlev1.NodeService_ConnectNode_FullMethodName {
		// Its handler does not wait here, and there are too many to spend another goroutine on each.
		err = s.ServerStream.RecvMsg(message)
	} else {
		err = s.receiveUntilDone(message)
	}
	err = cmp.Or(err, s.ctx.Err())
	if err != nil || !first {
		return err
	}
	return s.call.inspect(s.ctx, message)
}

// receiveUntilDone lets a handler return, which is all that can interrupt gRPC's RecvMsg.
func (s *guardedStream) receiveUntilDone(message any) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	arrived := make(chan error, 1)
	go func() { arrived <- s.ServerStream.RecvMsg(message) }()
	select {
	case err := <-arrived:
		return err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (s *guardedStream) SendMsg(message any) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	if !s.sent {
		s.sent = true
		s.call.recordSuccess(nil)
	}
	return s.ServerStream.SendMsg(message)
}
