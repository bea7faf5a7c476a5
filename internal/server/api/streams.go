package api

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

type nodes struct {
	heddlev1.UnimplementedNodeServiceServer
	otherServers func() []string
	log          *slog.Logger
}

func (n *nodes) ConnectNode(stream heddlev1.NodeService_ConnectNodeServer) error {
	first, err := receiveRegistration(stream, n.log)
	if err != nil {
		return err
	}
	term := termOf(stream.Context())
	// A simulated node has no work to lose, and serves whichever cluster answers.
	if first.GetRegister().GetNode().GetWorkload() != heddlev1.Workload_WORKLOAD_SIMULATED {
		err = term.History.Admit(stream.Context(), first.GetRegister(), term.Manager.Awaits)
	}
	if err != nil {
		return err
	}
	session, err := term.Manager.ConnectNode(stream.Context(), first)
	if err != nil {
		return err
	}
	return converse(stream, session, func(commands []*heddlev1.NodeCommand) *heddlev1.ConnectNodeResponse {
		for _, command := range commands {
			if lease := command.GetLease(); lease != nil {
				lease.OtherServers = n.otherServers()
			}
		}
		return &heddlev1.ConnectNodeResponse{Commands: commands, Position: term.Store.Position().Proto()}
	})
}

func (a *applications) DriveApp(stream heddlev1.ApplicationService_DriveAppServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	}
	session, err := managerOf(stream.Context()).AttachApp(stream.Context(), callerOf(stream.Context()), first)
	if err != nil {
		return err
	}
	return converse(stream, session, func(events []*heddlev1.DriveEvent) *heddlev1.DriveAppResponse {
		return &heddlev1.DriveAppResponse{Events: events}
	})
}

func firstMessage[Request, Response any](stream grpc.BidiStreamingServer[Request, Response]) (*Request, error) {
	first, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return nil, wire.Invalid("", "the stream ended before its first message")
	}
	return first, err
}

// session is the manager's end of a stream.
type session[Request, Item any] interface {
	Receive(ctx context.Context, message *Request) error
	Next(ctx context.Context) ([]Item, error)
	Close()
}

// converse carries messages both ways until either side is done. A peer that closes its side is
// still sent the answers to all that it said.
func converse[Request, Response, Item any](stream grpc.BidiStreamingServer[Request, Response], s session[Request, Item], batch func([]Item) *Response) error {
	ctx := stream.Context()
	defer s.Close()
	go func() { // It ends with the stream, which ends when this function returns.
		defer s.Close()
		for {
			message, err := stream.Recv()
			if err != nil || s.Receive(ctx, message) != nil {
				return
			}
		}
	}()
	for {
		items, err := s.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.Send(batch(items)); err != nil {
			return err
		}
	}
}
