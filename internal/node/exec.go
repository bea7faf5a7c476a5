package node

import (
	"context"
	"slices"
	"sync"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// serveExec runs a command in a task, for as long as its caller stays.
func (a *Agent) serveExec(ctx context.Context, offer *heddlev1.WatchLogReadsResponse) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.client.ServeExec(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&heddlev1.ServeExecRequest{Node: string(a.spec.ID), ReadId: offer.GetReadId()}) // If the stream has ended, Recv says why.
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(event *heddlev1.ServeExecRequest) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.Send(event)
	}
	inputs := make(chan *heddlev1.InputChunk, protocol.ExecWindow)
	go func() {
		defer cancel()
		defer close(inputs)
		for message, err := stream.Recv(); err == nil; message, err = stream.Recv() {
			select {
			case inputs <- message.GetRequest().GetInput():
			case <-ctx.Done():
				return
			}
		}
	}()
	last := &heddlev1.ServeExecRequest{}
	exit, err := a.execInTask(ctx, offer, first.GetRequest(), inputs, send)
	if err == nil {
		last.Event = &heddlev1.ServeExecRequest_End{End: &heddlev1.ExecEnd{ExitCode: exit.Code, Message: protocol.Clip(exit.Message)}}
	} else {
		last.Event = &heddlev1.ServeExecRequest_Problem{Problem: protocol.Clip(err.Error())}
	}
	if err := send(last); err != nil {
		return err
	}
	<-ctx.Done() // To end the stream first could lose what is on its way.
	return nil
}

func (a *Agent) execInTask(ctx context.Context, offer *heddlev1.WatchLogReadsResponse, request *heddlev1.ExecRequest,
	inputs <-chan *heddlev1.InputChunk, send func(*heddlev1.ServeExecRequest) error,
) (*supervisor.Exit, error) {
	container := offer.GetExecContainerId()
	dir, err := a.awaitStart(ctx, newAppKey(offer.GetRequest().GetAppId(), offer.GetAppSubmitTime()), container)
	if err != nil {
		return nil, err
	}
	session, err := dir.Exec(&supervisor.Exec{Command: request.GetCommand(), Terminal: wire.ReadWindowSize(request.GetTerminal()), Term: request.GetTerm()})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	context.AfterFunc(ctx, session.Close)
	a.log.Info("running a command in a task", "container", container, "app", offer.GetRequest().GetAppId())
	go func() {
		for input := range inputs {
			session.Send(readChunk(input))
			_ = send(&heddlev1.ServeExecRequest{Event: &heddlev1.ServeExecRequest_TookInput{TookInput: true}}) // Recv sees the stream end.
		}
	}()
	var offsets [2]int64
	return session.Wait(func(from supervisor.Stream, data []byte) {
		chunk := &heddlev1.LogChunk{Stream: heddlev1.LogStream_LOG_STREAM_STDOUT, Offset: offsets[from], Data: slices.Clone(data)}
		if from == supervisor.Stderr {
			chunk.Stream = heddlev1.LogStream_LOG_STREAM_STDERR
		}
		offsets[from] += int64(len(data))
		if send(&heddlev1.ServeExecRequest{Event: &heddlev1.ServeExecRequest_Chunk{Chunk: chunk}}) != nil {
			session.Close()
		}
	})
}
