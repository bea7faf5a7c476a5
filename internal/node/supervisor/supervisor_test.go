package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// forever is longer than any test.
const forever = time.Hour

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == Command {
		syscall.Exit(Main(os.Args[2:])) // With the race detector, os.Exit takes a second.
	}
	os.Exit(m.Run())
}

// running is a task under test.
type running struct {
	t       *testing.T
	dir     Dir
	workdir string
	marker  Marker
	link    *Link
	// latest is the last news, and ended is closed when no more will come.
	latest atomic.Pointer[News]
	ended  chan struct{}
}

func shell(script string) *Spec { return &Spec{Command: []string{"sh", "-c", script}} }

func newStarter(t *testing.T) *Starter {
	starter := NewStarter(Dir(t.TempDir()))
	t.Cleanup(starter.Close)
	return starter
}

// begin runs a task under a supervisor of its own.
func begin(t *testing.T, spec *Spec) *running {
	t.Helper()
	return beginUnder(t, newStarter(t), spec)
}

func beginUnder(t *testing.T, starter *Starter, spec *Spec) *running {
	t.Helper()
	spec.Marker = starter.NewMarker(spec.Account)
	if spec.Workdir == "" {
		spec.Workdir = t.TempDir()
	}
	if spec.Env == nil {
		spec.Env = map[string]string{"PATH": "/usr/bin:/bin"}
	}
	if spec.LogLimit == 0 {
		spec.LogLimit = 1 << 30
	}
	if spec.Grace == 0 {
		spec.Grace = forever
	}
	r := &running{t: t, dir: Dir(t.TempDir()), workdir: spec.Workdir, marker: spec.Marker}
	link, err := starter.Start(r.dir, spec)
	if err != nil {
		t.Fatal(err)
	}
	r.follow(link)
	return r
}

func (r *running) follow(link *Link) {
	r.link, r.ended = link, make(chan struct{})
	r.latest.Store(&News{})
	go func() {
		defer close(r.ended)
		for r.state().Exit == nil {
			news, err := link.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					r.t.Error(err)
				}
				return
			}
			r.latest.Store(&news)
		}
	}()
	r.t.Cleanup(func() {
		r.stop(model.Killed, 0)
		r.wait()
		link.Close()
	})
}

func (r *running) wait() { <-r.ended }

// expect waits for the end, and checks it.
func (r *running) expect(outcome model.Outcome, code int32, message string) {
	r.t.Helper()
	r.wait()
	exit, err := r.dir.CollectExit(r.marker)
	if err != nil {
		r.t.Fatal(err)
	}
	if exit.Outcome != outcome || exit.Code != code || !strings.Contains(exit.Message, message) || message == "" && exit.Message != "" {
		r.t.Fatalf("it ended as %+v, want %s, %d and %q; it wrote %q", exit, outcome, code, message, r.output(Stderr))
	}
}

func (r *running) stop(outcome model.Outcome, grace time.Duration) {
	if err := r.link.Stop(outcome, grace); err != nil {
		r.t.Fatal(err)
	}
}

func (r *running) output(stream Stream) string {
	var all []byte
	if err := r.dir.ReadOutput(stream, 0, make([]byte, 4096), func(_ int64, data []byte) error {
		all = append(all, data...)
		return nil
	}); err != nil {
		r.t.Fatal(err)
	}
	return string(all)
}

func (r *running) await(text string) {
	r.t.Helper()
	eventually(r.t, text, func() bool { return strings.Contains(r.output(Stdout), text) })
}

func (r *running) state() State { return r.latest.Load().State }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func isAlive(pid int) bool {
	m, err := inspect(pid)
	return err == nil && !m.dead
}

