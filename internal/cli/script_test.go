package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/resource"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"heddle":    func() { os.Exit(cli.Main()) },
		"heddle-rm": func() { os.Exit(cli.MainOf("heddle-rm", "server")) },
		"nm-sim":    func() { os.Exit(cli.MainOf("nm-sim", "nm-sim")) },
	})
}

// TestScripts runs testdata/script. Besides testscript's own commands, a script has:
//
//	manager FILE            start a manager on that queue file, with "admin" as its cluster admin
//	nodes COUNT RESOURCES   join simulated nodes n-1, n-2 and so on
//	status N PROGRAM...     run a program that must exit with N
//	until REGEXP PROGRAM... run a program until its output matches
//	json PATH VALUE         compare part of the last output, such as apps/0/state; null is absent
func TestScripts(t *testing.T) {
	nobody := hangUpOnEveryone(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			// No script may reach a real manager on this machine's usual port.
			env.Setenv("HEDDLE_SERVER", nobody)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"manager": positive(1, startManager), "nodes": positive(2, startNodes),
			"status": positive(2, wantStatus), "until": positive(2, runUntil), "json": positive(2, wantJSON),
		},
	})
}

func hangUpOnEveryone(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func positive(leastArgs int, command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes no ! and at least %d arguments", leastArgs)
		}
		command(ts, args)
	}
}

func startManager(ts *testscript.TestScript, args []string) {
	manager, err := server.Start(context.Background(), server.Options{
		ConfigPath: ts.MkAbs(args[0]), StateDir: ts.MkAbs("state"), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0",
		Insecure: true, AdminUsers: []config.User{"admin"}, NoWatch: true,
	})
	ts.Check(err)
	ts.Defer(func() { ts.Check(manager.Close()) })
	ts.Setenv("HEDDLE_SERVER", manager.Addr())
	ts.Setenv("HEDDLE_INSECURE", "1")
}

func startNodes(ts *testscript.TestScript, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	size, err := resource.ParseList(args[1])
	ts.Check(err)
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan struct{})
	options := nmsim.Options{
		Server: dial.Options{Server: ts.Getenv("HEDDLE_SERVER"), Insecure: true, User: "admin"},
		Prefix: "n", Shapes: []nmsim.Shape{{Count: count, Resources: size}}, OnReady: func() { close(ready) },
	}
	go func() {
		defer close(ended)
		err = nmsim.Run(ctx, options)
	}()
	ts.Defer(func() { cancel(); <-ended })
	select {
	case <-ready:
	case <-ended:
		ts.Fatalf("the nodes stopped: %v", err)
	}
}

func wantStatus(ts *testscript.TestScript, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func runUntil(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := ts.Exec(args[1], args[2:]...); err == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(giveUp) {
			ts.Fatalf("the output never matched %s", args[0])
		}
	}
}

func wantJSON(ts *testscript.TestScript, args []string) {
	var got, want any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	if json.Unmarshal([]byte(args[1]), &want) != nil {
		want = args[1]
	}
	// A doubled slash is one within a key, as in users/root.dev//ci.
	for step := range strings.SplitSeq(strings.ReplaceAll(args[0], "//", "\x00"), "/") {
		switch container := got.(type) {
		case map[string]any:
			got = container[strings.ReplaceAll(step, "\x00", "/")]
		case []any:
			index, err := strconv.Atoi(step)
			ts.Check(err)
			if got = nil; index < len(container) {
				got = container[index]
			}
		default:
			ts.Fatalf("%s: there is nothing for %q to be in", args[0], step)
		}
	}
	if !reflect.DeepEqual(got, want) {
		ts.Fatalf("%s is %v, want %v", args[0], got, want)
	}
}
