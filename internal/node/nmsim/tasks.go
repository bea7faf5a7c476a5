package nmsim

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// endlessFailsWithin is when a task with no duration fails by, if it is to fail.
	endlessFailsWithin = time.Minute
	// longest stands for any longer time, so that two can be added.
	longest = time.Duration(math.MaxInt64 / 4)
)

// Faults says what goes wrong. With the zero value nothing does.
type Faults struct {
	// Seed fixes, for each node, when it crashes and the fate of its first launch, its second and
	// so on.
	Seed uint64
	// The rates are the chance for each launch, from 0 to 1. A task that fails does so at a random
	// point of its duration.
	TaskFailureRate, LaunchRejectionRate, SlowLaunchRate float64
	SlowLaunchDelay                                      time.Duration
	// NodeUptime is the mean time for which a node runs before it crashes; 0 is for ever. It comes
	// back empty after NodeDowntime.
	NodeUptime, NodeDowntime time.Duration
}

func (f *Faults) check() error {
	for _, rate := range []float64{f.TaskFailureRate, f.LaunchRejectionRate, f.SlowLaunchRate} {
		if math.IsNaN(rate) || rate < 0 || rate > 1 {
			return errors.New("the rate of a fault is from 0 to 1")
		}
	}
	if min(f.SlowLaunchDelay, f.NodeUptime, f.NodeDowntime) < 0 {
		return errors.New("the times of faults cannot be negative")
	}
	return nil
}

// faultInjector decides what happens to one node, and runs its tasks accordingly. Crashes have a source of
// their own, so that their times do not depend on the work that the node is given.
type faultInjector struct {
	faults            *Faults
	launches, crashes *rand.Rand
}

func newFaultInjector(faults *Faults, node int) *faultInjector {
	seeds := rand.NewPCG(faults.Seed, uint64(node))
	return &faultInjector{
		faults:   faults,
		launches: rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())),
		crashes:  rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())),
	}
}

func (d *faultInjector) uptime() (uptime time.Duration, crashes bool) {
	drawn := d.crashes.ExpFloat64() * float64(d.faults.NodeUptime)
	return time.Duration(min(drawn, float64(longest))), d.faults.NodeUptime > 0
}

// launchResult is what becomes of one launch.
type launchResult struct {
	delay time.Duration
	// runtime is negative for a task that runs until it is killed.
	runtime time.Duration
	exit    model.Exit
}

func (d *faultInjector) launchResult(process *heddlev1.Process) launchResult {
	// Every launch takes the same draws, so that one rate does not shift the outcomes of another.
	rejected := d.launches.Float64() < d.faults.LaunchRejectionRate
	slow := d.launches.Float64() < d.faults.SlowLaunchRate
	fails := d.launches.Float64() < d.faults.TaskFailureRate
	part := d.launches.Float64()

	f := launchResult{runtime: -1, exit: model.Exit{Outcome: model.Succeeded}}
	span := endlessFailsWithin
	if duration := process.GetDuration(); duration != nil {
		f.runtime = min(max(duration.AsDuration(), 0), longest)
		span = f.runtime
	}
	if slow {
		f.delay = min(d.faults.SlowLaunchDelay, longest)
	}
	switch {
	case len(process.GetCommand()) > 0:
		f = launchResult{exit: model.Exit{Outcome: model.Rejected, Message: "a simulated node runs no commands"}}
	case rejected:
		f.runtime, f.exit = 0, model.Exit{Outcome: model.Rejected, Message: "simulated fault: the launch was rejected"}
	case fails:
		f.runtime = time.Duration(part * float64(span))
		f.exit = model.Exit{Outcome: model.Failed, Code: 1, Message: "simulated fault: the task failed"}
	}
	return f
}

// Start implements nodeclient.Runner.
func (d *faultInjector) Start(container *nodeclient.Container, launch *heddlev1.Launch, _ *heddlev1.Task) nodeclient.Task {
	f, t := d.launchResult(launch.GetProcess()), &task{container: container}
	if f.exit.Outcome != model.Rejected {
		t.start = after(f.delay, container.Started)
	}
	if f.runtime >= 0 {
		t.end = after(f.delay+f.runtime, func() { container.Ended(f.exit) })
	}
	return t
}

// after needs no timer for what is due now.
func after(delay time.Duration, do func()) *time.Timer {
	if delay > 0 {
		return time.AfterFunc(delay, do)
	}
	do()
	return nil
}

// task ignores marks: it runs until it ends or is killed.
type task struct {
	container  *nodeclient.Container
	start, end *time.Timer
}

func (t *task) Kill() {
	for _, timer := range []*time.Timer{t.start, t.end} {
		if timer != nil {
			timer.Stop()
		}
	}
	t.container.Ended(model.Exit{Outcome: model.Killed})
}

func (t *task) Mark(time.Duration) {}
func (t *task) Unmark()            {}
