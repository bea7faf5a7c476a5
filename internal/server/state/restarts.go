package state

import (
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// NoteRestarts records the attempts among the events whose tasks are to run again. It is called
// before Note, which may finish their apps.
func (r *Recorder) NoteRestarts(events []scheduler.Event, now model.Time) {
	var added map[*App]int
	for i := range events {
		e := &events[i]
		if e.Kind != scheduler.Ended || e.Task == nil || e.Task.Succeeded {
			continue
		}
		a := r.live[e.App]
		restart := model.Restart{
			Number: 1, Group: e.Group.Name, Index: e.Index, Attempt: e.Attempt, Container: e.ID, Node: e.Node, Exit: *e.Exit, Ended: now,
		}
		if kept := len(a.Restarts); kept > 0 {
			restart.Number += a.Restarts[kept-1].Number
		}
		a.Restarts = append(a.Restarts[max(len(a.Restarts)+1-model.KeptRestarts, 0):], restart)
		set(&added, a, added[a]+1)
	}
	for a, count := range added {
		for i := max(len(a.Restarts)-count, 0); i < len(a.Restarts); i++ {
			restart := &a.Restarts[i]
			r.keep(a, appKey(a.ID, restartPart, int32(restart.Number%model.KeptRestarts)), wire.Restart(restart))
		}
	}
}
