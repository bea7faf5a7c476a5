package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type cluster struct {
	// nodes includes absent ones whose reservations or drain must be remembered.
	nodes     map[model.NodeID]*node
	nodesByID ordered.Tree[model.NodeID, *node]
	// sorted is nodesByID as a list, which is far quicker to walk, or nil if that has changed.
	sorted    []*node
	racks     map[model.Rack]*roster[*node]
	lastNode  uint64
	lastSlice SliceID
	// missing counts the nodes that have yet to report after a restart.
	missing  int
	pools    map[poolKey]*pool
	poolList roster[*pool]
	streak   streak

	// registered is the capacity of all nodes. inService, which is what queues share, leaves out
	// the empty nodes that are drained or unhealthy. total is inService as of the last settle.
	registered, inService vector
	total                 portion
	// idle is what is free on ready nodes, reserved and promised room included.
	idle         vector
	clusterMoved bool

	// freed lists the nodes that may have gained room since the last settle.
	freed []*node
	// special holds the nodes whose room is less than what is free on them.
	special roster[*node]
}

type node struct {
	present, connected, missing, draining, ready, inService bool
	freed, smallestKnown                                    bool
	containers                                              []*container
	slices                                                  []*slice
	// idle is negative on a node that came back smaller than its containers.
	capacity, idle vector
	// counted is what the node last added to the cluster's idle.
	counted   vector
	footholds []*foothold
	indexed   []indexEntry
	serial    uint64
	spec      model.NodeSpec

	outlook
	held vector
	// smallest, if known, is the least of each kind that any container here has; see gainsFromHold.
	smallest vector

	problem    string
	drainTimer *timer
	// rejections counts the pauses since a container last started here.
	rejections    int
	lastRejection string
	backoffTimer  *timer

	listed ordered.Entry[model.NodeID, *node]
}

func (n *node) state() (model.NodeState, string) {
	switch {
	case n.missing:
		return model.NodeDisconnected, "it has not reported since the manager started"
	case !n.connected:
		return model.NodeDisconnected, "its stream to the manager is down"
	case n.problem != "":
		return model.NodeUnhealthy, n.problem
	case n.draining && len(n.containers) > 0:
		return model.NodeDraining, ""
	case n.draining:
		return model.NodeDrained, ""
	case n.backoffTimer != nil && n.backoffTimer.Linked():
		return model.NodeBackingOff, n.lastRejection
	}
	return model.NodeReady, ""
}

// AddNode registers a node. A known one is connected again, perhaps with another size or other
// labels, and keeps its containers: the caller squares NodeContainers with what it reports.
func (s *Scheduler) AddNode(spec model.NodeSpec) error {
	if err := checkNode(&spec); err != nil {
		return err
	}
	kinds, err := s.withKinds(spec.Resources.Names(), s.config.Kinds, "resources")
	if err != nil {
		return err
	}
	capacity := kinds.vector(spec.Resources)
	for k, name := range kinds {
		if capacity[k] > maxInLedger-s.registered[k] {
			return model.Refuse(model.Exhausted, "resources."+string(name), "the cluster's total would overflow")
		}
	}
	s.adoptKinds(kinds)
	n := s.nodes[spec.ID]
	if n == nil {
		n = s.newNode(spec.ID)
	}
	if !n.present || capacity != n.capacity || !sameTraits(&spec, &n.spec) {
		if n.present {
			s.unregister(n)
		}
		n.idle = plus(minus(n.idle, &n.capacity), &capacity)
		n.spec, n.capacity = spec, capacity
		s.register(n)
		s.noteNode(n)
	}
	n.connected = true
	s.setMissing(n, false)
	s.updateNode(n)
	return nil
}

func (s *Scheduler) newNode(id model.NodeID) *node {
	s.lastNode++
	n := &node{serial: s.lastNode}
	n.listed.Value, s.nodes[id] = n, n
	return n
}

func (s *Scheduler) noteNode(n *node) { s.output.Nodes = append(s.output.Nodes, n.spec.ID) }

