package nodeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// registerTimeout gives up on a manager that takes a stream and says nothing. It is long, since
	// nodes that all come at once wait their turn, and to give up is to go to the back.
	registerTimeout = 3 * time.Minute
	// minInterval keeps a manager that names no interval from being flooded.
	minInterval = 10 * time.Millisecond
	// maxGathering is the longest that a change waits for an acknowledgement.
	maxGathering = 3 * time.Second
	// maxBatch keeps a heartbeat within protocol.MaxRequestBytes, however long its completions are.
	maxBatch = protocol.MaxRequestBytes / (2 * protocol.MaxMessageBytes)
)

type stream = heddlev1.NodeService_ConnectNodeClient

// outbox is the sending half of one stream. The node's lock guards it.
type outbox struct {
	stream   stream
	interval time.Duration
	// changes is nil if there are none.
	changes *heddlev1.Heartbeat
	// timer runs flush: when wait says. It is nil until the
	// manager has answered.
	timer   *time.Timer
	flush   func()
	sending bool
	// awaited is set from sending a completion until the manager acknowledges one.
	awaited bool
	// lease is the length of this stream's leases, or 0 before the first. leaseAsked is when a heartbeat last asked for one.
	lease      time.Duration
	leaseAsked time.Time
}

// wait returns the time until the next heartbeat. Starts and ends gather while the manager
// has yet to acknowledge the last ones, as in Nagle's algorithm: an idle manager hears of each at
// once, and a busy one gets fewer and fuller messages, which is what lets it catch up.
func (o *outbox) wait() time.Duration {
	switch h := o.changes; {
	case h == nil:
		return o.interval
	case !o.awaited || len(h.Signalled) > 0 || h.Health != nil || len(h.Started)+len(h.Completed) >= maxBatch:
		return 0
	}
	return min(maxGathering, o.interval/2)
}

// flushIn replaces the timer. Resetting one that is pending has the runtime go through all of the
// process's timers, and simulated nodes may have a million between them.
func (o *outbox) flushIn(wait time.Duration) {
	o.timer.Stop()
	if wait > 0 {
		o.timer = time.AfterFunc(wait, o.flush)
	} else {
		go o.flush() // Timers that are due at once can crash the race detector in virtual time.
	}
}

// update makes a change, and brings the next heartbeat forward if that calls for it.
func (o *outbox) update(change func()) {
	before := o.wait()
	change()
	if o.wait() < before && o.timer != nil && !o.sending {
		o.flushIn(o.wait())
	}
}

// serve opens a stream and obeys it until it ends.
func (n *Node) serve(ctx context.Context) (registered bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer n.closeOutbox()

	timeout := time.AfterFunc(registerTimeout, cancel)
	stream, commands, err := n.register(ctx)
	if !timeout.Stop() {
		return false, fmt.Errorf("the manager did not answer in %v", registerTimeout)
	} else if err != nil {
		return false, err
	}
	for {
		for _, command := range commands {
			n.obey(command)
		}
		response, err := stream.Recv()
		if err != nil {
			return true, err
		}
		n.options.Membership.Saw(response.GetPosition())
		commands = response.GetCommands()
	}
}

// register returns a stream that the manager has accepted, and the commands that came with that.
func (n *Node) register(ctx context.Context) (stream, []*heddlev1.NodeCommand, error) {
	stream, err := n.client.ConnectNode(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, request := range inParts(n.openOutbox(stream)) {
		// After io.EOF, Recv has the cause.
		if err := stream.Send(request); err != nil && !errors.Is(err, io.EOF) {
			return nil, nil, err
		}
	}
	response, err := stream.Recv()
	if err != nil {
		return nil, nil, err
	}
	commands := response.GetCommands()
	if len(commands) == 0 || commands[0].GetRegistered() == nil {
		return nil, nil, errors.New("the manager sent commands before it accepted the node")
	}
	answer := commands[0].GetRegistered()
	epoch := model.Epoch(answer.GetEpoch())
	if epoch < n.epoch {
		return nil, nil, fmt.Errorf("the manager's epoch is %d, and the node has served the later %d", epoch, n.epoch)
	}
	n.epoch = epoch
	n.options.Membership.Saw(response.GetPosition())
	for _, container := range n.containers() {
		container.unmark() // The marks that still stand are about to come again.
	}
	if holder := n.options.Leaseholder; holder != nil && !answer.GetLeaseFollows() {
		holder.Granted(holder.Now(), 0) // No renewal would ever come.
	}
	n.startHeartbeats(answer.GetHeartbeatInterval().AsDuration())
	n.options.Observer.Registered(epoch)
	return stream, commands[1:], nil
}

// openOutbox states all that the node has, and from that moment collects what changes.
func (n *Node) openOutbox(stream stream) *heddlev1.Register {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.outbox = &outbox{stream: stream}
	register := &heddlev1.Register{
		Node:       wire.NodeSpec(&n.options.Spec),
		Instance:   n.options.Instance.id,
		TakesInput: n.options.TakesInput,
		Features:   n.options.Features,
		Sequence:   n.options.Instance.streams.Add(1),
		Completed:  n.unacknowledged(),
		Health:     &heddlev1.Health{Problem: n.problem},
		LastSeen:   n.options.Membership.LastSeen(),
	}
	for id, container := range n.live {
		register.Running = append(register.Running, &heddlev1.RunningContainer{ContainerId: id, Signalled: container.signalled, Workdir: container.workdir})
	}
	n.askForLease(register)
	shorten(register)
	return register
}

// envelope is more than a request adds to the message in it.
const envelope = 16

// inParts returns one request if that holds the registration, as a server of any version takes.
func inParts(register *heddlev1.Register) (requests []*heddlev1.ConnectNodeRequest) {
	if proto.Size(register)+envelope > protocol.MaxRequestBytes {
		for len(register.GetRunning())+len(register.GetCompleted()) > 0 {
			room := maxBatch
			part := &heddlev1.RegisterPart{
				Node: register.GetNode().GetName(), Running: take(&register.Running, &room), Completed: take(&register.Completed, &room),
			}
			requests = append(requests, &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_RegisterPart{RegisterPart: part}})
		}
	}
	return append(requests, &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: register}})
}

