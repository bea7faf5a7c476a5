package etcdtest

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// A Cluster is the members of one etcd.
type Cluster []*Server

// StartCluster runs so many members until the test ends.
func StartCluster(t testing.TB, size int) Cluster {
	t.Helper()
	program, err := Program()
	if err != nil {
		t.Fatal(err)
	}
	url := func() string {
		address, err := freeAddress()
		if err != nil {
			t.Fatal(err)
		}
		return "http://" + address
	}
	var members Cluster
	var peers []string
	for i := range size {
		name, peer := fmt.Sprint("member-", i), url()
		s := &Server{Endpoint: url(), program: program, dir: t.TempDir()}
		s.flags = []string{"--name", name, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer}
		t.Cleanup(s.Close)
		members, peers = append(members, s), append(peers, name+"="+peer)
	}
	// None serves until most have started.
	var starting errgroup.Group
	for _, s := range members {
		s.flags = append(s.flags, "--initial-cluster", strings.Join(peers, ","))
		starting.Go(s.Restart)
	}
	if err := starting.Wait(); err != nil {
		t.Fatal(err)
	}
	return members
}

// Endpoints returns each member's.
func (c Cluster) Endpoints() (endpoints []string) {
	for _, s := range c {
		endpoints = append(endpoints, s.Endpoint)
	}
	return endpoints
}

// Leader returns the member that leads, or nil.
func (c Cluster) Leader(ctx context.Context) *Server {
	client, err := clientv3.New(clientv3.Config{Endpoints: c.Endpoints(), Logger: zap.NewNop()})
	if err != nil {
		return nil
	}
	defer client.Close()
	for _, s := range c {
		if status, err := client.Status(ctx, s.Endpoint); err == nil && status.Leader == status.Header.MemberId {
			return s
		}
	}
	return nil
}

// Freeze stops etcd with its connections open, until it is killed.
func (s *Server) Freeze() error { return s.process.Process.Signal(syscall.SIGSTOP) }
