package cgroup

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/heddle-sched/heddle/resource"
)

const (
	controllers    = "+cpu +memory +pids"
	executorPrefix = "executor-"
	// The kernel's weights go from 1 to maxWeight, and its default is that of one core here.
	maxWeight     = 10000
	weightPerCore = 100
	// cpuPeriod and minQuota are in microseconds. The second is the kernel's least.
	cpuPeriod = 100_000
	minQuota  = 1000
	// mostProcesses bounds the default for one task.
	mostProcesses = 32768
	// maxMoves gives up on processes that fork faster than they are moved.
	maxMoves = 100
)

// Options configure a Tree.
type Options struct {
	// Offered is the node's size.
	Offered resource.List
	// CapCPU keeps a task from using idle cpu beyond its size.
	CapCPU bool
	// MaxProcesses bounds each task's processes and threads. It defaults to a quarter of the machine's.
	MaxProcesses int64
}

// Device is the number of a character device.
type Device uint64

// Size is what a task may use. A kind that it leaves out has no limit.
type Size struct {
	Task resource.List
	// Executor is shared with the other tasks in its parent group, which all have one Size.
	Executor resource.List
}

// of returns what so many tasks may use together, or 0 for no limit.
func (s Size) of(kind resource.Name, tasks int) resource.Quantity {
	if s.Task[kind] == 0 {
		return 0
	}
	return s.Task[kind]*resource.Quantity(tasks) + s.Executor[kind]
}

// MemoryLimit returns the most that one task may hold, or 0 for no limit.
func (s Size) MemoryLimit() int64 { return int64(s.of(resource.Memory, 1)) }

// Tree makes the groups of a node's tasks. It keeps nothing of them in memory, so another agent's can
// take over at any moment. It is safe for concurrent use.
type Tree struct {
	tasks   Group
	options Options
	// mu is held to make groups, and to size those of executors.
	mu sync.Mutex
}

// Open sets up a cgroup that Find returned. The tasks of earlier agents are not disturbed.
func Open(root Group, options Options) (*Tree, error) {
	options.MaxProcesses = cmp.Or(options.MaxProcesses, min(machineProcesses()/4, mostProcesses))
	t := &Tree{tasks: root.child(tasksName), options: options}
	return t, t.setUp()
}

func (t *Tree) setUp() error {
	if err := t.tasks.parent().enableControllers(); err != nil {
		return err
	}
	if err := t.tasks.create(); err != nil {
		return err
	}
	memory, processes := int64(t.options.Offered[resource.Memory]), machineProcesses()
	if held, _ := t.tasks.Memory(); memory > 0 && held > memory-memory/8 { // A node that is made smaller kills no task for that.
		memory = max(memory, t.tasks.number("memory.max"))
	}
	return t.tasks.set(
		setting{"cgroup.subtree_control", controllers},
		setting{"memory.max", limit(memory)},
		setting{"pids.max", limit(processes - processes/4)},
	)
}

// machineProcesses returns how many processes and threads there can be.
func machineProcesses() int64 {
	most := int64(1 << 22)
	for _, name := range []string{"pid_max", "threads-max"} {
		text, _ := os.ReadFile("/proc/sys/kernel/" + name) // One that is hidden sets no bound.
		if value, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			most = min(most, value)
		}
	}
	return most
}

// enableControllers first moves the group's own processes to a child.
func (g Group) enableControllers() error {
	for moves := 0; ; moves++ {
		err := g.write("cgroup.subtree_control", controllers)
		if !errors.Is(err, syscall.EBUSY) || moves == maxMoves {
			return err
		}
		leaf := g.child(agentName)
		pids, err := g.read("cgroup.procs")
		if err := cmp.Or(err, leaf.create()); err != nil {
			return err
		}
		for pid := range strings.FieldsSeq(pids) {
			if err := leaf.write("cgroup.procs", pid); err != nil && !errors.Is(err, syscall.ESRCH) {
				return err
			}
		}
	}
}

// GroupFor returns the group that a task is to have. Tasks with one key, unless it is "", share an executor.
func (t *Tree) GroupFor(task, executorKey string) Group {
	if executorKey == "" {
		return t.tasks.child(task)
	}
	digest := sha256.Sum256([]byte(executorKey))
	return t.tasks.child(fmt.Sprintf("%s%x", executorPrefix, digest[:8])).child(task)
}

func (g Group) hasExecutor() bool { return strings.HasPrefix(g.parent().name(), executorPrefix) }

// Create makes a task's group. Even after an error, the caller calls Remove.
func (t *Tree) Create(g Group, size Size, denied []Device) error {
	if err := t.makeDirectory(g, size); err != nil {
		return err
	}
	// As on a node that polls, a task that runs out of memory is killed whole.
	err := g.set(append(t.limits(size, 1), setting{"memory.oom.group", "1"}, setting{"pids.max", limit(t.options.MaxProcesses)})...)
	if err != nil {
		return err
	}
	if size.MemoryLimit() > 0 { // Or else it could go on past its limit, in swap. Some kernels have none.
		if err := g.write("memory.swap.max", "0"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(denied) == 0 {
		return nil
	}
	return g.deny(denied)
}

func (t *Tree) makeDirectory(g Group, size Size) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !exists(string(t.tasks)) { // Systemd deletes it if its unit restarts.
		if err := t.setUp(); err != nil {
			return err
		}
	}
	if !g.hasExecutor() {
		return g.create()
	}
	shared := g.parent()
	if err := cmp.Or(shared.create(), shared.write("cgroup.subtree_control", controllers), g.create()); err != nil {
		return err
	}
	return t.fitExecutor(shared, size)
}

// Remove deletes the group of a task that has ended, or never began.
func (t *Tree) Remove(g Group, size Size) error {
	if err := g.Remove(); err != nil || !g.hasExecutor() {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fitExecutor(g.parent(), size)
}

// fitExecutor sizes an executor's group for the tasks that it has, and removes it after the last.
func (t *Tree) fitExecutor(shared Group, size Size) error {
	entries, err := os.ReadDir(string(shared))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	tasks := 0
	for _, entry := range entries {
		if entry.IsDir() {
			tasks++
		}
	}
	if tasks == 0 {
		return shared.Remove()
	}
	return shared.set(t.limits(size, tasks)...)
}

func (t *Tree) limits(size Size, tasks int) []setting {
	cpu := size.of(resource.CPU, tasks)
	// On a node of many cores, the weights are scaled to fit.
	whole := max(t.options.Offered[resource.CPU], maxWeight/weightPerCore*resource.Core)
	settings := []setting{
		{"cpu.weight", limit(int64(min(max(cpu*maxWeight/whole, 1), maxWeight)))},
		{"memory.max", limit(int64(size.of(resource.Memory, tasks)))},
	}
	if t.options.CapCPU && cpu > 0 {
		settings = append(settings, setting{"cpu.max", fmt.Sprintf("%d %d", max(int64(cpu*cpuPeriod/resource.Core), minQuota), cpuPeriod)})
	}
	return settings
}

type setting struct{ file, value string }

func (g Group) set(settings ...setting) error {
	for _, s := range settings {
		if err := g.write(s.file, s.value); err != nil {
			return err
		}
	}
	return nil
}

// limit takes 0 for none.
func limit(amount int64) string {
	if amount == 0 {
		return "max"
	}
	return strconv.FormatInt(amount, 10)
}
