package server

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const ownQueues = "root: {queues: {prod: {}, dev: {}}}\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onLoopback(dir string) Options {
	return Options{StateDir: dir, Insecure: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", NoWatch: true}
}

// awaitLeader starts a server, and waits until it knows who leads.
func awaitLeader(t *testing.T, options Options) *Server {
	t.Helper()
	s, err := Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	for leadership, changed := s.leaderState.Get(); leadership.Leader == ""; leadership, changed = s.leaderState.Get() {
		select {
		case <-changed:
		case <-s.done:
			t.Fatal("the server stopped")
		}
	}
	return s
}

func withOwnQueues(t *testing.T, options Options) Options {
	options.ConfigPath = filepath.Join(t.TempDir(), "mine.yaml")
	must(t, os.WriteFile(options.ConfigPath, []byte(ownQueues), 0o644))
	return options
}

func wantQueueFile(t *testing.T, s *Server, want string) {
	t.Helper()
	if got, err := os.ReadFile(s.ConfigPath()); string(got) != want {
		t.Errorf("the queue file holds %q, want %q: %v", got, want, err)
	}
}

func TestARestartWithoutAQueueFileWritesTheStoredOne(t *testing.T) {
	for _, beganOnDefault := range []bool{false, true} {
		options := onLoopback(t.TempDir())
		if beganOnDefault {
			must(t, awaitLeader(t, options).Close())
		}
		must(t, awaitLeader(t, withOwnQueues(t, options)).Close())
		s := awaitLeader(t, options)
		wantQueueFile(t, s, ownQueues)
		if status := s.ConfigStatus(); status.GetSuperseded() || status.GetRefused() {
			t.Errorf("the file is not in force: %v", status)
		}
	}
}

func TestServersAfterAMoveToEtcd(t *testing.T) {
	alone := onLoopback(t.TempDir())
	must(t, awaitLeader(t, alone).Close())
	moved, second := withOwnQueues(t, alone), onLoopback(t.TempDir())
	moved.Etcd = store.EtcdOptions{Endpoints: []string{etcdtest.Start(t).Endpoint}, Lease: time.Hour}
	second.Etcd = moved.Etcd
	if _, err := Start(t.Context(), moved); !errors.Is(err, history.ErrOlderState) {
		t.Fatalf("a start on an etcd that the state was not moved to: %v", err)
	}
	must(t, os.Remove(filepath.Join(moved.StateDir, "last-seen")))
	leader := awaitLeader(t, moved)
	standby := awaitLeader(t, second)
	wantQueueFile(t, standby, ownQueues)
	if leadership, _ := standby.leaderState.Get(); !strings.Contains(leadership.Err().Error(), "the leader is at "+leader.Addr()) {
		t.Errorf("the standby says: %v", leadership.Err())
	}
	backup, err := leader.store.Backup(t.Context())
	must(t, err)
	must(t, errors.Join(standby.Close(), leader.Close()))

	for _, dir := range []string{alone.StateDir, second.StateDir} {
		if _, err := Start(t.Context(), onLoopback(dir)); !errors.Is(err, store.ErrOnEtcd) {
			t.Fatalf("a start without etcd: %v", err)
		}
		state, err := store.Open(t.Context(), store.Options{Dir: dir, ToRestore: true})
		must(t, err)
		must(t, errors.Join(state.Restore(t.Context(), backup, true), state.Close()))
		wantQueueFile(t, awaitLeader(t, onLoopback(dir)), ownQueues)
	}
}

func TestABusyPortIsNoticedBeforeTheServerLeads(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	var log strings.Builder
	options := onLoopback(t.TempDir())
	options.Listen, options.Logger = taken.Addr().String(), slog.New(slog.NewTextHandler(&log, nil))
	if _, err := Start(t.Context(), options); err == nil || log.Len() > 0 {
		t.Errorf("got %v, after the log\n%s", err, &log)
	}
}

func TestACallThatAFailedWriteEndsIsToldTheCause(t *testing.T) {
	s := awaitLeader(t, onLoopback(t.TempDir()))
	conn, err := dial.Connect(t.Context(), dial.Options{Server: s.Addr(), Insecure: true})
	must(t, err)
	defer conn.Close()
	apps := heddlev1.NewApplicationServiceClient(conn)
	job := &heddlev1.Job{Tasks: []*heddlev1.TaskGroup{{Shape: &heddlev1.Shape{Resources: &heddlev1.Resources{CpuMillis: 1000}}}}}
	app, err := apps.SubmitApp(t.Context(), &heddlev1.SubmitAppRequest{Job: job})
	must(t, err)
	watch, err := apps.WatchApp(t.Context(), &heddlev1.WatchAppRequest{AppId: app.GetAppId()})
	must(t, err)
	_, err = watch.Recv()
	must(t, err)

	leadership, _ := s.leaderState.Get()
	cause := leadership.Term.Store.Commit(t.Context(), []store.Change{{Key: ""}})
	for err == nil {
		_, err = watch.Recv()
	}
	if !strings.Contains(err.Error(), cause.Error()) {
		t.Errorf("got %v, want the cause: %v", err, cause)
	}
	must(t, s.Close())
	if s.first != nil {
		t.Error("the first term is still held")
	}
}

func TestThePauseGrowsWhileTermsKeepFailing(t *testing.T) {
	var pause time.Duration
	var got []float64
	for _, served := range []time.Duration{0, 0, time.Second, 0, 0, time.Minute, 0} {
		pause = nextPause(pause, served)
		got = append(got, pause.Seconds())
	}
	if want := []float64{0.5, 1, 2, 4, 4, 0.5, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
