package supervisor

import (
	"encoding/json"
	"io"
	"sync"
	"time"
)

// newsInterval keeps a task that writes all the time from waking the agent all the time.
const newsInterval = 20 * time.Millisecond

// News is a task's latest state.
type News struct {
	State
	// Output says that there may be more of it than at the last news.
	Output bool `json:"output,omitempty"`
}

// board holds a task's latest state for the agents that follow it. A slow one holds nobody up, and
// skips to the latest.
type board struct {
	// ended is closed when the state has an Exit.
	ended chan struct{}

	mu    sync.Mutex
	state State
	// version counts all changes, and writes those of the output.
	version, writes uint64
	// changed is closed at the next change. It is nil if nobody waits.
	changed chan struct{}
}

func (b *board) post(state State) {
	state.Marker, state.Processes = Marker{}, nil // They matter only once the supervisor has gone.
	b.update(func() { b.state = state })
	if state.Exit != nil {
		close(b.ended)
	}
}

func (b *board) noteOutput() { b.update(func() { b.writes++ }) }

func (b *board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.version++
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// relay sends news until the task ends, or the agent has gone.
func (b *board) relay(to io.Writer) {
	var version, writes uint64
	for messages := json.NewEncoder(to); ; {
		b.mu.Lock()
		if b.version == version {
			if b.changed == nil {
				b.changed = make(chan struct{})
			}
			changed := b.changed
			b.mu.Unlock()
			<-changed
			continue
		}
		news := News{State: b.state, Output: b.writes != writes}
		version, writes = b.version, b.writes
		b.mu.Unlock()
		if messages.Encode(&news) != nil || news.Exit != nil {
			return
		}
		if news.Output {
			select {
			case <-time.After(newsInterval):
			case <-b.ended:
			}
		}
	}
}
