package supervisor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// untilGo is the part of a script that waits until the test calls letGo.
const untilGo = `until [ -e go ]; do sleep 0.01; done`

func (r *running) letGo() {
	if err := os.WriteFile(filepath.Join(r.workdir, "go"), nil, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func TestADaemonEndsWithItsOwnTaskAndNoOther(t *testing.T) {
	t.Parallel()
	const script = `echo $PPID $(env -i setsid sleep 3600 >&- 2>&- & echo $!) ready; ` + untilGo
	starter := newStarter(t)
	older, newer := beginUnder(t, starter, shell(script)), beginUnder(t, starter, shell(script))
	older.await("ready")
	newer.await("ready")
	kept, ended := pidsIn(older.output(Stdout)), pidsIn(newer.output(Stdout))
	newer.letGo()
	newer.expect(model.Succeeded, 0, "")
	if kept[0] != ended[0] || !isAlive(kept[1]) || isAlive(ended[1]) {
		t.Errorf("supervisors and daemons: %v lives: %t, and %v lives: %t", kept, isAlive(kept[1]), ended, isAlive(ended[1]))
	}
}

func TestADaemonThatShedsItsTagIsStillKilled(t *testing.T) {
	t.Parallel()
	r := begin(t, &Spec{Command: []string{"bash", "-c", `ulimit -Sx unlimited; echo $(setsid sh -c 'echo $$; exec sleep 3600 >&- 2>&-' &)`}})
	r.expect(model.Succeeded, 0, "")
	eventually(t, "the daemon's end", func() bool { return !isAlive(pidsIn(r.output(Stdout))[0]) })
}

func TestAnotherUsersProcessCannotTakeATasksTag(t *testing.T) {
	marker := Marker{Tag: newTag(), UID: 1000}
	for l, want := range map[label]bool{{marker.Tag, 1000}: true, {marker.Tag, 0}: true, {marker.Tag, 1001}: false, {marker.Tag + 1, 1000}: false} {
		if marker.matches(l) != want {
			t.Errorf("%+v matches: %t", l, !want)
		}
	}
}

func TestTasksOfOneSupervisorKeepTheirOwnSettings(t *testing.T) {
	t.Parallel()
	starter := newStarter(t)
	var tasks []*running
	umasks := []fs.FileMode{0o077, 0o002, 0o277, 0o027}
	for i := range 40 {
		spec := shell(fmt.Sprint("umask; exit ", i+1))
		spec.Umask = &umasks[i%len(umasks)]
		tasks = append(tasks, beginUnder(t, starter, spec))
	}
	for i, r := range tasks {
		r.expect(model.Failed, int32(i+1), "")
		if got, want := r.output(Stdout), fmt.Sprintf("%04o\n", umasks[i%len(umasks)]); got != want {
			t.Errorf("task %d has the umask %q, want %q", i, got, want)
		}
	}
}

func TestASupervisorKeepsNoFileOfAnEndedTask(t *testing.T) {
	t.Parallel()
	starter := newStarter(t)
	witness := beginUnder(t, starter, shell(`echo $PPID ready; exec sleep 3600`))
	witness.await("ready")
	open := func() int {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pidsIn(witness.output(Stdout))[0]))
		return len(files)
	}
	eventually(t, "the start", func() bool { return witness.state().Started })
	before := open()
	for _, command := range slices.Repeat([]string{"pwd", "absent"}, 10) {
		r := beginUnder(t, starter, &Spec{Command: []string{command}, Stdin: true})
		r.wait()
		r.link.Close()
	}
	starter.current.idle.close()
	eventually(t, "the files to be closed", func() bool { return open() <= before })
}

func TestASupervisorEndsWithItsLastTaskOnceItsAgentHasGone(t *testing.T) {
	t.Parallel()
	starter := newStarter(t)
	r := beginUnder(t, starter, shell(`echo $PPID ready; `+untilGo+`; exit 4`))
	r.await("ready")
	starter.Close()
	link, err := Attach(r.dir)
	if err != nil {
		t.Fatal(err)
	}
	adopted := &running{t: t, dir: r.dir}
	adopted.follow(link)
	eventually(t, "news of its start", func() bool { return adopted.state().Started })
	r.letGo()
	adopted.expect(model.Failed, 4, "")
	eventually(t, "the supervisor's end", func() bool { return !isAlive(pidsIn(r.output(Stdout))[0]) })
}

