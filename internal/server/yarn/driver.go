package yarn

import (
	"errors"
	"io"
	"sync"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var errAppEnded = attemptNotFound.Errorf("the app has finished")

// driver is the gateway's stream to the manager for one app. The manager tells it of events as they
// happen, and it keeps them for the master's next heartbeat.
type driver struct {
	term *term
	knownApp
	// synced is closed once the driver knows all that the app has. Done is closed when it has
	// stopped, and cause then says why.
	synced, done chan struct{}
	cause        error
	session      *manager.AppSession
	app          *hadooppb.AppId

	// masterCall is held throughout each call in the master's protocol, and guards record and progress.
	masterCall sync.Mutex
	record     *hadooppb.AppRecord
	progress   float32

	mu       sync.Mutex
	sequence uint64
	replies  map[uint64]chan<- *heddlev1.Reply
	// attempt is nil while the master waits for a container.
	attempt *attempt
	// accounted counts, by ask, the grants that a master has been given or never will be.
	accounted map[string]int64
	headroom  resource.List
	cleanup   cleanup
}

// cleanup is what no master will see to.
type cleanup struct{ withdraw, release, acknowledge []string }

func newDriver(t *term, app knownApp) *driver {
	return &driver{
		term: t, knownApp: app, synced: make(chan struct{}), done: make(chan struct{}),
		replies: map[uint64]chan<- *heddlev1.Reply{}, accounted: map[string]int64{},
	}
}

func (d *driver) stop(cause error) {
	d.cause = cause
	close(d.done)
}

// run follows the app, and returns what its master is to be told once the driver has stopped.
func (d *driver) run() (err error) {
	attach := &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Attach{Attach: &heddlev1.Attach{AppId: d.id.String()}}}
	d.session, err = d.term.manager.AttachApp(d.term.ctx, model.Caller{User: d.owner}, attach)
	if err == nil {
		defer d.session.Close()
	}
	for err == nil {
		var events []*heddlev1.DriveEvent
		events, err = d.session.Next(d.term.ctx)
		for i := 0; err == nil && i < len(events); i++ {
			err = d.hear(events[i])
		}
		d.cleanUp()
	}
	switch {
	case errors.Is(err, io.EOF), hasCode(err, model.NotFound):
		return errAppEnded
	case errors.Is(err, manager.ErrReplaced), errors.Is(err, manager.ErrTooSlow):
		return errNotLeading // The master tries again, which starts another driver.
	}
	return err
}

func (d *driver) isSynced() bool {
	select {
	case <-d.synced:
		return true
	default:
		return false
	}
}

func (d *driver) hear(event *heddlev1.DriveEvent) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch event := event.GetEvent().(type) {
	case *heddlev1.DriveEvent_Attached:
		return d.resume(new(wire.ReadApp(event.Attached.GetApp())))
	case *heddlev1.DriveEvent_Synced:
		close(d.synced)
	case *heddlev1.DriveEvent_Reply:
		if waiting := d.replies[event.Reply.GetSequence()]; waiting != nil {
			delete(d.replies, event.Reply.GetSequence())
			waiting <- event.Reply
		}
	case *heddlev1.DriveEvent_Headroom:
		d.headroom = wire.ReadResources(event.Headroom)
	case *heddlev1.DriveEvent_Master:
		d.endAttempt()
		if event.Master.GetEnd() == nil {
			d.attempt = newAttempt(d.app, event.Master.GetAttempt()+1)
		}
	case *heddlev1.DriveEvent_Grant:
		d.noteGrant(event.Grant)
	case *heddlev1.DriveEvent_Completion:
		d.noteCompletion(event.Completion)
	case *heddlev1.DriveEvent_Mark:
		d.attempt.noteMark(event.Mark.GetContainerId(), true)
	case *heddlev1.DriveEvent_Unmark:
		d.attempt.noteMark(event.Unmark.GetContainerId(), false)
	case *heddlev1.DriveEvent_Drain:
		if d.attempt != nil {
			d.attempt.drains[model.NodeID(event.Drain.GetNode())] = event.Drain
		}
	}
	return nil
}

// resume withdraws what the app was waiting for. Its master states that again when it registers.
func (d *driver) resume(app *model.AppStatus) error {
	d.record = d.term.records.open(app)
	if app.State.Finished() {
		return errAppEnded
	} else if d.record == nil {
		return attemptNotFound.Errorf("another driver of %s has changed its annotation %s", app.ID, recordAnnotation)
	}
	d.app = d.record.GetApp()
	if d.record.GetUnmanaged() {
		d.attempt = newAttempt(d.app, 1)
	}
	for _, group := range app.Groups {
		d.accounted[group.Name] = int64(group.Spent + group.Running)
		if group.Name != masterGroup && group.Pending > 0 {
			d.cleanup.withdraw = append(d.cleanup.withdraw, group.Name)
		}
	}
	return nil
}