func pidsIn(text string) (pids []int) {
	for field := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestEnds(t *testing.T) {
	files := t.TempDir()
	for name, file := range map[string]struct {
		text string
		mode os.FileMode
	}{"plain": {"#!/bin/sh\n", 0o600}, "bare": {"echo\n", 0o700}, "crlf": {"#!/bin/sh\r\n", 0o700}, "good": {"#!/bin/sh\nexit 9\n", 0o700}} {
		if err := os.WriteFile(filepath.Join(files, name), []byte(file.text), file.mode); err != nil {
			t.Fatal(err)
		}
	}
	in := func(command string) *Spec { return &Spec{Command: []string{command}, Workdir: files} }
	for name, c := range map[string]struct {
		spec    *Spec
		outcome model.Outcome
		code    int32
		message string
	}{
		"success":         {shell("true"), model.Succeeded, 0, ""},
		"status":          {shell("exit 3"), model.Failed, 3, ""},
		"signal":          {shell("kill -USR1 $$"), model.Failed, 128 + int32(syscall.SIGUSR1), "ended by signal"},
		"relative":        {in("./good"), model.Failed, 9, ""},
		"own PATH":        {&Spec{Command: []string{"good"}, Env: map[string]string{"PATH": files}}, model.Failed, 9, ""},
		"not in PATH":     {in("good"), model.Failed, 127, `command "good" not found in PATH /usr/bin:/bin`},
		"no such file":    {in("./absent"), model.Failed, 127, `command "./absent" not found`},
		"a shell's words": {in("echo hi"), model.Failed, 127, "use sh -c"},
		"no interpreter":  {in("./crlf"), model.Failed, 127, "line endings"},
		"not executable":  {in("./plain"), model.Failed, 126, "permission denied"},
		"no #! line":      {in("./bare"), model.Failed, 126, "#! line"},
		"no workdir":      {&Spec{Command: []string{"true"}, Workdir: files + "/absent"}, model.Failed, 126, "cannot enter the working directory"},
		"timeout":         {&Spec{Command: []string{"sleep", "3600"}, Timeout: time.Millisecond}, model.TimedOut, 143, "timeout of 1ms"},
	} {
		t.Run(name, func(t *testing.T) { begin(t, c.spec).expect(c.outcome, c.code, c.message) })
	}
}

func TestTaskGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("SECRET", "the agent's")
	r := begin(t, &Spec{Command: []string{"/usr/bin/env"}, Env: map[string]string{"A": "1 $B", "B": ""}})
	r.expect(model.Succeeded, 0, "")
	if got := r.output(Stdout); got != "A=1 $B\nB=\n" {
		t.Errorf("its environment is %q", got)
	}

	r = begin(t, &Spec{Command: []string{"printf", "[%s]", "a b", "", "$HOME; *"}})
	r.expect(model.Succeeded, 0, "")
	if got := r.output(Stdout); got != "[a b][][$HOME; *]" {
		t.Errorf("its arguments are %q", got)
	}

	r = begin(t, shell(`cat; for fd in 3 4 5 6 7 8 9; do (eval ": >&$fd") 2>/dev/null && echo "$fd is open"; done; echo done >&2`))
	r.expect(model.Succeeded, 0, "")
	if out, err := r.output(Stdout), r.output(Stderr); out != "" || err != "done\n" {
		t.Errorf("it wrote %q and %q", out, err)
	}
}

