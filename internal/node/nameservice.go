package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

// lookupTimeout gives up on a directory of users that does not answer.
const lookupTimeout = 30 * time.Second

var errNoAccount = errors.New("no such account")

// takenForUID matches the keys that getent reads as a number.
var takenForUID = regexp.MustCompile(`^\s*[+-]?\d+$`)

// nameService finds accounts. Without cgo the library reads only /etc/passwd and /etc/group on
// Linux, so the system's own tools are asked about what LDAP and the like provide.
type nameService struct {
	// root is where the machine's configuration is read from.
	root fs.FS
}

// lookUp returns an account with all its groups. It returns errNoAccount only if every directory
// service has said so.
func (n nameService) lookUp(ctx context.Context, name string) (login, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	account, err := user.Lookup(name)
	if err != nil {
		account, err = n.findInDirectories(ctx, name)
	}
	if err != nil {
		return login{}, err
	}
	groups, err := n.groupsOf(ctx, account)
	if err != nil {
		return login{}, err
	}
	var ids []int
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return login{}, fmt.Errorf("its id %q is not a number", text)
		}
		ids = append(ids, id)
	}
	return login{name: account.Username, home: account.HomeDir, Account: supervisor.Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}}, nil
}

func (n nameService) findInDirectories(ctx context.Context, name string) (*user.User, error) {
	account, err := askForAccount(ctx, name)
	directories := directoriesOf(n.root, passwdDatabase)
	if !errors.Is(err, errNoAccount) || len(directories) == 0 {
		return account, err
	}
	for _, d := range directories {
		if err := d.checkAnswers(ctx, passwdDatabase); err != nil {
			return nil, err
		}
		if err := d.checkOnline(ctx); err != nil {
			return nil, err
		}
	}
	return askForAccount(ctx, name) // One may have come back since it was first asked.
}

// askForAccount returns an account under its own name, which may not be the one asked for: sssd
// answers for ann@domain with ann, or the reverse.
func askForAccount(ctx context.Context, name string) (*user.User, error) {
	entry, err := getent(ctx, string(passwdDatabase), "--", name)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return nil, err
	}
	fields := strings.Split(entry, ":")
	switch {
	case entry == "", fields[0] != name && takenForUID.MatchString(name): // The user "1000" is not whoever has that uid.
		return nil, errNoAccount
	case len(fields) < 7:
		return nil, fmt.Errorf("getent gave %.100q, which is no account", entry)
	}
	return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, nil
}

func (n nameService) groupsOf(ctx context.Context, account *user.User) ([]string, error) {
	listed, err := runTool(ctx, "id", "-G", "--", account.Username)
	directories := directoriesOf(n.root, groupDatabase)
	if errors.Is(err, exec.ErrNotFound) && len(directories) == 0 {
		groups, _ := account.GroupIds() // A machine may have no list of groups.
		return groups, nil
	}
	// id leaves out the groups of a service that is down, and succeeds. One that is only offline
	// answers from its cache.
	for _, d := range directories {
		if err := d.checkAnswers(ctx, groupDatabase); err != nil {
			return nil, err
		}
	}
	return strings.Fields(listed), err
}

// getent returns "" if it finds nothing, which is also all that it says of a service that is down.
func getent(ctx context.Context, args ...string) (string, error) {
	const keyNotFound = 2
	entry, err := runTool(ctx, "getent", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == keyNotFound {
		return "", nil
	}
	return entry, err
}

// runTool returns what a program prints, in words that do not depend on the agent's language.
func runTool(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = append(cmd.Environ(), "LC_ALL=C"), time.Second
	output, err := cmd.Output()
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("%w: %s gave no answer in %s", errDirectoryDown, program, lookupTimeout)
	case err != nil:
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return strings.TrimSpace(string(output)), nil
}
