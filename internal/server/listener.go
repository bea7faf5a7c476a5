package server

import (
	"context"
	"net"
	"time"
)

// handshakeTime is more than the two minutes that gRPC gives a connection to finish its handshake.
const handshakeTime = 3 * time.Minute

// handshakeListener closes recent connections when graceOver ends. gRPC's Stop waits for those that
// have not finished their handshake, and has no way to close them.
type handshakeListener struct {
	net.Listener
	graceOver context.Context
}

func (l handshakeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// The connection is not wrapped to learn of its end, since gRPC sets options only on a *net.TCPConn.
	forget := context.AfterFunc(l.graceOver, func() { _ = conn.Close() })
	time.AfterFunc(handshakeTime, func() { forget() })
	return conn, nil
}
