package client

import (
	"context"
	"errors"
	"os"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Driver runs a driven app. It keeps the app alive, and attached through any outage, until the app
// finishes, another driver takes over, or it is closed.
//
// Its methods are safe for concurrent use, though only one goroutine should call Next. Those that
// change the app return once the manager has stored the change. If their context ends first, the
// change may still be made.
type Driver struct {
	client *Client
	attach *heddlev1.Attach
	// synced is closed once the first stream has stated all that the app has.
	synced chan struct{}
	stop   context.CancelCauseFunc
	// end says why the driver has stopped, once done is closed. last is then the app's last state,
	// if that was why.
	done chan struct{}
	end  error
	last App
	// news is signalled when there may be an event to take, and outgoing something to send.
	news, outgoing chan struct{}

	mu     sync.Mutex
	in     *inbox
	out    outbox
	outage outage
	// inHand is the container whose completion Next has just returned, or empty.
	inHand ContainerID
}

// Drive attaches to an app that was submitted as Driven, taking it from any other driver. The first
// events state what the app has already. ctx bounds only the wait to attach.
//
// An app that is left with no driver for the manager's --app-expiry fails.
func (c *Client) Drive(ctx context.Context, id AppID) (*Driver, error) {
	return c.drive(ctx, &heddlev1.Attach{AppId: id.text()})
}

// DriveAsMaster is Drive for the app whose [Job.Master] this process is, which it learns from
// HEDDLE_APP_ID and HEDDLE_CONTAINER_ID. A master that is restarted takes over the containers of the
// one before, which went on running. Should that one turn out to be alive, it gets [ErrReplaced].
func (c *Client) DriveAsMaster(ctx context.Context) (*Driver, error) {
	id := AppID(os.Getenv("HEDDLE_APP_ID"))
	if id == "" {
		return nil, invalid("HEDDLE_APP_ID is not set, so this process is not an app's master")
	}
	return c.drive(ctx, &heddlev1.Attach{AppId: id.text(), MasterContainerId: protocol.Clip(os.Getenv("HEDDLE_CONTAINER_ID"))})
}

func (c *Client) drive(ctx context.Context, attach *heddlev1.Attach) (*Driver, error) {
	d := &Driver{
		client: c, attach: attach, synced: make(chan struct{}), done: make(chan struct{}),
		news: make(chan struct{}, 1), outgoing: make(chan struct{}, 1),
		in: newInbox(), out: outbox{asks: map[string]*heddlev1.Ask{}}, outage: outage{logger: c.logger.With("app", attach.GetAppId())},
	}
	var running context.Context
	running, d.stop = context.WithCancelCause(c.open)
	go func() {
		defer close(d.done)
		d.end = (&session{Driver: d}).run(running)
		d.stop(d.end)
	}()
	select {
	case <-d.synced:
		return d, nil
	case <-d.done:
		return nil, d.end
	case <-ctx.Done():
		_ = d.Close() // It never fails.
		return nil, d.gaveUp(ctx)
	}
}

// Spent returns how many of an ask's containers have ended and count towards its Total, those of
// earlier drivers included. So to keep n containers, state a Total of Spent + n, and state it again
// after each [Completion].
func (d *Driver) Spent(ask string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.in.spent[ask]
}

// Next waits for the next event. A driver returns each grant and each completion once, whatever
// happens to the manager. After the last event it returns why the driver has stopped, such as
// [ErrFinished] or [ErrReplaced].
//
// A completion counts as handled when Next is called again. If the program dies before the manager
// hears of that, the app's next driver is given the completion too.
func (d *Driver) Next(ctx context.Context) (Event, error) {
	for stopped := false; ; {
		if event := d.take(); event != nil {
			return event, nil
		}
		if stopped {
			return nil, d.end
		}
		select {
		case <-d.news:
		case <-d.done:
			stopped = true
		case <-ctx.Done():
			return nil, d.gaveUp(ctx)
		}
	}
}

func (d *Driver) take() Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inHand != "" {
		d.out.handled, d.inHand = append(d.out.handled, string(d.inHand)), ""
		signal(d.outgoing)
	}
	if end := d.stopped(); end != nil && !errors.Is(end, ErrFinished) {
		return nil // What is left is for the next driver.
	}
	event := d.in.take()
	if completion, ok := event.(Completion); ok {
		d.inHand = completion.Container
	}
	return event
}

