package auth

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// keepExpired is how long a record outlives its credential.
const keepExpired = 30 * day

// Term is a leader's hold on the store, as a store.Term is.
type Term interface {
	Load(ctx context.Context, prefix store.Key, each func(store.Key, []byte) error) error
	Commit(ctx context.Context, changes []store.Change) error
}

// Registry issues, lists and revokes credentials during one term. It is safe for concurrent use.
type Registry struct {
	authority *Authority
	term      Term
	// writing is held from deciding on a change until it is in the cache. So whoever holds it may
	// read the cache, and verification never waits for the store.
	writing sync.Mutex
	cache   *cache
	revoked chan struct{}
}

// Load reads the records and revocations as a term begins, and verifies against them from now on.
func (a *Authority) Load(ctx context.Context, term Term) (*Registry, error) {
	l, err := loadCache(ctx, term)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	a.cache = l
	a.mu.Unlock()
	a.endRevokedLeases()
	return &Registry{authority: a, term: term, cache: l, revoked: make(chan struct{}, 1)}, nil
}

// CheckRecords reads the records and revocations only to find damage.
func CheckRecords(ctx context.Context, records store.Reader) error {
	_, err := loadCache(ctx, records)
	return err
}

func loadCache(ctx context.Context, records store.Reader) (*cache, error) {
	l := newCache()
	for prefix, read := range map[store.Key]func([]byte) error{recordPrefix: l.readRecord, cutoffPrefix: l.readCutoff} {
		err := records.Load(ctx, prefix, func(key store.Key, value []byte) error {
			if err := read(value); err != nil {
				return &store.DamagedError{Keys: []store.Key{key}, Cause: err}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Issue makes a credential, and returns once its record is stored.
func (r *Registry) Issue(ctx context.Context, issuer config.User, who Identity, ttl time.Duration, servers []string) (Signed, error) {
	if err := who.check(); err != nil {
		return Signed{}, err
	}
	if ttl < time.Second || ttl > MaxTTL {
		return Signed{}, wire.Invalid("ttl", "must be from a second to %d days", MaxTTL/day)
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	signed := r.authority.Sign(who, ttl, servers)
	if len(signed.File.Token) > maxTokenBytes {
		return Signed{}, wire.Invalid("groups", "would make a token of %d bytes, and the limit is %d", len(signed.File.Token), maxTokenBytes)
	}
	if err := r.commit(ctx, []Record{{Credential: *signed.Credential, Issuer: issuer}}, nil); err != nil {
		return Signed{}, err
	}
	return signed, nil
}

// adopt gives a record to a credential that was only signed, so that it is listed and can be
// revoked alone.
func (r *Registry) adopt(ctx context.Context, c *Credential) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if _, known := r.cache.records[c.ID]; known || r.cache.revokes(c) {
		return nil
	}
	return r.commit(ctx, []Record{{Credential: *c}}, nil)
}

// Records returns every record, by id.
func (r *Registry) Records() []Record {
	r.authority.mu.RLock()
	records := slices.Collect(maps.Values(r.cache.records))
	r.authority.mu.RUnlock()
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.ID, b.ID) })
	return records
}

// Revoke revokes one credential, and returns its record.
func (r *Registry) Revoke(ctx context.Context, id ID) ([]Record, error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	record, ok := r.cache.records[id]
	if !ok {
		return nil, &model.Refusal{Code: model.NotFound, Field: "id", Message: fmt.Sprintf("there is no credential %.64q", id)}
	}
	return r.revoke(ctx, []Record{record}, nil)
}

// RevokeHolder revokes all that a holder has been given, with a record or without, and returns
// the records.
func (r *Registry) RevokeHolder(ctx context.Context, holder Holder) ([]Record, error) {
	if err := holder.check(); err != nil {
		return nil, err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	records := slices.DeleteFunc(r.Records(), func(record Record) bool { return record.Holder != holder })
	cutoff := time.Now().Truncate(time.Microsecond)
	if last := r.cache.cutoffs[holder]; !cutoff.After(last) {
		cutoff = last.Add(time.Microsecond) // Sign dates credentials so.
	}
	return r.revoke(ctx, records, map[Holder]time.Time{holder: cutoff})
}

func (r *Registry) revoke(ctx context.Context, records []Record, cutoffs map[Holder]time.Time) ([]Record, error) {
	now := time.Now().Truncate(time.Microsecond)
	for i := range records {
		if records[i].Revoked.IsZero() {
			records[i].Revoked = now
		}
	}
	if err := r.commit(ctx, records, cutoffs); err != nil {
		return nil, err
	}
	r.authority.endRevokedLeases()
	select {
	case r.revoked <- struct{}{}:
	default:
	}
	return records, nil
}

// Revoked signals, to one receiver, that something has been revoked since it last looked.
func (r *Registry) Revoked() <-chan struct{} { return r.revoked }

// commit stores records and cut-offs, then puts them in the cache. It drops old records on the way.
func (r *Registry) commit(ctx context.Context, records []Record, cutoffs map[Holder]time.Time) error {
	horizon := time.Now().Add(-keepExpired)
	old := func(_ ID, record Record) bool { return record.Expires.Before(horizon) }
	var changes []store.Change
	for id, record := range r.cache.records {
		if old(id, record) {
			changes = append(changes, store.Change{Key: recordKey(id)})
		}
	}
	for _, record := range records {
		if !old(record.ID, record) {
			changes = append(changes, record.change())
		}
	}
	for holder, cutoff := range cutoffs {
		changes = append(changes, cutoffChange(holder, cutoff))
	}
	// A caller who hangs up must not leave the store and the cache apart.
	if err := r.term.Commit(context.WithoutCancel(ctx), changes); err != nil {
		return err
	}
	r.authority.mu.Lock()
	defer r.authority.mu.Unlock()
	for _, record := range records {
		r.cache.records[record.ID] = record
	}
	maps.DeleteFunc(r.cache.records, old)
	maps.Copy(r.cache.cutoffs, cutoffs)
	return nil
}
