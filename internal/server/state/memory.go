package state

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// What things take on the heap, in bytes, in the core, the manager and the store's copy together.
// They are estimates, which the manager's TestMemoryIsCountedAsItIsUsed holds to what is measured.
const (
	bytesPerApp   = 3000
	bytesPerGroup = 1350
	// bytesPerShape is for a group that does not ask for the same as the one before it.
	bytesPerShape = 1000
	bytesPerMap   = 350
	bytesPerEntry = 90
	// bytesPerItem is for a string in a list, or a range of indexes.
	bytesPerItem = 24
	// bytesPerNote is for a host that an app has run on, or a completion that it has yet to acknowledge.
	bytesPerNote      = 400
	bytesPerFailedRun = 200

	bytesPerFinishedApp   = 2200
	bytesPerFinishedGroup = 450
	bytesPerReceipt       = 1200
	bytesPerLoneTicket    = 550

	// Text is held as it was parsed, and in the store's copy. That of a job is also encoded for its nodes.
	textCopies    = 2
	jobTextCopies = 3
)

// JobMemory returns what a job takes up while it is unfinished, given its size when encoded.
func JobMemory(job *model.Job, encoded int) int {
	size := bytesPerApp + jobTextCopies*encoded + mapMemory(len(job.Annotations))
	if job.Master != nil {
		size += groupMemory(job.Master) + bytesPerShape
	}
	for i := range job.Tasks {
		size += groupMemory(&job.Tasks[i])
		if i == 0 || !job.Tasks[i].SameAs(&job.Tasks[i-1].Shape) {
			size += bytesPerShape
		}
	}
	return size
}

// AskMemory returns what an ask of a driven app takes up, given the size of its name and encoded shape.
func AskMemory(shape *model.Shape, encoded int) int {
	return groupMemory(&model.TaskGroup{Shape: *shape}) + bytesPerShape + textCopies*encoded
}

// ProcessMemory returns what a launch of a driven app takes up until it starts, given its size when encoded.
func ProcessMemory(arguments, variables, encoded int) int {
	return bytesPerItem*arguments + mapMemory(variables) + textCopies*encoded
}

func groupMemory(g *model.TaskGroup) int {
	items := len(g.Command) + len(g.Indexes) + len(g.Prefer.Nodes) + len(g.Prefer.Racks)
	return bytesPerGroup + bytesPerItem*items + mapMemory(len(g.Env)) + mapMemory(len(g.Selector)) + mapMemory(len(g.Executor))
}

func mapMemory(entries int) int {
	if entries == 0 {
		return 0
	}
	return max(bytesPerMap, bytesPerEntry*entries)
}

func finishedMemory(status *model.AppStatus, hosts, encoded int) int {
	return bytesPerFinishedApp + textCopies*encoded + bytesPerFinishedGroup*len(status.Groups) + mapMemory(len(status.Annotations)) +
		bytesPerReceipt*len(status.Receipts) + bytesPerNote*len(status.Restarts) + bytesPerItem*hosts
}

// Memory returns what the app takes up. That no longer changes once it has finished.
func (a *App) Memory() int { return a.size }

// LiveMemory returns what unfinished apps and lone tickets take up.
func (r *Recorder) LiveMemory() int { return r.liveBytes }

// LiveMemoryOf returns one user's part of LiveMemory.
func (r *Recorder) LiveMemoryOf(user config.User) int {
	if owner := r.owners[user]; owner != nil {
		return owner.live
	}
	return 0
}

// ownerMemory is one user's bytes. It is dropped when there are none.
type ownerMemory struct{ live, attempts int }

func (r *Recorder) owner(user config.User) *ownerMemory {
	if r.owners[user] == nil {
		set(&r.owners, user, &ownerMemory{})
	}
	return r.owners[user]
}

// ownerOf spares a search for each container: an app that takes up memory keeps its owner from being dropped.
func (r *Recorder) ownerOf(a *App) *ownerMemory {
	if a.size == 0 {
		a.owner = r.owner(a.user)
	}
	return a.owner
}

// grow counts more memory, or less, for an unfinished app.
func (r *Recorder) grow(a *App, bytes int) {
	r.count(a.user, r.ownerOf(a), bytes)
	a.size += bytes
}

func (r *Recorder) charge(user config.User, bytes int) { r.count(user, r.owner(user), bytes) }

func (r *Recorder) count(user config.User, owner *ownerMemory, bytes int) {
	r.liveBytes, owner.live = r.liveBytes+bytes, owner.live+bytes
	if owner.live == 0 {
		delete(r.owners, user)
	}
}

// ShareShapes has each group that asks for the same as the one before it use that one's maps, as
// JobMemory assumes. They must not be changed afterwards.
func ShareShapes(job *model.Job) {
	for i := 1; i < len(job.Tasks); i++ {
		if group, last := &job.Tasks[i], &job.Tasks[i-1]; group.SameAs(&last.Shape) {
			group.Resources, group.Executor, group.Selector = last.Resources, last.Executor, last.Selector
		}
	}
}
