package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mebibyte = 1 << 20
	spin     = "while :; do :; done"
	// forever is cheap, and cannot be replaced by the shell's last command.
	forever = "sleep 3600; :"
)

// hold takes so many MiB in the background, and keeps them.
func hold(mebibytes int) string {
	return fmt.Sprintf("dd if=/dev/zero bs=%dM count=1 | { head -c1 >/dev/null; echo >held-$HEDDLE_TASK_GROUP$HEDDLE_TASK_INDEX; sleep 3600; } & ", mebibytes)
}

func TestTasksAreConfined(t *testing.T) {
	m := newMachine(t)
	m.imitateSystemd(nodeUnit, tasksUnit)
	// These stand in for two cards: they are /dev/full and /dev/random.
	for i, minor := range []uint32{7, 8} {
		path := fmt.Sprint("/dev/nvidia", i)
		must(t, unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(1, minor))))
		must(t, os.Chmod(path, 0o666))
		defer os.Remove(path)
	}
	flags := []string{"--resources", "cpu=8,memory=300Mi,gpu=2", "--max-processes", "50"}
	equal(t, "enforcement", m.startAgent(nodeUnit, flags...), "cgroups")

	for _, c := range []struct {
		name string
		test func(*machine)
	}{
		{"a hog is killed at its limit", hogIsKilled},
		{"a command that is not forked directly is confined too", helperJoinsTheGroup},
		{"a task that names no memory goes first", unlimitedTaskGoesFirst},
		{"tasks share their executor", executorIsShared},
		{"cpu is divided by size", cpuIsWeighted},
		{"a fork bomb is contained", forkBombIsContained},
		{"a task opens only its own GPU", devicesAreRestricted},
		{"a killed supervisor leaves no orphan", supervisorLeavesNoOrphan},
		{"a restarted agent adopts the groups", func(m *machine) { groupsAreAdopted(m, flags) }},
	} {
		t.Run(c.name, func(sub *testing.T) {
			m.t = sub
			defer func() { m.t = t }()
			c.test(m)
			m.await("every group to go", func() bool { return m.number(tasksUnit+"/tasks/cgroup.stat", "nr_descendants") == 0 })
		})
	}
}

func hogIsKilled(m *machine) {
	end := m.awaitEnd(m.submit(m.group("resources: {cpu: 1, memory: 32Mi}", hold(200)+forever)))
	end.CPUSeconds = 0
	equal(m.t, "the hog", end, task{Outcome: "out-of-memory", ExitCode: 137, Message: "it was killed at its memory limit of 32Mi", PeakMemory: 32 * mebibyte})
	equal(m.t, "a task that only exits with 137", m.awaitEnd(m.submit(m.group("resources: {cpu: 1, memory: 32Mi}", "kill -9 $$"))).Outcome, "failed")
}

// The supervisor leaves the search of a relative PATH to a process of the task's own.
func helperJoinsTheGroup(m *machine) {
	end := m.awaitEnd(m.submit(m.group(`resources: {cpu: 1, memory: 32Mi}, env: {PATH: ".:/bin"}`, hold(200)+forever)))
	equal(m.t, "its message", end.Message, "it was killed at its memory limit of 32Mi")
}

func unlimitedTaskGoesFirst(m *machine) {
	small := m.submit(m.group("name: small, resources: {cpu: 1}", hold(60)+forever))
	m.awaitFile("held-small0")
	large := m.submit(m.group("name: large, resources: {cpu: 1, memory: 290Mi}", hold(260)+forever))
	end := m.awaitEnd(small)
	equal(m.t, "the task with no memory", end.Outcome+": "+end.Message, "out-of-memory: it was killed when the memory that it shares with other tasks ran out")
	live := m.awaitTasks(large, func(tasks []task) bool { return tasks[0].PeakMemory >= 260*mebibyte || tasks[0].Outcome != "" })[0]
	equal(m.t, "the outcome of the task within its limit", live.Outcome, "")
	m.kill(large)
}

