package node

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/config"
)

func TestALookupIsSharedOnlyBrieflyAndOnlyIfItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recent recentLogins
		lookups := 0
		expect := func(user config.User, want int) {
			t.Helper()
			found, err := recent.find(t.Context(), user, func(_ context.Context, user config.User) (login, error) {
				lookups++
				if user == "absent" {
					return login{}, errNoAccount
				}
				return login{name: string(user)}, nil
			})
			if lookups != want || found.name != string(user) && !errors.Is(err, errNoAccount) {
				t.Errorf("%s: %+v and %v, after %d lookups, want %d", user, found, err, lookups, want)
			}
		}
		expect("ann", 1)
		expect("ann", 1)
		expect("bob", 2)
		expect("absent", 3)
		expect("absent", 4)
		time.Sleep(2 * loginLifetime)
		expect("ann", 5)
	})
}
