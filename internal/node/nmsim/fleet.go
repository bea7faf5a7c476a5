package nmsim

import (
	"cmp"
	"log/slog"
	"sync"

	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// fleet speaks for all the nodes, so that an outage is two lines in the log and not two a node.
type fleet struct {
	logger  *slog.Logger
	onReady func()

	mu sync.Mutex
	// newcomers have never registered. Absent nodes have lost a stream, or failed to get one.
	size, newcomers, absent int
	// complained is set from the first failure until no node is absent.
	complained, refused bool
}

func newFleet(options *Options, size int) *fleet {
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &fleet{
		logger:  logger.With("server", cmp.Or(options.Server.Server, dial.DefaultServer)),
		onReady: options.OnReady,
		size:    size, newcomers: size,
	}
}

// member is one node's place in the fleet, and its nodeclient.Observer.
type member struct {
	fleet *fleet
	id    model.NodeID
	// known is set once the node has registered. A node that has crashed is away on purpose, and
	// so is not absent.
	known, absent bool
}

func (m *member) Registered(epoch model.Epoch) {
	f := m.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	m.setAbsent(false)
	ready := false
	if !m.known {
		m.known, f.newcomers = true, f.newcomers-1
		ready = f.newcomers == 0
	}
	if ready || f.complained && f.absent == 0 {
		f.complained = f.complained && f.absent > 0
		f.logger.Info("nodes registered", "nodes", f.size, "epoch", uint64(epoch))
	}
	if ready && f.onReady != nil {
		f.onReady()
	}
}

func (m *member) Disconnected(wasRegistered bool, cause error) {
	f := m.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	m.setAbsent(true)
	if f.complained {
		return
	}
	f.complained = true
	message := "waiting for the manager"
	if wasRegistered {
		message = "lost the manager; tasks go on while the nodes try again"
	}
	f.logger.Warn(message, "cause", status.Convert(cause).Message())
}

func (m *member) Refused(refusal error) {
	f := m.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.refused {
		f.refused = true
		f.logger.Warn("the manager refused a report; others will not be logged", "node", string(m.id), "cause", refusal.Error())
	}
}

func (m *member) crashed() {
	m.fleet.mu.Lock()
	defer m.fleet.mu.Unlock()
	m.setAbsent(false)
	m.fleet.logger.Info("simulated fault: a node crashed", "node", string(m.id))
}

func (m *member) setAbsent(absent bool) {
	switch {
	case absent && !m.absent:
		m.fleet.absent++
	case m.absent && !absent:
		m.fleet.absent--
	}
	m.absent = absent
}
