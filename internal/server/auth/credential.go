// Package auth issues, verifies and revokes a cluster's credentials, and makes its servers'
// certificates. What a credential may do is decided by those who serve it.
//
// A credential is a signed token. The keys and the revocations are in the store, so that every
// server of a cluster gives the same answer.
package auth

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	day = 24 * time.Hour
	// MaxTTL is as long as a credential can last.
	MaxTTL = 3650 * day

	maxGroups = 1024
)

// Kind says what a credential is good for.
type Kind string

// The kinds of credential.
const (
	User     Kind = "user"
	Node     Kind = "node"
	ReadOnly Kind = "read-only"
	App      Kind = "app"
)

// DefaultTTL is longer for machines than for people.
func (k Kind) DefaultTTL() time.Duration {
	if k == User {
		return 90 * day
	}
	return 365 * day
}

// ID names a credential.
type ID string

// Holder is whom a credential speaks for.
type Holder struct {
	Kind Kind
	// Name is that of the user, node or reader, or of an app's owner.
	Name string
	// Prefix makes a node's Name stand for every name that starts with it.
	Prefix bool
}

func (h Holder) String() string {
	if h.Prefix {
		return fmt.Sprintf("node prefix %q", h.Name)
	}
	return fmt.Sprintf("%s %q", h.Kind, h.Name)
}

// Payer returns who is charged for the holder's reads. A master's count as its owner's, or a user
// could have as many allowances as apps.
func (h Holder) Payer() allowance.Caller {
	if h.Kind == App {
		h.Kind = User
	}
	return allowance.Caller(h.String())
}

// SpeaksFor reports whether the holder is, or covers, a node.
func (h Holder) SpeaksFor(node model.NodeID) bool {
	return h.Kind == Node && (h.Name == string(node) || h.Prefix && strings.HasPrefix(string(node), h.Name))
}

// check refuses a holder that an admin cannot name.
func (h Holder) check() error {
	switch {
	case h.Kind != User && h.Kind != Node && h.Kind != ReadOnly:
		return wire.Invalid("holder.kind", "must be user, node or read-only")
	case h.Prefix && h.Kind != Node:
		return wire.Invalid("holder.prefix", "is only for nodes")
	case h.Name != strings.TrimSpace(h.Name):
		return wire.Invalid("holder.name", "%.300q starts or ends with a space", h.Name)
	case h.Kind == Node && strings.Contains(h.Name, "*"):
		return wire.Invalid("holder.name", "%.300q is not a pattern: for many nodes, give the prefix that their names share", h.Name)
	}
	return CheckName("holder.name", h.Name)
}

// Identity is all that a credential says of a caller.
type Identity struct {
	Holder
	// Groups and ClusterAdmin are a user's.
	Groups       []config.Group
	ClusterAdmin bool
	// App is a master's.
	App model.AppID
}

func (i Identity) String() string {
	switch {
	case i.Kind == App:
		return "the master of " + i.App.String()
	case i.ClusterAdmin:
		return fmt.Sprintf("cluster admin %q", i.Name)
	}
	return i.Holder.String()
}

// Caller returns the identity as access lists see it. A node or a reader is no user, even if one
// has its name.
func (i Identity) Caller() model.Caller {
	if i.Kind != User && i.Kind != App {
		return model.Caller{}
	}
	return model.Caller{User: config.User(i.Name), Groups: i.Groups, ClusterAdmin: i.ClusterAdmin}
}

func (i Identity) check() error {
	if err := i.Holder.check(); err != nil {
		return err
	}
	if i.Kind != User && (i.ClusterAdmin || len(i.Groups) > 0) {
		return wire.Invalid("holder.kind", "only a user has groups, or is a cluster admin")
	}
	return CheckGroups("groups", i.Groups)
}

// Credential is an identity that a cluster vouches for until a time.
type Credential struct {
	Identity
	ID              ID
	Issued, Expires time.Time
}

func (c *Credential) String() string { return fmt.Sprintf("credential %s of %s", c.ID, c.Identity) }

// CheckName keeps out, above all, bytes that are not text: a user's name goes into replies and
// metrics, and one such name would make every list and scrape fail.
func CheckName(field, name string) error {
	switch {
	case name == "" || len(name) > model.MaxTextLength:
		return wire.Invalid(field, "a name must have 1 to %d bytes", model.MaxTextLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return wire.Invalid(field, "%q is not plain UTF-8 text", name)
	}
	return nil
}

// CheckGroups is CheckName for a user's groups.
func CheckGroups(field string, groups []config.Group) error {
	if len(groups) > maxGroups {
		return wire.Invalid(field, "there are %d, and the limit is %d", len(groups), maxGroups)
	}
	for _, group := range groups {
		if err := CheckName(field, string(group)); err != nil {
			return err
		}
	}
	return nil
}
