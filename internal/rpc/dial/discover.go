package dial

import (
	"errors"
	"slices"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const addTheLeader = `add the leader's address to "servers" in the credential file, or to --server or HEDDLE_SERVER if you set one`

var errOtherCluster = errors.New("a standby names it as the leader, but it is of another cluster: check the leader's --advertise")

// discover starts to watch the leader that a standby names. With TLS, a server of another cluster fails
// the handshake, and gets no token. Without it, the cluster's id keeps calls from going astray.
func (f *follower) discover(standby *heddlev1.WatchLeadershipResponse) {
	if f.connect == nil || standby.GetLeading() || standby.GetClusterId() == "" {
		return
	}
	address, err := complete(standby.GetLeaderAddress())
	if err != nil || standby.GetLeaderAddress() == "" || f.find(address) != nil {
		return
	}
	l, err := f.connect(address)
	if err != nil {
		return
	}
	if len(f.servers) >= 2*maxServers {
		f.forgetOldest()
	}
	f.add(&watchedServer{link: l, cluster: standby.GetClusterId()})
}

// forgetOldest bounds the discovered servers where each deploy brings new addresses.
func (f *follower) forgetOldest() {
	i := slices.IndexFunc(f.servers, func(m *watchedServer) bool { return m.cluster != "" && (f.conn == nil || m.link != f.conn.link) })
	oldest := f.servers[i]
	f.servers = slices.Delete(f.servers, i, i+1)
	oldest.unwatch()
	f.watching.Go(func() { _ = oldest.Close() }) // It carries no call.
}

func (f *follower) find(address string) *watchedServer {
	for _, m := range f.servers {
		if m.address == address {
			return m
		}
	}
	return nil
}

// mayFollow reports whether calls would go to an address once its server led.
func (f *follower) mayFollow(address string) bool {
	m := f.find(address)
	return m != nil && !errors.Is(m.failure, errOtherCluster)
}

// leads is true of a discovered server only if it says that it is of the right cluster.
func (m *watchedServer) leads() bool {
	return m.leadership.GetLeading() && (m.cluster == "" || m.cluster == m.leadership.GetClusterId())
}