func (s *Scheduler) register(n *node) {
	n.present, s.clusterMoved, s.sorted = true, true, nil
	s.registered.Add(&n.capacity)
	s.nodesByID.Put(&n.listed, n.spec.ID)
	if s.racks[n.spec.Rack] == nil {
		s.racks[n.spec.Rack] = &roster[*node]{}
	}
	s.racks[n.spec.Rack].add(n)
	s.countSlices(n, 1)
	s.enlist(n)
}

func (s *Scheduler) unregister(n *node) {
	n.present, s.clusterMoved, s.sorted = false, true, nil
	s.registered.Sub(&n.capacity)
	s.nodesByID.Remove(&n.listed)
	if s.racks[n.spec.Rack].remove(n); len(s.racks[n.spec.Rack].items) == 0 {
		delete(s.racks, n.spec.Rack)
	}
	s.countSlices(n, -1)
	s.delist(n)
	s.updateNode(n)
}

func (s *Scheduler) sortedNodes() []*node {
	if s.sorted == nil {
		s.sorted = slices.AppendSeq(make([]*node, 0, s.nodesByID.Len()), s.nodesByID.All())
	}
	return s.sorted
}

// updateNode follows a change in whether a node takes work.
func (s *Scheduler) updateNode(n *node) {
	state, _ := n.state()
	n.ready = n.present && state == model.NodeReady
	inService := n.present && (len(n.containers) > 0 || !n.draining && n.problem == "")
	if inService != n.inService {
		if n.inService, s.clusterMoved = inService, true; inService {
			s.inService.Add(&n.capacity)
		} else {
			s.inService.Sub(&n.capacity)
		}
	}
	s.trackSpecial(n)
	s.free(n)
}

func (s *Scheduler) trackSpecial(n *node) {
	s.special.set(n, n.present && (!n.ready || len(n.slices) > 0 || n.isPromised()))
}

func (n *node) isPromised() bool { return len(n.footholds) > 0 && (n.claims > 0 || !n.held.IsZero()) }

// free notes that a node's room may have grown.
func (s *Scheduler) free(n *node) {
	if !n.freed {
		n.freed = true
		s.freed = append(s.freed, n)
	}
	if s.markedCount > 0 && !n.marked.IsZero() {
		s.slack.add(n)
	}
	s.requestReview()
}

// room returns what work of the given scope may take on a node now. Own, if not nil, is the
// foothold whose promises the work may use.
func (s *Scheduler) room(n *node, scope *queue, own *foothold) vector {
	if !n.ready {
		return vector{}
	}
	room := n.idle
	if len(n.slices) > 0 {
		room = n.usable(scope)
	}
	if n.isPromised() {
		// Others' claims are met from marked containers first, and only then from what is free.
		spare := s.future(n, scope)
		if own != nil {
			spare.Add(&own.stated.claimed)
		}
		room.LowerTo(&spare)
		if !s.lendingHolds && (own == nil || own.claims+own.holds == 0) {
			room.Sub(&n.held)
		}
	}
	for k := range min(s.width, len(room)) {
		room[k] = max(room[k], 0)
	}
	return room
}

// future returns what will be unclaimed on a node once its marked containers have gone.
func (s *Scheduler) future(n *node, scope *queue) vector {
	future := minus(plus(n.usable(scope), &n.marked), &n.claimed)
	if len(n.slices) == 0 || n.marked.IsZero() {
		return future
	}
	for _, c := range n.containers {
		if c.marked {
			future = withoutForeign(future, c.draws, scope)
		}
	}
	for _, f := range n.footholds {
		if !f.stated.marked.IsZero() {
			future = withoutForeign(future, f.draws, scope)
		}
	}
	return future
}

func (s *Scheduler) findNodeByID(id model.NodeID) (*node, error) {
	if n := s.nodes[id]; n != nil && n.present {
		return n, nil
	}
	return nil, model.Refuse(model.NotFound, "node", "no node is registered as %q", id)
}