// endAttempt gives up all that the last master had, since the next one knows nothing of it.
func (d *driver) endAttempt() {
	a := d.attempt
	if a == nil {
		return
	}
	d.attempt = nil
	for name, k := range a.asks {
		if k.stated {
			d.cleanup.withdraw = append(d.cleanup.withdraw, name)
		}
	}
	for _, c := range a.containers {
		d.cleanup.release = append(d.cleanup.release, c.name)
	}
	for _, c := range a.completed {
		d.cleanup.acknowledge = append(d.cleanup.acknowledge, c.name)
	}
	d.cleanup.acknowledge = append(d.cleanup.acknowledge, a.reported...)
}

// noteGrant releases one that an earlier driver had and did not launch, since there is no telling
// whether the master was given it. The master hears that it has ended, and asks for another.
func (d *driver) noteGrant(grant *heddlev1.Grant) {
	switch a := d.attempt; {
	case a.owns(grant.GetAsk()) && grant.GetLaunched():
		a.add(grant)
	case a.owns(grant.GetAsk()) && a.asks[grant.GetAsk()] != nil:
		a.undelivered = append(a.undelivered, a.add(grant))
	default:
		d.cleanup.release = append(d.cleanup.release, grant.GetContainerId())
		if d.isSynced() {
			d.accounted[grant.GetAsk()]++
		}
	}
}

func (d *driver) noteCompletion(end *heddlev1.Completion) {
	a := d.attempt
	switch {
	case !a.owns(end.GetAsk()):
	case a.dropUndelivered(end):
		d.accounted[end.GetAsk()]++
	default:
		a.complete(end)
		return
	}
	d.cleanup.acknowledge = append(d.cleanup.acknowledge, end.GetContainerId())
}

func (d *driver) cleanUp() {
	d.mu.Lock()
	due := d.cleanup
	d.cleanup = cleanup{}
	d.mu.Unlock()
	var messages []*heddlev1.DriveAppRequest
	if len(due.withdraw) > 0 {
		var asks []*heddlev1.Ask
		for _, name := range due.withdraw {
			asks = append(asks, &heddlev1.Ask{Name: name})
		}
		messages = append(messages, setAsks(asks))
	}
	if len(due.release) > 0 {
		messages = append(messages, release(due.release))
	}
	if len(due.acknowledge) > 0 {
		messages = append(messages, acknowledge(due.acknowledge))
	}
	for _, message := range messages {
		_ = d.session.Receive(d.term.ctx, message) // If the stream has ended, Next says so.
	}
}

// request returns once the manager has stored what the messages changed, and the driver has heard of
// all that came before them.
func (d *driver) request(messages ...*heddlev1.DriveAppRequest) error {
	replies := make(chan *heddlev1.Reply, len(messages))
	for _, message := range messages {
		d.mu.Lock()
		d.sequence++
		message.Sequence, d.replies[d.sequence] = d.sequence, replies
		d.mu.Unlock()
		_ = d.session.Receive(d.term.ctx, message) // If the stream has ended, the driver stops.
	}
	for range messages {
		var reply *heddlev1.Reply
		select {
		case reply = <-replies:
		case <-d.done:
			if len(replies) == 0 {
				return d.cause
			}
			reply = <-replies
		}
		if reply.GetRefusal() != nil {
			return wire.ReadRefusal(reply.GetRefusal())
		}
	}
	return nil
}

// enter returns the driver of the app that the caller's token is for, and its attempt, unless that has ended.
func (c *call) enter() (*driver, *attempt, error) {
	known := c.lookUp(c.token.GetApp())
	if known.id == 0 || string(known.owner) != c.token.GetUser() {
		return nil, nil, errAppEnded
	}
	d := c.drive(known)
	select {
	case <-d.synced:
	case <-d.done:
		return nil, nil, d.cause
	}
	a := d.attemptNumbered(c.token.attempt)
	if a == nil { // Word of it may be on its way.
		if err := d.request(heartbeat()); err != nil {
			return nil, nil, err
		}
		a = d.attemptNumbered(c.token.attempt)
	}
	if a == nil {
		return nil, nil, attemptNotFound.Errorf("attempt %d of %s is not running", c.token.attempt, d.id)
	}
	return d, a, nil
}

func (d *driver) attemptNumbered(number int32) *attempt {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.attempt == nil || d.attempt.number != number {
		return nil
	}
	return d.attempt
}

func heartbeat() *heddlev1.DriveAppRequest { return &heddlev1.DriveAppRequest{} }

func setAsks(asks []*heddlev1.Ask) *heddlev1.DriveAppRequest {
	return &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_SetAsks{SetAsks: &heddlev1.SetAsks{Asks: asks}}}
}

func release(containers []string) *heddlev1.DriveAppRequest {
	return &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Release{Release: &heddlev1.Release{ContainerIds: containers}}}
}

func acknowledge(containers []string) *heddlev1.DriveAppRequest {
	return &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Acknowledge{Acknowledge: &heddlev1.Acknowledge{ContainerIds: containers}}}
}

func annotate(annotations model.Annotations) *heddlev1.DriveAppRequest {
	return &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Annotate{Annotate: &heddlev1.Annotate{Annotations: annotations}}}
}
