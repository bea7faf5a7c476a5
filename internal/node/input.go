package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// receiveInput carries a task's input to its supervisor, and its progress back. It keeps nothing,
// so an agent that ends loses nothing.
func (a *Agent) receiveInput(ctx context.Context, offer *heddlev1.WatchLogReadsResponse) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.client.ReceiveInput(ctx)
	if err != nil {
		return err
	}
	if err := stream.Send(&heddlev1.ReceiveInputRequest{Node: string(a.spec.ID), ReadId: offer.GetReadId()}); err != nil {
		return err
	}
	chunks := make(chan *heddlev1.InputChunk)
	go func() {
		defer cancel()
		defer close(chunks)
		for message, err := stream.Recv(); err == nil; message, err = stream.Recv() {
			select {
			case chunks <- message.GetChunk():
			case <-ctx.Done():
				return
			}
		}
	}()

	dir, err := a.awaitStart(ctx, newAppKey(offer.GetRequest().GetAppId(), offer.GetAppSubmitTime()), offer.GetInputContainerId())
	if err != nil {
		return err
	}
	input, err := dir.OpenInput()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, input.Close)
	go func() {
		defer cancel()
		for chunk := range chunks {
			if input.Send(readChunk(chunk)) != nil {
				return
			}
		}
	}()
	for {
		progress, err := input.Progress()
		if err != nil {
			return err
		}
		report := &heddlev1.InputProgress{Offset: progress.Offset, Closed: progress.Closed}
		if err := stream.Send(&heddlev1.ReceiveInputRequest{Progress: report}); err != nil {
			return err
		}
	}
}

func readChunk(m *heddlev1.InputChunk) supervisor.Chunk {
	return supervisor.Chunk{Offset: m.GetOffset(), Data: m.GetData(), End: m.GetEnd(), Window: wire.ReadWindowSize(m.GetWindow())}
}

// awaitStart returns a task's directory once its command has begun. Its launch may be yet to come.
func (a *Agent) awaitStart(ctx context.Context, app appKey, container string) (supervisor.Dir, error) {
	changed, stop := a.tasks.watch(app)
	defer stop()
	for {
		tasks := a.tasks.of(app)
		if i := slices.IndexFunc(tasks, func(t taskSnapshot) bool { return t.Container == container }); i >= 0 {
			if tasks[i].exit != nil {
				return "", fmt.Errorf("%s has ended", container)
			}
			if tasks[i].started {
				return tasks[i].dir, nil
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}