func (s *Scheduler) changeNode(id model.NodeID, change func(*node)) error {
	n, err := s.findNodeByID(id)
	if err == nil {
		change(n)
		s.updateNode(n)
	}
	return err
}

// RemoveNode gives a node up. Its containers are lost, and their tasks wait again.
func (s *Scheduler) RemoveNode(id model.NodeID) error {
	return s.changeNode(id, func(n *node) {
		s.evacuate(n, "its node was lost", false)
		s.disarm(n.drainTimer)
		s.disarm(n.backoffTimer)
		n.connected, n.problem, n.rejections = false, "", 0
		s.setMissing(n, false)
		s.unregister(n)
		s.noteNode(n)
		s.forgetIfAbsent(n)
	})
}

func (s *Scheduler) forgetIfAbsent(n *node) {
	if !n.present && !n.draining && len(n.slices) == 0 {
		delete(s.nodes, n.spec.ID)
	}
}

func (s *Scheduler) evacuate(n *node, why string, kill bool) {
	for len(n.containers) > 0 {
		s.end(n.containers[len(n.containers)-1], model.Exit{Outcome: model.Lost, Message: why}, kill)
	}
	for len(n.footholds) > 0 {
		f := n.footholds[0]
		if f.ask.app.gang {
			s.revokeAll(f.ask, claimed)
			s.revokeAll(f.ask, held)
		}
		s.revoke(f, claimed, f.claims)
		s.revoke(f, held, f.holds)
		s.promisesChanged(f.ask)
	}
}

// Disconnect stops new grants on a node whose stream broke, until AddNode.
func (s *Scheduler) Disconnect(id model.NodeID) error {
	return s.changeNode(id, func(n *node) { n.connected = false })
}

// SetHealth notes a node's problem, or with none that it is healthy. An unhealthy node keeps its
// containers and takes no more.
func (s *Scheduler) SetHealth(id model.NodeID, problem string) error {
	return s.changeNode(id, func(n *node) { n.problem = problem })
}

// Drain stops new grants on a node. If there is a deadline, the containers still there when it
// passes are killed, and their tasks wait again.
func (s *Scheduler) Drain(id model.NodeID, deadline *time.Duration) error {
	if deadline != nil && *deadline < 0 {
		return model.Refuse(model.Invalid, "deadline", "must not be negative")
	}
	return s.changeNode(id, func(n *node) {
		n.draining = true
		s.setMissing(n, false) // It will take no work, so there is nothing to wait for.
		s.noteNode(n)
		switch s.disarm(n.drainTimer); {
		case deadline == nil:
		case *deadline == 0:
			s.evacuate(n, drainedAway, true)
		default:
			s.drainAt(n, s.now.Add(*deadline))
		}
	})
}

const drainedAway = "its node was drained"

func (s *Scheduler) drainAt(n *node, deadline model.Time) {
	if !s.waives(deadline) {
		s.arm(&n.drainTimer, deadline, func() {
			s.evacuate(n, drainedAway, true)
			s.noteNode(n)
		})
	}
}

// Undrain lets a node take work again, now or when it returns.
func (s *Scheduler) Undrain(id model.NodeID) error {
	undrain := func(n *node) {
		n.draining = false
		s.noteNode(n)
		s.disarm(n.drainTimer)
	}
	if n := s.nodes[id]; n != nil && !n.present {
		undrain(n)
		s.forgetIfAbsent(n)
		return nil
	}
	return s.changeNode(id, undrain)
}

// backOff pauses grants to a node that could not start a container, for twice as long each time.
// Being empty, it would otherwise attract all the work.
func (s *Scheduler) backOff(n *node, why string) {
	const shortest, doublings = time.Second, 8
	if n.backoffTimer != nil && n.backoffTimer.Linked() {
		return
	}
	pause := shortest << min(n.rejections, doublings)
	n.rejections++
	n.lastRejection = fmt.Sprintf("paused for %s after a failed launch: %s", pause, why)
	s.arm(&n.backoffTimer, s.now.Add(pause), func() { s.updateNode(n) })
	s.updateNode(n)
}
