package auth

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
)

const (
	recordPrefix store.Key = "auth/credential/"
	cutoffPrefix store.Key = "auth/cutoff/"
)

// Record is what the cluster remembers of a credential.
type Record struct {
	Credential
	// Issuer is empty for a server's own admin credential.
	Issuer config.User
	// Revoked is zero unless it was.
	Revoked time.Time
}

// Valid reports whether the credential would be accepted.
func (r *Record) Valid(now time.Time) bool { return r.Revoked.IsZero() && now.Before(r.Expires) }

// cache is the stored state, in memory.
type cache struct {
	records map[ID]Record
	// cutoffs revoke the credentials of a holder that were issued until then and have no record.
	cutoffs map[Holder]time.Time
}

func newCache() *cache {
	return &cache{records: map[ID]Record{}, cutoffs: map[Holder]time.Time{}}
}

// accountOf returns the holder whose revocation covers h: for a master, the app's owner.
func accountOf(h Holder) Holder {
	if h.Kind == App {
		h.Kind = User
	}
	return h
}

func (l *cache) revokes(c *Credential) bool {
	if record, ok := l.records[c.ID]; ok {
		return !record.Revoked.IsZero()
	}
	cutoff, ok := l.cutoffs[accountOf(c.Holder)]
	return ok && !c.Issued.After(cutoff)
}

// hasUnrevoked reports whether a holder has a credential on record that has not been revoked.
func (l *cache) hasUnrevoked(h Holder) bool {
	for _, record := range l.records {
		if record.Holder == h && record.Revoked.IsZero() {
			return true
		}
	}
	return false
}

func recordKey(id ID) store.Key { return recordPrefix + store.Key(id) }

func (r *Record) change() store.Change {
	m := &storedv1.Credential{
		Id:           string(r.ID),
		Holder:       storedHolder(r.Holder),
		Groups:       wire.Strings[string](r.Groups),
		ClusterAdmin: r.ClusterAdmin,
		Issuer:       string(r.Issuer),
		IssueMicros:  r.Issued.UnixMicro(),
		ExpireMicros: r.Expires.UnixMicro(),
	}
	if !r.Revoked.IsZero() {
		m.RevokeMicros = r.Revoked.UnixMicro()
	}
	return put(recordKey(r.ID), m)
}

func (l *cache) readRecord(value []byte) error {
	var m storedv1.Credential
	if err := proto.Unmarshal(value, &m); err != nil {
		return err
	}
	if m.GetId() == "" || m.GetHolder() == nil {
		return errors.New("it names no credential")
	}
	r := Record{Issuer: config.User(m.GetIssuer()), Credential: Credential{
		Identity: Identity{Holder: loadedHolder(m.GetHolder()), Groups: wire.Strings[config.Group](m.GetGroups()), ClusterAdmin: m.GetClusterAdmin()},
		ID:       ID(m.GetId()),
		Issued:   time.UnixMicro(m.GetIssueMicros()),
		Expires:  time.UnixMicro(m.GetExpireMicros()),
	}}
	if m.GetRevokeMicros() != 0 {
		r.Revoked = time.UnixMicro(m.GetRevokeMicros())
	}
	l.records[r.ID] = r
	return nil
}

func cutoffChange(h Holder, cutoff time.Time) store.Change {
	key := cutoffPrefix + store.Key(fmt.Sprintf("%s/%s", h.Kind, url.PathEscape(h.Name)))
	if h.Prefix {
		key += "/prefix"
	}
	return put(key, &storedv1.Cutoff{Holder: storedHolder(h), Micros: cutoff.UnixMicro()})
}

func (l *cache) readCutoff(value []byte) error {
	var m storedv1.Cutoff
	if err := proto.Unmarshal(value, &m); err != nil {
		return err
	}
	if m.GetHolder() == nil {
		return errors.New("it names no holder")
	}
	l.cutoffs[loadedHolder(m.GetHolder())] = time.UnixMicro(m.GetMicros())
	return nil
}

func storedHolder(h Holder) *storedv1.Holder {
	return &storedv1.Holder{Kind: string(h.Kind), Name: h.Name, Prefix: h.Prefix}
}

func loadedHolder(m *storedv1.Holder) Holder {
	return Holder{Kind: Kind(m.GetKind()), Name: m.GetName(), Prefix: m.GetPrefix()}
}

func put(key store.Key, m proto.Message) store.Change {
	value, _ := proto.Marshal(m) // It fails only for names that are not UTF-8, which have been refused.
	return store.Change{Key: key, Value: value}
}
