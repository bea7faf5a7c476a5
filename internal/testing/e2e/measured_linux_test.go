package e2e

import (
	"testing"
)

func TestUseIsMeasuredFromTheTaskToTheQueue(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	const (
		hold = `x=$(head -c 30000000 /dev/zero | tr '\0' x); `
		// It spins until the kernel says that it has had 0.3 s.
		spin = `until read -r _ _ _ _ _ _ _ _ _ _ _ _ _ u s _ </proc/$$/stat; [ $((u+s)) -ge 30 ]; do :; done; `
	)
	run := s.run(hold+spin+`ulimit -Hm; `+untilReleased, "--memory", "4Gi")
	run.expect(`4194304`)
	type use struct{ CPU, Memory float64 }
	var listing struct {
		Tasks []struct{ CPUSeconds, PeakMemory float64 }
	}
	var totals struct {
		Queues map[string]struct{ Measured, MeasuredSeconds use }
	}
	isMeasured := func() bool {
		s.heddle("tasks", "1", "-o", "json").succeed().decode(&listing)
		s.heddle("queues", "-o", "json").succeed().decode(&totals)
		task, root := listing.Tasks[0], totals.Queues["root"]
		return task.CPUSeconds >= 0.3 && task.PeakMemory >= 30e6 && root.MeasuredSeconds.CPU > 0.29 && root.MeasuredSeconds.Memory > 0
	}
	eventually(t, "the use of a live task", func() bool { return isMeasured() && totals.Queues["root"].Measured.Memory >= 30e6 })
	s.release()
	run.succeed()
	eventually(t, "the use of an ended task", func() bool { return isMeasured() && totals.Queues["root"].Measured == use{} })

	before := listing.Tasks[0]
	s.server.crash()
	s.startServer()
	if s.heddle("tasks", "1", "-o", "json").succeed().decode(&listing); listing.Tasks[0] != before {
		t.Errorf("after a restart it used %+v, and before it %+v", listing.Tasks[0], before)
	}
	s.heddle("app", "1").succeed().expect(`used [\d.]+Mi of 4Gi at the peak, and [\d.]+ of 1 cpu`)
	s.heddle("nodes").succeed().expect(`polling|cgroups`)
}

func TestATaskMayUseItsExecutorsMemory(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	writeFile(t, s.home+"/job.yaml", `tasks: [{resources: {cpu: 1, memory: 20Mi}, executor: {memory: 40Mi},
  command: [sh, -c, 'x=$(head -c 90000000 /dev/zero | tr "\0" x); sleep 3600; :']}]`)
	s.heddle("submit", "job.yaml", "--wait").exitsWith(1)
	s.heddle("tasks", "1", "-o", "json").succeed().expect(`(?s)"outcome": "out-of-memory".*limit of 60Mi`)
}