func TestAStartThatComesAfterTheNextAgentsQuestionIsDropped(t *testing.T) {
	t.Parallel()
	starter, dir := newStarter(t), Dir(t.TempDir())
	if err := os.Link(starter.current.socket, dir.Path(socketLink)); err != nil {
		t.Fatal(err)
	}
	for _, spec := range []*Spec{nil, {Command: []string{"/bin/true"}, Workdir: "/"}} {
		link, err := connect(request{Dir: dir, Spec: spec}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if news, err := link.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("with the spec %v: %+v, %v", spec, news, err)
		}
		link.Close()
	}
}

func TestOnlyALocalProgramIsStartedDirectly(t *testing.T) {
	dir := t.TempDir()
	if !isLocal(dir) || !isLocal("/bin/sh") {
		t.Skip("this needs a local disk")
	}
	// Like a file server's, the files of /proc are not on a disk.
	for name, text := range map[string]string{"near": "#! /bin/sh -e\n", "far": "#!/proc/version\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ command, workdir, path, want string }{
		{"near", "/", "/absent:" + dir, dir + "/near"},
		{"./near", dir, "", "./near"},
		{"near", "/", ".:" + dir, ""},
		{"near", "/proc", dir, ""},
		{"far", "/", dir, ""},
		{"version", "/", "/proc", ""},
	} {
		if got := findLocalProgram(&Spec{Command: []string{c.command}, Workdir: c.workdir, Env: map[string]string{"PATH": c.path}}); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestATaskThatAsksForNoMemoryIsTheFirstToGo(t *testing.T) {
	t.Parallel()
	for memory, score := range map[int64]int{0: unlimitedOOMScore, 1 << 30: polledOOMScore} {
		spec := shell(fmt.Sprintf(`(until [ $(cat /proc/self/oom_score_adj) -ge %d ]; do sleep 0.01; done)`, score))
		spec.Memory = memory
		begin(t, spec).expect(model.Succeeded, 0, "")
	}
}

func TestUseIsMeasured(t *testing.T) {
	t.Parallel()
	// The orphan spins until the kernel says that it has had 0.3 s.
	const spin = `(sh -c 'until read -r _ _ _ _ _ _ _ _ _ _ _ _ _ u s _ </proc/$$/stat; [ $((u+s)) -ge 30 ]; do :; done; touch spun' &); `
	r := begin(t, shell(hold(20)+spin+`until [ -e spun ]; do sleep 0.05; done; `+untilGo))
	eventually(t, "the use of a live task", func() bool {
		usage := r.state().Usage
		return usage.CPU.Seconds() >= 0.3 && usage.Memory >= 20<<20
	})
	r.letGo()
	r.expect(model.Succeeded, 0, "")
	if usage := r.state().Exit.Usage; usage.CPU.Seconds() < 0.3 || usage.PeakMemory < 20<<20 || usage.PeakMemory > 100<<20 {
		t.Errorf("it used %+v", usage)
	}
}

func TestAConnectionServesTheNextTaskAndCarriesNoOrderOfTheLast(t *testing.T) {
	t.Parallel()
	starter := newStarter(t)
	first := beginUnder(t, starter, shell("exit 3"))
	first.expect(model.Failed, 3, "")
	first.stop(model.Killed, 0)
	first.link.Close()

	next := beginUnder(t, starter, shell("until [ -e go ]; do sleep 0.01; done"))
	if next.link.channel.(*socketChannel).conn != first.link.channel.(*socketChannel).conn {
		t.Error("the next task has a connection of its own")
	}
	first.stop(model.Killed, 0)
	first.link.Close()
	next.letGo()
	next.expect(model.Succeeded, 0, "")
}
