package server_test

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/server/auth"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const appsData = "_dashboard/data/apps"

// browser keeps cookies and follows redirects.
type browser struct {
	c *secureCluster
	*http.Client
	// key is what the page would keep of its session.
	key *string
}

func (c *secureCluster) newBrowser() browser {
	trust := c.adminFile().TLS()
	jar, err := cookiejar.New(nil)
	ok(c.t, err)
	key := new(string)
	keepKey := func(next *http.Request, _ []*http.Request) error {
		*key = cmp.Or(next.URL.Query().Get("key"), *key)
		return nil
	}
	return browser{c, &http.Client{Jar: jar, CheckRedirect: keepKey, Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: trust,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.webPort.DialContext(ctx) },
	}}, key}
}

// sees opens an address relative to the dashboard, and returns the body.
func (b browser) sees(path string, status int, text string) string {
	b.c.t.Helper()
	request, err := http.NewRequest(http.MethodGet, b.c.DashboardURL()+path, nil)
	ok(b.c.t, err)
	request.Header.Set(auth.KeyHeader, *b.key)
	response, err := b.Do(request)
	ok(b.c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ok(b.c.t, err)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		b.c.t.Errorf("%.40s: got %d, want %d and %q in:\n%s", path, response.StatusCode, status, text, body)
	}
	return string(body)
}

func (c *secureCluster) linkFor(file *credfile.File) string {
	c.t.Helper()
	reply, err := c.creds.CreateSignInLink(c.bearing(file), &pb.CreateSignInLinkRequest{})
	ok(c.t, err)
	equal(c.t, "the dashboard's address", c.DashboardURL(), reply.GetDashboardUrl())
	return reply.GetSignInPath()
}

func (c *secureCluster) signedIn(file *credfile.File) browser {
	c.t.Helper()
	b := c.newBrowser()
	b.sees(c.linkFor(file), 200, `id="dashboard"`)
	return b
}

func TestPagesNeedACredential(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "192.0.2.7"} {
		synctest.Test(t, func(t *testing.T) {
			c := startSecure(t, t.TempDir(), address)
			ann, work := c.issue(forUser("ann", "eng")), job("dev", 1)
			work.Name = "merger-plan"
			ok(t, errorOf(c.apps.SubmitApp(c.bearing(ann), &pb.SubmitAppRequest{Job: work})))

			stranger := c.newBrowser()
			stranger.sees("", 401, "heddle dashboard")
			stranger.sees(appsData, 401, "needs a credential")
			stranger.sees("_dashboard/static/../data/apps", 401, "needs a credential")
			stranger.sees("_dashboard/static/base.css", 200, "")

			link, b := c.linkFor(ann), c.newBrowser()
			b.sees(link, 200, `id="dashboard"`)
			b.sees(appsData, 200, "merger-plan")
			b.sees(link, 200, `id="dashboard"`)
			stranger.sees(link, 401, "has been used")
			stranger.sees(link[:len(link)-5], 401, "cut short")
			late := c.linkFor(ann)
			pass(auth.LinkTTL)
			stranger.sees(late, 401, "has expired")

			own, err := c.SignInLink()
			ok(t, err)
			stranger.sees(strings.TrimPrefix(own, c.DashboardURL()), 200, `id="dashboard"`)
		})
	}
}

func TestASessionEndsWithItsCredential(t *testing.T) {
	secureInVirtualTime(t, func(_ *testing.T, c *secureCluster) {
		ann, bob := c.issue(forUser("ann")), c.issue(forUser("bob"))
		anns, bobs, unused := c.signedIn(ann), c.signedIn(bob), c.linkFor(ann)
		brief := c.signedIn(c.issue(lasting(time.Minute, forReader("wall"))))
		c.revoke(ann)
		anns.sees(appsData, 401, "was revoked")
		anns.sees("", 401, "was revoked")
		c.newBrowser().sees(unused, 401, "was revoked")
		bobs.sees(appsData, 200, "")
		c.revokeAllOf(holder(auth.User, "bob"))
		bobs.sees(appsData, 401, "was revoked")
		brief.sees(appsData, 200, "")
		pass(time.Minute)
		brief.sees(appsData, 401, "expired")
	})
}

func TestALinkOrACookieIsNoCredential(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		site, err := url.Parse(c.DashboardURL())
		ok(t, err)
		cookie := c.signedIn(c.adminFile()).Jar.Cookies(site)[0].Value
		path, code, _ := strings.Cut(c.linkFor(c.adminFile()), "=")
		for _, token := range []string{cookie, code} {
			refused(t, errorOf(c.whoIs(c.bearing(&credfile.File{Token: token}))), codes.Unauthenticated, "damaged")
		}
		c.newBrowser().sees(path+"="+cookie, 401, "cut short")
	})
}

func TestSigningInWithAToken(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		for token, want := range map[string]int{c.issue(forReader("wall")).Token + "\n": 200, c.issue(forNode("n1")).Token: 401, "": 401} {
			b := c.newBrowser()
			response, err := b.PostForm(c.DashboardURL(), url.Values{"token": {token}})
			ok(t, err)
			ok(t, response.Body.Close())
			equal(t, "the form's answer", want, response.StatusCode)
			b.sees(appsData, want, "")
		}
	})
}

func TestACookieOpensNothingWithoutItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startSecure(t, t.TempDir(), "192.0.2.7")
		anns, bobs := c.signedIn(c.issue(forUser("ann"))), c.signedIn(c.issue(forUser("bob")))
		anns.sees(appsData, 200, "")
		anns.sees("metrics", 401, "needs a credential")
		for _, key := range []string{"", *bobs.key} {
			*anns.key = key
			anns.sees(appsData, 401, "needs a credential")
		}
	})
}