func executorIsShared(m *machine) {
	// Either may use the 60Mi, but not both.
	script := noteGroup("jvm-$HEDDLE_TASK_INDEX") + `[ $HEDDLE_TASK_INDEX = 0 ] || until [ -e both ]; do sleep 0.2; done; ` + hold(64) + forever
	app := m.submit(m.group("name: jvm, count: 2, resources: {cpu: 1, memory: 20Mi}, executor: {memory: 60Mi}", script))
	m.awaitFile("held-jvm0")
	shared := filepath.Dir(m.awaitGroup("jvm-1"))
	equal(m.t, "their limit", m.number(shared+"/memory.max", ""), 100*mebibyte)
	m.write("both", "")
	m.awaitTasks(app, func(tasks []task) bool {
		return tasks[0].Outcome == "out-of-memory" || tasks[1].Outcome == "out-of-memory"
	})
	m.await("room for one task alone", func() bool { return m.number(shared+"/memory.max", "") == 80*mebibyte })
	m.kill(app)
}

func cpuIsWeighted(m *machine) {
	// The small one has more processes, which would otherwise give it more.
	app := m.submit(m.group("name: one, resources: {cpu: 1}", noteGroup("one")+"("+spin+") & "+spin), m.group("name: three, resources: {cpu: 3}", noteGroup("three")+spin))
	one, three := m.awaitGroup("one")+"/cpu.stat", m.awaitGroup("three")+"/cpu.stat"
	used := func(stat string) float64 { return m.number(stat, "usage_usec") / 1e6 }
	oneBefore, threeBefore := used(one), used(three)
	m.await("4 s of cpu", func() bool { return used(one)+used(three) > oneBefore+threeBefore+4 })
	ratio := (used(three) - threeBefore) / (used(one) - oneBefore)
	m.t.Logf("tasks of 1 and 3 cpu split the core 1 to %.2f", ratio)
	if ratio < 2.5 || ratio > 3.5 {
		m.t.Fail()
	}
	least := used(three)
	m.awaitTasks(app, func(tasks []task) bool { return tasks[1].CPUSeconds >= least })
	m.kill(app)
}

func forkBombIsContained(m *machine) {
	bomb := m.submit(m.group("resources: {cpu: 1, memory: 100Mi}",
		noteGroup("bomb")+`sleep 3600 & (f() { f & f & exec sleep 3600; }; f) 2>/dev/null & wait`))
	group := m.awaitGroup("bomb")
	m.await("forks to be refused", func() bool { return m.number(group+"/pids.events", "max") > 0 })
	equal(m.t, "a task beside it", m.awaitEnd(m.submit(m.group("resources: {cpu: 1}", "sh -c : && sh -c :"))).Outcome, "succeeded")
	if count := m.number(group+"/pids.current", ""); count > 50 {
		m.t.Errorf("the bomb has %v processes", count)
	}
	m.kill(bomb)

	end := m.awaitEnd(m.submit(m.group("resources: {cpu: 1}", "while :; do sleep 3600 & done")))
	equal(m.t, "a task that fails to fork", end.Message, "it had run into its limit of 50 processes and threads")
}

func devicesAreRestricted(m *machine) {
	const try = `echo $(for i in 0 1; do head -c0 /dev/nvidia$i 2>&1 && echo $i opens; done) >gpus-$CUDA_VISIBLE_DEVICES; `
	app := m.submit(m.group("name: a, count: 2, resources: {cpu: 1, gpu: 1}", try+forever), m.group("name: b, resources: {cpu: 1}", try+forever))
	const refused0, refused1 = "head: /dev/nvidia0: Operation not permitted", "head: /dev/nvidia1: Operation not permitted"
	equal(m.t, "with GPU 0", m.awaitFile("gpus-0"), "0 opens "+refused1)
	equal(m.t, "with GPU 1", m.awaitFile("gpus-1"), refused0+" 1 opens")
	equal(m.t, "with none", m.awaitFile("gpus-"), refused0+" "+refused1)
	m.kill(app)
}

func supervisorLeavesNoOrphan(m *machine) {
	// The daemon sheds all else by which it could be found.
	app := m.submit(m.group("resources: {cpu: 1}", noteGroup("orphan-$HEDDLE_TASK_ATTEMPT")+
		`(ulimit -x unlimited; setsid sleep 3600 &); echo $PPID >supervisor; `+forever))
	group := m.awaitGroup("orphan-0")
	m.awaitFile("supervisor")
	must(m.t, syscall.Kill(int(m.number("supervisor", "")), syscall.SIGKILL))
	m.awaitGone(group)
	m.awaitGroup("orphan-1")
	m.kill(app)
}

