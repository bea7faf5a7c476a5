package nodeclient

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// work has a task use half a core for so many seconds, and returns what a stream was sent of it.
func (b *bench) work(l *link, used *time.Duration, seconds int) (sent []model.Measurement) {
	for range seconds {
		time.Sleep(MeasurementInterval)
		*used += MeasurementInterval / 2
		b.container("a").Measured(Usage{CPUTime: *used, Memory: 5, PeakMemory: 7})
		b.SendMeasurements()
		synctest.Wait()
		select {
		case request := <-l.requests:
			for _, m := range request.GetHeartbeat().GetMeasurements() {
				sent = append(sent, wire.ReadMeasurement(m))
			}
		default:
		}
	}
	return sent
}

func TestAnOlderTaskIsMeasuredLessOftenAndNoUseIsLeftOut(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		l, _ := b.accept(1, launch("a"))
		var used, counted time.Duration
		sent := b.work(l, &used, 100)
		for _, m := range sent {
			counted += m.PeriodCPUTime
			wantEqual(t, model.Measurement{CPUTime: counted, Memory: 5, PeakMemory: 7, Period: 2 * m.PeriodCPUTime, PeriodCPUTime: m.PeriodCPUTime}, m)
		}
		wantEqual(t, MeasurementInterval, sent[0].Period)
		wantEqual(t, busyInterval, sent[len(sent)-1].Period)

		// The next manager is told of all that the last was not.
		b.guard.Lock()
		b.down = true
		b.guard.Unlock()
		l.end(errDown)
		b.work(l, &used, 30)
		b.container("a").Ended(succeeded)
		b.guard.Lock()
		b.down = false
		b.guard.Unlock()
		_, register := b.accept(2)
		last := wire.ReadMeasurement(register.GetCompleted()[0].GetMeasurement())
		wantEqual(t, []time.Duration{used, used - counted}, []time.Duration{last.CPUTime, last.PeriodCPUTime})
	})
}
