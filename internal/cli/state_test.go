package cli_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/cli"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/store"
)

func TestRecordsThatMakeNoSenseAreNamedAndSetAside(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	startAndStop := func() {
		t.Helper()
		running, err := server.Start(t.Context(), server.Options{StateDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", NoWatch: true})
		must(err)
		must(running.Close())
	}
	heddle := func(command string, wantStatus int, want string) {
		t.Helper()
		var output bytes.Buffer
		status := cli.Run(t.Context(), append(strings.Fields(command), "--state-dir", dir), cli.Streams{Out: &output, Err: &output})
		if status != wantStatus || !strings.Contains(strings.Join(strings.Fields(output.String()), " "), want) {
			t.Fatalf("heddle %s exited with %d, and should say %q:\n%s", command, status, want, &output)
		}
	}

	startAndStop()
	state, err := store.Open(t.Context(), store.Options{Dir: dir})
	must(err)
	term, err := state.Lead(t.Context(), "")
	must(err)
	junk := []byte{0xff}
	must(term.Commit(t.Context(), []store.Change{{Key: "app/7/job", Value: junk}, {Key: "auth/credential/x", Value: junk}}))
	must(state.Close())

	heddle("server --listen 127.0.0.1:0 --http 127.0.0.1:0", 1, "heddle state set-aside a")
	heddle("state check", 1, "heddle state set-aside app/7/job auth/credential/x")
	heddle("state check -o json", 1, `"damaged": [ "app/7/job", "auth/credential/x" ]`)
	heddle("state set-aside app/7/job auth/credential/x", 0, "Set aside app/7/job")
	heddle("state check", 0, "It also keeps 2 records set aside")
	startAndStop()
}
