package node

import (
	"fmt"
	"os"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// CgroupChoice says where an agent may confine its tasks: one of the constants, or the path of a
// cgroup from the top of the hierarchy.
type CgroupChoice string

// The choices that are no path. The zero value is like CgroupOff.
const (
	CgroupOff  CgroupChoice = "off"
	CgroupAuto CgroupChoice = "auto"
)

// findCgroup returns "" if the agent is to poll.
func (a *Agent) findCgroup() (root cgroup.Group, err error) {
	switch choice := a.options.Cgroup; choice {
	case "", CgroupOff:
		return "", nil
	case CgroupAuto:
		root, err = cgroup.Find("")
	default:
		root, err = cgroup.Find(string(choice))
	}
	if err != nil {
		return "", a.doWithoutCgroups(err)
	}
	return root, nil
}

// doWithoutCgroups returns an error if the operator has asked for what only cgroups can do.
func (a *Agent) doWithoutCgroups(cause error) error {
	if o := &a.options; o.Cgroup != CgroupAuto || o.CapCPU || o.MaxProcesses > 0 {
		return fmt.Errorf("the tasks cannot be put in cgroups: %w", cause)
	}
	a.log.Info("tasks get no cgroups, so their memory is polled and nothing else is limited", "cause", cause)
	return nil
}

// openCgroups takes over what findCgroup returned.
func (a *Agent) openCgroups(root cgroup.Group) error {
	a.spec.Enforcement = model.ByPolling
	if root == "" {
		return nil
	}
	tree, err := cgroup.Open(root, cgroup.Options{Offered: a.spec.Resources, CapCPU: a.options.CapCPU, MaxProcesses: a.options.MaxProcesses})
	if err != nil {
		return a.doWithoutCgroups(err)
	}
	a.cgroups, a.spec.Enforcement = tree, model.ByCgroups
	a.log.Info("tasks are confined in cgroups", "cgroup", root.Path())

	devices, err := findGPUDevices("/", a.allocator.gpus)
	switch {
	case err != nil:
		a.log.Warn("a task can open any GPU", "cause", err)
	case len(devices.all) > 0 && os.Geteuid() != 0:
		a.log.Warn("a task can open any GPU", "cause", "only root can restrict devices")
	default:
		a.gpuDevices = devices
	}
	return nil
}

func (r *record) size() cgroup.Size { return cgroup.Size{Task: r.Resources, Executor: r.Executor} }

// chooseCgroup returns "" on a node that polls. The marker's name keeps apart agents that share a subtree.
func (t *task) chooseCgroup() cgroup.Group {
	a := t.agent
	if a.cgroups == nil {
		return ""
	}
	var executorKey string
	if len(t.Executor) > 0 {
		executorKey = fmt.Sprintf("%q %v %q %s %s", a.spec.ID, t.App, t.Group, t.Resources, t.Executor)
	}
	return a.cgroups.GroupFor(fmt.Sprintf("%s-%x", t.Container, uint32(t.Marker.Tag)), executorKey)
}

// createCgroup follows the record that names the group, so that no group is ever forgotten.
func (t *task) createCgroup() error {
	if t.Marker.Cgroup == "" {
		return nil
	}
	if err := t.agent.cgroups.Create(t.Marker.Cgroup, t.size(), t.agent.gpuDevices.otherThan(t.GPUs)); err != nil {
		return fmt.Errorf("make the task's cgroup: %w", err)
	}
	return nil
}

// removeCgroup leaves a group alone if this agent has been given no cgroups.
func (t *task) removeCgroup() {
	a := t.agent
	if t.Marker.Cgroup == "" || a.cgroups == nil {
		return
	}
	if err := a.cgroups.Remove(t.Marker.Cgroup, t.size()); err != nil {
		a.log.Warn("a task's cgroup could not be removed", "container", t.Container, "error", err)
	}
}
