package manager

import (
	"context"
	"time"

	"github.com/heddle-sched/heddle/internal/server/store"
)

const (
	// maxUnstored is how many bytes of changes may pile up behind a commit. Past it the loop takes
	// no commands and places nothing, so a slow store slows the callers and fills no memory.
	maxUnstored = 16 << 20
	// maxUnstoredRecords is how many may pile up before placement waits. A submission waits for
	// the commit that is under way and for its own, so both must be short.
	maxUnstoredRecords = 4096
	// A loop that is behind puts off a commit for gatherTime at most, or until it has maxGathered records.
	gatherTime  = 200 * time.Millisecond
	maxGathered = 8 * maxUnstoredRecords
	// lastCommitTime is how long a clean stop waits for the store.
	lastCommitTime = 2 * time.Second
)

// release lets what has been decided leave the loop, by way of the store. One commit is under way
// at a time, and all that is decided meanwhile goes into the next, so the busier the loop, the
// larger the groups.
func (m *Manager) release(ctx context.Context) {
	if m.committing == nil && !m.gathering() {
		m.beginCommit(ctx)
	}
}

// gathering reports whether the next commit is to wait, which it may while nodes' reports queue up
// and only streams await it. An app or a user is written once in a commit, however many of its
// containers came and went, so a larger one is less work for each.
func (m *Manager) gathering() bool {
	return len(m.reports) >= commandsPerTurn && len(m.effects.signals) == 0 &&
		m.recorder.Backlog() < maxUnstored && m.recorder.BacklogRecords() < maxGathered && time.Since(m.lastCommit) < gatherTime
}

func (m *Manager) beginCommit(ctx context.Context) {
	m.lastCommit = time.Now()
	changes, decided := m.recorder.Take(), m.effects.seal()
	if len(changes) == 0 {
		decided.deliver()
		return
	}
	c := &commit{done: make(chan struct{})}
	m.committing = c
	go func() {
		defer close(c.done)
		if c.err = m.commit(ctx, changes); c.err == nil {
			decided.deliver()
		}
	}()
}

// commit is one that has begun. Err is set before done is closed.
type commit struct {
	done chan struct{}
	err  error
}

// committed returns nil, which is never ready, while no commit is under way.
func (m *Manager) committed() <-chan struct{} {
	if m.committing == nil {
		return nil
	}
	return m.committing.done
}

// followCommit begins the next commit, if the last has ended.
func (m *Manager) followCommit(ctx context.Context) error {
	select {
	case <-m.committed():
	default:
		return nil
	}
	if err := m.awaitCommit(); err != nil {
		return err
	}
	m.release(ctx)
	return nil
}

func (m *Manager) commit(ctx context.Context, changes []store.Change) error {
	began := time.Now()
	err := m.options.Store.Commit(ctx, changes)
	m.options.Metrics.Commit(time.Since(began))
	return err
}

// awaitCommit returns once no commit is under way.
func (m *Manager) awaitCommit() (err error) {
	if m.committing != nil {
		<-m.committing.done
		err, m.committing = m.committing.err, nil
	}
	return err
}

// flush stores and delivers all that has been decided.
func (m *Manager) flush(ctx context.Context) error {
	if err := m.awaitCommit(); err != nil {
		return err
	}
	m.beginCommit(ctx)
	return m.awaitCommit()
}

func (m *Manager) congested() bool { return m.committing != nil && m.recorder.Backlog() > maxUnstored }

func (m *Manager) placementPaused() bool {
	return m.committing != nil && m.recorder.BacklogRecords() > maxUnstoredRecords
}
