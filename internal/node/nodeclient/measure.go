package nodeclient

import (
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// A task's use is sent after a quarter of its age, within these bounds, so that a new one shows at
// once and an old one costs the manager little.
const (
	// MeasurementInterval is how often SendMeasurements is to be called.
	MeasurementInterval = time.Second
	busyInterval        = 10 * time.Second
	// idleInterval keeps the count of memory over time going.
	idleInterval = time.Minute
)

// Usage is what a task has been seen to use.
type Usage struct {
	CPUTime            time.Duration
	Memory, PeakMemory resource.Quantity
}

// meter has a container's latest usage, and what the manager has been sent of it.
type meter struct {
	latest, sent     Usage
	latestAt, sentAt time.Time
	// wasBusy says that the manager takes it to be using cpu.
	wasBusy bool
	// sentOn is the stream that had the last measurement. Another may go to a manager that has had none.
	sentOn *outbox
}

// Measured notes what the task uses. The last call comes before Ended, and need not give Memory.
func (c *Container) Measured(usage Usage) {
	c.whileLive(func() {
		now := time.Now()
		if c.meter == nil {
			c.meter = &meter{sentAt: c.began}
			if c.isAdopted { // An earlier process has reported what came before.
				c.meter.sent, c.meter.sentAt = usage, now
			}
		}
		if usage.Memory == 0 {
			usage.Memory = c.meter.latest.Memory
		}
		c.meter.latest, c.meter.latestAt = usage, now
	})
}

// SendMeasurements reports the use of those containers that are due. While there is no stream, their
// periods just grow.
func (n *Node) SendMeasurements() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.outbox == nil || n.outbox.timer == nil {
		return
	}
	now := time.Now()
	for id, c := range n.live {
		if m := c.meter; m != nil && (m.sentOn != n.outbox || m.isDue(now, now.Sub(c.began))) {
			m.sentOn = n.outbox
			n.report(func(h *heddlev1.Heartbeat) { h.Measurements = append(h.Measurements, m.take(id, now)) })
		}
	}
}

func (m *meter) isDue(now time.Time, age time.Duration) bool {
	if m.latest == m.sent && !m.wasBusy {
		return now.Sub(m.sentAt) >= idleInterval
	}
	return now.Sub(m.sentAt) >= min(max(age/4, MeasurementInterval), busyInterval)
}

// take ends a period.
func (m *meter) take(id string, now time.Time) *heddlev1.Measurement {
	if now.Sub(m.latestAt) < MeasurementInterval && m.latestAt.After(m.sentAt) {
		now = m.latestAt // Or else the rate of a busy task would waver.
	}
	measurement := &model.Measurement{
		CPUTime: m.latest.CPUTime, PeakMemory: m.latest.PeakMemory, Memory: m.latest.Memory,
		Period: now.Sub(m.sentAt), PeriodCPUTime: m.latest.CPUTime - m.sent.CPUTime,
	}
	m.sent, m.sentAt, m.wasBusy = m.latest, now, measurement.PeriodCPUTime > 0
	return wire.Measurement(id, measurement)
}
