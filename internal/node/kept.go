package node

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

// hourLayout names the directory of the notes of one hour, so that neither a start nor a cleaning
// reads those that are not due.
const hourLayout = "2006-01-02T15"

// keptScratch is the note of a working directory whose task's record has gone before its time.
type keptScratch struct {
	Scratch scratch             `json:"scratch"`
	Account *supervisor.Account `json:"account,omitempty"`
}

func (a *Agent) keptDir() string { return filepath.Join(a.options.Dir, "kept") }

// keepScratch sees to it that what a task left in its working directory lasts for the retention.
func (a *Agent) keepScratch(t *task, ended time.Time) {
	t.Scratch.tidy()
	if !t.Scratch.exists() {
		return
	}
	hour := supervisor.Dir(filepath.Join(a.keptDir(), ended.UTC().Format(hourLayout)))
	err := cmp.Or(os.MkdirAll(string(hour), 0o700), hour.Store(filepath.Base(string(t.Scratch)), keptScratch{t.Scratch, t.Account}, false))
	if err != nil {
		a.log.Warn("a task's working directory could not be noted, so it must be removed by hand", "dir", t.Scratch, "error", err)
	}
}

// removeKeptScratch removes the working directories of the hours that were over by a time.
func (a *Agent) removeKeptScratch(expired time.Time) {
	hours, _ := os.ReadDir(a.keptDir()) // Most nodes never have it.
	for _, entry := range hours {
		start, err := time.Parse(hourLayout, entry.Name())
		if err != nil || start.Add(time.Hour).After(expired) {
			continue
		}
		hour := supervisor.Dir(filepath.Join(a.keptDir(), entry.Name()))
		notes, _ := os.ReadDir(string(hour)) // The next cleaning tries again.
		for _, note := range notes {
			if a.stopping.Err() != nil {
				return
			}
			var kept keptScratch
			if err := hour.Load(note.Name(), &kept); err != nil {
				a.log.Warn("the note of a working directory cannot be read, so it must be removed by hand", "dir", note.Name(), "error", err)
			} else {
				a.removeScratch(kept.Scratch, kept.Account)
			}
			_ = os.Remove(hour.Path(note.Name())) // As above.
		}
		_ = os.Remove(string(hour))
	}
}
