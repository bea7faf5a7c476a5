package supervisor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func granted(length time.Duration) Renewal {
	return Renewal{Kind: Granted, Lease: Lease{From: Now(), Length: length}}
}

// withStray is a task that has a process outside its group. It prints both ids.
const withStray = `trap 'echo SIGTERM' TERM; setsid sleep 3600 & echo $$ $! ready; while :; do wait; done`

func (r *running) pids() (pids []int) {
	r.await("ready")
	for _, field := range strings.Fields(r.output(Stdout)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	eventually(r.t, "the processes to be on record", func() bool {
		stored, _ := r.dir.State()
		return len(stored.Processes) >= len(pids)
	})
	return pids
}

// poseAsReleased returns a link that reaches the task through the named pipes of the first release.
func (r *running) poseAsReleased() *Link {
	var pipes []*os.File
	for _, name := range []string{ordersPipe, newsPipe} {
		if err := syscall.Mkfifo(r.dir.Path(name), 0o600); err != nil {
			r.t.Fatal(err)
		}
		pipe, err := os.OpenFile(r.dir.Path(name), os.O_RDWR, 0)
		if err != nil {
			r.t.Fatal(err)
		}
		pipes = append(pipes, pipe)
	}
	go func() {
		r.wait()
		_, _ = pipes[0].Close(), pipes[1].Close()
	}()
	go func() {
		for orders := json.NewDecoder(pipes[0]); ; {
			var o order
			if orders.Decode(&o) != nil {
				return
			}
			_ = r.link.Stop(o.Outcome, o.Grace) // That release takes every order so.
		}
	}()
	news, err := openNews(r.dir.Path(newsPipe))
	if err != nil {
		r.t.Fatal(err)
	}
	link := &Link{newPipeChannel(r.dir, news)}
	r.t.Cleanup(link.Close)
	return link
}

func awaitStopped(t *testing.T, want bool, pids []int) {
	t.Helper()
	eventually(t, "stopped to be "+strconv.FormatBool(want), func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool {
			process, _ := procfs.NewProc(pid)
			stat, err := process.Stat()
			return err != nil || (stat.State == "T") != want
		})
	})
}

func TestATaskIsPausedWhileItHasNoLease(t *testing.T) {
	for name, isReleased := range map[string]bool{"supervisor": false, "guard": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := begin(t, shell(withStray))
			pids := r.pids()
			link := r.link
			if isReleased {
				link = r.poseAsReleased()
			}
			send := func(renewal Renewal) {
				if err := link.Renew(renewal); err != nil {
					t.Fatal(err)
				}
			}
			send(granted(100 * time.Millisecond))
			awaitStopped(t, true, pids)
			send(granted(forever))
			awaitStopped(t, false, pids)

			send(granted(time.Nanosecond))
			if err := link.Stop(model.Killed, forever); err != nil {
				t.Fatal(err)
			}
			send(granted(forever))
			r.expect(model.Killed, codeSignal+int32(syscall.SIGKILL), "")
			if strings.Contains(r.output(Stdout), "SIGTERM") {
				t.Error("it ran after it was paused")
			}
			eventually(t, "the guard's end", func() bool {
				heard, _ := r.dir.order(guardPipe, order{Renewal: &Renewal{}})
				return !heard
			})
		})
	}
}

func TestATaskDoesNotStartWithoutALease(t *testing.T) {
	t.Parallel()
	spec := shell("touch ran")
	spec.Lease = Lease{Length: time.Nanosecond}
	r := begin(t, spec)
	eventually(t, "the pause", func() bool { return r.state().Paused })
	awaitStopped(t, true, []int{r.state().Group})
	if _, err := os.Stat(filepath.Join(r.workdir, "ran")); err == nil {
		t.Fatal("it ran")
	}
	if err := r.link.Renew(granted(forever)); err != nil {
		t.Fatal(err)
	}
	r.expect(model.Succeeded, 0, "")
}

func TestATaskEndsWithItsSupervisorThoughNoAgentIsThere(t *testing.T) {
	t.Parallel()
	r := begin(t, shell(`sleep 3600 & echo $$ $! $(setsid sh -c 'sleep 3600 >&- & echo $!') ready; wait`))
	pids := r.pids()
	leader, err := inspect(pids[0])
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "a sample of the process in another group", func() bool {
		var state State
		return r.dir.Load(stateFile, &state) == nil && slices.ContainsFunc(state.Processes, func(p Process) bool { return p.PID == pids[2] })
	})
	if err := syscall.Kill(leader.parent, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the task's end", func() bool { return !slices.ContainsFunc(pids, isAlive) })
}
