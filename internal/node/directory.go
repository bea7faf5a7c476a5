package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

var (
	errDirectoryDown = errors.New("a directory service is down")
	// errDirectoryUnchecked is for a service that says "no such user" when it is offline too.
	errDirectoryUnchecked = errors.New("it cannot tell whether its directory service is online")
)

// database is one of those in nsswitch.conf.
type database string

const (
	passwdDatabase database = "passwd"
	groupDatabase  database = "group"
)

// directory is a source in nsswitch.conf that depends on a server, and so can be down.
type directory string

const (
	sssd    directory = "sss"
	winbind directory = "winbind"
)

var (
	// commentOrAction matches all that is no database and no source in nsswitch.conf.
	commentOrAction = regexp.MustCompile(`#.*|\[[^\]\n]*\]`)
	anySetting      = regexp.MustCompile(`(?m)^\s*[^#;\s]`)
	domainMember    = regexp.MustCompile(`(?im)^\s*(security\s*=\s*(ads|domain)|server role\s*=.*(member|controller|dc))`)
)

// directoriesOf returns the directory services that a machine uses for a database.
func directoriesOf(root fs.FS, db database) (directories []directory) {
	text, _ := fs.ReadFile(root, "etc/nsswitch.conf") // Without it there are only files.
	for line := range strings.Lines(commentOrAction.ReplaceAllString(string(text), " ")) {
		if name, sources, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == string(db) {
			for source := range strings.FieldsSeq(sources) {
				directories = append(directories, directory(source))
			}
		}
	}
	return slices.DeleteFunc(directories, func(d directory) bool { return !d.isInUse(root) })
}

// isInUse is false for local sources, and for those that distributions list before they are set up.
func (d directory) isInUse(root fs.FS) bool {
	has := func(setting *regexp.Regexp, patterns ...string) bool {
		for _, pattern := range patterns {
			files, _ := fs.Glob(root, pattern) // The patterns are well formed.
			for _, file := range files {
				if text, err := fs.ReadFile(root, file); err != nil || setting.Match(text) {
					return true
				}
			}
		}
		return false
	}
	switch d {
	case "files", "compat", "db", "cache", "systemd", "mymachines", "altfiles", "usrfiles", "extrausers":
		return false
	case sssd:
		return has(anySetting, "etc/sssd/sssd.conf", "etc/sssd/conf.d/*.conf")
	case winbind:
		return has(domainMember, "etc/samba/smb.conf")
	case "ldap":
		return has(anySetting, "etc/nslcd.conf", "etc/ldap.conf", "etc/*nss?ldap.conf")
	case "nis":
		return has(anySetting, "etc/yp.conf", "etc/defaultdomain")
	}
	return true
}

// checkAnswers finds out what getent's exit status hides. Root is in the local files, and the
// search for it is let through to them only if the service neither has it nor says "not found".
func (d directory) checkAnswers(ctx context.Context, db database) error {
	findRoot := func(sources string) (bool, error) {
		entry, err := getent(ctx, "-s", fmt.Sprintf("%s:%s", db, sources), string(db), "root")
		return entry != "", err
	}
	found, err := findRoot(string(d) + " [NOTFOUND=return] files")
	if err != nil || !found {
		return err
	}
	found, err = findRoot(string(d))
	if err != nil || found {
		return err
	}
	return fmt.Errorf("%w: %s, in /etc/nsswitch.conf, does not answer", errDirectoryDown, d)
}

// checkOnline is for the services that go on answering from a cache when their servers are gone.
func (d directory) checkOnline(ctx context.Context) error {
	switch d {
	case sssd:
		return checkSSSDOnline(ctx)
	case winbind:
		if _, err := runTool(ctx, "wbinfo", "--ping-dc"); err != nil {
			return fmt.Errorf("%w: winbind cannot reach a domain controller (%w)", errDirectoryDown, err)
		}
	}
	return nil
}

func checkSSSDOnline(ctx context.Context) error {
	unchecked := func(cause error) error {
		return fmt.Errorf("%w, for which 'sssctl domain-status' must work (%w)", errDirectoryUnchecked, cause)
	}
	domains, err := runTool(ctx, "sssctl", "domain-list")
	if err != nil {
		return unchecked(err)
	}
	for domain := range strings.FieldsSeq(domains) {
		status, err := runTool(ctx, "sssctl", "domain-status", domain, "--online")
		if err != nil {
			return unchecked(err)
		}
		if !strings.Contains(status, "Online status: Online") {
			return fmt.Errorf("%w: sssd's domain %s is offline", errDirectoryDown, domain)
		}
	}
	return nil
}
