package dial

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "127.0.0.1:8032",
		"rm.example":       "rm.example:8032",
		"rm.example:9\r\n": "rm.example:9",
		":9":               "127.0.0.1:9",
		"::1":              "[::1]:8032",
		"[::1]":            "[::1]:8032",
		"[::1]:9":          "[::1]:9",
		"a, b:2,a:8032,":   "a:8032,b:2",
	} {
		if got, err := Address(text); got != want || err != nil {
			t.Errorf("Address(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"http://rm.example:8032", "http://rm.example", "rm:", "rm:0", "rm:65536", ",", "a:1,b:x", "a b", "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q"} {
		if got, err := Address(text); err == nil {
			t.Errorf("Address(%q) = %q, want an error", text, got)
		}
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestCallerReachesTheServer(t *testing.T) {
	seen := make(chan []string, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		md, _ := metadata.FromIncomingContext(stream.Context())
		seen <- append(md.Get(UserKey), md.Get(GroupsKey)...)
		return stream.SendMsg(&grpc_health_v1.HealthCheckResponse{})
	}))
	listener := listen(t)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	for name, test := range map[string]struct {
		options Options
		ctx     context.Context
		want    []string
	}{
		"the process's account": {Options{}, t.Context(), []string{ProcessUser()}},
		"any characters":        {Options{User: "zoë\n", Groups: []string{"研究", "a,b"}}, t.Context(), []string{"zoë\n", "研究", "a,b"}},
		"someone else":          {Options{User: "ana", Groups: []string{"ops"}}, As(t.Context(), "u1", "g1"), []string{"u1", "g1"}},
		"groups are not kept":   {Options{Groups: []string{"ops"}}, As(As(t.Context(), "u1", "g1"), "u2"), []string{"u2"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.Server, test.options.Insecure = listener.Addr().String(), true
			conn, err := Connect(t.Context(), test.options)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			client := grpc_health_v1.NewHealthClient(conn)
			if _, err := client.Check(test.ctx, &grpc_health_v1.HealthCheckRequest{}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, <-seen); diff != "" {
				t.Errorf("a call (-want +got):\n%s", diff)
			}
			if _, err := client.Watch(test.ctx, &grpc_health_v1.HealthCheckRequest{}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, <-seen); diff != "" {
				t.Errorf("a stream (-want +got):\n%s", diff)
			}
		})
	}
}

func TestConnectSaysWhyItFailed(t *testing.T) {
	closed, web := listen(t), listen(t)
	_ = closed.Close()
	go func() {
		for {
			conn, err := web.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_ = conn.Close()
		}
	}()
	for address, cause := range map[string]string{
		closed.Addr().String(): "connection refused",
		web.Addr().String():    "what listens there does not speak gRPC, or needs TLS: if it is a Heddle server, connect without --insecure or HEDDLE_INSECURE",
	} {
		_, err := Connect(t.Context(), Options{Server: address, Insecure: true})
		if want := "cannot reach a manager at " + address + ": " + cause; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInsecureMustBeAskedFor(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	if _, err := Connect(t.Context(), Options{Server: listen(t).Addr().String()}); !errors.Is(err, ErrNoCredential) {
		t.Errorf("got %v, want %v", err, ErrNoCredential)
	}
}