// SetAsks states how many containers the app wants in all. Asks that it does not list keep their
// totals. If one is refused, none is changed.
func (d *Driver) SetAsks(ctx context.Context, asks ...Ask) error {
	converted := make([]*heddlev1.Ask, len(asks))
	for i := range asks {
		converted[i] = asks[i].message()
	}
	return d.request(ctx, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_SetAsks{SetAsks: &heddlev1.SetAsks{Asks: converted}}})
}

// Launch starts a process in a grant, which can be done once. It is no error if the grant has just
// ended: its [Completion] says how.
func (d *Driver) Launch(ctx context.Context, container ContainerID, process Process) error {
	d.mu.Lock()
	granted := d.in.knows(container)
	d.mu.Unlock()
	launch := &heddlev1.LaunchContainer{ContainerId: string(container), Process: process.message()}
	err := d.request(ctx, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Launch{Launch: launch}})
	if granted && errors.Is(err, ErrNotFound) && !errors.Is(err, d.stopped()) {
		return nil
	}
	return err
}

// Release gives containers back, and stops their processes. Those that have ended are passed over.
// A released container still counts towards its ask's Total, and so is not replaced.
func (d *Driver) Release(ctx context.Context, containers ...ContainerID) error {
	release := &heddlev1.Release{}
	for _, id := range containers {
		release.ContainerIds = append(release.ContainerIds, string(id))
	}
	return d.request(ctx, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Release{Release: release}})
}

// Finish ends the app as [StateSucceeded] or [StateFailed], and kills all its containers. That
// includes its master, which may as well just exit. If the app has finished in another way, Finish
// returns [ErrFinished].
func (d *Driver) Finish(ctx context.Context, state State, message string) error {
	return d.finish(ctx, &heddlev1.Finish{State: state.value(), Message: protocol.Clip(message)}, state)
}

// FinishWithMaster stores the app's result, and leaves its containers running until the master has
// ended. The app then finishes with this result, however the master ended, and the master does not
// run again. With no master running, it is Finish.
func (d *Driver) FinishWithMaster(ctx context.Context, state State, message string) error {
	return d.finish(ctx, &heddlev1.Finish{State: state.value(), Message: protocol.Clip(message), WaitForMaster: true}, state)
}

func (d *Driver) finish(ctx context.Context, finish *heddlev1.Finish, state State) error {
	err := d.request(ctx, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Finish{Finish: finish}})
	if errors.Is(err, ErrFinished) && d.last.State == state {
		return nil
	}
	return err
}

// Annotate sets annotations, which are stored with the app, and which every user can read. An empty
// value removes its key. "heddle app" and the dashboard show "url", a page about the app, and
// "progress", a number from 0 to 1.
func (d *Driver) Annotate(ctx context.Context, annotations map[string]string) error {
	return d.request(ctx, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Annotate{Annotate: &heddlev1.Annotate{Annotations: annotations}}})
}

// Close stops driving. The app and its containers go on, for another driver to take over.
func (d *Driver) Close() error {
	d.stop(ErrClosed)
	<-d.done
	return nil
}

// request has a message sent until the manager replies.
func (d *Driver) request(ctx context.Context, message *heddlev1.DriveAppRequest) error {
	if err := checkSendable(message); err != nil {
		return err
	}
	if err := d.stopped(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message = proto.CloneOf(message) // It may outlast the call, and shares the caller's maps.
	d.mu.Lock()
	r := d.out.add(message)
	r.answer = make(chan error, 1)
	d.mu.Unlock()
	signal(d.outgoing)

	select {
	case err := <-r.answer:
		return err
	case <-d.done:
		select {
		case err := <-r.answer:
			return err
		default:
			return d.end
		}
	case <-ctx.Done():
		d.mu.Lock()
		d.out.withdraw(r)
		d.mu.Unlock()
		return d.gaveUp(ctx)
	}
}

// stopped returns why the driver has stopped, or nil.
func (d *Driver) stopped() error {
	select {
	case <-d.done:
		return d.end
	default:
		return nil
	}
}

func (d *Driver) gaveUp(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return gaveUp(ctx.Err(), d.outage.cause)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
