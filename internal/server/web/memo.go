package web

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// An answer is kept for costFactor times as long as it took, within these bounds.
	shortestKeep = 500 * time.Millisecond
	longestKeep  = 15 * time.Second
	costFactor   = 20

	// answerTimeout is how long an answer may take.
	answerTimeout = 30 * time.Second
	// maxKept bounds the answers in one memo. Past it they are made, and not kept.
	maxKept = 256
)

var errUnfinished = errors.New("internal error; the server's log has the details")

// memo shares answers, errors included, among those who ask at about the same time. Its zero value
// is empty.
type memo[Key comparable, Value any] struct {
	mu      sync.Mutex
	answers map[Key]*answer[Value]
}

type answer[Value any] struct {
	ready chan struct{}
	// These are set before ready is closed.
	value   Value
	err     error
	expires time.Time
}

func (a *answer[Value]) expired() bool {
	select {
	case <-a.ready:
		return !time.Now().Before(a.expires)
	default:
		return false
	}
}

// get returns the answer that is kept or on its way, or else makes one.
func (m *memo[Key, Value]) get(ctx context.Context, key Key, build func(context.Context) (Value, error)) (Value, error) {
	a, mine := m.claim(key)
	if mine {
		defer close(a.ready)
		// Others may be waiting, so the work outlives the viewer who began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
		defer cancel()
		began := time.Now()
		a.value, a.err = build(ctx)
		a.expires = time.Now().Add(min(max(costFactor*time.Since(began), shortestKeep), longestKeep))
		return a.value, a.err
	}
	select {
	case <-a.ready:
		return a.value, a.err
	case <-ctx.Done():
		var none Value
		return none, ctx.Err()
	}
}

func (m *memo[Key, Value]) claim(key Key) (a *answer[Value], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.answers[key]
	if old != nil && !old.expired() {
		return old, false
	}
	a = &answer[Value]{ready: make(chan struct{}), err: errUnfinished} // The error stands if build panics.
	if m.answers == nil {
		m.answers = map[Key]*answer[Value]{}
	}
	if old != nil || len(m.answers) < maxKept {
		m.answers[key] = a
	}
	return a, true
}

// sweep drops the answers that have expired.
func (m *memo[Key, Value]) sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.answers, func(_ Key, a *answer[Value]) bool { return a.expired() })
}
