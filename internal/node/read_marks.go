package node

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/resource"
)

// readMarks tell the live tasks that wait for one reader how far it has got in their stdout.
type readMarks struct {
	// step is how far the reader gets between two notes.
	step int64

	mu    sync.Mutex
	marks map[supervisor.Dir]readMark
}

type readMark struct{ reached, noted int64 }

func newReadMarks(logLimit int64) *readMarks {
	return &readMarks{step: min(max(logLimit/8, 1), int64(resource.MiB)), marks: map[supervisor.Dir]readMark{}}
}

func (m *readMarks) advance(dir supervisor.Dir, offset int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	mark := m.marks[dir]
	mark.reached = offset
	if offset-mark.noted >= m.step && dir.NoteRead(offset) == nil {
		mark.noted = offset
	}
	m.marks[dir] = mark
}

func (m *readMarks) forget(dir supervisor.Dir) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.marks, dir)
}

// renew says that the reader is still there, however long it stalls, until ctx ends.
func (m *readMarks) renew(ctx context.Context) {
	ticker := time.NewTicker(supervisor.ReaderTimeout / 20)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		m.mu.Lock()
		for dir, mark := range m.marks {
			_ = dir.NoteRead(mark.reached) // If it goes on failing, the reader is told of what is dropped.
		}
		m.mu.Unlock()
	}
}
