package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func serverArgs(stateDir string, flags ...string) []string {
	return slices.Concat([]string{"server", "--state-dir", stateDir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags)
}

func TestServerRefusesWrongFlags(t *testing.T) {
	// The state is opened before any port is bound, so with this directory none is, whatever a guard does.
	const unusable = "server_test.go/state"
	for _, test := range []struct {
		flags  string
		status int
		says   string
	}{
		{"", 1, "missing.yaml"},
		{"--admin-users ann", 2, "heddle creds issue"},
		{"--allow-remote-insecure", 2, "only for --insecure"},
		{"--tls-cert a.pem", 2, "--tls-key"},
		{"--insecure --tls-cert a.pem --tls-key a.key", 2, "turns TLS off"},
		{"--insecure", 1, "missing.yaml"},
		{"--insecure stray", 2, "stray"},
		{"--insecure --listen 8032", 2, "HOST:PORT"},
		{"--insecure --advertise localhost", 2, "write HOST:PORT"},
		{"--insecure --http :0 --state-dir " + unusable, 1, "--allow-remote-insecure"},
		{"--insecure --http :0 --allow-remote-insecure --state-dir " + unusable, 1, "not a directory"},
		{"--insecure --node-expiry 0s", 2, "--node-expiry"},
		{"--insecure --app-expiry 0s", 2, "--app-expiry"},
		{"--insecure --grant-expiry soon", 2, "--grant-expiry"},
		{"--insecure --finished-app-age -1h", 2, "--finished-app-age"},
		{"--insecure --finished-apps 0", 2, "--finished-apps"},
		{"--insecure --heartbeat-interval 6m", 2, "--heartbeat-interval"},
		{"--insecure --log-level loud", 2, "--log-level"},
		{"--insecure --log-format xml", 2, "--log-format"},
		{"--insecure -o xml", 2, "use text or json"},
		{"--insecure -o json", 1, "missing.yaml"},
	} {
		// With a queue file that is missing, no server is left running.
		dir := t.TempDir()
		args := append(serverArgs(dir, "--config", filepath.Join(dir, "missing.yaml")), strings.Fields(test.flags)...)
		var output bytes.Buffer
		status := cli.Run(t.Context(), args, cli.Streams{Out: &output, Err: &output})
		if status != test.status || !strings.Contains(output.String(), test.says) {
			t.Errorf("%q exits %d with %q, want %d with %q", test.flags, status, &output, test.status, test.says)
		}
	}
}

// serve runs the command until the test ends, and returns the address that its log gives.
func serve(t *testing.T, args []string) string {
	ctx, interrupt := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer writer.Close()
		status <- cli.Run(ctx, append(args, "--insecure", "--log-format", "json"), cli.Streams{Out: writer, Err: writer})
	}()
	t.Cleanup(func() {
		interrupt()
		if got := <-status; got != 0 {
			t.Errorf("an interrupted server exits %d, want 0", got)
		}
	})
	defer func() { go io.Copy(io.Discard, reader) }() //nolint:errcheck // The pipe ends only by being closed.
	var line struct{ GRPC string }
	for log := json.NewDecoder(reader); line.GRPC == ""; {
		if err := log.Decode(&line); err != nil {
			t.Fatalf("the log gave no address: %v", err)
		}
	}
	return line.GRPC
}

func TestServerFlagsTakeEffect(t *testing.T) {
	type settings struct {
		Heartbeat, Node, App, Grant time.Duration
		Admins                      []config.User
	}
	const usual = 10 * time.Minute
	me := config.User(dial.ProcessUser())
	for _, test := range []struct {
		flags []string
		want  settings
	}{
		{nil, settings{5 * time.Second, usual, usual, usual, []config.User{me}}},
		{[]string{"--node-expiry=8s", "--admin-users="}, settings{2 * time.Second, 8 * time.Second, usual, usual, nil}},
		{
			[]string{"--heartbeat-interval=1s", "--node-expiry=2d", "--app-expiry=3h", "--grant-expiry=4m", "--admin-users=first-admin, second-admin"},
			settings{time.Second, 48 * time.Hour, 3 * time.Hour, 4 * time.Minute, []config.User{"first-admin", "second-admin"}},
		},
	} {
		dir := t.TempDir()
		conn, err := dial.Connect(t.Context(), dial.Options{Server: serve(t, serverArgs(dir, test.flags...)), Insecure: true})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		var got settings
		for _, user := range []config.User{me, "first-admin", "second-admin"} {
			info, err := heddlev1.NewAdminServiceClient(conn).GetServerInfo(dial.As(t.Context(), string(user)), &heddlev1.GetServerInfoRequest{})
			if err != nil {
				t.Fatal(err)
			}
			got.Heartbeat, got.Node = info.GetHeartbeatInterval().AsDuration(), info.GetNodeExpiry().AsDuration()
			got.App, got.Grant = info.GetAppExpiry().AsDuration(), info.GetGrantExpiry().AsDuration()
			if info.GetClusterAdmin() {
				got.Admins = append(got.Admins, user)
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.flags, diff)
		}
		if _, err := os.Stat(filepath.Join(dir, "queues.yaml")); err != nil {
			t.Errorf("the state directory has no queue file: %v", err)
		}
	}
}
