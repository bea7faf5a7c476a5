package e2e

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// endlessLease outlasts the tests' patience, so that leadership passes only if it is handed over.
const endlessLease = "--etcd-lease=1h"

func TestAFrozenLeaderIsReplacedAndThenRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--etcd", etcdtest.Start(t).Endpoint)
	w := startWorkload(t, c)
	old, epoch := c.leader(0)
	// This node knows only the old leader, so nothing but fencing stands between it and a stale launch.
	loyal := newWitness(t)
	loyal.join(old.direct, "loyal", "loyal")
	eventually(t, "the loyal node's registration", func() bool {
		_, err := w.admin.GetNode(t.Context(), &heddlev1.GetNodeRequest{Node: "loyal"})
		return err == nil
	})

	frozen := time.Now()
	old.signal(syscall.SIGSTOP)
	_, later := c.leader(epoch)
	// This waits in the old leader's socket, and is the first thing that it reads on waking.
	answer := make(chan error, 1)
	background(t, func(ctx context.Context) {
		_, err := remote.New(old.direct).SubmitApp(ctx, &heddlev1.SubmitAppRequest{Job: &heddlev1.Job{
			Name: "stale", Queue: "batch", Tasks: []*heddlev1.TaskGroup{{Shape: &heddlev1.Shape{
				Resources: wire.Resources(w.size), Selector: map[string]string{"pool": "loyal"},
			}}},
		}})
		answer <- err
	})
	t.Logf("from the freeze to the standby's first grant: %v", w.grantAfter(epoch).Sub(frozen).Round(time.Millisecond))
	w.check()

	old.signal(syscall.SIGCONT)
	if err := <-answer; status.Code(err) != codes.Unavailable {
		t.Errorf("the woken leader answered a submission with %v", err)
	}
	old.expect(`(?s)leadership was lost.*standing by to lead`)

	// It is a good standby again, and has nothing left of its old term to launch.
	for _, m := range c.servers {
		if m != old {
			m.signal(syscall.SIGTERM).succeed()
		}
	}
	w.grantAfter(later)
	w.finish()
	if started, _ := loyal.tally(); started > 0 {
		t.Errorf("the woken leader launched %d containers", started)
	}
}

func TestACleanShutdownHandsOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--etcd", etcdtest.Start(t).Endpoint, endlessLease)
	w := startWorkload(t, c)
	for range 2 {
		leader, epoch := c.leader(0)
		stopped := time.Now()
		leader.signal(syscall.SIGTERM).succeed()
		t.Logf("from the signal to the standby's first grant: %v", w.grantAfter(epoch).Sub(stopped).Round(time.Millisecond))
		leader.restart()
		w.check()
	}
	w.finish()
}

func TestEtcdRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	t.Run("within the lease", func(t *testing.T) {
		t.Parallel()
		etcd := etcdtest.Start(t)
		c := startCluster(t, 2, "--etcd", etcd.Endpoint, endlessLease)
		w := startWorkload(t, c)
		_, epoch := c.leader(0)
		etcd.Kill()
		must(t, etcd.Restart())
		w.awaitProgress()
		w.finish()
		if _, now := c.leader(0); now != epoch {
			t.Errorf("the term did not outlast the restart: epoch %d followed %d", now, epoch)
		}
	})
	t.Run("after the lease", func(t *testing.T) {
		t.Parallel()
		etcd := etcdtest.Start(t)
		c := startCluster(t, 2, "--etcd", etcd.Endpoint)
		w := startWorkload(t, c)
		leader, epoch := c.leader(0)
		etcd.Kill()
		leader.expect(`leadership was lost`)
		must(t, etcd.Restart())
		w.grantAfter(epoch)
		w.finish()
	})
}

// A cluster outgrows its one server: the state moves to etcd, and the credentials with it.
func TestAMoveToEtcdKeepsAppsAndCredentials(t *testing.T) {
	t.Parallel()
	home, etcd := t.TempDir(), etcdtest.Start(t).Endpoint
	serve := func(dir string, flags ...string) (*process, string) {
		server := start(t, home, append([]string{"server", "--state-dir", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)...)
		return server, server.expect(`grpc=(\S+) `)[0]
	}
	alone, servers := serve("alone")
	admin := func(args ...string) *process {
		return start(t, home, append(args, "--server", servers, "--credentials", filepath.Join("alone", credfile.AdminName))...).succeed()
	}
	writeFile(t, filepath.Join(home, "job.yaml"), "name: mover\ntasks: [{resources: {cpu: 1}}]\n")
	admin("submit", "job.yaml")
	admin("state", "backup", "heddle.backup")
	alone.signal(syscall.SIGTERM).succeed()

	start(t, home, "state", "restore", "heddle.backup", "--etcd", etcd).succeed()
	first, firstAddress := serve("first", "--etcd", etcd, endlessLease)
	first.expect(`msg=leading`)
	second, secondAddress := serve("second", "--etcd", etcd, endlessLease)
	servers = secondAddress // The standby's is enough.
	admin("apps").expect(`app-1 .*mover`)
	admin("state", "backup", "later.backup")
	reader, err := client.New(client.Options{Server: servers, Credentials: filepath.Join(home, "alone")})
	must(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	_, err = reader.Get(ctx, "app-1")
	must(t, err)
	servers = firstAddress + "," + secondAddress
	start(t, home, "state", "restore", "heddle.backup", "--etcd", etcd, "--force").expect(`leads; stop every server first`)
	start(t, home, "state", "check", "--etcd", etcd).succeed()

	first.signal(syscall.SIGTERM).succeed()
	second.expect(`msg=leading`)
	admin("apps").expect(`app-1 .*mover`)
}
