package node

import (
	"context"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/sleep"
	"github.com/heddle-sched/heddle/resource"
)

// sendMeasurements tells the manager what the tasks use, until ctx ends.
func (a *Agent) sendMeasurements(ctx context.Context) {
	for sleep.For(ctx, nodeclient.MeasurementInterval) {
		a.node.SendMeasurements()
	}
}

// noteUsage passes over the zero value, which is all that a supervisor of the first release has.
func (t *task) noteUsage(usage supervisor.Usage) {
	if usage != (supervisor.Usage{}) {
		t.container.Measured(nodeclient.Usage{CPUTime: usage.CPU, Memory: resource.Quantity(usage.Memory), PeakMemory: resource.Quantity(usage.PeakMemory)})
	}
}
