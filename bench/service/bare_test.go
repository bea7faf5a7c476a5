//go:build linux

package service

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	bareConnections = 8
	bareBytes       = 100
)

func echo(_ any, stream grpc.ServerStream) error {
	for {
		var message wrapperspb.BytesValue
		if err := stream.RecvMsg(&message); err != nil {
			return err
		}
		if err := stream.SendMsg(&message); err != nil {
			return err
		}
	}
}

// bareRoundTrips returns how many round trips gRPC alone makes in a second on this machine, with
// client and server in this process, no TLS, and one message at a time on each stream.
func bareRoundTrips(tb testing.TB, s scale) float64 {
	description := grpc.StreamDesc{StreamName: "Echo", Handler: echo, ClientStreams: true, ServerStreams: true}
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "Bare", Streams: []grpc.StreamDesc{description}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	go func() { _ = server.Serve(listener) }() // If it fails, so do the streams.
	defer server.Stop()
	conns := make([]*grpc.ClientConn, bareConnections)
	for i := range conns {
		conns[i], err = grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		must(tb, err)
		defer conns[i].Close()
	}

	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	var trips atomic.Int64
	for i := range s.streams {
		stream, err := conns[i%len(conns)].NewStream(ctx, &description, "/Bare/Echo")
		must(tb, err)
		clients.Go(func() {
			request := wrapperspb.Bytes(make([]byte, bareBytes))
			for {
				var reply wrapperspb.BytesValue
				if stream.SendMsg(request) != nil || stream.RecvMsg(&reply) != nil || len(reply.GetValue()) != bareBytes {
					break
				}
				trips.Add(1)
			}
			if ctx.Err() == nil {
				tb.Error("a bare stream broke")
			}
		})
	}
	time.Sleep(s.bareWindow / 5)
	began, before := time.Now(), trips.Load()
	time.Sleep(s.bareWindow)
	eventually(tb, "a round trip", func() bool { return trips.Load() > before })
	return float64(trips.Load()-before) / time.Since(began).Seconds()
}
