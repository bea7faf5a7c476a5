package node

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

// scratch is a directory of the agent's that holds what belongs to a task's user: a fresh working
// directory, and a master's credential. The user can change neither name, so the agent can make
// and remove them without following anything of the user's.
type scratch string

func (s scratch) workdir() string     { return filepath.Join(string(s), "work") }
func (s scratch) credentials() string { return filepath.Join(string(s), "credentials") }

// newScratch picks a place that the account can reach. The agent's directory is often in a home
// that others cannot enter.
func (a *Agent) newScratch(container string, account *supervisor.Account) scratch {
	parent := a.workDir()
	if account != nil && !isOpenToAll(parent) {
		parent = lastingTempDir()
	}
	return scratch(filepath.Join(cmp.Or(a.options.ScratchDir, parent), "heddle-"+container+"-"+rand.Text()[:8]))
}

// lastingTempDir avoids /tmp, which many systems empty when they start.
func lastingTempDir() string {
	const lasting = "/var/tmp"
	if info, err := os.Stat(lasting); err == nil && os.Getenv("TMPDIR") == "" && isGuarded(info) && isOpenToAll(lasting) {
		return lasting
	}
	return os.TempDir()
}

func (s scratch) create(owner *supervisor.Account, credential string) error {
	if err := os.Mkdir(string(s), 0o700); err != nil {
		return err
	}
	paths := []string{s.workdir()}
	err := os.Mkdir(s.workdir(), 0o700)
	if credential != "" {
		paths, err = append(paths, s.credentials()), cmp.Or(err, os.WriteFile(s.credentials(), []byte(credential), 0o600))
	}
	if owner == nil || err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Lchown(path, owner.UID, owner.GID); err != nil {
			return err
		}
	}
	return os.Chmod(string(s), 0o711)
}

// exists is false too if something else has taken the name, as it could in a shared temporary
// directory that has been emptied.
func (s scratch) exists() bool {
	info, err := os.Lstat(string(s))
	return s != "" && err == nil && info.IsDir() && isOwn(info)
}

// tidy removes the credential, and the rest unless the task has left files.
func (s scratch) tidy() {
	if s.exists() {
		_ = syscall.Unlink(s.credentials())
		_ = syscall.Rmdir(s.workdir())
		_ = syscall.Rmdir(string(s))
	}
}

func (s scratch) remove(owner *supervisor.Account) error {
	s.tidy()
	if !s.exists() {
		return nil
	}
	err := supervisor.Clear(s.workdir(), owner)
	s.tidy()
	if s.exists() {
		return cmp.Or(err, fmt.Errorf("%s is not empty", s))
	}
	return nil
}

func isOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// isGuarded reports whether no other account can replace what this one puts in a directory.
func isGuarded(info fs.FileInfo) bool {
	return isOwn(info) && (info.Mode()&0o022 == 0 || info.Mode()&fs.ModeSticky != 0)
}

// unguardedAbove returns a directory through which another account could replace this one, or "".
func unguardedAbove(dir string) string {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err == nil && !isGuarded(info) {
			return dir
		}
	}
	return ""
}

// isOpenToAll reports whether every account can reach what is in a directory.
func isOpenToAll(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}

// ownDirectory makes a directory with this mode, and refuses one that is another account's.
func ownDirectory(dir string, mode fs.FileMode) error {
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	link, linkErr := os.Lstat(dir)
	info, err := os.Stat(dir)
	err = cmp.Or(linkErr, err)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	case !isOwn(info) || !isOwn(link):
		return fmt.Errorf("%s belongs to another account, which could then tell this agent what to do: choose another --state-dir", dir)
	}
	return os.Chmod(dir, mode)
}

// prepareScratchDir refuses a place where users could not work, or could swap a task's directory
// for a link.
func prepareScratchDir(dir string, forOthers bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil || !forOthers {
		return err
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return err
	case !isGuarded(info):
		return fmt.Errorf("the scratch directory %s must be root's, and sticky if others may write to it", dir)
	case !isOpenToAll(dir):
		return fmt.Errorf("users cannot reach the scratch directory %s: it and those above it need the mode o+x", dir)
	}
	return nil
}
