package auth

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Authority signs and verifies one cluster's credentials for as long as the process lives. It
// knows of revocations as of the last Registry that it loaded. It is safe for concurrent use.
type Authority struct {
	keys *keys

	mu     sync.RWMutex
	cache  *cache
	leases map[*lease]struct{}
	// usedLinks has the sign-in links that this process has taken, until they expire.
	usedLinks map[string]time.Time
}

// lease is something open, such as a stream, that must end with its credential.
type lease struct {
	credential *Credential
	end        context.CancelCauseFunc
}

// Open returns the authority of the cluster whose store it is given, and makes its keys if this
// is the first start.
func Open(ctx context.Context, db OnceStore) (*Authority, error) {
	k, err := loadOrCreateKeys(ctx, db)
	if err != nil {
		return nil, err
	}
	return &Authority{keys: k, cache: newCache(), leases: map[*lease]struct{}{}, usedLinks: map[string]time.Time{}}, nil
}

// Verify returns the credential that a token stands for. It returns one that has expired or was
// revoked together with the error, so that the refusal can be put down to its holder.
func (a *Authority) Verify(token string) (*Credential, error) {
	c, err := a.keys.open(token)
	if err != nil {
		return nil, err
	}
	return c, a.Check(c)
}

// Check refuses a credential that has expired or was revoked.
func (a *Authority) Check(c *Credential) error {
	if !time.Now().Before(c.Expires) {
		return expired(c)
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.cache.revokes(c) {
		return revoked(c)
	}
	return nil
}

// Key returns 32 secret bytes for one use, which every server of the cluster has.
func (a *Authority) Key(use string) []byte { return a.keys.keyFor(purpose(use)) }

// Lease returns a context that also ends when the credential expires or is revoked, with that as
// its cause. The caller calls release.
func (a *Authority) Lease(ctx context.Context, c *Credential) (_ context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	l := &lease{credential: c, end: end}
	expiry := time.AfterFunc(time.Until(c.Expires), func() { end(expired(c)) })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.leases[l] = struct{}{}
	if a.cache.revokes(c) { // It may have been revoked since it was verified.
		end(revoked(c))
	}
	return ctx, func() {
		expiry.Stop()
		end(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.leases, l)
	}
}

// endRevokedLeases follows every change to the cache that may revoke something.
func (a *Authority) endRevokedLeases() {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for l := range a.leases {
		if a.cache.revokes(l.credential) {
			l.end(revoked(l.credential))
		}
	}
}

// Signed is a credential with its secret.
type Signed struct {
	*Credential
	File *credfile.File
}

// Text returns the content of the credential file.
func (s Signed) Text() string {
	return s.File.Encode(fmt.Sprintf("%s, for %s, until %s", s.ID, s.Identity, s.Expires.UTC().Format(time.RFC3339)))
}

// Sign makes a credential of which there is no record, so it needs no leadership and never waits.
// Revoking its holder revokes it all the same.
func (a *Authority) Sign(who Identity, ttl time.Duration, servers []string) Signed {
	return a.signed(a.newCredential(who, ttl), servers)
}

// SignMaster makes the credential of an app's master, which lasts as long as any can, since it is the
// app's end that ends it. If the owner has been shut out since the app was submitted, it counts as revoked.
func (a *Authority) SignMaster(app model.AppID, owner config.User, submitted time.Time, servers []string) Signed {
	c := a.newCredential(Identity{Holder: Holder{Kind: App, Name: string(owner)}, App: app}, MaxTTL)
	a.mu.RLock()
	if cutoff := a.cache.cutoffs[accountOf(c.Holder)]; !submitted.After(cutoff) && !a.cache.hasUnrevoked(accountOf(c.Holder)) {
		c.Issued = cutoff
	}
	a.mu.RUnlock()
	return a.signed(c, servers)
}

func (a *Authority) signed(c *Credential, servers []string) Signed {
	return Signed{c, &credfile.File{Servers: servers, CA: a.keys.caPEM, Token: a.keys.sign(c)}}
}

func (a *Authority) newCredential(who Identity, ttl time.Duration) *Credential {
	now := time.Now()
	c := &Credential{
		Identity: who,
		ID:       ID(randomHex(8)),
		Issued:   now.Truncate(time.Microsecond),
		Expires:  now.Add(ttl + time.Second - 1).Truncate(time.Second), // A token holds whole seconds.
	}
	a.mu.RLock()
	// The cut-off may have been made this instant, or by a server whose clock is ahead.
	if cutoff := a.cache.cutoffs[accountOf(who.Holder)]; !c.Issued.After(cutoff) {
		c.Issued = cutoff.Add(time.Microsecond)
	}
	a.mu.RUnlock()
	return c
}

// BearerToken returns the token in the value of an authorization header, or "".
func BearerToken(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
