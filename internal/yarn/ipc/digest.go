package ipc

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// DIGEST-MD5 (RFC 2831) is the only mechanism that Hadoop has for tokens. Both sides prove that they
// know the password without sending it.

// realm is also the server's name in the digest's URI.
const realm = "default"

var errWrongPassword = errors.New("the token is damaged, or is another cluster's")

// directive matches one NAME=VALUE. No value that Hadoop sends has an escape in it.
var directive = regexp.MustCompile(`([a-z-]+)=(?:"([^"]*)"|([^,]*))`)

// nonce makes one connection's digest worthless on any other.
type nonce string

func newNonce() nonce { return nonce(rand.Text()) }

func (n nonce) challenge() []byte {
	return fmt.Appendf(nil, `realm="%s",nonce="%s",qop="auth",charset=utf-8,algorithm=md5-sess`, realm, n)
}

// digest is a client's answer to the challenge, by directive.
type digest map[string]string

func parseDigest(text []byte) digest {
	d := digest{}
	for _, match := range directive.FindAllStringSubmatch(string(text), -1) {
		d[match[1]] = match[2] + match[3]
	}
	return d
}

func (d digest) identifier() ([]byte, error) {
	identifier, err := base64.StdEncoding.DecodeString(d["username"])
	if err != nil || len(identifier) == 0 {
		return nil, errWrongPassword
	}
	return identifier, nil
}

// verify checks the client's proof, and returns the server's.
func (d digest) verify(n nonce, password []byte) ([]byte, error) {
	if !hmac.Equal([]byte(d["response"]), []byte(d.proof(n, base64.StdEncoding.EncodeToString(password), "AUTHENTICATE"))) {
		return nil, errWrongPassword
	}
	return []byte("rspauth=" + d.proof(n, base64.StdEncoding.EncodeToString(password), "")), nil
}

func (d digest) proof(n nonce, password, method string) string {
	sum := func(parts ...string) []byte {
		hash := md5.Sum([]byte(strings.Join(parts, ":")))
		return hash[:]
	}
	session := sum(string(sum(d["username"], d["realm"], password)), string(n), d["cnonce"])
	request := sum(method, d["digest-uri"])
	return hex.EncodeToString(sum(hex.EncodeToString(session), string(n), d["nc"], d["cnonce"], "auth", hex.EncodeToString(request)))
}
