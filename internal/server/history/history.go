// Package history keeps a server from acting on the wrong state: an empty one, another cluster's, or an
// older copy of its own. Led on such a state, it would forget apps and have their tasks killed.
//
// Every commit has a position, and servers and nodes remember the latest that they have seen. The state
// lists how far each of its terms came, so it can tell whether a position is part of its past, however
// many terms and commits have followed a restore.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/position"
	"github.com/heddle-sched/heddle/internal/server/store"
)

// These records are outside the journal, so that a standby can read them without loading the state.
const (
	prefix   store.Key = "history/"
	termsKey store.Key = prefix + "terms"
	// missingKey has a position that someone has seen and the state lacks, so that every server refuses.
	missingKey store.Key = prefix + "missing"
)

var (
	// ErrOlderState means that the state lacks changes that a server or a node has seen.
	ErrOlderState = errors.New("the state is older than one that this cluster has had")
	// ErrOtherCluster means that the state is not of the cluster that the server has served.
	ErrOtherCluster = errors.New("the state is another cluster's")
)

// records is what a store holds of its history.
type records struct {
	// past is nil, and latest is zero, in a state that is new or from before they were kept.
	past            *storedv1.History
	latest, missing position.Position
}

func read(ctx context.Context, db *store.Store) (*records, error) {
	values, err := db.ListOnce(ctx, prefix)
	if err != nil {
		return nil, err
	}
	r := &records{}
	for key, value := range values {
		switch key {
		case termsKey:
			r.past = &storedv1.History{}
			err = proto.Unmarshal(value, r.past)
		case store.PositionKey:
			r.latest, err = position.Decode(value)
		case missingKey:
			r.missing, err = position.Decode(value)
		}
		if err != nil {
			return nil, &store.DamagedError{Keys: []store.Key{key}, Cause: err}
		}
	}
	return r, nil
}

// pastTerm returns nil if the state had no such term before the latest.
func (r *records) pastTerm(epoch uint64) *storedv1.PastTerm {
	terms := r.past.GetTerms()
	i, found := slices.BinarySearchFunc(terms, epoch, func(t *storedv1.PastTerm, epoch uint64) int { return cmp.Compare(t.GetEpoch(), epoch) })
	if !found {
		return nil
	}
	return terms[i]
}

// includes reports whether a position of the state's cluster is part of its past.
func (r *records) includes(p position.Position) bool {
	switch {
	case p.Epoch <= r.past.GetAcceptedEpoch():
		return true
	case p.Epoch == r.latest.Epoch:
		return p.Revision <= r.latest.Revision
	}
	term := r.pastTerm(p.Epoch)
	return term != nil && p.Revision <= term.GetRevision()
}

func olderState(db *store.Store, evidence string) error {
	return fmt.Errorf("%s: %w: %s. Nothing was changed, and tasks run on. Put the later state back, or go on from this one "+
		"with 'heddle state accept': apps admitted since are then forgotten, and their tasks killed", db, ErrOlderState, evidence)
}

func lacks(who string, seen position.Position) string {
	return fmt.Sprintf("%s has seen changes in epoch %d that it lacks", who, seen.Epoch)
}

// check reads the records, and refuses them if they lack what this server, or anyone before it, has seen.
func check(ctx context.Context, db *store.Store, file *position.File) (*records, error) {
	seen := file.Get()
	r, err := read(ctx, db)
	switch {
	case err != nil:
		return nil, err
	case r.past.GetAccepted():
		return r, nil
	case !r.includes(r.missing):
		return nil, olderState(db, lacks("a server or a node", r.missing))
	case seen.Cluster == "":
		return r, nil
	case r.latest.Cluster == "":
		return nil, fmt.Errorf("%w. First check --state-dir, --etcd and --etcd-prefix. To start a new cluster instead, delete %s", olderState(db,
			fmt.Sprintf("this server has served cluster %s, and the state is empty, or from before the cluster had an id", seen.Cluster)), file.Path())
	case r.latest.Cluster != seen.Cluster:
		return nil, fmt.Errorf("%s: %w: it is of %s, and this server has served %s. Check --state-dir, --etcd and --etcd-prefix. "+
			"To serve this cluster on purpose, delete %s", db, ErrOtherCluster, r.latest.Cluster, seen.Cluster, file.Path())
	case !r.includes(seen):
		_, _ = db.PutOnce(ctx, missingKey, seen.Encode()) // If this fails, the next start tries again.
		return nil, olderState(db, lacks("this server", seen))
	}
	return r, nil
}

// Check refuses a state that the server must not lead on, and otherwise notes how far it has come. It
// needs no leadership, so a standby knows nearly as much as the leader.
func Check(ctx context.Context, db *store.Store, file *position.File) error {
	r, err := check(ctx, db, file)
	if err == nil && r.latest.Cluster != "" && !r.past.GetAccepted() {
		file.Set(r.latest)
	}
	return err
}

// IsRefusal reports whether an error says that the state is the wrong one, which only an operator can change.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrOlderState) || errors.Is(err, ErrOtherCluster)
}

// Accept makes the state the cluster's own, whatever its servers and nodes have seen. It refuses with
// store.ErrInUse if a server leads.
func Accept(ctx context.Context, db *store.Store) error {
	writer, err := db.LeadNow(ctx)
	if err != nil {
		return err
	}
	defer writer.Resign()
	r, err := read(ctx, db)
	if err != nil {
		return err
	}
	past := cmp.Or(r.past, &storedv1.History{})
	past.Accepted = true
	value, err := proto.Marshal(past)
	if err != nil {
		return err
	}
	return writer.Replace(ctx, store.Change{Key: termsKey, Value: value})
}
