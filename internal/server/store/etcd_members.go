package store

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/sleep"
)

// A member that hangs is left within their sum, which is about when etcd's others miss it too.
const probeEvery, probeTimeout = 250 * time.Millisecond, 750 * time.Millisecond

// A memberWatch closes the connection to a member of etcd that hangs while another answers. What was
// open on it then fails and is sent again, and gRPC passes over the member until it completes a new
// handshake. gRPC's own keepalive cannot be set to act in under 10 seconds.
type memberWatch struct {
	log     *slog.Logger
	cancel  context.CancelFunc
	probing sync.WaitGroup

	mu sync.Mutex
	// conns has the latest connection to each address.
	conns map[string]net.Conn
	// answered is when any member last did.
	answered time.Time
}

func watchMembers(config clientv3.Config, log *slog.Logger) (*memberWatch, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &memberWatch{log: log, cancel: cancel, conns: map[string]net.Conn{}}
	endpoints := config.Endpoints
	if len(endpoints) == 1 {
		return w, nil
	}
	config.Username, config.Password = "", ""
	for _, endpoint := range endpoints {
		config.Endpoints = []string{endpoint}
		client, err := clientv3.New(config)
		if err != nil {
			w.stop()
			return nil, err
		}
		w.probing.Go(func() {
			defer client.Close()
			w.keepProbing(ctx, addressOf(endpoint), grpc_health_v1.NewHealthClient(client.ActiveConnection()))
		})
	}
	return w, nil
}

func (w *memberWatch) stop() {
	w.cancel()
	w.probing.Wait()
}

func (w *memberWatch) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[address] = conn
	return conn, err
}

func (w *memberWatch) keepProbing(ctx context.Context, address string, member grpc_health_v1.HealthClient) {
	for left := false; sleep.For(ctx, probeEvery); {
		began := time.Now()
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		_, err := member.Check(probe, &grpc_health_v1.HealthCheckRequest{})
		cancel()
		switch code := status.Code(err); {
		case code == codes.DeadlineExceeded:
			left = left || w.leave(address, began)
		case code != codes.Unavailable:
			left = false
			w.mu.Lock()
			w.answered = time.Now()
			w.mu.Unlock()
		}
	}
}

// leave does nothing if all members have been silent, as when it was this process that stood still.
func (w *memberWatch) leave(address string, silentSince time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.answered.After(silentSince.Add(probeEvery)) {
		return false
	}
	if conn := w.conns[address]; conn != nil {
		_ = conn.Close() // gRPC may have closed it already.
	}
	w.log.Warn("a member of etcd does not answer; using the others", "member", address)
	return true
}
