package manager

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/state"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// nodeBacklog is how many commands a node may leave unread.
	nodeBacklog = 1 << 14
	// maxDisplaced is how many earlier holders of a name are kept from taking it back.
	maxDisplaced = 8
)

// node is what the manager keeps of a node beside the core.
type node struct {
	id model.NodeID
	heartbeat
	// instance is the process that holds the name, and displaced those that held it before.
	instance  string
	displaced []string
	// sequence is that of the instance's latest registration.
	sequence uint64
	// session is nil while the node is disconnected.
	session *NodeSession
	notes   state.NodeNotes
	former  []*formerAgent
}

// NodeSession is one stream of one node.
type NodeSession struct {
	*outbox[*heddlev1.NodeCommand]
	inbox   inbox
	closing sync.Once
	// node is set when the registration is accepted.
	node *node
	// lastGroup is that of the latest launch, which more of its tasks may join.
	lastGroup appGroup
	// takesInput and features are as in its registration.
	takesInput bool
	features   []heddlev1.NodeFeature
}

// ConnectNode registers a node. The caller sends it what Next returns, passes what it says to
// Receive, and calls Close.
func (m *Manager) ConnectNode(ctx context.Context, first *heddlev1.ConnectNodeRequest) (*NodeSession, error) {
	r, err := parseRegistration(first.GetRegister())
	if err != nil {
		return nil, err
	}
	s := &NodeSession{outbox: newOutbox[*heddlev1.NodeCommand](m), takesInput: r.takesInput, features: first.GetRegister().GetFeatures()}
	if _, err := call(ctx, m, m.reports, onceStored, func() (struct{}, error) { return struct{}{}, m.register(s, r) }); err != nil {
		s.Close() // If ctx ended, the node may be registered all the same.
		return nil, err
	}
	s.node.beat(&m.clock) // A node sends no heartbeat until it has its answer.
	return s, nil
}

// Receive takes a message from the node. It returns an error once the session is over; a message
// that makes no sense is refused on the stream. Only one goroutine may call it.
func (s *NodeSession) Receive(ctx context.Context, message *heddlev1.ConnectNodeRequest) error {
	if err := s.ended(); err != nil {
		return err
	}
	s.node.beat(&s.manager.clock)
	r := parseHeartbeat(message)
	if r.isEmpty() {
		return nil
	}
	return s.queueReport(ctx, r)
}

// Close says that the node will send no more. Its containers stand until it returns or expires.
func (s *NodeSession) Close() {
	s.closing.Do(func() {
		m := s.manager
		_ = m.enqueue(context.Background(), m.reports, request{run: func() { // It fails only if the manager has stopped.
			if s.isCurrent() {
				s.node.hangUp(io.EOF)
				m.must(m.core.Disconnect(s.node.id))
				m.log.Debug("node disconnected", "node", s.node.id)
			}
		}})
	})
}

func (s *NodeSession) isCurrent() bool { return s.node != nil && s.node.session == s }

func (s *NodeSession) send(command *heddlev1.NodeCommand) { s.stage(command, nodeBacklog) }

func (n *node) hangUp(cause error) {
	if n.session != nil {
		n.session.close(cause)
		n.session = nil
	}
}

func (m *Manager) nodeSession(id model.NodeID) *NodeSession {
	if n := m.nodes[id]; n != nil {
		return n.session
	}
	return nil
}

func (m *Manager) register(s *NodeSession, r *registration) error {
	n := m.nodes[r.spec.ID]
	if n != nil && n.session != nil && slices.Contains(n.displaced, r.instance) {
		return errNameTaken(n.id)
	}
	// It does not list what has started since, which would be counted as lost and run twice.
	if n != nil && n.instance == r.instance && r.sequence < n.sequence {
		return ErrSuperseded
	}
	if m.core.AwaitsDowntime(r.spec.ID) {
		m.core.CountDowntime(r.spec.ID, r.endedAgo)
	}
	if err := m.core.AddNode(r.spec); err != nil {
		return wire.Within("node", err)
	}
	if n == nil {
		m.dropLost(r.spec.ID)
		n = m.newNode(r.spec.ID)
	}
	// A manager that is deposed, and does not know it yet, would kill what its successor launched. A
	// node that has just restarted remembers no epoch to refuse it by.
	m.recorder.Fence()
	m.setAside(n, r)
	m.noteAgent(n, r.directory)
	m.handOver(n, r.instance)
	n.session, n.sequence, s.node = s, r.sequence, n
	m.liveness.track(&n.heartbeat, &m.clock)
	m.log.Debug("node registered", "node", n.id, "resources", r.spec.Resources.String(), "containers", len(r.started))

	s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Registered{Registered: &heddlev1.Registered{
		Epoch:             uint64(m.Epoch()),
		HeartbeatInterval: protocol.Duration(m.options.HeartbeatInterval),
		LeaseFollows:      r.leaseStamp != 0,
	}}})
	m.applyReport(s, &r.report)
	m.resync(s, r)
	return nil
}

