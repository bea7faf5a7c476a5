package node

import (
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

func TestWhomATaskRunsAs(t *testing.T) {
	root, ann := login{name: "root"}, login{name: "ann", Account: supervisor.Account{UID: 1000}}
	for _, c := range []struct {
		self    login
		options Options
		owner   config.User
		want    string
	}{
		{ann, Options{}, "ann", "as ann"},
		{ann, Options{}, "bob", "--shared-account"},
		{ann, Options{}, "root", "--shared-account"},
		{ann, Options{SharedAccount: true}, "bob", "as ann"},
		{ann, Options{AllowRoot: true}, "root", "only an agent that is root"},
		{root, Options{}, "root", "--allow-root"},
		{root, Options{AllowRoot: true}, "root", "as root"},
		{root, Options{Starter: "root"}, "root", "as root"},
		{root, Options{Starter: "root"}, "no-such-user", "has no account"},
		{root, Options{AllowRoot: true}, "0", "has no account"},
		{root, Options{}, "--help", "has no account"},
		{root, Options{SharedAccount: true}, "bob", "everyone's commands as root"},
		{root, Options{UnknownUsersAs: "root"}, "bob", "it is root"},
		{root, Options{UnknownUsersAs: "no-such-user"}, "bob", "no such account"},
	} {
		var as login
		accounts, err := newAccounts(&c.options, c.self)
		if err == nil {
			as, err = accounts.loginFor(t.Context(), c.owner)
		}
		got := "as " + as.name
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("an agent of %s with %+v, for %s: %s, want %s", c.self.name, c.options, c.owner, got, c.want)
		}
	}
}
