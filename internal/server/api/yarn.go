package api

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/yarn"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type yarnService struct {
	heddlev1.UnimplementedYarnServiceServer
	// gateway is nil if it is off.
	gateway *yarn.Gateway
}

func errNoGateway() error {
	return model.Refuse(model.Conflict, "", "the server does not speak YARN's protocols: start it with --yarn-listen")
}

func (y *yarnService) CreateYarnToken(ctx context.Context, request *heddlev1.CreateYarnTokenRequest) (*heddlev1.CreateYarnTokenResponse, error) {
	if y.gateway == nil {
		return nil, errNoGateway()
	}
	ttl, err := wire.ParseDuration("ttl", request.GetTtl())
	if err != nil {
		return nil, err
	}
	return y.gateway.CreateToken(ctx, ctx.Value(callerKey{}).(*auth.Credential), *cmp.Or(ttl, new(yarn.DefaultTTL)))
}

func (y *yarnService) RelayYarn(stream heddlev1.YarnService_RelayYarnServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	} else if y.gateway == nil {
		return errNoGateway()
	}
	// It ends with the term, so that the master dials again and reaches the next leader.
	return withRelay(stream.Context(), func(ctx context.Context, _ *logrelay.Relay) error {
		ours, theirs := net.Pipe()
		go func() { // It ends with the stream, which ends when this function returns.
			defer ours.Close()
			relay.Receive(ours, stream.Recv)
		}()
		var sending sync.WaitGroup
		defer sending.Wait()
		sending.Go(func() {
			defer ours.Close()
			_, _ = io.Copy(relay.Sender(func(data []byte) error { return stream.Send(&heddlev1.RelayYarnResponse{Data: data}) }), ours) // The gateway then finds it closed.
		})
		y.gateway.ServeRelayed(ctx, theirs, first.GetNode())
		return nil
	})
}
