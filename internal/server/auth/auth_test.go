package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/server/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// memory is a store, and a term on it.
type memory map[store.Key][]byte

func (m memory) PutOnce(_ context.Context, key store.Key, value []byte) ([]byte, error) {
	if m[key] == nil {
		m[key] = value
	}
	return m[key], nil
}

func (m memory) Load(_ context.Context, prefix store.Key, each func(store.Key, []byte) error) (err error) {
	for key, value := range m {
		if err == nil && value != nil && strings.HasPrefix(string(key), string(prefix)) {
			err = each(key, value)
		}
	}
	return err
}

func (m memory) Commit(_ context.Context, changes []store.Change) error {
	for _, change := range changes {
		m[change.Key] = change.Value
	}
	return nil
}

type fixture struct {
	*Authority
	db       memory
	registry *Registry
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{db: memory{}}
	f.Authority = must(Open(t.Context(), f.db))
	f.registry = must(f.Load(t.Context(), f.db))
	return f
}

func (f *fixture) expect(t *testing.T, token string, want error) {
	t.Helper()
	if _, err := f.Verify(token); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

var ann = Identity{Holder: Holder{Kind: User, Name: "ann"}, Groups: []config.Group{"eng", "équipe"}}

func TestATokenSaysWhatWasSigned(t *testing.T) {
	f := newFixture(t)
	for _, who := range []Identity{
		ann, {Holder: ann.Holder, ClusterAdmin: true}, {Holder: Holder{Node, "gpu-", true}},
		{Holder: Holder{Kind: ReadOnly, Name: "r"}}, {Holder: Holder{Kind: App, Name: "ann"}, App: 1<<64 - 1},
	} {
		signed := f.Sign(who, time.Hour, nil)
		if diff := cmp.Diff(signed.Credential, must(f.Verify(signed.File.Token))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyTheClustersOwnTokensPass(t *testing.T) {
	f := newFixture(t)
	token := f.Sign(ann, time.Hour, nil).File.Token
	parts := strings.Split(token, ".")
	said := must(base64.RawURLEncoding.DecodeString(parts[1]))
	promoted := base64.RawURLEncoding.EncodeToString([]byte(`{"admin":true,` + string(said[1:])))
	resign := func(method jwt.SigningMethod, key any, change func(*claims)) string {
		var c claims
		_, _, _ = jwt.NewParser().ParseUnverified(token, &c)
		change(&c)
		return must(jwt.NewWithClaims(method, &c).SignedString(key))
	}
	same := func(*claims) {}

	f.expect(t, resign(jwt.SigningMethodHS256, f.keys.tokenKey, same), nil)
	f.expect(t, "", ErrMissing)
	f.expect(t, newFixture(t).Sign(ann, time.Hour, nil).File.Token, ErrForeign)
	for _, damaged := range []string{
		"x", token[:len(token)-1], parts[0] + "." + parts[1] + ".", parts[0] + "." + promoted + "." + parts[2],
		resign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, same),
		resign(jwt.SigningMethodHS512, f.keys.tokenKey, same),
		resign(jwt.SigningMethodHS256, []byte(f.keys.caPEM), same),
		resign(jwt.SigningMethodHS256, f.keys.tokenKey, func(c *claims) { c.ExpiresAt = nil }),
		resign(jwt.SigningMethodHS256, f.keys.tokenKey, func(c *claims) { c.Subject = strings.Repeat("a", maxTokenBytes) }),
	} {
		f.expect(t, damaged, ErrDamaged)
	}
}

func TestRevokingAHolderSparesWhatComesAfterInTheSameInstant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		namesake := f.Sign(Identity{Holder: Holder{Kind: Node, Name: "ann"}}, time.Hour, nil)
		for range 3 {
			tokens := []Signed{
				must(f.registry.Issue(t.Context(), "ops", ann, time.Hour, nil)),
				f.Sign(ann, time.Hour, nil),
				f.Sign(Identity{Holder: Holder{Kind: App, Name: "ann"}, App: 1}, time.Hour, nil),
			}
			for _, signed := range tokens {
				f.expect(t, signed.File.Token, nil)
			}
			must(f.registry.RevokeHolder(t.Context(), ann.Holder))
			for _, signed := range tokens {
				f.expect(t, signed.File.Token, ErrRevoked)
			}
		}
		f.expect(t, namesake.File.Token, nil)
	})
}

