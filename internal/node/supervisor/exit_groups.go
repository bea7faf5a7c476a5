package supervisor

import "slices"

// maxOtherGroups bounds the open files that one task costs its supervisor.
const maxOtherGroups = 64

// groupKillers has an exitKiller for each process group that a task has made beside its first, as
// timeout, mpirun and torchrun do. They matter when the agent is killed with the supervisor.
type groupKillers map[int]*exitKiller

// follow aims at these groups, and at no others.
func (k groupKillers) follow(groups []int, first int) {
	for group, killer := range k {
		if !slices.Contains(groups, group) {
			killer.disarm()
			killer.close()
			delete(k, group)
		}
	}
	for _, group := range groups {
		if group == first || k[group] != nil || len(k) >= maxOtherGroups {
			continue
		}
		killer, err := newExitKiller()
		if err != nil { // The next sample tries again.
			return
		}
		killer.aimAt(group)
		k[group] = killer
	}
}

func (k groupKillers) close() { k.follow(nil, 0) }
