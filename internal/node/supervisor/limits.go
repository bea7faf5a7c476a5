package supervisor

import (
	"fmt"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// When memory runs out, the kernel kills first the tasks that asked for none. Where no cgroup keeps
// the others from taking the whole machine, it kills them too before the agent or a supervisor.
const (
	unlimitedOOMScore = 1000
	polledOOMScore    = 100
)

// applyLimits tells the kernel and the task what a fork cannot. The command may have forked by now.
func (s *supervision) applyLimits(pid int) {
	score := 0
	if s.spec.Memory == 0 {
		score = unlimitedOOMScore
	} else {
		advertiseMemory(pid, s.spec.Memory)
		if s.spec.Marker.Cgroup == "" {
			score = polledOOMScore
		}
	}
	if score > s.server.oomScore {
		setOOMScore(pid, score)
	}
	for _, child := range listChildren(pid) {
		s.applyLimits(child)
	}
}

// checkMemory kills a task that is over its limit twice in a row. Once is not enough, since its
// processes are not all measured at one instant.
func (s *supervision) checkMemory(used int64) {
	over := s.spec.Memory > 0 && used > s.spec.Memory
	switch {
	case over && s.wasOver:
		s.stop(Exit{Outcome: model.OutOfMemory, Message: fmt.Sprintf("it was killed for using %s of memory, over its limit of %s",
			mebibytes(used), formatMemory(s.spec.Memory))}, 0)
	case over:
		s.nextLook.Reset(killInterval)
	}
	s.wasOver = over
}

func mebibytes(bytes int64) string {
	return fmt.Sprintf("%dMi", (bytes+int64(resource.MiB)-1)/int64(resource.MiB))
}

func formatMemory(bytes int64) string {
	return resource.FormatQuantity(resource.Memory, resource.Quantity(bytes))
}
