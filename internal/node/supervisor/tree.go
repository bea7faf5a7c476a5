package supervisor

import (
	"cmp"
	"os"
	"slices"
	"syscall"
	"time"
)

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
	// cpu includes that of the children that it has reaped.
	cpu time.Duration
	// pages are its virtual and resident sizes, where the system gives them.
	pages [2]uint64
}

// tree finds a task's processes where it has no cgroup: those already known, those with its marker,
// their descendants, and their process group.
type tree struct {
	// family is nil outside the task's supervisor.
	family *family
	marker Marker
	group  int
	// known are the members that the last look found, in the order of their ids.
	known []Process
	meter treeMeter
}

// scan returns the live members.
func (t *tree) scan() []member {
	candidates, roots, err := t.search()
	if err != nil {
		return nil
	}
	members := t.choose(candidates, roots)
	t.known = make([]Process, len(members))
	for i, member := range members {
		t.known[i] = member.Process
	}
	return slices.DeleteFunc(members, func(m member) bool { return m.dead })
}

// search returns processes that include all the members, and the ids of some that are sure to be.
func (t *tree) search() (candidates []member, roots []int, err error) {
	if t.family == nil {
		candidates, err = listProcesses()
		for _, candidate := range candidates {
			if t.marker.Tag != 0 && t.marker.matches(labelOf(candidate.PID)) {
				roots = append(roots, candidate.PID)
			}
		}
		return candidates, roots, err
	}
	roots = t.family.members()
	tops := slices.Clone(roots)
	for _, known := range t.known {
		tops = append(tops, known.PID)
	}
	candidates, err = listDescendants(tops)
	return candidates, roots, err
}

func (t *tree) isEmpty() bool {
	if len(t.family.members()) > 0 {
		return false
	}
	// One that has shed the tag is no longer found among the supervisor's children.
	hasOthers := slices.ContainsFunc(t.known, func(p Process) bool { return p.PID != t.group })
	return keepsOrphans && !hasOthers || len(t.scan()) == 0
}

// A tree knows no more of a failure than the exit status says, and holds nothing.
func (*tree) explain(*Exit) {}
func (*tree) close()        {}

// choose picks the members out of some processes.
func (t *tree) choose(candidates []member, roots []int) []member {
	// With no supervisor the group may have ended long ago, and its id gone to another. It is the
	// task's only if a process that is known to be the task's is in it.
	ownsGroup := t.family != nil && !keepsOrphans
	children := map[int][]member{}
	var found []member
	for _, candidate := range candidates {
		children[candidate.parent] = append(children[candidate.parent], candidate)
		at, _ := slices.BinarySearchFunc(t.known, candidate.PID, func(p Process, pid int) int { return cmp.Compare(p.PID, pid) })
		if at < len(t.known) && t.known[at] == candidate.Process || slices.Contains(roots, candidate.PID) {
			found, ownsGroup = append(found, candidate), ownsGroup || candidate.group == t.group
		}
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
