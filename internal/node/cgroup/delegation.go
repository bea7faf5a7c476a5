package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	mountPoint = "/sys/fs/cgroup"
	agentName  = "heddle-agent"
	tasksName  = "tasks"
	// tasksUnit holds the tasks of an agent that is a systemd service. The agent's own unit cannot:
	// systemd fails to restart a service whose cgroup still has children with limits.
	tasksUnit = "heddle-tasks.service"
)

// Find returns the cgroup that has been delegated to the agent, or why there is none. It changes
// nothing. A path, from the top of the hierarchy, is the operator's word for one.
func Find(path string) (Group, error) {
	own, err := ownPath()
	if err != nil {
		return "", err
	}
	root := at(path)
	if path == "" {
		root, err = at(own).delegated()
		if err != nil {
			return "", err
		}
	}
	return root, root.checkUsable()
}

// at also takes a path that begins with the mount point.
func at(path string) Group { return Group(filepath.Join(mountPoint, Group(path).Path())) }

// Path returns the group's place, from the top of the hierarchy.
func (g Group) Path() string { return filepath.Clean("/" + strings.TrimPrefix(string(g), mountPoint)) }

// delegated returns the subtree of an agent that was started in g.
func (g Group) delegated() (Group, error) {
	hasSystemd := exists("/run/systemd/system")
	switch {
	case g.name() == agentName: // An earlier agent made it.
		return g.parent(), nil
	case !g.isMarkedDelegated() && (hasSystemd || !g.isHandedOver()):
		return "", fmt.Errorf("the agent's cgroup, %s, is not delegated to it", g.Path())
	case !hasSystemd || !strings.HasSuffix(g.name(), ".service"):
		return g, nil
	}
	beside := g.parent().child(tasksUnit)
	if !beside.isMarkedDelegated() {
		return "", errors.New("the agent is a systemd service, and " + tasksUnit + " is not running beside it")
	}
	return beside, nil
}

// isHandedOver reports whether the group belongs to the agent's account, which is not root, or has
// nothing in it but the agent. Under systemd that would mean nothing, since it is true of many services.
func (g Group) isHandedOver() bool {
	info, err := os.Stat(string(g))
	if err != nil {
		return false
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return owner == os.Geteuid() && (owner != 0 || slices.Equal(g.Processes(), []int{os.Getpid()}))
}

func (g Group) checkUsable() error {
	available, err := g.read("cgroup.controllers")
	if err != nil {
		return fmt.Errorf("there is no cgroup %s: %w", g.Path(), err)
	}
	for _, controller := range []string{"cpu", "memory", "pids"} {
		if !slices.Contains(strings.Fields(available), controller) {
			return fmt.Errorf("the cgroup %s has not been given the %s controller", g.Path(), controller)
		}
	}
	switch {
	case !exists(g.path("cgroup.type")):
		return errors.New("the machine's top cgroup is not for the agent to use: make one under it")
	case !exists(g.path("cgroup.kill")):
		return errors.New("cgroups need Linux 5.14 or later")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
