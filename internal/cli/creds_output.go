package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// claimsForm is the JSON form of what a token says. Times are in seconds since 1970.
type claimsForm struct {
	ID           auth.ID        `json:"id"`
	Kind         auth.Kind      `json:"kind"`
	Name         string         `json:"name"`
	Prefix       bool           `json:"prefix"`
	Groups       []config.Group `json:"groups"`
	ClusterAdmin bool           `json:"clusterAdmin"`
	App          string         `json:"app,omitempty"`
	IssuedAt     int64          `json:"issuedAt"`
	ExpiresAt    int64          `json:"expiresAt"`
}

// credentialForm adds what only the server knows.
type credentialForm struct {
	claimsForm
	State     credentialState `json:"state"`
	Issuer    config.User     `json:"issuer"`
	RevokedAt int64           `json:"revokedAt,omitempty"`
}

type credentialState string

const (
	credentialValid   credentialState = "valid"
	credentialExpired credentialState = "expired"
	credentialRevoked credentialState = "revoked"
)

func stateOfCredential(r *auth.Record) credentialState {
	switch {
	case !r.Revoked.IsZero():
		return credentialRevoked
	case !r.Valid(time.Now()):
		return credentialExpired
	}
	return credentialValid
}

func newClaimsForm(c *auth.Credential) claimsForm {
	return claimsForm{
		ID: c.ID, Kind: c.Kind, Name: c.Name, Prefix: c.Prefix, Groups: report.List(c.Groups), ClusterAdmin: c.ClusterAdmin,
		App: wire.AppID(c.App), IssuedAt: c.Issued.Unix(), ExpiresAt: c.Expires.Unix(),
	}
}

func newCredentialForm(r *auth.Record) credentialForm {
	return credentialForm{newClaimsForm(&r.Credential), stateOfCredential(r), r.Issuer, max(r.Revoked.Unix(), 0)}
}

func credentialForms(records []auth.Record) []credentialForm {
	forms := make([]credentialForm, len(records))
	for i := range records {
		forms[i] = newCredentialForm(&records[i])
	}
	return forms
}

// readRecords puts users first, and each holder's credentials together, oldest first.
func readRecords(messages []*heddlev1.Credential) []auth.Record {
	records := make([]auth.Record, len(messages))
	for i, message := range messages {
		records[i] = auth.ReadRecord(message)
	}
	slices.SortFunc(records, func(a, b auth.Record) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name), a.Issued.Compare(b.Issued))
	})
	return records
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func groupList(groups []config.Group) string { return strings.Join(wire.Strings[string](groups), ",") }

func drawCredentials(page *report.Page, records []auth.Record) {
	if len(records) == 0 {
		page.Linef("No credentials.")
		return
	}
	table := report.Table{Columns: []report.Column{
		{Title: "ID"}, {Title: "KIND"}, {Title: "NAME", Shrink: 12}, {Title: "GROUPS", Optional: true, Shrink: 8},
		{Title: "STATE"}, {Title: "EXPIRES"}, {Title: "ISSUED BY", Shrink: 9},
	}}
	plain := report.Plain.Text
	for _, r := range records {
		kind, style := string(r.Kind), report.Faint
		switch {
		case r.ClusterAdmin:
			kind = "cluster admin"
		case r.Prefix:
			kind = "node prefix"
		}
		state := stateOfCredential(&r)
		if state == credentialValid {
			style = report.Good
		}
		table.Row(plain(string(r.ID)), plain(kind), plain(r.Name), plain(groupList(r.Groups)),
			style.Text(string(state)), plain(localTime(r.Expires)), plain(cmp.Or(string(r.Issuer), "(server)")))
	}
	page.Table(&table)
}

func drawCredential(page *report.Page, c *auth.Credential, servers []string) {
	expiry := "Expires"
	if time.Now().After(c.Expires) {
		expiry = "Expired"
	}
	table := report.Table{Columns: make([]report.Column, 2)}
	for _, row := range [][2]string{
		{"ID", string(c.ID)}, {"For", c.Identity.String()}, {"Groups", groupList(c.Groups)},
		{"Issued", localTime(c.Issued)}, {expiry, localTime(c.Expires)}, {"Servers", strings.Join(servers, ",")},
	} {
		if row[1] != "" {
			table.Row(report.Faint.Text(row[0]), report.Plain.Text(row[1]))
		}
	}
	page.Table(&table)
}
