package supervisor

import (
	"os"
	"time"
)

const (
	readFile = "read.json"
	// ReaderTimeout is how long a task waits for a reader of whom it has no news.
	ReaderTimeout = 10 * time.Minute
	paceInterval  = 20 * time.Millisecond
)

type readNote struct {
	Offset int64 `json:"offset"`
}

// NoteRead tells a task with PacedStdout that its reader is there, and has got to an offset.
func (d Dir) NoteRead(offset int64) error { return d.Store(readFile, readNote{offset}, false) }

// pacer holds up a task's output until its reader has had what would be dropped for it.
type pacer struct {
	dir   Dir
	began time.Time
	grace time.Duration
	// over is closed when the task has ended, and its grace has passed.
	over chan struct{}
}

func newPacer(dir Dir, grace time.Duration) *pacer {
	return &pacer{dir: dir, began: time.Now(), grace: grace, over: make(chan struct{})}
}

// await reports true once the reader has got to an offset, or has gone. It reports false if the
// task can wait no longer: what little its pipe still holds is then kept beyond the limit.
func (p *pacer) await(offset int64) bool {
	for {
		heard, note := p.began, readNote{}
		if info, err := os.Stat(p.dir.Path(readFile)); err == nil {
			heard = info.ModTime()
		}
		if p.dir.Load(readFile, &note) == nil && note.Offset >= offset || time.Since(heard) > ReaderTimeout {
			return true
		}
		select {
		case <-time.After(paceInterval):
		case <-p.over:
			return false
		}
	}
}

// finish says that the task has no process left.
func (p *pacer) finish() { time.AfterFunc(p.grace, func() { close(p.over) }) }