func (m *Manager) newNode(id model.NodeID) *node {
	n := &node{id: id}
	n.expiry, n.expire = m.options.NodeExpiry, func() { m.expireNode(n) }
	m.nodes[id] = n
	return n
}

// handOver ends a node's old stream. A process that loses the name cannot take it back while the
// new one is connected, so two with one name do not take turns for ever.
func (m *Manager) handOver(n *node, instance string) {
	n.instance = cmp.Or(n.instance, instance)
	if n.instance == instance {
		n.hangUp(ErrSuperseded)
		return
	}
	if n.session != nil {
		m.log.Warn("another process has taken a connected node's name", "node", n.id)
	}
	n.hangUp(errNameTaken(n.id))
	n.displaced = slices.DeleteFunc(append(n.displaced, n.instance), func(old string) bool { return old == instance })
	n.displaced, n.instance = n.displaced[max(len(n.displaced)-maxDisplaced, 0):], instance
}

func errNameTaken(id model.NodeID) error {
	return fmt.Errorf("%w: a newer process is connected as node %q", ErrReplaced, id)
}

func (m *Manager) applyReport(s *NodeSession, r *report) {
	id := s.node.id
	m.noteWorkdirs(id, r.workdirs)
	for _, container := range r.started {
		if !m.core.Started(id, container) {
			s.kill(container, &model.Exit{Outcome: model.Killed, Message: "the server does not count this container"})
		}
	}
	for _, container := range r.signalled {
		m.core.Signalled(id, container)
	}
	for i := range r.measured {
		m.changed = m.core.Measure(id, r.measured[i].id, &r.measured[i].Measurement) || m.changed
	}
	if len(r.completed) > 0 {
		acknowledge := &heddlev1.Acknowledge{ContainerIds: make([]string, len(r.completed))}
		for i, c := range r.completed {
			if m.core.Complete(id, c.id, c.exit) && c.ago > 0 {
				m.recorder.NoteEndedAgo(c.id, c.ago)
			}
			acknowledge.ContainerIds[i] = c.text
		}
		s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Acknowledge{Acknowledge: acknowledge}})
		if s.node.awaitsStops() {
			m.noteStopped(s.node, r.ending())
		}
	}
	if r.health != nil {
		m.must(m.core.SetHealth(id, protocol.Clip(r.health.GetProblem())))
	}
	if r.refusal != nil {
		s.send(&heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Refusal{Refusal: wire.Refusal(r.refusal)}})
	}
}

// resync makes up for what a node missed, or lost, while it had no stream.
func (m *Manager) resync(s *NodeSession, r *registration) {
	n, id := s.node, s.node.id
	missing := func(c model.ContainerID, started, _ bool) bool { return started && !r.runs(c) }
	for _, c := range m.core.NodeContainersWhere(id, missing) {
		if !n.isSetAside(c.ID) {
			m.core.Complete(id, c.ID, model.Exit{Outcome: model.Lost, Message: "its node came back without it"})
		}
	}
	// A loss may have ended other containers here, with their gang or their app.
	m.dispatch()
	if r.leaseStamp != 0 { // After every kill, and before the marks, which a paused task could not act on.
		s.lease(r.leaseStamp)
	}
	for _, c := range m.core.NodeContainersWhere(id, func(_ model.ContainerID, started, changed bool) bool { return !started || changed }) {
		m.resend(s, &c)
	}
	var gone []model.ContainerID
	for container := range n.notes.Stopping {
		if !r.runs(container) && !n.isSetAside(container) {
			gone = append(gone, container)
		}
	}
	m.noteStopped(n, gone)
}

// resend sends a container's launch, if it has yet to start, and what has changed since.
func (m *Manager) resend(s *NodeSession, c *model.ContainerStatus) {
	if !c.Launched {
		return
	}
	if !c.Started {
		s.launch(m.apps.byID[c.App], &c.Container, m.recorder.Process(c.ID))
	}
	if m.core.AppProgress(c.App).TimeoutChanged {
		s.setTimeout(&c.Container)
	}
	if c.Marked {
		s.mark(m.apps.byID[c.App], c.ID, c.Deadline)
	}
}

// must reports that the core refused what the manager's own records say that it cannot.
func (m *Manager) must(err error) {
	if err != nil {
		m.options.Metrics.InternalError()
		m.log.Error("the scheduler and the manager disagree", "error", err)
	}
}
