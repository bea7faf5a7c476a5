package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxMeasuredCores keeps a period that is too short to divide by out of the sums.
const maxMeasuredCores = 1 << 16

// measured is a container's latest measurement. It is not stored, since its node sends another.
type measured struct {
	at      model.Time
	cpuTime time.Duration
	peak    resource.Quantity
	inUse   metrics.InUse
}

// Measure notes what a node has seen a container use. The last measurement comes before Complete.
func (s *Scheduler) Measure(node model.NodeID, id model.ContainerID, m *model.Measurement) bool {
	c := s.apps.containerOn(node, id)
	if c == nil {
		return false
	}
	if c.measured == nil {
		c.measured = &measured{at: c.granted}
		if id.Epoch != s.options.Epoch { // An earlier server has counted what came before this period.
			c.measured.at, c.measured.cpuTime = max(c.granted, s.now.Add(-m.Period)), max(m.CPUTime-m.PeriodCPUTime, 0)
			c.ask.use.Add(c.measuredUse())
		}
	}
	before := *c.measured
	now := measured{at: s.now, cpuTime: max(before.cpuTime, m.CPUTime), peak: max(before.peak, m.PeakMemory, m.Memory)}
	now.inUse.Memory = m.Memory
	if m.Period > 0 {
		now.inUse.CPU = resource.Quantity(min(float64(m.PeriodCPUTime)/float64(m.Period), maxMeasuredCores) * float64(resource.Core))
	}
	*c.measured = now
	c.ask.use.Add(model.MeasuredUse{CPUSeconds: (now.cpuTime - before.cpuTime).Seconds(), ElapsedSeconds: now.at.Sub(before.at).Seconds(), PeakMemory: now.peak})
	c.ask.app.Measure(before.inUse, now.inUse)
	c.ask.app.Count(model.Counters{
		MeasuredCPU:    model.IntegralOf(1, now.cpuTime-before.cpuTime),
		MeasuredMemory: model.IntegralOf(int64(m.Memory), now.at.Sub(before.at)),
	})
	return true
}

func (c *container) measuredUse() model.MeasuredUse {
	if c.measured == nil {
		return model.MeasuredUse{}
	}
	return model.MeasuredUse{CPUSeconds: c.measured.cpuTime.Seconds(), ElapsedSeconds: c.measured.at.Sub(c.granted).Seconds(), PeakMemory: c.measured.peak}
}

// endMeasuring moves the use of a container that has ended to its ask.
func (c *container) endMeasuring() {
	if c.measured != nil {
		c.ask.app.Measure(c.measured.inUse, metrics.InUse{})
		c.ask.endedUse.Add(c.measuredUse())
	}
}