// shorten leaves out as many messages, directories and measurements as it takes for the registration
// to fit in one message, or else all of them.
func shorten(register *heddlev1.Register) {
	excess := proto.Size(register) + envelope - protocol.MaxRequestBytes
	for i := 0; excess > 0 && i < len(register.GetCompleted()); i++ {
		whole := register.GetCompleted()[i]
		register.Completed[i] = proto.CloneOf(whole)
		register.Completed[i].Message, register.Completed[i].Workdir, register.Completed[i].Measurement = "", "", nil
		excess -= len(whole.GetMessage()) + len(whole.GetWorkdir()) + proto.Size(whole.GetMeasurement())
	}
	for i := 0; excess > 0 && i < len(register.GetRunning()); i++ {
		excess -= len(register.GetRunning()[i].GetWorkdir())
		register.Running[i].Workdir = ""
	}
}

func (n *Node) startHeartbeats(interval time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	out := n.outbox
	out.interval = max(interval, minInterval)
	out.flush = func() { n.flush(out) }
	out.timer = time.AfterFunc(out.interval, out.flush)
	if out.changes != nil {
		out.flushIn(0)
	}
}

func (n *Node) closeOutbox() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.outbox != nil && n.outbox.timer != nil {
		n.outbox.timer.Stop()
	}
	n.outbox = nil
}

// report adds to the next heartbeat. The caller holds the lock.
func (n *Node) report(add func(*heddlev1.Heartbeat)) {
	out := n.outbox
	if out == nil {
		return
	}
	out.update(func() {
		if out.changes == nil {
			out.changes = &heddlev1.Heartbeat{}
		}
		add(out.changes)
	})
}

// flush sends a heartbeat, and then whatever has changed while it was doing so.
func (n *Node) flush(out *outbox) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if out.sending {
		return
	}
	out.sending = true
	for n.outbox == out {
		batch := out.takeBatch()
		n.askForRenewal(out, batch)
		out.awaited = len(batch.GetCompleted()) > 0
		request := &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Heartbeat{Heartbeat: batch}}
		n.mu.Unlock()
		err := out.stream.Send(request)
		n.mu.Lock()
		if err != nil {
			return // The stream is over, and Recv says why.
		}
		if wait := out.wait(); wait > 0 && n.outbox == out {
			out.sending = false
			out.flushIn(wait)
			return
		}
	}
}

// takeBatch removes the oldest changes. The manager applies a heartbeat in the order of its
// fields, so a field gets room only once those before it are empty.
func (o *outbox) takeBatch() *heddlev1.Heartbeat {
	all := o.changes
	if all == nil {
		return &heddlev1.Heartbeat{}
	}
	if len(all.Started)+len(all.Signalled)+len(all.Measurements)+len(all.Completed) <= maxBatch {
		o.changes = nil
		return all
	}
	room := maxBatch
	batch := &heddlev1.Heartbeat{
		Started: take(&all.Started, &room), Signalled: take(&all.Signalled, &room),
		Measurements: take(&all.Measurements, &room), Completed: take(&all.Completed, &room),
	}
	for _, id := range batch.GetStarted() {
		addWorkdir(batch, id, all.GetWorkdirs()[id])
		delete(all.Workdirs, id)
	}
	return batch
}

func take[T any](from *[]T, room *int) []T {
	count := min(len(*from), *room)
	taken := (*from)[:count]
	*from, *room = (*from)[count:], *room-count
	return taken
}
