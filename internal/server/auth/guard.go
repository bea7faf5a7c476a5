package auth

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
)

// tokenField is the sign-in form's.
const tokenField = "token"

var errNoReader = errors.New("may not read pages or metrics: that takes a user's or a read-only credential")

// Guard lets users and readers into the HTTP port. A program sends its token as a bearer's, or as
// the password of any name. A browser signs in, and gets a cookie and its key.
type Guard struct {
	Authority *Authority
	Audit     *auditlog.Log
	// SignInPage answers a browser that is not let in. The problem is nil if it offered nothing.
	SignInPage func(w http.ResponseWriter, problem error)
}

// Page guards the dashboard's page, to which the sign-in form is also posted.
func (g Guard) Page(next http.Handler) http.Handler {
	page := g.require(next, g.showSignIn)
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			r.Body = http.MaxBytesReader(w, r.Body, 2*maxTokenBytes)
			c, err := g.verifyReader(strings.TrimSpace(r.PostFormValue(tokenField)))
			g.signIn(w, r, c, err)
		case r.URL.Path == "/"+SignInPath && !r.URL.Query().Has(linkParameter): // The page has lost its key.
			g.SignInPage(w, nil)
		case r.URL.Path == "/"+SignInPath:
			g.followLink(w, r)
		default:
			page.ServeHTTP(w, r)
		}
	}))
}

// Data guards what the page asks for. It does not have the browser ask for a password.
//
// A browser sends its cookie to every port of the host, where another user may have a server. So here a
// cookie counts only with its key, which the page keeps in storage that no other port can read.
func (g Guard) Data(next http.Handler) http.Handler {
	guarded := g.require(next, func(w http.ResponseWriter, err error) { http.Error(w, err.Error(), http.StatusUnauthorized) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, missing := r.Cookie(g.cookieName())
		if missing == nil && !hmac.Equal([]byte(r.Header.Get(KeyHeader)), []byte(g.Authority.keys.keyOfSession(cookie.Value))) {
			r = WithoutCookies(r)
		}
		guarded.ServeHTTP(w, r)
	})
}

// WithoutCookies returns a copy of a request that no session stands behind.
func WithoutCookies(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Del("Cookie")
	return r
}

// Metrics guards what programs ask for, some of which send a password only when asked.
func (g Guard) Metrics(next http.Handler) http.Handler {
	return g.require(next, func(w http.ResponseWriter, err error) {
		w.Header().Add("WWW-Authenticate", `Basic realm="Heddle: give a token as the password", charset="UTF-8"`)
		http.Error(w, err.Error(), http.StatusUnauthorized)
	})
}

// CheckToken refuses a token that is no credential's, and notes that in the audit log.
func (g Guard) CheckToken(r *http.Request, token string) error {
	c, err := g.Authority.Verify(token)
	if err != nil {
		g.Audit.RecordRepetitive(refusalOf(r, c, auditlog.Unauthenticated, err))
	}
	return err
}

// require cancels a request that is still open when its credential ends.
func (g Guard) require(next http.Handler, refuse func(http.ResponseWriter, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := g.identify(r)
		if err != nil {
			g.noteRefusal(w, r, c, err)
			refuse(w, err)
			return
		}
		ctx, release := g.Authority.Lease(r.Context(), c)
		defer release()
		ctx = context.WithValue(ctx, credentialKey{}, c)
		next.ServeHTTP(w, r.WithContext(allowance.For(ctx, c.Payer())))
	})
}

type credentialKey struct{}

// CredentialOf returns the credential with which a Guard let a request in, or nil.
func CredentialOf(ctx context.Context) *Credential {
	c, _ := ctx.Value(credentialKey{}).(*Credential)
	return c
}

// identify prefers the cookie, since a proxy's own password may come with it.
func (g Guard) identify(r *http.Request) (*Credential, error) {
	token := BearerToken(r.Header.Get("Authorization"))
	if _, password, ok := r.BasicAuth(); ok {
		token = strings.TrimSpace(password)
	}
	if cookie, missing := r.Cookie(g.cookieName()); missing == nil {
		if c, err := g.Authority.verifySession(cookie.Value); err == nil || token == "" {
			return c, err
		}
	}
	return g.verifyReader(token)
}

func (g Guard) verifyReader(token string) (*Credential, error) {
	c, err := g.Authority.Verify(token)
	if err == nil && c.Kind != User && c.Kind != ReadOnly {
		err = fmt.Errorf("%s %w", c.Identity, errNoReader)
	}
	return c, err
}

func (g Guard) followLink(w http.ResponseWriter, r *http.Request) {
	c, err := g.Authority.redeemLink(r.URL.Query().Get(linkParameter))
	if _, signedOut := g.identify(r); err != nil && signedOut == nil {
		goToDashboard(w, "") // The link has been clicked again.
		return
	}
	g.signIn(w, r, c, err)
}

// signIn starts a session for a credential, unless it was refused.
func (g Guard) signIn(w http.ResponseWriter, r *http.Request, c *Credential, refusal error) {
	if refusal != nil {
		g.noteRefusal(w, r, c, refusal)
		g.showSignIn(w, refusal)
		return
	}
	session, expires := g.Authority.keys.signPass(forSession, c, SessionTTL)
	// With no path, it is for wherever a proxy has put the dashboard.
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(), Value: session, MaxAge: int(time.Until(expires)/time.Second) + 1,
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	})
	goToDashboard(w, "?"+keyParameter+"="+g.Authority.keys.keyOfSession(session))
}

// cookieName tells clusters apart, since all the ports of a host share their cookies.
func (g Guard) cookieName() string { return "heddle-" + g.Authority.keys.cluster }

// goToDashboard keeps the address relative, which http.Redirect would not.
func goToDashboard(w http.ResponseWriter, query string) {
	w.Header().Set("Location", "./"+query)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusSeeOther)
}

func (g Guard) showSignIn(w http.ResponseWriter, problem error) {
	if errors.Is(problem, ErrMissing) {
		problem = nil
	}
	g.SignInPage(w, problem)
}

func (g Guard) noteRefusal(w http.ResponseWriter, r *http.Request, c *Credential, err error) {
	outcome := auditlog.Unauthenticated
	if errors.Is(err, errNoReader) {
		outcome = auditlog.Denied
	}
	g.Audit.RecordRepetitive(refusalOf(r, c, outcome, err))
	w.Header().Add("WWW-Authenticate", `Bearer realm="Heddle"`)
}
