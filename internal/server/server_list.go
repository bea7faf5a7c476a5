package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/internal/server/store"
)

const (
	serverPrefix store.Key = "auth/server/"
	// maxPeers leaves out the oldest addresses, since the store forgets none.
	maxPeers          = 8
	serverListTimeout = 2 * time.Second
)

// serverList knows the addresses of the servers that share a store, so that credential files can name
// them all and go on working after a failover. It is safe for concurrent use.
type serverList struct {
	mu sync.Mutex
	// shared is nil for a server that has its store to itself.
	shared *store.Store
	prefix store.Key
	// local and public are this server's address from this machine, and from others.
	local, public string
	peers         []string
}

// addresses returns the gRPC port's, from this machine and from others.
func (o *Options) addresses() (local, public string) {
	local = o.Listener.Addr().String()
	public = local
	if bound, ok := o.Listener.Addr().(*net.TCPAddr); ok && bound.IP.IsUnspecified() {
		name, _ := os.Hostname() // With none, only this machine can be sure of the address.
		port := strconv.Itoa(bound.Port)
		local, public = net.JoinHostPort("127.0.0.1", port), net.JoinHostPort(cmp.Or(name, "localhost"), port)
	}
	return local, cmp.Or(o.Advertise, public)
}

// sharedStore returns nil for a server that has its store to itself.
func (o *Options) sharedStore(db *store.Store) *store.Store {
	if len(o.Etcd.Endpoints) == 0 {
		return nil
	}
	return db
}

func (r *serverList) join(ctx context.Context, shared *store.Store, prefix store.Key, local, public string) error {
	if shared != nil {
		if _, err := shared.PutOnce(ctx, prefix+store.Key(public), []byte(time.Now().UTC().Format(time.RFC3339))); err != nil {
			return fmt.Errorf("store this server's address: %w", err)
		}
	}
	r.mu.Lock()
	r.shared, r.prefix, r.local, r.public = shared, prefix, local, public
	r.mu.Unlock()
	r.refresh(ctx)
	return nil
}

// refresh keeps what it knew if the store does not answer, which the term reports.
func (r *serverList) refresh(ctx context.Context) {
	if r.shared == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, serverListTimeout)
	defer cancel()
	joined, err := r.shared.ListOnce(ctx, r.prefix)
	if err != nil {
		return
	}
	delete(joined, r.prefix+store.Key(r.public))
	newestFirst := slices.SortedFunc(maps.Keys(joined), func(a, b store.Key) int {
		return cmp.Or(slices.Compare(joined[b], joined[a]), cmp.Compare(a, b))
	})
	var peers []string
	for _, key := range newestFirst[:min(len(newestFirst), maxPeers)] {
		peers = append(peers, strings.TrimPrefix(string(key), string(r.prefix)))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.peers = peers
}

// others returns the servers but for this one. The result must not be changed.
func (r *serverList) others() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peers
}

// fromHere returns the servers as this machine reaches them.
func (r *serverList) fromHere() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string{r.local}, r.peers...)
}

// fromElsewhere returns the servers as other machines reach them.
func (r *serverList) fromElsewhere() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string{r.public}, r.peers...)
}

// current is fromElsewhere with a server that joined a moment ago.
func (r *serverList) current(ctx context.Context) []string {
	r.refresh(ctx)
	return r.fromElsewhere()
}
