package api

import (
	"context"
	"math"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/test/bufconn"
)

// PeerKey is the metadata with which a call over a Local says where its request came from, for the
// audit log. The gRPC port ignores it.
const PeerKey = "heddle-peer"

const localBufferBytes = 64 << 10

// Local is a connection to the services from within the process. Its calls pass the same gate as any
// other, and need a credential as much.
type Local struct {
	*grpc.ClientConn
	server   *grpc.Server
	listener *bufconn.Listener
}

// NewLocal returns a connection whose calls are answered once Serve runs.
func (s *Services) NewLocal() (*Local, error) {
	l := &Local{listener: bufconn.Listen(localBufferBytes)}
	l.server = s.newServer(insecure.NewCredentials(), &gate{Options: s.options, rules: accessRules(), peerOf: relayedPeer})
	var err error
	l.ClientConn, err = grpc.NewClient("passthrough:///local",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return l.listener.DialContext(ctx) }))
	return l, err
}

// Serve answers calls until ctx ends.
func (l *Local) Serve(ctx context.Context) {
	defer l.Close()
	defer context.AfterFunc(ctx, l.server.Stop)()
	_ = l.server.Serve(l.listener) // The listener fails only when it is closed.
}

func directPeer(ctx context.Context) string {
	from, _ := peer.FromContext(ctx) // gRPC puts it in every context.
	return from.Addr.String()
}

func relayedPeer(ctx context.Context) string {
	if addresses := metadata.ValueFromIncomingContext(ctx, PeerKey); len(addresses) > 0 {
		return addresses[0]
	}
	return ""
}