func TestOutputIsWholeOrElseItsEnd(t *testing.T) {
	var want strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&want, i+1)
	}
	for _, limit := range []int{1 << 30, 80_000} {
		r := begin(t, &Spec{Command: []string{"seq", "200000"}, LogLimit: int64(limit)})
		r.expect(model.Succeeded, 0, "")
		got, next := "", int64(0)
		if err := r.dir.ReadOutput(Stdout, 7, make([]byte, 1<<16), func(offset int64, data []byte) error {
			if string(data) != want.String()[offset:][:len(data)] || got != "" && offset != next {
				t.Fatalf("with a limit of %d, the bytes at %d are wrong", limit, offset)
			}
			got, next = got+string(data), offset+int64(len(data))
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if least := min(want.Len()-7, limit-limit/segments); len(got) < least || len(got) > limit || next != int64(want.Len()) {
			t.Errorf("with a limit of %d it kept %d bytes, up to %d of %d", limit, len(got), next, want.Len())
		}
	}
}

func TestBackgroundChildrenDieWithTheTask(t *testing.T) {
	t.Parallel()
	script := `sleep 3600 & echo $!; (trap '' TERM; exec sleep 3600) & echo $!; `
	children := 2
	if _, err := exec.LookPath("setsid"); err == nil && keepsOrphans {
		script, children = script+`(setsid sleep 3600 & echo $!); `, 3
	}
	spec := shell(script + "exit 5")
	spec.Grace = 50 * time.Millisecond
	r := begin(t, spec)
	r.expect(model.Failed, 5, "")
	pids := pidsIn(r.output(Stdout))
	if len(pids) != children {
		t.Fatalf("it started %v", pids)
	}
	for _, pid := range pids {
		if isAlive(pid) {
			t.Errorf("process %d has outlived its task", pid)
		}
	}
}

func TestEveryProcessHasTheGrace(t *testing.T) {
	t.Parallel()
	// The outer shell dies at once, and the inner one saves its work when it is let.
	r := begin(t, shell(`sh -c 'trap "echo told; until [ -e go ]; do sleep 0.01; done; echo saved; exit" TERM; echo ready; while :; do sleep 0.01; done'; true`))
	r.await("ready")
	r.stop(model.Preempted, forever)
	r.await("told")
	eventually(t, "the signal's record", func() bool { return r.state().Signalled })
	eventually(t, "the leader's end", func() bool { return !isAlive(r.state().Group) })
	if err := os.WriteFile(filepath.Join(r.workdir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	r.expect(model.Preempted, 143, "")
	r.await("saved")
}

func TestLaterOrderBringsTheKillForward(t *testing.T) {
	t.Parallel()
	r := begin(t, shell(`trap 'echo told' TERM; echo ready; while :; do sleep 0.01; done`))
	r.await("ready")
	r.stop(model.Preempted, forever)
	r.await("told")
	r.stop(model.Killed, 50*time.Millisecond)
	r.stop(model.Killed, forever)
	r.expect(model.Preempted, 137, "")
	if told := strings.Count(r.output(Stdout), "told"); told != 1 {
		t.Errorf("it got SIGTERM %d times", told)
	}
}

// hold makes a shell keep so many mebibytes.
func hold(mebibytes int) string {
	return fmt.Sprintf(`x=$(head -c %d /dev/zero | tr '\0' x); `, mebibytes<<20)
}

func TestMemoryIsThatOfTheWholeTree(t *testing.T) {
	t.Parallel()
	spec := shell(`for i in 1 2 3 4 5 6; do (` + hold(6) + `sleep 3600; :) & done; wait`)
	spec.Memory = 30 << 20
	begin(t, spec).expect(model.OutOfMemory, 137, "of memory, over its limit of 30Mi")
}

func TestSharedMemoryCountsOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says which pages are shared")
	}
	t.Parallel()
	r := begin(t, shell(hold(4)+`for i in $(seq 20); do (echo forked; sleep 3600; :) & done; wait`))
	r.await(strings.Repeat("forked\n", 20))
	members := (&tree{marker: r.marker}).scan()
	const limit = 60 << 20
	if apart, together := memoryOf(members, 1<<40), memoryOf(members, limit); apart < limit || together > limit {
		t.Errorf("the processes hold %d bytes counted apart, and %d together", apart, together)
	}
}

func TestRemainsOfAKilledSupervisorAreKilled(t *testing.T) {
	t.Parallel()
	script := `sleep 3600 & echo $PPID $$ $! ready; wait`
	if keepsOrphans {
		script = `sleep 3600 & echo $PPID $$ $! $(env -i setsid sleep 3600 >&- & echo $!) ready; wait`
	}
	starter := newStarter(t)
	r := beginUnder(t, starter, shell(script))
	r.await("ready")
	pids := pidsIn(r.output(Stdout))
	if err := syscall.Kill(pids[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	r.expect(model.Lost, 0, "its supervisor was killed")
	if slices.ContainsFunc(pids[1:], isAlive) {
		t.Errorf("one of %v is an orphan", pids[1:])
	}
	eventually(t, "the supervisor's end", func() bool { _, err := inspect(pids[0]); return err != nil })
	beginUnder(t, starter, shell("exit 3")).expect(model.Failed, 3, "")
}

func TestShutdownIsNotTheTasksFailure(t *testing.T) {
	t.Parallel()
	r := begin(t, shell(`echo $PPID $$ ready; exec sleep 3600`))
	r.await("ready")
	pids := pidsIn(r.output(Stdout))
	for _, step := range []struct {
		pid    int
		signal syscall.Signal
	}{{pids[0], syscall.SIGSTOP}, {pids[1], syscall.SIGTERM}, {pids[0], syscall.SIGTERM}, {pids[0], syscall.SIGCONT}} {
		if err := syscall.Kill(step.pid, step.signal); err != nil {
			t.Fatal(err)
		}
	}
	r.expect(model.Lost, 143, "its supervisor got SIGTERM")
}

func TestAnotherProcessWithTheSameIDIsLeftAlone(t *testing.T) {
	bystander := exec.Command("sleep", "3600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()
	now, err := inspect(bystander.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		state   State
		message string
		alive   bool
	}{
		{State{Boot: bootID(), Processes: []Process{{PID: now.PID, Start: now.Start - 1}}}, "its supervisor was killed", true},
		{State{Boot: "another", Processes: []Process{now.Process}}, "its machine restarted", true},
		{State{Boot: bootID(), Processes: []Process{now.Process}}, "its supervisor was killed", false},
	} {
		dir := Dir(t.TempDir())
		c.state.Group = now.PID
		if err := dir.Store(stateFile, c.state, false); err != nil {
			t.Fatal(err)
		}
		exit, err := dir.CollectExit(Marker{})
		if err != nil || exit.Outcome != model.Lost || exit.Message != c.message || isAlive(now.PID) != c.alive {
			t.Errorf("from %+v: %+v, %v, and alive is %t", c.state, exit, err, isAlive(now.PID))
		}
	}
}

func TestTaskEndsWhenItsDirectoryIsDeleted(t *testing.T) {
	t.Parallel()
	r := begin(t, shell(`echo $$ ready; exec sleep 3600`))
	r.await("ready")
	pid := pidsIn(r.output(Stdout))[0]
	eventually(t, "the deletion", func() bool { return os.RemoveAll(string(r.dir)) == nil })
	r.wait()
	if isAlive(pid) {
		t.Error("the task is an orphan")
	}
}

func TestATaskGetsNoFileThatTheAgentWasStartedWith(t *testing.T) {
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	inherited, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD, 100) // The copy stays open on exec.
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(inherited)
	begin(t, shell(fmt.Sprintf("test -e /dev/fd/1 && test ! -e /dev/fd/%d", inherited))).expect(model.Succeeded, 0, "")
}
