// Package nmsim runs many simulated nodes in one process. Each has a real stream to the manager,
// over a connection that it shares with others, and a task is no more than a timer.
package nmsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// DefaultPrefix starts the nodes' names unless another is given.
	DefaultPrefix = "sim"
	// MaxNodes is the most nodes in one run.
	MaxNodes = 1_000_000

	nodesPerConnection = 1000
)

// Options describe a run. Only Server and Shapes are required.
type Options struct {
	Server      dial.Options
	DialOptions []grpc.DialOption
	// Connections defaults to one for every thousand nodes.
	Connections int

	Prefix string
	Shapes []Shape
	// Racks deals the nodes out to rack-1, rack-2 and so on. With 0 they have no rack.
	Racks  int
	Faults Faults

	// OnReady is called once, when every node has registered.
	OnReady func()
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Shape is a number of like nodes. They are called PREFIX-NAME-1, PREFIX-NAME-2 and so on, or
// PREFIX-1 if the shape has no name.
type Shape struct {
	Name      string
	Count     int
	Resources resource.List
	Labels    model.Labels
}

// Run runs the nodes until ctx ends, and then returns nil. It waits for a manager that is not
// there, and fails if the manager will not have one of the nodes.
func Run(ctx context.Context, options Options) error {
	specs, err := options.nodes()
	if err != nil {
		return err
	}
	connections := cmp.Or(options.Connections, (len(specs)+nodesPerConnection-1)/nodesPerConnection)
	clients := make([]heddlev1.NodeServiceClient, min(connections, len(specs)))
	for i := range clients {
		conn, err := dial.New(options.Server, options.DialOptions...)
		if err != nil {
			return err
		}
		defer conn.Close()
		clients[i] = heddlev1.NewNodeServiceClient(conn)
	}

	fleet, instance := newFleet(&options, len(specs)), nodeclient.NewInstance()
	group, ctx := errgroup.WithContext(ctx)
	for i, spec := range specs {
		m := &machine{
			client:        clients[i%len(clients)],
			member:        member{fleet: fleet, id: spec.ID},
			faultInjector: newFaultInjector(&options.Faults, i),
		}
		m.node = nodeclient.Options{Spec: spec, Instance: instance, Runner: m.faultInjector, Observer: &m.member}
		group.Go(func() error { return m.run(ctx) })
	}
	return group.Wait()
}

// Check says what is wrong with the options, if anything.
func (o *Options) Check() error {
	total, named := 0, map[string]bool{}
	for _, shape := range o.Shapes {
		switch {
		case shape.Count < 0 || shape.Count > MaxNodes-total:
			return fmt.Errorf("a run has from 1 to %d nodes", MaxNodes)
		case named[shape.Name]:
			return fmt.Errorf("two shapes are called %q", shape.Name)
		}
		total, named[shape.Name] = total+shape.Count, true
	}
	switch {
	case total == 0:
		return fmt.Errorf("a run has from 1 to %d nodes", MaxNodes)
	case o.Racks < 0 || o.Connections < 0:
		return errors.New("the counts of racks and of connections cannot be negative")
	}
	return o.Faults.check()
}

func (o *Options) nodes() ([]model.NodeSpec, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	var specs []model.NodeSpec
	for _, shape := range o.Shapes {
		stem := cmp.Or(o.Prefix, DefaultPrefix) + "-"
		if shape.Name != "" {
			stem += shape.Name + "-"
		}
		for i := range shape.Count {
			spec := model.NodeSpec{
				ID:        model.NodeID(stem + strconv.Itoa(i+1)),
				Resources: shape.Resources,
				Labels:    shape.Labels,
				Workload:  model.Simulated,
			}
			if o.Racks > 0 {
				spec.Rack = model.Rack("rack-" + strconv.Itoa(len(specs)%o.Racks+1))
			}
			specs = append(specs, spec)
		}
	}
	return specs, nil
}

// machine is one simulated node, through all its crashes.
type machine struct {
	client        heddlev1.NodeServiceClient
	node          nodeclient.Options
	member        member
	faultInjector *faultInjector
}

func (m *machine) run(ctx context.Context) error {
	for {
		if err := m.runUntilCrash(ctx); err != nil || ctx.Err() != nil {
			return err
		}
		m.member.crashed()
		if !sleep.For(ctx, m.faultInjector.faults.NodeDowntime) {
			return nil
		}
	}
}

// runUntilCrash starts with nothing, and tells the manager nothing of how its tasks end.
func (m *machine) runUntilCrash(ctx context.Context) error {
	if uptime, crashes := m.faultInjector.uptime(); crashes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		// A deadline would travel with the stream, and warn the manager.
		defer time.AfterFunc(uptime, cancel).Stop()
	}
	node := nodeclient.New(m.client, m.node)
	defer node.KillAll()
	return node.Run(ctx)
}
