package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// LinkTTL is how long a sign-in link works.
	LinkTTL = 5 * time.Minute
	// SessionTTL is how long a browser stays signed in, if its credential lasts.
	SessionTTL = 7 * day

	// SignInPath is where a sign-in link leads, relative to the dashboard.
	SignInPath    = "sign-in"
	linkParameter = "code"

	// KeyHeader is where the page sends its session's key, which it gets once, in keyParameter.
	KeyHeader    = "Heddle-Session-Key"
	keyParameter = "key"
)

var (
	errLinkInvalid  = errors.New("this sign-in link is cut short, or is another cluster's")
	errLinkExpired  = errors.New("this sign-in link has expired")
	errLinkUsed     = errors.New("this sign-in link has been used, and each works once")
	errSessionEnded = errors.New("your session has ended")
)

// purpose is what a pass is for. Each has its own key, so no pass can stand for a credential's
// token, or for a pass of the other kind.
type purpose string

const (
	forLink    purpose = "sign-in link"
	forSession purpose = "dashboard session"
	forKey     purpose = "dashboard session key"
)

// pass is the content of a link or a cookie. It repeats its credential's claims, and so expires
// and is revoked with it, and needs no record.
type pass struct {
	claims
	Until *jwt.NumericDate `json:"until"`
	Nonce string           `json:"nonce"`
}

func (k *keys) keyFor(p purpose) []byte {
	mac := hmac.New(sha256.New, k.tokenKey)
	mac.Write([]byte(p))
	return mac.Sum(nil)
}

func (k *keys) keyOfSession(cookie string) string {
	mac := hmac.New(sha256.New, k.keyFor(forKey))
	mac.Write([]byte(cookie))
	return hex.EncodeToString(mac.Sum(nil))
}

func (k *keys) signPass(p purpose, c *Credential, ttl time.Duration) (token string, expires time.Time) {
	expires = time.Now().Add(ttl).Truncate(time.Second)
	if c.Expires.Before(expires) {
		expires = c.Expires
	}
	said := pass{claims: k.claimsOf(c), Until: jwt.NewNumericDate(expires), Nonce: randomHex(8)}
	said.Groups = nil // A cookie is small, and the credential's record has them.
	return signClaims(&said, k.keyFor(p)), expires
}

// openPass returns nil unless this cluster signed the token for this purpose.
func (k *keys) openPass(p purpose, token string) *pass {
	var said pass
	if len(token) > maxTokenBytes || readClaims(token, &said, k.keyFor(p)) != nil {
		return nil
	}
	return &said
}

// SignInLink returns a link, relative to the dashboard, that starts a session for a credential.
func (a *Authority) SignInLink(c *Credential) (link string, expires time.Time) {
	code, expires := a.keys.signPass(forLink, c, LinkTTL)
	return SignInPath + "?" + linkParameter + "=" + code, expires
}

// redeemLink takes a link only once, since it stays in terminals and in browsers' histories.
func (a *Authority) redeemLink(code string) (*Credential, error) {
	link := a.keys.openPass(forLink, code)
	if link == nil {
		return nil, errLinkInvalid
	}
	c, now := link.credential(), time.Now()
	if err := a.Check(c); err != nil {
		return c, err
	}
	if !now.Before(link.Until.Time) {
		return c, errLinkExpired
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.usedLinks, func(_ string, expires time.Time) bool { return now.After(expires) })
	if _, used := a.usedLinks[link.Nonce]; used {
		return c, errLinkUsed
	}
	a.usedLinks[link.Nonce] = link.Until.Time
	return c, nil
}

func (a *Authority) verifySession(cookie string) (*Credential, error) {
	session := a.keys.openPass(forSession, cookie)
	if session == nil {
		return nil, errSessionEnded
	}
	c := session.credential()
	if err := a.Check(c); err != nil || time.Now().Before(session.Until.Time) {
		return c, err
	}
	return c, errSessionEnded
}

// Restore returns the whole credential that a session stands for, and a token for it. The token must
// stay within the server.
func (a *Authority) Restore(session *Credential) (_ *Credential, token string) {
	c := *session
	a.mu.RLock()
	defer a.mu.RUnlock()
	if record, known := a.cache.records[c.ID]; known {
		c.Groups = record.Groups
	}
	return &c, a.keys.sign(&c)
}
