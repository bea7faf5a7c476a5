package e2e

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"syscall"
	"testing"
)

func TestTheServerPrintsASignInLinkOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	logged := newSite(t)
	logged.heddle("queues").succeed()
	if log := logged.server.signal(syscall.SIGTERM).succeed().stderr.String(); strings.Contains(log, "sign-in") {
		t.Errorf("the log holds a link:\n%s", log)
	}

	s := &site{t: t, home: t.TempDir()}
	_, terminal := s.onTerminal(`exec "$0" server --listen 127.0.0.1:0 --http 127.0.0.1:0 2>/dev/tty`)
	link := make(chan string, 1)
	go func() {
		for screen := bufio.NewScanner(terminal); screen.Scan(); {
			if strings.HasPrefix(screen.Text(), "http://") {
				link <- screen.Text()
			}
		}
	}()
	eventually(t, "a link", func() bool { return len(link) > 0 })
	jar, err := cookiejar.New(nil)
	must(t, err)
	page, err := (&http.Client{Jar: jar}).Get(<-link)
	must(t, err)
	defer page.Body.Close()
	if page.StatusCode != http.StatusOK || page.Request.URL.Path != "/" {
		t.Errorf("the link leads to %s, with %s", page.Request.URL.Path, page.Status)
	}
}
