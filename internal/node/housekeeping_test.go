package node

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

// leaveFiles runs a task that writes this much output, and returns the directory that it left files in.
func (r *rig) leaveFiles(id string, bytes int) string {
	r.launch(id, "cpu=1", fmt.Sprintf("pwd; head -c %d /dev/zero >&2; mkdir -p a/b; chmod 0 a", bytes))
	workdir := strings.TrimSpace(r.succeeds(id))
	r.t.Cleanup(func() { _ = os.Chmod(filepath.Join(workdir, "a"), 0o700) })
	return workdir
}

// keeps checks what is left of a task.
func (r *rig) keeps(id, workdir, want string) {
	r.t.Helper()
	var got []string
	for _, part := range [][2]string{{"record", string(r.dir(id))}, {"output", r.dir(id).Path("stderr.0")}, {"files", filepath.Dir(workdir)}} {
		if exists(part[1]) {
			got = append(got, part[0])
		}
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("%s has %q, want %q", id, got, want)
	}
}

func TestOldTasksAreCleanedAway(t *testing.T) {
	r := newRig(t, Options{TotalLogLimit: 150 * resource.KiB})
	ids := []string{"c-1-1", "c-1-2", "c-1-3"}
	var workdirs []string
	for _, id := range ids {
		workdirs = append(workdirs, r.leaveFiles(id, 100_000))
	}
	r.acknowledge("c-1-2")
	r.acknowledge("c-1-3")
	const all = "record output files"
	for _, c := range []struct {
		at   time.Time
		kept []string
	}{
		{time.Time{}, []string{all, all, all}},
		{time.Now().Add(time.Hour), []string{all, "record files", all}},
		{time.Now().Add(DefaultRetention + time.Hour), []string{all, "", ""}},
	} {
		r.agent.clean(c.at)
		for i, want := range c.kept {
			r.keeps(ids[i], workdirs[i], want)
		}
	}
}

func TestOneUsersOutputCostsAnotherNothing(t *testing.T) {
	r := newRig(t, Options{TotalLogLimit: 150 * resource.KiB})
	small := r.leaveFiles("c-1-1", 10)
	r.launch("c-1-2", "cpu=1", "head -c 200000 /dev/zero >&2", func(l *heddlev1.Launch) { l.AppId = "app-2" })
	r.succeeds("c-1-2")
	r.acknowledge("c-1-1")
	r.acknowledge("c-1-2")
	// The rig has one account, so the second task gets its other user by way of its record.
	r.stop()
	var large record
	must(t, r.dir("c-1-2").LoadRecord(&large))
	if large.User != starter {
		t.Errorf("the record names the user %q", large.User)
	}
	large.User = "bob"
	ended, err := r.dir("c-1-2").State()
	must(t, err)
	must(t, r.dir("c-1-2").Create(&large))
	must(t, r.dir("c-1-2").Conclude(ended.Exit))
	r.start()

	r.agent.clean(time.Now().Add(time.Hour))
	r.keeps("c-1-1", small, "record output files")
	r.keeps("c-1-2", large.Scratch.workdir(), "record")
	err = r.dir("c-1-2").ReadPieces(supervisor.Stderr, 0, make([]byte, 10), func(supervisor.Piece) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "--total-output-limit") {
		t.Errorf("a reader of the removed output is told %v", err)
	}
}

func TestWorkingDirectoriesOutlastTheBoundOnTasks(t *testing.T) {
	r := newRig(t, Options{})
	older, newer := r.leaveFiles("c-1-1", 10), r.leaveFiles("c-1-2", 10)
	r.acknowledge("c-1-1")
	r.acknowledge("c-1-2")
	r.agent.cleanWithin(bounds{fresh: time.Now().Add(time.Hour), count: 1, bytes: 1 << 20})
	r.stop()
	r.start()
	r.agent.clean(time.Now().Add(DefaultRetention - time.Hour))
	r.keeps("c-1-1", older, "files")
	r.keeps("c-1-2", newer, "record output files")
	r.agent.clean(time.Now().Add(DefaultRetention + time.Hour))
	r.keeps("c-1-1", older, "")
	if notes, err := os.ReadDir(r.agent.keptDir()); err != nil || len(notes) > 0 {
		t.Errorf("the notes that are left: %v, %v", notes, err)
	}
}

func TestTheLargestUserGivesWayFirst(t *testing.T) {
	start := time.Now()
	// Each task is USER:BYTES, and ends a minute after the one before.
	for _, c := range []struct {
		tasks        string
		count, bytes int64
		spared       int
		want         string
	}{
		{"ann:1 bob:6 bob:6", 9, 13, 0, "[] []"},
		{"ann:1 bob:6 bob:6", 9, 10, 0, "[] [1]"},
		{"ann:1 bob:20", 9, 10, 1, "[] []"},
		{"ann:4 ann:4 bob:0 bob:5 bob:5 cy:1", 9, 10, 0, "[] [3 0]"},
		{"ann:1 bob:1 bob:1 bob:1", 2, 10, 0, "[1 2] []"},
		{"ann:1 bob:1 bob:1 bob:1", 2, 10, 3, "[] []"},
	} {
		var ended []endedTask
		for i, text := range strings.Fields(c.tasks) {
			user, bytes, _ := strings.Cut(text, ":")
			e := endedTask{&task{}, progress{acknowledged: true, exit: &supervisor.Exit{Time: start.Add(time.Duration(i) * time.Minute)}}}
			e.task.User, e.task.Index = config.User(user), int32(i)
			_, err := fmt.Sscan(bytes, &e.size)
			must(t, err)
			ended = append(ended, e)
		}
		indexes := func(tasks []endedTask) (list []int32) {
			for _, e := range tasks {
				list = append(list, e.task.Index)
			}
			return list
		}
		plan := bounds{fresh: start.Add(time.Duration(len(ended)-c.spared) * time.Minute), count: c.count, bytes: c.bytes}.plan(ended)
		if got := fmt.Sprint(indexes(plan.overCount), indexes(plan.overBytes)); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestWorkingDirectoriesAreNotPutWhereARestartRemovesThem(t *testing.T) {
	if os.Geteuid() != 0 || !exists("/var/tmp") {
		t.Skip("this needs root, and /var/tmp")
	}
	unreachable := &Agent{options: Options{Dir: t.TempDir()}}
	for variable, want := range map[string]string{"": "/var/tmp", "/scratch": "/scratch"} {
		t.Setenv("TMPDIR", variable)
		if got := unreachable.newScratch("c-1-1", &supervisor.Account{UID: 1000}); filepath.Dir(string(got)) != want {
			t.Errorf("with TMPDIR=%s it is %s", variable, got)
		}
	}
}

func TestEveryWorkingDirectoryIsFresh(t *testing.T) {
	r := newRig(t, Options{})
	seen := map[string]bool{}
	for i, script := range []string{":", ":", "touch a", "chmod 777 .", ":", "touch a; rm a", ":"} {
		id := fmt.Sprint("c-1-", i+1)
		r.launch(id, "cpu=1", `pwd; ls -A; ls -ld . | cut -c-10; `+script)
		workdir, rest, _ := strings.Cut(r.succeeds(id), "\n")
		r.acknowledge(id)
		if seen[workdir] || !strings.Contains(workdir, id) || rest != "drwx------\n" {
			t.Errorf("%s ran in %s, and saw %q", id, workdir, rest)
		}
		seen[workdir] = true
	}
	r.stop()
	if left, err := os.ReadDir(r.agent.workDir()); err != nil || len(left) != 1 {
		t.Errorf("one task left a file, and there are %v, %v", left, err)
	}
}
