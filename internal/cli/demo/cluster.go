package demo

import (
	"context"
	_ "embed" // for the queue file and the job
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

//go:embed queues.yaml
var queueFile []byte

//go:embed job.yaml
var jobFile []byte

// cluster is a manager with its nodes, and the folder that holds its files.
type cluster struct {
	queuePath, jobPath string
	server             *server.Server
	manager            *remote.Manager
	nodesEnded         chan struct{}
	// undo takes down what has been set up, in reverse.
	undo []func() error
}

// startCluster returns once every node has registered.
func startCluster(ctx context.Context, options *Options) (*cluster, error) {
	c := &cluster{}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context, options *Options) error {
	dir, err := os.MkdirTemp("", "heddle-demo-")
	if err != nil {
		return err
	}
	c.undo = append(c.undo, func() error { return os.RemoveAll(dir) })
	c.queuePath, c.jobPath = filepath.Join(dir, "queues.yaml"), filepath.Join(dir, "job.yaml")
	if err := errors.Join(os.WriteFile(c.queuePath, queueFile, 0o600), os.WriteFile(c.jobPath, jobFile, 0o600)); err != nil {
		return err
	}

	settings := server.Options{
		ConfigPath: c.queuePath, StateDir: filepath.Join(dir, "state"), Insecure: true,
		Version: options.Version, Commit: options.Commit,
	}
	settings.Listen, settings.Listener = claim(options.Listen, server.DefaultListen)
	settings.HTTP, settings.HTTPListener = claim(options.HTTP, server.DefaultHTTP)
	c.server, err = server.Start(ctx, settings)
	if err != nil {
		return err
	}
	c.undo = append(c.undo, c.server.Close)

	reach := dial.Options{Server: c.server.Addr(), Insecure: true}
	conn, err := dial.Connect(ctx, reach)
	if err != nil {
		return err
	}
	c.undo = append(c.undo, conn.Close)
	c.manager = remote.New(conn)
	if err := c.startNodes(ctx, reach); err != nil {
		return err
	}
	for _, node := range []model.NodeID{"node-gpu-1", "node-gpu-2"} {
		if _, err := c.manager.Reserve(ctx, wire.Reservation(reservation(node))); err != nil {
			return err
		}
	}
	return nil
}

// reservation keeps other work from taking the cpu and memory that a node's GPUs need.
func reservation(node model.NodeID) *model.Reservation {
	slice := size(4, 16)
	slice[resource.GPU] = 4
	return &model.Reservation{Node: node, Resources: slice, To: []config.Path{"root.training"}}
}

// claim picks where to listen: the address asked for, else the usual one if it is free, which it
// then holds, else any free port.
func claim(asked, usual string) (string, net.Listener) {
	if asked != "" {
		return asked, nil
	}
	if listener, err := net.Listen("tcp", usual); err == nil {
		return usual, listener
	}
	return "127.0.0.1:0", nil
}

func shapes() []nmsim.Shape {
	withGPUs := size(20, 128)
	withGPUs[resource.GPU] = 4
	return []nmsim.Shape{
		{Count: 10, Resources: size(16, 64)},
		{Name: "gpu", Count: 2, Resources: withGPUs, Labels: model.Labels{"accelerator": "gpu"}},
	}
}

func (c *cluster) startNodes(ctx context.Context, reach dial.Options) error {
	ctx, cancel := context.WithCancel(ctx)
	ready := make(chan struct{})
	c.nodesEnded = make(chan struct{})
	var failure error
	go func() {
		defer close(c.nodesEnded)
		failure = nmsim.Run(ctx, nmsim.Options{Server: reach, Prefix: "node", Shapes: shapes(), Racks: 3, OnReady: func() { close(ready) }})
	}()
	c.undo = append(c.undo, func() error {
		cancel()
		<-c.nodesEnded
		return failure
	})
	select {
	case <-ready:
		return nil
	case <-c.nodesEnded:
		return errors.New("the simulated nodes did not start")
	}
}

func (c *cluster) stop() (err error) {
	for _, undo := range slices.Backward(c.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
