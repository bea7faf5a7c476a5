package auth

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func wireKinds() map[Kind]heddlev1.CredentialKind {
	return map[Kind]heddlev1.CredentialKind{
		User:     heddlev1.CredentialKind_CREDENTIAL_KIND_USER,
		Node:     heddlev1.CredentialKind_CREDENTIAL_KIND_NODE,
		ReadOnly: heddlev1.CredentialKind_CREDENTIAL_KIND_READ_ONLY,
		App:      heddlev1.CredentialKind_CREDENTIAL_KIND_APP,
	}
}

// Message returns the holder as the API has it.
func (h Holder) Message() *heddlev1.CredentialHolder {
	return &heddlev1.CredentialHolder{Kind: wireKinds()[h.Kind], Name: h.Name, Prefix: h.Prefix}
}

// ReadHolder is the inverse of Holder.Message. A kind that it does not know is left empty.
func ReadHolder(m *heddlev1.CredentialHolder) Holder {
	holder := Holder{Name: m.GetName(), Prefix: m.GetPrefix()}
	for kind, value := range wireKinds() {
		if value == m.GetKind() {
			holder.Kind = kind
		}
	}
	return holder
}

// Message returns the record as the API has it.
func (r *Record) Message() *heddlev1.Credential {
	m := &heddlev1.Credential{
		Id:           string(r.ID),
		Holder:       r.Holder.Message(),
		Groups:       wire.Strings[string](r.Groups),
		ClusterAdmin: r.ClusterAdmin,
		IssueTime:    timestamppb.New(r.Issued),
		ExpireTime:   timestamppb.New(r.Expires),
		Issuer:       string(r.Issuer),
	}
	if !r.Revoked.IsZero() {
		m.RevokeTime = timestamppb.New(r.Revoked)
	}
	return m
}

// ReadRecord is the inverse of Record.Message.
func ReadRecord(m *heddlev1.Credential) Record {
	r := Record{Issuer: config.User(m.GetIssuer()), Credential: Credential{
		Identity: Identity{Holder: ReadHolder(m.GetHolder()), Groups: wire.Strings[config.Group](m.GetGroups()), ClusterAdmin: m.GetClusterAdmin()},
		ID:       ID(m.GetId()),
		Issued:   m.GetIssueTime().AsTime(),
		Expires:  m.GetExpireTime().AsTime(),
	}}
	if m.GetRevokeTime() != nil {
		r.Revoked = m.GetRevokeTime().AsTime()
	}
	return r
}
