package node

import (
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/heddle-sched/heddle/config"
)

// Stand-ins for getent. With a service that is down, only the search that goes on to the files finds root.
const (
	directoryUp = `case "$*" in
		"passwd -- ann" | "passwd -- ann@corp.example" | "passwd -- 5001") echo 'ann:*:5001:5001::/home/ann:/bin/sh';;
		"passwd -- bob") echo 'bob@corp.example:*:5002:5002::/home/bob:/bin/sh';;
		*) exit 2;;
	esac`
	directoryDown = `case "$*" in *"] files "*) echo root:x:0:0::/root:/bin/sh;; *) exit 2;; esac`
)

func TestAccountsFromADirectory(t *testing.T) {
	if _, err := user.Lookup("nobody"); err != nil {
		t.Skip("this needs the account nobody")
	}
	sssctl := func(status string) string {
		return `if [ "$1" = domain-list ]; then echo corp.example; else echo "Online status: ` + status + `"; fi`
	}
	const (
		ldap     = "files [NOTFOUND=continue] ldap # sss"
		fallback = "nobody"
	)
	for _, c := range []struct {
		sources, getent, sssctl, fallback string
		owner                             config.User
		want                              string
	}{
		{ldap, directoryUp, "", fallback, "ann", "as ann in [7 7000]"},
		{ldap, directoryUp, "", fallback, "ann@corp.example", "as ann in"},
		{ldap, directoryUp, "", fallback, "bob", "as bob@corp.example in"},
		{ldap, directoryUp, "", fallback, "5001", "as nobody in"},
		{ldap, directoryUp, "", fallback, "cy", "as nobody in"},
		{ldap, directoryUp, "", "", "cy", "refused: user \"cy\" has no account"},
		{ldap, directoryUp, "", "", "nobody", "as nobody in [7 7000]"},
		{ldap, directoryDown, "", fallback, "ann", "rejected: look up user \"ann\": a directory service is down: ldap"},
		{ldap, directoryDown, "", "", "ann", "rejected: look up user \"ann\": a directory service is down"},
		{ldap, directoryDown, "", "", "nobody", "rejected: look up user \"nobody\": a directory service is down"},
		{"files systemd nis winbind", directoryDown, "", fallback, "cy", "as nobody in"},
		{"sss files", directoryUp, sssctl("Online"), fallback, "cy", "as nobody in"},
		{"sss files", directoryUp, sssctl("Offline"), fallback, "cy", "rejected: look up user \"cy\": a directory service is down: sssd's domain corp.example"},
		{"sss files", directoryUp, sssctl("Offline"), fallback, "ann", "as ann in"},
		{"sss files", directoryUp, "", fallback, "cy", "rejected: look up user \"cy\": it cannot tell"},
		{"sss files", directoryUp, "", "", "cy", "refused: the node finds no account"},
	} {
		standIns(t, map[string]string{"getent": c.getent, "sssctl": c.sssctl, "id": "echo 7 7000"})
		a := accounts{options: &Options{UnknownUsersAs: c.fallback}, self: login{name: "root"}, names: nameService{root: fstest.MapFS{
			"etc/nsswitch.conf":  {Data: fmt.Appendf(nil, "passwd: %s\ngroup:\t%[1]s\nhosts: files dns\n", c.sources)},
			"etc/nslcd.conf":     {Data: []byte("uri ldap://ldap.example\n")},
			"etc/sssd/sssd.conf": {Data: []byte("[sssd]\n")},
			"etc/yp.conf":        {Data: []byte("# ypserver HOST\n")},
			"etc/samba/smb.conf": {Data: []byte("[global]\n  server role = standalone server\n")},
		}}}
		as, err := a.lookUpOwner(t.Context(), c.owner)
		got := fmt.Sprint("as ", as.name, " in ", as.Groups)
		if _, isRefused := errors.AsType[refusal](err); isRefused {
			got = "refused: " + err.Error()
		} else if err != nil {
			got = "rejected: " + err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s, with %q and the fallback %q: %s, want %s", c.owner, c.sources, c.fallback, got, c.want)
		}
	}
}

// A source with no module is unavailable to the C library, as one whose server is down is.
func TestTheRealGetentTellsThatAServiceIsDown(t *testing.T) {
	if version, _ := exec.Command("getent", "--version").Output(); runtime.GOOS != "linux" || !strings.Contains(string(version), "Free Software") {
		t.Skip("this needs the GNU C library's getent")
	}
	for _, db := range []database{passwdDatabase, groupDatabase} {
		must(t, directory("files").checkAnswers(t.Context(), db))
		if err := directory("absent").checkAnswers(t.Context(), db); !errors.Is(err, errDirectoryDown) {
			t.Errorf("%s: got %v", db, err)
		}
	}
}
