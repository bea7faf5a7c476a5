package supervisor

import (
	"cmp"
	"os"
	"slices"
	"syscall"
)

// quickScansPerFull is how often a tree looks again at processes that it has ruled out, in case one
// has ended and left its id to a member between two quick scans.
const quickScansPerFull = 100

// Process names one process. Its id alone would not do, since ids are used again.
type Process struct {
	PID int `json:"pid"`
	// Start is when it began, in the system's own unit.
	Start uint64 `json:"start"`
}

// member is a process as it was just seen.
type member struct {
	Process
	parent, group int
	// dead is set for one that only waits to be reaped.
	dead bool
}

// tree finds a task's processes: those already known, their descendants, and their process group.
type tree struct {
	// parent, unless 0, is the supervisor. Where it keeps orphans, all its children are the task's.
	parent int
	group  int
	// known are the members that the last look found, in the order of their ids.
	known []Process
	// outsiders are the other processes that it found.
	outsiders  map[int]bool
	quickScans int
}

// scan returns the live members, from a look at every process.
func (t *tree) scan() []member {
	t.outsiders = nil
	return t.quickScan()
}

// quickScan is scan at a cost that follows the task's size, and hardly the machine's.
func (t *tree) quickScan() []member {
	t.quickScans++
	if t.quickScans%quickScansPerFull == 0 {
		t.outsiders = nil
	}
	candidates, skipped, err := listProcesses(t.outsiders)
	if err != nil {
		return nil
	}
	members := t.choose(candidates)
	t.known, t.outsiders = make([]Process, len(members)), make(map[int]bool, len(skipped))
	for _, pid := range skipped {
		t.outsiders[pid] = true
	}
	seen := make(map[int]bool, len(candidates))
	for _, candidate := range candidates {
		seen[candidate.PID] = true
	}
	for _, candidate := range candidates {
		// One whose parent ended during the look may turn out to be an orphan of the task.
		if candidate.parent == 0 || seen[candidate.parent] || t.outsiders[candidate.parent] {
			t.outsiders[candidate.PID] = true
		}
	}
	for i, member := range members {
		t.known[i] = member.Process
		delete(t.outsiders, member.PID)
	}
	return slices.DeleteFunc(members, func(m member) bool { return m.dead })
}

// choose picks the members out of some processes.
func (t *tree) choose(candidates []member) []member {
	// With no supervisor the group may have ended long ago, and its id gone to another. It is the
	// task's only if a process that is known to be the task's is in it.
	ownsGroup := t.parent != 0 && !keepsOrphans
	children := map[int][]member{}
	var found []member
	for _, candidate := range candidates {
		children[candidate.parent] = append(children[candidate.parent], candidate)
		at, _ := slices.BinarySearchFunc(t.known, candidate.PID, func(p Process, pid int) int { return cmp.Compare(p.PID, pid) })
		if at < len(t.known) && t.known[at] == candidate.Process {
			found, ownsGroup = append(found, candidate), ownsGroup || candidate.group == t.group
		}
	}
	if t.parent != 0 && keepsOrphans {
		found = append(found, children[t.parent]...)
	}
	if ownsGroup {
		found = append(found, slices.DeleteFunc(slices.Clone(candidates), func(m member) bool { return m.group != t.group })...)
	}
	var members []member
	for taken := map[int]bool{}; len(found) > 0; found = found[1:] {
		if next := found[0]; !taken[next.PID] {
			taken[next.PID], members, found = true, append(members, next), append(found, children[next.PID]...)
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.PID, b.PID) })
	return members
}

// signal sends each signal once to every live member, and returns how many it could reach.
func (t *tree) signal(signals ...syscall.Signal) (reached int) {
	members := t.scan()
	inGroup := false
	for _, m := range members {
		if m.group != t.group {
			reached += m.signal(signals)
		} else if syscall.Kill(m.PID, 0) == nil {
			inGroup = true
			reached++
		}
	}
	if inGroup {
		for _, signal := range signals {
			_ = syscall.Kill(-t.group, signal) // This reaches those forked since the scan. It fails if all have ended.
		}
	}
	return reached
}

// signal returns 1 if the process got the signals.
func (p Process) signal(signals []syscall.Signal) int {
	// On Linux the handle stays with the process that it was opened on, so the check cannot go stale.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return 0
	}
	defer func() { _ = handle.Release() }()
	if now, err := inspect(p.PID); err != nil || now.Process != p {
		return 0
	}
	for _, signal := range signals {
		if handle.Signal(signal) != nil {
			return 0
		}
	}
	return 1
}
