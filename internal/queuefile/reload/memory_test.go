package reload

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/server/store"
)

// memory is a store. Only the server that leads uses it.
type memory struct {
	records, settled map[store.Key][]byte
	// fault fails every commit.
	fault error
}

func newMemory() *memory {
	return &memory{records: map[store.Key][]byte{}, settled: map[store.Key][]byte{}}
}

func (m *memory) PutOnce(_ context.Context, key store.Key, value []byte) ([]byte, error) {
	if m.settled[key] == nil {
		m.settled[key] = value
	}
	return m.settled[key], nil
}

func (m *memory) Load(_ context.Context, prefix store.Key, each func(store.Key, []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(m.records)) {
		if strings.HasPrefix(string(key), string(prefix)) {
			if err := each(key, m.records[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *memory) Commit(_ context.Context, changes []store.Change) error {
	if m.fault != nil {
		return m.fault
	}
	for _, change := range changes {
		m.records[change.Key] = change.Value
		if change.Value == nil {
			delete(m.records, change.Key)
		}
	}
	return nil
}
