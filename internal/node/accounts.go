package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
)

// lookupTimeout gives up on a directory of users that does not answer.
const lookupTimeout = 30 * time.Second

var errNoAccount = errors.New("no such account")

// login is an account on this machine.
type login struct {
	name, home string
	supervisor.Account
}

func currentLogin() login {
	self := login{name: string(dial.ProcessUser()), home: os.Getenv("HOME"), Account: supervisor.Account{UID: os.Geteuid()}}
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
	// stranger is the account for users who have none, or nil.
	stranger *login
}

func newAccounts(options *Options, self login) (accounts, error) {
	a := accounts{options: options, self: self}
	switch {
	case a.isRoot() && options.SharedAccount:
		return a, errors.New("a shared account would run everyone's commands as root: start the agent as another user")
	case !a.isRoot() && (options.AllowRoot || options.UnknownUsersAs != ""):
		return a, fmt.Errorf("only an agent that is root can run tasks as root or as another account, and this one is %s", self.name)
	case options.UnknownUsersAs == "":
		return a, nil
	}
	stranger, err := lookUp(context.Background(), options.UnknownUsersAs)
	if err == nil && stranger.UID == 0 {
		err = errors.New("it is root")
	}
	if err != nil {
		return a, fmt.Errorf("unknown users cannot run as %q: %w", options.UnknownUsersAs, err)
	}
	a.stranger = &stranger
	return a, nil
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
	found, err := lookUp(ctx, string(owner))
	switch {
	case errors.Is(err, errNoAccount) && a.stranger != nil:
		return *a.stranger, nil
	case errors.Is(err, errNoAccount):
		return login{}, refusef("user %q has no account on the node: make one, or give its agent --unknown-users-as", owner)
	case err != nil:
		return login{}, fmt.Errorf("look up user %q: %w", owner, err)
	case found.UID == 0 && !a.options.AllowRoot:
		return login{}, refusef("the node does not run tasks as root: submit as another user, or give its agent --allow-root")
	}
	return found, nil
}

// lookUp finds an account by its name. Without cgo the library reads only /etc/passwd on Linux, so
// the system's own tools are asked about the accounts that LDAP and the like provide.
func lookUp(ctx context.Context, name string) (login, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var groups []string
	account, err := user.Lookup(name)
	if err == nil {
		groups, _ = account.GroupIds() // A machine may have no list of groups.
	} else if account, err = askNameService(ctx, name); err != nil {
		return login{}, err
	} else {
		listed, err := exec.CommandContext(ctx, "id", "-G", "--", name).Output()
		if err != nil {
			return login{}, fmt.Errorf("id: %w", err)
		}
		groups = strings.Fields(string(listed))
	}
	var ids []int
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return login{}, fmt.Errorf("its id %q is not a number", text)
		}
		ids = append(ids, id)
	}
	return login{name: name, home: account.HomeDir, Account: supervisor.Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}}, nil
}

func askNameService(ctx context.Context, name string) (*user.User, error) {
	const keyNotFound = 2
	entry, err := exec.CommandContext(ctx, "getent", "passwd", "--", name).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); errors.Is(err, exec.ErrNotFound) || ok && exit.ExitCode() == keyNotFound {
		return nil, errNoAccount
	} else if err != nil {
		return nil, fmt.Errorf("getent: %w", err)
	}
	// It takes a number for a uid, so the user "1000" would become whoever has that one.
	fields := strings.Split(strings.TrimSpace(string(entry)), ":")
	if len(fields) < 7 || fields[0] != name {
		return nil, errNoAccount
	}
	return &user.User{Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, nil
}
