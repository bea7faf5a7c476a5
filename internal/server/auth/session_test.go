package auth

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestASessionOutlastsARestartButNotItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ann := f.Sign(Identity{Holder: Holder{Kind: User, Name: "ann"}}, MaxTTL, nil)
		cookie, _ := f.keys.signPass(forSession, ann.Credential, SessionTTL)
		next := must(Open(t.Context(), f.db))
		time.Sleep(SessionTTL - time.Second)
		if c, err := next.verifySession(cookie); err != nil || c.ID != ann.ID {
			t.Errorf("got %v, %v", c, err)
		}
		time.Sleep(time.Second)
		if _, err := next.verifySession(cookie); !errors.Is(err, errSessionEnded) {
			t.Errorf("got %v", err)
		}
	})
}
