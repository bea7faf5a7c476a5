package cli_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/cli"
	"github.com/heddle-sched/heddle/internal/server"
)

func TestWatchFollowsChangesAndOutlastsTheManager(t *testing.T) {
	dir := t.TempDir()
	queueFile := filepath.Join(dir, "queues.yaml")
	save := func(content string) {
		if err := os.WriteFile(queueFile, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("root: {queues: {first: {}}}\n")
	manager, err := server.Start(t.Context(), server.Options{
		ConfigPath: queueFile, StateDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Insecure: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer writer.Close()
		args := []string{"queues", "--watch", "--interval", "5ms", "--insecure", "--server", manager.Addr()}
		status <- cli.Run(ctx, args, cli.Streams{Out: writer, Err: writer})
	}()
	lines := bufio.NewScanner(reader)
	expect := func(text string) {
		t.Helper()
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("the watch ended without showing %q", text)
			}
		}
	}

	expect("└─ first")
	save("root: {queues: {first: {}, second: {}}}\n")
	expect("└─ second")
	if err := manager.Close(); err != nil {
		t.Fatal(err)
	}
	expect("does not answer")
	interrupt()
	_, _ = io.Copy(io.Discard, reader) // The pipe ends only by being closed.
	if got := <-status; got != 0 {
		t.Errorf("an interrupted watch exits %d, want 0", got)
	}
}
