package state

import (
	"context"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
)

// LastTerm returns what the latest term left in the cluster's record, or nil in a new state.
func LastTerm(ctx context.Context, source store.Reader) (last *storedv1.Cluster, err error) {
	err = source.Load(ctx, clusterKey, func(key store.Key, value []byte) (err error) {
		last, err = decode[storedv1.Cluster](value)
		if err != nil {
			return &store.DamagedError{Keys: []store.Key{key}, Cause: err}
		}
		return nil
	})
	return last, err
}
