package store

import (
	"crypto/rand"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/store/etcdtest"
)

var shared struct {
	once   sync.Once
	server *etcdtest.Server
	err    error
}

func TestMain(m *testing.M) {
	status := m.Run()
	if shared.server != nil {
		shared.server.Close()
	}
	os.Exit(status)
}

func sharedEtcd(t testing.TB) *etcdtest.Server {
	shared.once.Do(func() { shared.server, shared.err = etcdtest.Run() })
	check(t, shared.err)
	return shared.server
}

// etcdOptions name an empty store, with a lease that no slow machine outlasts.
func etcdOptions(server *etcdtest.Server) Options {
	return Options{Etcd: EtcdOptions{Endpoints: []string{server.Endpoint}, Prefix: "/" + rand.Text(), Lease: time.Hour}}
}
