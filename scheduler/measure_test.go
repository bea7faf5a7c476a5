package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// use has a container report its total cpu time, of which some is from the 10 s that now pass.
func (r *rig) use(c *model.ContainerStatus, total, lately time.Duration, memory resource.Quantity) {
	r.t.Helper()
	r.wait(10 * time.Second)
	r.equal("taken", r.Measure(c.Node, c.ID, &model.Measurement{CPUTime: total, Memory: memory, Period: 10 * time.Second, PeriodCPUTime: lately}), true)
	r.turn()
}

func (r *rig) measuredIs(cores, bytes, coreSeconds, byteSeconds float64) {
	r.t.Helper()
	q := r.queue("root")
	r.equal("measured", []float64{q.Measured[0], q.Measured[1], q.MeasuredCPU.Seconds(), q.MeasuredMemory.Seconds()},
		[]float64{cores, bytes, coreSeconds, byteSeconds})
	r.equal("the audit", r.Audit().Problems, []string(nil))
}

func TestMeasuredUseRollsUpAndOutlastsItsContainer(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit("etl, tasks: [{count: 2, resources: {cpu: 2}}]")
	all := r.containers("etl")
	r.use(&all[0], 5*time.Second, 5*time.Second, 300)
	r.measuredIs(0.5, 300, 5, 3000)
	r.use(&all[0], 20*time.Second, 15*time.Second, 100)
	r.measuredIs(1.5, 100, 20, 4000)
	user := r.Totals().Users[0]
	r.equal("the user's", []float64{user.Measured[0], user.MeasuredCPU.Seconds()}, []float64{1.5, 20})
	r.equal("another node's word", r.Measure("n-2", all[0].ID, &model.Measurement{Memory: 1}), false)

	want := model.MeasuredUse{CPUSeconds: 20, ElapsedSeconds: 20, PeakMemory: 300}
	r.equal("the attempt's", r.Tasks(all[0].App, scheduler.TaskQuery{Running: true, Limit: 1})[0].Measured, want)
	r.complete("etl", 1, model.Succeeded)
	r.measuredIs(0, 0, 20, 4000)
	r.equal("the group's", r.app("etl").Groups[0].Measured, want)
}

func TestMeasuredUseIsNotCountedAgainAfterARestart(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit("etl, tasks: [{count: 2, resources: {cpu: 2}}]")
	all := r.containers("etl")
	r.use(&all[0], 5*time.Second, 5*time.Second, 300)
	r.use(&all[1], 7*time.Second, 7*time.Second, 100)
	r.complete("etl", 1, model.Succeeded)
	var err error
	r.Scheduler, err = scheduler.Restore(r.Snapshot(), scheduler.Options{Epoch: 2})
	r.do(err)

	before := r.queue("root")
	r.use(&all[1], 9*time.Second, 2*time.Second, 200)
	r.measuredIs(0.2, 200, before.MeasuredCPU.Seconds()+2, before.MeasuredMemory.Seconds()+2000)
	r.equal("the group's", r.app("etl").Groups[0].Measured, model.MeasuredUse{CPUSeconds: 14, ElapsedSeconds: 40, PeakMemory: 300})
}
