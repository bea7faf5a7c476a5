package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTwoAgentsPreemptAndKill(t *testing.T) {
	t.Parallel()
	queueFile := filepath.Join(t.TempDir(), "queues.yaml")
	writeFile(t, queueFile, `
root: {queues: {default: {guarantee: 50%}, prod: {guarantee: 50%}}}
preemption: {enabled: true, after: 100ms, grace: 1h}`)
	s := newSite(t, "--config", queueFile)
	s.startAgent("n1")
	s.startAgent("n2")
	s.heddle("node", "--name", "n3", "--credentials", "n1.creds").exitsWith(1).expect("node n3 was refused")

	borrower := s.run(`trap 'echo SIGTERM; exit 0' TERM; echo attempt $HEDDLE_TASK_ATTEMPT; `+untilReleased, "-n", "2", "--requeue")
	borrower.expect(`\[0\] attempt 0`)
	borrower.expect(`\[1\] attempt 0`)
	claimant := s.run("echo claimed", "--queue", "prod").succeed().wantStdout("claimed\n")
	claimant.expect(`app-2 pending \((no-room|preempting)\)`)
	victim := borrower.expect(`\[(\d)\] SIGTERM`)[0]
	borrower.expect(`task ` + victim + ` on n\d was preempted`)
	borrower.expect(`\[` + victim + ` attempt 1\] attempt 1`)
	s.release()
	if lines := strings.Count(borrower.succeed().stdout.String(), "\n"); lines != 4 {
		t.Errorf("the borrower printed %d lines, want 4", lines)
	}
	s.wantApp("1", "succeeded", 1)

	s.run(`x=$(head -c 50000000 /dev/zero | tr '\0' x); sleep 3600; :`, "--memory", "20Mi").
		exitsWith(137).expect(`killed for using \d+Mi of memory, over its limit of 20Mi`)

	wantGone(t, s.run(`sleep 3600 & echo $!; (sleep 3600 & echo $!)`).succeed().expect(`^(\d+)\n(\d+)\n$`)...)

	killed := s.run(`sleep 3600 & echo $!; wait`)
	child := killed.expect(`(?m)^(\d+)\n`)
	s.heddle("kill", "5").succeed()
	killed.exitsWith(143).expect("app-5 killed")
	wantGone(t, child...)
}

func TestTasksOutliveTheManagerAndTheirAgents(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n1 := s.startAgent("n1")
	const script = `step() { until [ -e $1 ]; do sleep 0.02; done; echo $1; touch $1.$HEDDLE_NODE; }; echo start $HEDDLE_TASK_ATTEMPT; step a; step b; step c; exit 7`
	first := s.run(script)
	first.expect("start 0")
	n2 := s.startAgent("n2")
	second := s.run(script)
	second.expect("start 0")
	step := func(name string) {
		writeFile(t, filepath.Join(s.home, name), "")
		eventually(t, "step "+name, func() bool {
			done, _ := filepath.Glob(filepath.Join(s.home, name+".n?"))
			return len(done) == 2
		})
	}

	s.server.crash()
	step("a")
	s.startServer()
	first.expect(`(?m)^a$`)
	second.expect(`(?m)^a$`)

	n1.signal(syscall.SIGTERM).succeed()
	n2.crash()
	step("b")
	n1, n2 = s.startAgent("n1"), s.startAgent("n2")
	first.expect(`(?m)^b$`)
	second.expect(`(?m)^b$`)

	// They end with nobody there to hear of it.
	n1.crash()
	n2.crash()
	s.server.crash()
	step("c")
	s.startServer()
	s.startAgent("n1")
	s.startAgent("n2")
	for _, run := range []*process{first, second} {
		run.exitsWith(7).wantStdout("start 0\na\nb\nc\n")
	}
	s.heddle("logs", "2").succeed().wantStdout("start 0\na\nb\nc\n")
	s.heddle("audit").succeed()
}