func TestAMasterThatRunsAgainIsRefusedWhileItsOwnerIsShutOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		master := func(owner config.User, submitted time.Time) string {
			return f.SignMaster(1, owner, submitted, nil).File.Token
		}
		must(f.registry.Issue(t.Context(), "ops", ann, time.Hour, nil))
		submitted := time.Now()
		f.expect(t, master("ann", submitted), nil)

		time.Sleep(time.Minute)
		must(f.registry.RevokeHolder(t.Context(), ann.Holder))
		time.Sleep(time.Minute)
		f.expect(t, master("ann", submitted), ErrRevoked)
		f.expect(t, master("bob", submitted), nil)
		f.expect(t, master("ann", time.Now()), nil) // She submitted it with a credential that has no record.

		must(f.registry.Issue(t.Context(), "ops", ann, time.Hour, nil))
		f.expect(t, master("ann", submitted), nil)
	})
}

func TestAStandbyEndsRevokedLeasesAsItTakesOver(t *testing.T) {
	leader := newFixture(t)
	standby := must(Open(t.Context(), leader.db))
	signed := must(leader.registry.Issue(t.Context(), "ops", ann, time.Hour, nil))
	ctx, release := standby.Lease(t.Context(), must(standby.Verify(signed.File.Token)))
	defer release()
	must(leader.registry.Revoke(t.Context(), signed.ID))
	late, releaseLate := leader.Lease(t.Context(), signed.Credential)
	defer releaseLate()

	if diff := cmp.Diff(leader.registry.Records(), must(standby.Load(t.Context(), leader.db)).Records()); diff != "" {
		t.Error(diff)
	}
	if !errors.Is(context.Cause(ctx), ErrRevoked) || !errors.Is(context.Cause(late), ErrRevoked) {
		t.Errorf("the leases ended with %v and %v", context.Cause(ctx), context.Cause(late))
	}
}

func TestOldRecordsGoAndStayRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		old := must(f.registry.Issue(t.Context(), "ops", ann, time.Hour, nil))
		must(f.registry.Revoke(t.Context(), old.ID))
		time.Sleep(keepExpired + 2*time.Hour)
		fresh := must(f.registry.Issue(t.Context(), "ops", ann, time.Hour, nil))
		for _, registry := range []*Registry{f.registry, must(f.Load(t.Context(), f.db))} {
			if records := registry.Records(); len(records) != 1 || records[0].ID != fresh.ID {
				t.Errorf("the records are %v", records)
			}
		}
		f.expect(t, old.File.Token, ErrExpired)
	})
}

func TestIssueRefusesWhatMakesNoSense(t *testing.T) {
	f := newFixture(t)
	many := make([]config.Group, maxGroups)
	for i := range many {
		many[i] = config.Group(strings.Repeat("g", 100))
	}
	for says, who := range map[string]Identity{
		"must be user, node or read-only": {Holder: Holder{Kind: App, Name: "ann"}},
		"only for nodes":                  {Holder: Holder{User, "a", true}},
		"1 to 253 bytes":                  {Holder: Holder{Node, "", true}},
		"not plain UTF-8":                 {Holder: Holder{Kind: User, Name: "a\x1b[2J"}},
		"ends with a space":               {Holder: Holder{Kind: User, Name: "ann "}},
		"only a user":                     {Holder: Holder{Kind: ReadOnly, Name: "r"}, ClusterAdmin: true},
		"would make a token":              {Holder: ann.Holder, Groups: many},
	} {
		if _, err := f.registry.Issue(t.Context(), "ops", who, time.Hour, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if _, err := f.registry.Issue(t.Context(), "ops", ann, MaxTTL+1, nil); err == nil || len(f.registry.Records()) > 0 {
		t.Errorf("got %v, and the records %v", err, f.registry.Records())
	}
}

func TestADamagedRevocationIsNamedAndNotSkipped(t *testing.T) {
	f := newFixture(t)
	key := recordKey("1")
	if err := f.db.Commit(t.Context(), []store.Change{{Key: key, Value: []byte{0xff}}}); err != nil {
		t.Fatal(err)
	}
	_, err := f.Load(t.Context(), f.db)
	if damaged, ok := errors.AsType[*store.DamagedError](err); !ok || damaged.Keys[0] != key {
		t.Errorf("got %v", err)
	}
}

func TestTheAdminFileIsRenewedUnderItsReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		file := AdminFile{Authority: f.Authority, Path: filepath.Join(t.TempDir(), credfile.AdminName), User: "ops"}
		must(file.Refresh(t.Context(), []string{"a:1"}, f.registry))
		source := must(credfile.Open(file.Path))
		renewals := 0
		for range 100 {
			time.Sleep(day)
			f.expect(t, source.Current().Token, nil)
			if must(file.Refresh(t.Context(), []string{"b:1"}, f.registry)) {
				renewals++
			}
		}
		if servers := source.Current().Servers; renewals != 6 || servers[0] != "b:1" {
			t.Errorf("it was renewed %d times, and names %v", renewals, servers)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	f := newFixture(b)
	token := f.Sign(ann, time.Hour, nil).File.Token
	for b.Loop() {
		must(f.Verify(token))
	}
}
