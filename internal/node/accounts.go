package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
)

// login is an account on this machine.
type login struct {
	name, home string
	supervisor.Account
}

func currentLogin() login {
	self := login{name: dial.ProcessUser(), home: os.Getenv("HOME"), Account: supervisor.Account{UID: os.Geteuid()}}
	if account, err := user.Current(); err == nil {
		self.home = cmp.Or(self.home, account.HomeDir)
	}
	return self
}

// refusal is a user whom this node will not serve. Another try would fare no better.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// accounts decides whom each user's tasks run as.
type accounts struct {
	options *Options
	self    login
	names   nameService
	recent  *recentLogins
}

func newAccounts(options *Options, self login) (accounts, error) {
	a := accounts{options: options, self: self, names: nameService{root: os.DirFS("/")}, recent: &recentLogins{}}
	switch {
	case a.isRoot() && options.SharedAccount:
		return a, errors.New("a shared account would run everyone's commands as root: start the agent as another user")
	case !a.isRoot() && (options.AllowRoot || options.UnknownUsersAs != ""):
		return a, fmt.Errorf("only an agent that is root can run tasks as root or as another account, and this one is %s", self.name)
	case options.UnknownUsersAs == "":
		return a, nil
	}
	_, err := a.fallback(context.Background())
	if errors.Is(err, errDirectoryDown) {
		return a, nil // Each task that needs the account looks again.
	}
	return a, err
}

// fallback returns the account for users who have none.
func (a accounts) fallback(ctx context.Context) (login, error) {
	found, err := a.names.lookUp(ctx, a.options.UnknownUsersAs)
	if err == nil && found.UID == 0 {
		err = errors.New("it is root")
	}
	if err != nil {
		return login{}, fmt.Errorf("unknown users cannot run as %q: %w", a.options.UnknownUsersAs, err)
	}
	return found, nil
}

func (a accounts) isRoot() bool { return a.self.UID == 0 }

func (a accounts) policy() string {
	switch {
	case a.isRoot():
		return "each task as its user"
	case a.options.SharedAccount:
		return "everyone's tasks as " + a.self.name
	}
	return "only the tasks of " + a.self.name
}

// loginFor returns whom a user's tasks run as.
func (a accounts) loginFor(ctx context.Context, owner config.User) (login, error) {
	switch {
	case owner == a.options.Starter && owner != "", a.options.SharedAccount, !a.isRoot() && string(owner) == a.self.name:
		return a.self, nil
	case !a.isRoot():
		return login{}, refusef("the node runs only the tasks of %q, not those of %q: its agent would need to be root, or to have --shared-account",
			a.self.name, owner)
	}
	return a.recent.find(ctx, owner, a.lookUpOwner)
}

// lookUpOwner is for an agent that is root.
func (a accounts) lookUpOwner(ctx context.Context, owner config.User) (login, error) {
	found, err := a.names.lookUp(ctx, string(owner))
	switch hasFallback := a.options.UnknownUsersAs != ""; {
	case errors.Is(err, errNoAccount) && hasFallback:
		return a.fallback(ctx)
	case errors.Is(err, errNoAccount):
		return login{}, refusef("user %q has no account on the node: make one, or give its agent --unknown-users-as", owner)
	case errors.Is(err, errDirectoryUnchecked) && !hasFallback:
		return login{}, refusef("the node finds no account for user %q, and %w", owner, err)
	case err != nil:
		return login{}, fmt.Errorf("look up user %q: %w", owner, err)
	case found.UID == 0 && !a.options.AllowRoot:
		return login{}, refusef("the node does not run tasks as root: submit as another user, or give its agent --allow-root")
	}
	return found, nil
}
