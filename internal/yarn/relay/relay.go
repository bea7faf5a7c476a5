// Package relay passes connections from a node's port to the YARN gateway. An application master dials
// the node that a container is on, and takes the same name for the container's host. The node has no
// more to do than this, since a token says all that the gateway needs.
package relay

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxConnections is far more than masters keep open to one node. Others wait their turn.
const maxConnections = 256

// Serve relays what the listener accepts, over the node's own connection to the leader, until ctx
// ends. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, node model.NodeID, server heddlev1.YarnServiceClient) {
	var relays sync.WaitGroup
	defer relays.Wait()
	Accept(ctx, listener, maxConnections, func(master net.Conn) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(ctx, func() { _ = master.Close() })()
		defer master.Close()                                          // Whatever went wrong, the master then tries again.
		stream, err := server.RelayYarn(ctx, grpc.WaitForReady(true)) // A master gives up on a port that closes before it has answered.
		if err != nil || stream.Send(&heddlev1.RelayYarnRequest{Node: string(node)}) != nil {
			return
		}
		relays.Go(func() {
			defer cancel()
			_, _ = io.Copy(Sender(func(data []byte) error { return stream.Send(&heddlev1.RelayYarnRequest{Data: data}) }), master)
		})
		Receive(master, stream.Recv)
	})
}

// Accept serves up to limit connections at once, each on a goroutine of its own, until ctx ends. It
// closes the listener, and waits for them.
func Accept(ctx context.Context, listener net.Listener, limit int, serve func(net.Conn)) {
	listener = netutil.LimitListener(listener, limit)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var serving sync.WaitGroup
	defer serving.Wait()
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil { // As when the process is out of files for a while.
			sleep.For(ctx, 100*time.Millisecond)
			continue
		}
		serving.Go(func() { serve(conn) })
	}
}

// Sender is one direction of a stream, as an io.Writer.
type Sender func([]byte) error

func (send Sender) Write(data []byte) (int, error) { return len(data), send(bytes.Clone(data)) }

// Receive writes what comes from a stream, until either side is done.
func Receive[Message interface{ GetData() []byte }](to io.Writer, receive func() (Message, error)) {
	for {
		message, err := receive()
		if err != nil {
			return
		}
		if _, err := to.Write(message.GetData()); err != nil {
			return
		}
	}
}
