package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// drain kills what runs on the one node, and has it take work again.
func (s *site) drain() {
	s.t.Helper()
	s.heddle("drain", "n1", "--deadline", "1ms").succeed()
	eventually(s.t, "an empty node", func() bool {
		var list struct{ Nodes []struct{ Containers int } }
		s.heddle("nodes", "-o", "json").succeed().decode(&list)
		return list.Nodes[0].Containers == 0
	})
	s.heddle("drain", "n1", "--undo").succeed()
}

// waitsOnce is the part of a script that holds up only a task's first attempt.
const waitsOnce = `echo waiting >&2; [ $HEDDLE_TASK_ATTEMPT != 0 ] || sleep 3600`

func TestRunDoesNotRepeatWhatItHasPassedOn(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	const cause = `task 0 of tasks\[0\] was lost on n1, and may not be requeued: .*drain(?s:.*)--requeue`

	printed := s.run("echo row; " + waitsOnce)
	printed.expect("row")
	s.server.crash() // The manager must remember.
	s.startServer()
	s.server.expect("node registered")
	s.drain()
	printed.exitsWith(143).wantStdout("row\n").expect(cause)

	consumed, input := s.piped("run", "--", "sh", "-c", "read line; "+waitsOnce)
	write(t, input, "one\n")
	consumed.expect("waiting")
	s.drain()
	consumed.exitsWith(143).expect(cause)

	// Rank 1 has printed nothing, but rank 0 would run again with it.
	gang := s.run(`[ $HEDDLE_TASK_INDEX = 1 ] || exec echo row; `+waitsOnce, "--gang", "-n", "2")
	gang.expect("row")
	gang.expect("waiting")
	s.drain()
	gang.exitsWith(1).wantStdout("[0] row\n").expect("may not be requeued")

	// Its last words come after the restart was decided.
	silent, input := s.piped("run", "--", "sh", "-c", `trap 'echo half a row; exit 1' TERM; `+waitsOnce+`; cat`)
	silent.expect("waiting")
	s.drain()
	silent.expect(`task 0 restarts: attempt 0 on n1 was lost: .*drain`)
	silent.expect("task 0 runs again on n1, as attempt 1")
	write(t, input, "row\n")
	input.Close()
	silent.succeed().wantStdout("row\n")
}

func TestEachAttemptGetsTheWholeInput(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	requeued := s.shell(`seq 300000 | "$0" run --requeue -- sh -c 'wc -l | tr -d " "; ` + waitsOnce + `'`)
	requeued.expect("waiting")
	s.drain()
	requeued.succeed().wantStdout("300000\n300000\n").expect("task 0 restarts")

	s.heddle("logs", "1").succeed().wantStdout("300000\n300000\n").expect(`attempt 0 of task 0 on n1 was lost(?s:.*)runs again on n1, as attempt 1`)
	s.heddle("logs", "1", "--attempt", "1").succeed().wantStdout("300000\n")
	s.heddle("app", "1").succeed().expect(`Restarts\ntask 0: \S+ ago, attempt 0 on n1 was lost`)
	var app struct {
		Restarts []struct {
			Number, Attempt int
			Node, Outcome   string
		}
	}
	s.heddle("app", "1", "-o", "json").succeed().decode(&app)
	if len(app.Restarts) != 1 || app.Restarts[0].Number != 1 || app.Restarts[0].Node != "n1" || app.Restarts[0].Outcome != "lost" {
		t.Errorf("the restarts are %+v", app.Restarts)
	}

	writeFile(t, filepath.Join(s.home, "in"), "title\n"+strings.Repeat("row\n", 100_000))
	s.shell(`{ read title; "$0" run --retries 1 -- sh -c 'uniq -c | tr -d " "; [ $HEDDLE_TASK_ATTEMPT = 1 ]'; } < in`).
		succeed().wantStdout("100000row\n100000row\n").expect("task 0 restarts: attempt 0 on n1 failed with status 1")
}

func TestJobThatIsNotRequeued(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	writeFile(t, filepath.Join(s.home, "job.yaml"), "requeue: false\ntasks: [{resources: {cpu: 1}, command: [sh, -c, '"+waitsOnce+"']}]")
	submitted := s.heddle("submit", "job.yaml", "--wait")
	submitted.expect("submitted")
	s.heddle("logs", "1", "-f").expect("waiting")
	s.drain()
	submitted.exitsWith(1).expect("was lost on n1, and may not be requeued")
}
