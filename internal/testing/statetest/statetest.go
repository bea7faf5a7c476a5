// Package statetest has a store for tests that must see, hold up or fail each commit.
package statetest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/heddle-sched/heddle/internal/server/store"
)

// Memory keeps records in a map. The zero value is empty.
type Memory struct {
	mu      sync.Mutex
	records map[store.Key][]byte
	before  func() error
}

// Before has each later commit wait for a function, and fail if that does.
func (m *Memory) Before(commit func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.before = commit
}

// Records returns a copy of all that is stored.
func (m *Memory) Records() map[store.Key][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.records)
}

// Load calls each for the records under a prefix, in order of key.
func (m *Memory) Load(_ context.Context, prefix store.Key, each func(store.Key, []byte) error) error {
	records := m.Records()
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if !strings.HasPrefix(string(key), string(prefix)) {
			continue
		}
		if err := each(key, records[key]); err != nil {
			return err
		}
	}
	return nil
}

// Commit makes all of the changes, or none.
func (m *Memory) Commit(_ context.Context, changes []store.Change) error {
	m.mu.Lock()
	before := m.before
	m.mu.Unlock()
	if before != nil {
		if err := before(); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records == nil {
		m.records = map[store.Key][]byte{}
	}
	for _, change := range changes {
		m.records[change.Key] = change.Value
		if change.Value == nil {
			delete(m.records, change.Key)
		}
	}
	return nil
}
