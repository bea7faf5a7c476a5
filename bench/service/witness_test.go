//go:build linux

package service

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// nodesPerConnection is as in nm-sim.
const nodesPerConnection = 1000

// witness is nodes in this process, which can tell what reached them and when. They speak the
// protocol through the same client as nm-sim's.
type witness struct {
	registrations, launches, kills atomic.Int64
	// launched has the time of the latest launch under each app's name.
	launched sync.Map
}

func (c *cluster) startWitness(slots int) *witness {
	w, instance := &witness{}, nodeclient.NewInstance()
	var client heddlev1.NodeServiceClient
	var nodes sync.WaitGroup
	c.tb.Cleanup(nodes.Wait)
	for i := range c.nodes {
		if i%nodesPerConnection == 0 {
			client = heddlev1.NewNodeServiceClient(c.newConn())
		}
		spec := model.NodeSpec{ID: model.NodeID(fmt.Sprint("node-", i)), Resources: size(slots, 4*slots), Workload: model.Simulated}
		node := nodeclient.New(client, nodeclient.Options{Spec: spec, Instance: instance, Runner: w, Observer: w})
		nodes.Go(func() {
			if err := node.Run(c.tb.Context()); err != nil {
				c.tb.Error(err)
			}
		})
	}
	eventually(c.tb, "the nodes to register", func() bool { return int(w.registrations.Load()) >= c.nodes })
	return w
}

// fill starts so many tasks that never end.
func (c *cluster) fill(w *witness, tasks int) {
	c.load(tasks, 0)
	eventually(c.tb, "the launches", func() bool { return int(w.launches.Load()) >= tasks })
	time.Sleep(c.warmUp)
}

func (c *cluster) awaitLaunch(w *witness, app string) time.Time {
	var at any
	eventually(c.tb, "the launch of "+app, func() (ok bool) {
		at, ok = w.launched.Load(app)
		return ok
	})
	return at.(time.Time)
}

func (w *witness) Registered(model.Epoch)   { w.registrations.Add(1) }
func (w *witness) Disconnected(bool, error) {}
func (w *witness) Refused(error)            {}

func (w *witness) Start(container *nodeclient.Container, launch *heddlev1.Launch, _ *heddlev1.Task) nodeclient.Task {
	w.launched.Store(launch.GetAppName(), time.Now())
	w.launches.Add(1)
	container.Started()
	if duration := launch.GetProcess().GetDuration(); duration != nil {
		time.AfterFunc(duration.AsDuration(), func() { container.Ended(model.Exit{Outcome: model.Succeeded}) })
	}
	return task{w, container}
}

type task struct {
	witness   *witness
	container *nodeclient.Container
}

func (t task) Kill() {
	t.witness.kills.Add(1)
	t.container.Ended(model.Exit{Outcome: model.Killed})
}

func (task) Mark(time.Duration) {}
func (task) Unmark()            {}
