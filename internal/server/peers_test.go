package server_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// peer is the far end of a stream. It does only what its test tells it to.
type peer[Request, Response, Item any] struct {
	t      *testing.T
	stream grpc.BidiStreamingClient[Request, Response]
	cancel context.CancelFunc

	mu    sync.Mutex
	items []Item
	err   error
}

func (p *peer[Request, Response, Item]) listen(itemsOf func(*Response) []Item) {
	for {
		response, err := p.stream.Recv()
		p.mu.Lock()
		p.items, p.err = append(p.items, itemsOf(response)...), err
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (p *peer[Request, Response, Item]) send(request *Request) {
	p.t.Helper()
	ok(p.t, p.stream.Send(request))
	synctest.Wait()
}

// news returns what has arrived since it was last called.
func (p *peer[Request, Response, Item]) news() (items []Item) {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	items, p.items = p.items, nil
	return items
}

// end returns why the stream ended, or nil while it is open.
func (p *peer[Request, Response, Item]) end() error {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *peer[Request, Response, Item]) hangUp() {
	p.cancel()
	synctest.Wait()
}

// pick returns the items of one kind, given the getter for it.
func pick[Item, Kind any](items []Item, get func(Item) *Kind) (picked []*Kind) {
	for _, item := range items {
		if kind := get(item); kind != nil {
			picked = append(picked, kind)
		}
	}
	return picked
}

func idsOf[T interface{ GetContainerId() string }](items []T) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.GetContainerId())
	}
	return ids
}

type node struct {
	peer[pb.ConnectNodeRequest, pb.ConnectNodeResponse, *pb.NodeCommand]
}

func registration(name string, size int64, running ...string) *pb.Register {
	r := &pb.Register{Instance: "first", Node: &pb.NodeSpec{Name: name, Resources: cpus(size), Workload: pb.Workload_WORKLOAD_ANY}}
	for _, id := range running {
		r.Running = append(r.Running, &pb.RunningContainer{ContainerId: id})
	}
	return r
}

func (c *cluster) join(name string, size int64) *node { return c.register(registration(name, size)) }

func (c *cluster) register(r *pb.Register, parts ...*pb.RegisterPart) *node {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	stream, err := pb.NewNodeServiceClient(c.conn).ConnectNode(ctx)
	n := &node{}
	n.t, n.stream, n.cancel = c.t, stream, cancel
	ok(c.t, err)
	go n.listen((*pb.ConnectNodeResponse).GetCommands)
	for _, part := range parts {
		n.send(&pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_RegisterPart{RegisterPart: part}})
	}
	n.send(&pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_Register{Register: r}})
	return n
}

func (n *node) report(heartbeat *pb.Heartbeat) {
	n.t.Helper()
	n.send(&pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_Heartbeat{Heartbeat: heartbeat}})
}

// start reports what has been launched as started, and returns it.
func (n *node) start(want int) []string {
	n.t.Helper()
	ids := launched(n.news())
	for more := ids; len(more) > 0 && len(ids) < want; ids = append(ids, more...) {
		time.Sleep(20 * time.Millisecond) // Hundreds at once are paced.
		more = launched(n.news())
	}
	equal(n.t, "the number of launches", want, len(ids))
	n.report(&pb.Heartbeat{Started: ids})
	return ids
}

func (n *node) complete(outcome pb.Outcome, ids ...string) {
	n.t.Helper()
	n.report(&pb.Heartbeat{Completed: completions(outcome, ids...)})
}

func completions(outcome pb.Outcome, ids ...string) (completed []*pb.Completion) {
	for _, id := range ids {
		completed = append(completed, &pb.Completion{ContainerId: id, Outcome: outcome})
	}
	return completed
}

func launched(commands []*pb.NodeCommand) (ids []string) {
	for _, command := range commands {
		ids = append(ids, idsOf(command.GetLaunch().GetTasks())...)
	}
	return ids
}

func killed(commands []*pb.NodeCommand) []string {
	return idsOf(pick(commands, (*pb.NodeCommand).GetKill))
}

func acknowledged(commands []*pb.NodeCommand) (ids []string) {
	for _, command := range commands {
		ids = append(ids, command.GetAcknowledge().GetContainerIds()...)
	}
	return ids
}

type driver struct {
	peer[pb.DriveAppRequest, pb.DriveAppResponse, *pb.DriveEvent]
}

func attachTo(id string) *pb.DriveAppRequest {
	return &pb.DriveAppRequest{Message: &pb.DriveAppRequest_Attach{Attach: &pb.Attach{AppId: id}}}
}

func (c *cluster) attach(id string) *driver { return c.attachAs(c.ctx, id) }

func (c *cluster) attachAs(ctx context.Context, id string) *driver {
	c.t.Helper()
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.apps.DriveApp(ctx)
	d := &driver{}
	d.t, d.stream, d.cancel = c.t, stream, cancel
	ok(c.t, err)
	go d.listen((*pb.DriveAppResponse).GetEvents)
	d.send(attachTo(id))
	return d
}

func askFor(total int64) *pb.DriveAppRequest {
	return &pb.DriveAppRequest{Message: &pb.DriveAppRequest_SetAsks{SetAsks: &pb.SetAsks{
		Asks: []*pb.Ask{{Name: "worker", Total: total, Shape: &pb.Shape{Resources: cpus(1)}}},
	}}}
}

// ask states a total, and returns the new grants.
func (d *driver) ask(total int64) []string {
	d.t.Helper()
	d.send(askFor(total))
	events := d.news()
	equal(d.t, "replies to an ask", nil, pick(events, (*pb.DriveEvent).GetReply))
	return granted(events)
}

func (d *driver) launch(id string, command ...string) {
	d.t.Helper()
	d.send(&pb.DriveAppRequest{Message: &pb.DriveAppRequest_Launch{Launch: &pb.LaunchContainer{ContainerId: id, Process: &pb.Process{Command: command}}}})
}

func (d *driver) release(ids ...string) {
	d.t.Helper()
	d.send(&pb.DriveAppRequest{Message: &pb.DriveAppRequest_Release{Release: &pb.Release{ContainerIds: ids}}})
}

func (d *driver) acknowledge(ids ...string) {
	d.t.Helper()
	d.send(&pb.DriveAppRequest{Message: &pb.DriveAppRequest_Acknowledge{Acknowledge: &pb.Acknowledge{ContainerIds: ids}}})
}

func granted(events []*pb.DriveEvent) []string { return idsOf(pick(events, (*pb.DriveEvent).GetGrant)) }

func ended(events []*pb.DriveEvent) map[string]pb.Outcome {
	outcomes := map[string]pb.Outcome{}
	for _, completion := range pick(events, (*pb.DriveEvent).GetCompletion) {
		outcomes[completion.GetContainerId()] = completion.GetOutcome()
	}
	return outcomes
}