func groupsAreAdopted(m *machine, flags []string) {
	const size = "resources: {cpu: 1, memory: 32Mi}"
	hog := m.submit(m.group(size, noteGroup("hog")+`until [ -e grow ]; do sleep 0.2; done; `+hold(200)+forever))
	service := m.submit(m.group(size+", executor: {memory: 32Mi}", noteGroup("service")+`(setsid sleep 3600 &); `+hold(10)+forever))
	m.awaitGroup("hog")
	group := m.awaitGroup("service")
	m.awaitFile("held-0")
	before := m.read(group + "/cgroup.procs")

	equal(m.t, "enforcement", m.startAgent(nodeUnit, flags...), "cgroups")
	m.write("grow", "")
	equal(m.t, "the adopted hog", m.awaitEnd(hog).Outcome, "out-of-memory")
	m.awaitTasks(service, func(tasks []task) bool { return tasks[0].PeakMemory >= 10*mebibyte })
	first, _, _ := strings.Cut(before, "\n")
	equal(m.t, "the service is undisturbed", strings.HasPrefix(m.read(group+"/cgroup.procs"), first+"\n"), true)
	m.kill(service)
}

func TestACapAndAPauseCoverTheWholeGroup(t *testing.T) {
	m := newMachine(t, "--node-expiry", "20s")
	const own = top + "/system.slice/heddle"
	equal(t, "enforcement, alone in a cgroup", m.startAgent(own, "--cap-cpu"), "cgroups")
	m.submit(m.group("resources: {cpu: 0.25}", noteGroup("capped")+"(setsid sh -c '"+spin+"' &); "+spin))
	group := m.awaitGroup("capped")
	used := func() float64 { return m.number(group+"/cpu.stat", "usage_usec") / 1e6 }
	before, began := used(), time.Now()
	m.await("1 s of cpu", func() bool { return used() > before+1 })
	cores := (used() - before) / time.Since(began).Seconds()
	t.Logf("a task of 0.25 cpu got %.2f of an idle core", cores)
	if cores > 0.3 {
		t.Fail()
	}

	// The supervisor holds the lease, and the next agent renews it.
	must(t, m.agent.Process.Kill())
	must(t, m.server.Process.Signal(syscall.SIGSTOP))
	m.await("the pause", func() bool { return m.number(group+"/cgroup.events", "frozen") == 1 })
	must(t, m.server.Process.Signal(syscall.SIGCONT))
	equal(t, "enforcement, after a restart", m.startAgent(own+"/heddle-agent"), "cgroups")
	before = used()
	m.await("the task to resume", func() bool { return used() > before+0.1 })
}

func TestAnAgentNeedNotBeRoot(t *testing.T) {
	m := newMachine(t)
	const own, ann = top + "/system.slice/ann", 1000
	must(t, os.Mkdir(own, 0o755))
	for _, name := range []string{".", "cgroup.procs", "cgroup.subtree_control"} {
		must(t, os.Chown(filepath.Join(own, name), ann, ann))
	}
	m.agentAccount = &syscall.Credential{Uid: ann, Gid: ann}
	equal(t, "enforcement", m.startAgent(own), "cgroups")
	hogIsKilled(m)
}

func TestACgroupThatIsNotDelegatedIsLeftAlone(t *testing.T) {
	m := newMachine(t)
	tree := func() string {
		var text strings.Builder
		must(t, filepath.WalkDir(top, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				fmt.Fprintln(&text, path, m.read(path+"/cgroup.subtree_control"))
			}
			return err
		}))
		return text.String()
	}
	must(t, os.Mkdir(nodeUnit, 0o755))
	before := tree()
	equal(t, "in the top cgroup", m.startAgent(top), "polling")
	m.imitateSystemd()
	equal(t, "in a plain service", m.startAgent(nodeUnit), "polling")
	equal(t, "a hog", m.awaitEnd(m.submit(m.group("resources: {cpu: 1, memory: 32Mi}", hold(60)+forever))).Outcome, "out-of-memory")
	equal(t, "the cgroups", tree(), before)

	equal(t, "with a cgroup named", m.startAgent(top, "--cgroup", "/system.slice/heddle-node.service"), "cgroups")
}
