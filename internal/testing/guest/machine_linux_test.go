package guest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	top      = "/sys/fs/cgroup"
	nodeUnit = top + "/system.slice/heddle-node.service"
	// tasksUnit is where the tasks of an agent in nodeUnit go.
	tasksUnit = top + "/system.slice/heddle-tasks.service"
)

// machine is a server and an agent in the guest. Tasks are ann's, and meet the test in dir.
type machine struct {
	t             *testing.T
	dir           string
	server, agent *exec.Cmd
	// agentAccount is nil for root.
	agentAccount *syscall.Credential
}

// newMachine skips the test anywhere but in the guest. It must come before all else.
func newMachine(t *testing.T, serverFlags ...string) *machine {
	if !isGuest() {
		t.Skip("it runs only in the guest")
	}
	dir, err := os.MkdirTemp("", "")
	must(t, err)
	must(t, os.Chmod(dir, 0o777))
	m := &machine{t: t, dir: dir}
	t.Cleanup(m.close)
	for _, group := range []string{top, top + "/system.slice"} {
		must(t, os.MkdirAll(group, 0o755))
		m.write(group+"/cgroup.subtree_control", "+cpu +memory +pids")
	}
	m.server = m.start("server", "", append([]string{"server", "--insecure", "--state-dir", dir + "/server"}, serverFlags...)...)
	return m
}

func (m *machine) close() {
	m.write(top+"/system.slice/cgroup.kill", "1")
	for _, cmd := range []*exec.Cmd{m.agent, m.server} {
		if cmd != nil {
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}
	if m.t.Failed() {
		kills, _ := exec.Command("sh", "-c", "dmesg | grep -i 'oom\\|killed'").Output()
		m.t.Logf("%s\n%s", m.read("agent.log"), kills)
	}
	m.await("the cgroups to go", func() bool {
		return exec.Command("find", top+"/system.slice", "-depth", "-type", "d", "-exec", "rmdir", "{}", "+").Run() == nil
	})
	must(m.t, os.RemoveAll("/run/systemd"))
}

// imitateSystemd leaves what systemd does for units with Delegate=yes.
func (m *machine) imitateSystemd(delegated ...string) {
	must(m.t, os.MkdirAll("/run/systemd/system", 0o755))
	for _, group := range delegated {
		must(m.t, os.Mkdir(group, 0o755))
		must(m.t, unix.Setxattr(group, "user.delegate", []byte("1"), 0))
	}
}

func (m *machine) start(name, group string, args ...string) *exec.Cmd {
	log, err := os.Create(m.path(name + ".log"))
	must(m.t, err)
	defer log.Close()
	cmd := exec.Command("heddle", args...)
	cmd.Stderr = log
	if group != "" {
		must(m.t, os.MkdirAll(group, 0o755))
		dir, err := os.Open(group)
		must(m.t, err)
		defer dir.Close()
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd()), Credential: m.agentAccount}
	}
	must(m.t, cmd.Start())
	return cmd
}

// startAgent kills any earlier one, and returns how the node says that it enforces limits.
func (m *machine) startAgent(group string, flags ...string) (enforcement string) {
	if m.agent != nil {
		_, _ = m.agent.Process.Kill(), m.agent.Wait()
	}
	args := []string{"node", "--insecure", "--name", "n1", "--state-dir", m.path("agent"), "--resources", "cpu=8,memory=300Mi"}
	m.agent = m.start("agent", group, append(args, flags...)...)
	m.await("the node", func() bool { return strings.Contains(m.read("agent.log"), "node registered") })
	var listing struct {
		Nodes []struct{ Enforcement string }
	}
	m.ask(&listing, "", "nodes")
	return listing.Nodes[0].Enforcement
}

func (m *machine) ask(reply any, input string, args ...string) {
	m.t.Helper()
	cmd := exec.Command("heddle", append(args, "--insecure", "--user", "ann", "-o", "json")...)
	cmd.Stdin = strings.NewReader(input)
	must(m.t, json.Unmarshal([]byte(output(m.t, cmd)), reply))
}

// group is a task group in a job file, which runs a script in dir.
func (m *machine) group(fields, script string) string {
	return fmt.Sprintf("{%s, workdir: %s, command: [sh, -c, %q]}", fields, m.dir, script)
}

func (m *machine) submit(groups ...string) (app string) {
	m.t.Helper()
	var reply struct{ ID string }
	m.ask(&reply, "{name: test, tasks: ["+strings.Join(groups, ", ")+"]}", "submit", "-")
	return reply.ID
}

func (m *machine) kill(app string) {
	m.t.Helper()
	output(m.t, exec.Command("heddle", "kill", app, "--insecure", "--user", "ann"))
}

type task struct {
	Outcome, Message string
	ExitCode         int
	CPUSeconds       float64
	PeakMemory       int64
}

// awaitTasks returns an app's tasks once they pass a check.
func (m *machine) awaitTasks(app string, holds func([]task) bool) []task {
	m.t.Helper()
	var listing struct{ Tasks []task }
	m.await("the tasks of "+app, func() bool {
		listing.Tasks = nil
		m.ask(&listing, "", "tasks", app)
		return holds(listing.Tasks)
	})
	return listing.Tasks
}

func (m *machine) awaitEnd(app string) task {
	m.t.Helper()
	return m.awaitTasks(app, func(tasks []task) bool { return tasks[0].Outcome != "" })[0]
}

func (m *machine) await(what string, holds func() bool) {
	m.t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(giveUp) {
			m.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitFile returns the line that a task writes.
func (m *machine) awaitFile(name string) string {
	m.t.Helper()
	m.await(name, func() bool { return strings.HasSuffix(m.read(name), "\n") })
	return strings.TrimSpace(m.read(name))
}

// noteGroup is the start of a script that lets awaitGroup find its cgroup.
func noteGroup(name string) string { return "cut -d: -f3 /proc/self/cgroup >" + name + "; " }

func (m *machine) awaitGroup(name string) string { return top + m.awaitFile(name) }

func (m *machine) awaitGone(path string) {
	m.t.Helper()
	m.await(path+" to go", func() bool { _, err := os.Stat(path); return err != nil })
}

func (m *machine) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.dir, name)
}

func (m *machine) read(name string) string {
	text, _ := os.ReadFile(m.path(name))
	return string(text)
}

func (m *machine) write(name, text string) {
	must(m.t, os.WriteFile(m.path(name), []byte(text), 0o644))
}

// number reads the first after a key in a file, or with no key the file's only one.
func (m *machine) number(name, key string) (value float64) {
	m.t.Helper()
	_, rest, _ := strings.Cut(m.read(name), key)
	_, err := fmt.Sscan(rest, &value)
	must(m.t, err)
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
