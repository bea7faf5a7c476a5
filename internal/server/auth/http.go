package auth

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
)

// LocalOnly refuses requests that are addressed to anything but this machine. A site that points
// its own name at 127.0.0.1 could otherwise have a browser read a loopback port for it. The
// audit log may be nil.
func LocalOnly(next http.Handler, audit *auditlog.Log) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
		if host == "localhost" || net.ParseIP(host).IsLoopback() {
			next.ServeHTTP(w, r)
			return
		}
		err := fmt.Errorf("this port answers only to localhost and loopback addresses, not to %.100q", r.Host)
		if audit != nil {
			audit.RecordRepetitive(refusalOf(r, nil, auditlog.Denied, err))
		}
		http.Error(w, err.Error(), http.StatusForbidden)
	})
}

// refusalOf leaves out the query, where someone may have put a token.
func refusalOf(r *http.Request, c *Credential, outcome auditlog.Outcome, err error) auditlog.Entry {
	return auditlog.Entry{Action: r.Method + " " + r.URL.Path, Outcome: outcome, Peer: r.RemoteAddr, Caller: c.Audited(), Error: err.Error()}
}

// Audited returns the caller as the audit log names them. A nil credential is nobody.
func (c *Credential) Audited() auditlog.Caller {
	if c == nil {
		return auditlog.Caller{}
	}
	return auditlog.Caller{Kind: string(c.Kind), Name: c.Name, ClusterAdmin: c.ClusterAdmin, Credential: string(c.ID)}
}
