package node

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

const serversFile = "servers.json"

// knownServers has the addresses that the latest lease named. They are stored, since an agent may start
// again while its manager is away. It is safe for concurrent use.
type knownServers struct {
	dir supervisor.Dir
	log *slog.Logger

	mu        sync.Mutex
	addresses []string
}

func loadKnownServers(dir supervisor.Dir, log *slog.Logger) *knownServers {
	k := &knownServers{dir: dir, log: log}
	_ = dir.Load(serversFile, &k.addresses) // A cluster with one server leaves no file.
	return k
}

func (k *knownServers) get() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.addresses
}

func (k *knownServers) set(addresses []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if slices.Equal(addresses, k.addresses) {
		return
	}
	k.addresses = addresses
	err := k.dir.Store(serversFile, addresses, true)
	if err != nil {
		k.log.Warn("the servers' addresses could not be stored", "error", err)
	}
}
