package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxMeasuredMemory is more than any machine has, and keeps the sums far from overflow.
const maxMeasuredMemory = 1 << 48

// Measurement converts what a node has seen a container use.
func Measurement(id string, m *model.Measurement) *heddlev1.Measurement {
	return &heddlev1.Measurement{
		ContainerId: id, CpuTime: protocol.Duration(m.CPUTime), PeakMemoryBytes: int64(m.PeakMemory), MemoryBytes: int64(m.Memory),
		Period: protocol.Duration(m.Period), PeriodCpuTime: protocol.Duration(m.PeriodCPUTime),
	}
}

// ReadMeasurement brings figures that cannot be true within bounds. They are no reason to refuse a completion.
func ReadMeasurement(m *heddlev1.Measurement) model.Measurement {
	span := func(d *durationpb.Duration) time.Duration { return max(d.AsDuration(), 0) }
	size := func(bytes int64) resource.Quantity { return resource.Quantity(min(max(bytes, 0), maxMeasuredMemory)) }
	return model.Measurement{
		CPUTime: span(m.GetCpuTime()), PeakMemory: size(m.GetPeakMemoryBytes()), Memory: size(m.GetMemoryBytes()),
		Period: span(m.GetPeriod()), PeriodCPUTime: span(m.GetPeriodCpuTime()),
	}
}

// MeasuredUse returns nil if nothing has been measured.
func MeasuredUse(u model.MeasuredUse) *heddlev1.MeasuredUse {
	if !u.IsKnown() {
		return nil
	}
	return &heddlev1.MeasuredUse{CpuSeconds: u.CPUSeconds, ElapsedSeconds: u.ElapsedSeconds, PeakMemoryBytes: int64(u.PeakMemory)}
}

// ReadMeasuredUse is the inverse of MeasuredUse.
func ReadMeasuredUse(m *heddlev1.MeasuredUse) model.MeasuredUse {
	return model.MeasuredUse{CPUSeconds: m.GetCpuSeconds(), ElapsedSeconds: m.GetElapsedSeconds(), PeakMemory: resource.Quantity(m.GetPeakMemoryBytes())}
}
