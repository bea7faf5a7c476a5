package api

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The forms of dial.UserKey and dial.GroupsKey that are easy to type. Groups may share a value,
// with commas between them.
const (
	plainUserKey   = "heddle-user"
	plainGroupsKey = "heddle-groups"
)

const anonymous = "anon"

type callerKey struct{}

// identify returns the caller. With an error, it may still say whose credential was refused.
func (o *Options) identify(ctx context.Context) (*auth.Credential, error) {
	if o.Authority == nil {
		return claimedCaller(ctx, o.AdminUsers)
	}
	headers := slices.Compact(metadata.ValueFromIncomingContext(ctx, dial.TokenKey))
	if len(headers) > 1 {
		return nil, status.Error(codes.Unauthenticated, "the call carries more than one credential")
	}
	who, err := o.Authority.Verify(auth.BearerToken(strings.Join(headers, "")))
	if err != nil {
		return who, status.Error(codes.Unauthenticated, err.Error())
	}
	return who, nil
}

// claimedCaller believes the metadata, as only an insecure server does.
func claimedCaller(ctx context.Context, admins []config.User) (*auth.Credential, error) {
	users := slices.Concat(metadata.ValueFromIncomingContext(ctx, dial.UserKey), metadata.ValueFromIncomingContext(ctx, plainUserKey))
	users = slices.Compact(users)
	if len(users) > 1 {
		return nil, wire.Invalid(plainUserKey, "names more than one user")
	}
	user := anonymous
	if len(users) == 1 && users[0] != "" {
		user = users[0]
	}
	groups := metadata.ValueFromIncomingContext(ctx, dial.GroupsKey)
	for _, list := range metadata.ValueFromIncomingContext(ctx, plainGroupsKey) {
		for group := range strings.SplitSeq(list, ",") {
			group = strings.TrimSpace(group)
			if group != "" {
				groups = append(groups, group)
			}
		}
	}
	caller, err := newCaller(plainUserKey, user, plainGroupsKey, groups)
	if err != nil {
		return nil, err
	}
	return &auth.Credential{Identity: auth.Identity{
		Holder:       auth.Holder{Kind: auth.User, Name: user},
		Groups:       caller.Groups,
		ClusterAdmin: slices.Contains(admins, caller.User),
	}}, nil
}

func identityOf(ctx context.Context) auth.Identity {
	return ctx.Value(callerKey{}).(*auth.Credential).Identity // The gate puts it in every context.
}

func callerOf(ctx context.Context) model.Caller { return identityOf(ctx).Caller() }

// ownerOf returns whose app a submission is: the caller's, unless a cluster admin names another.
func ownerOf(ctx context.Context, onBehalfOf *heddlev1.Principal) (model.Caller, error) {
	caller := callerOf(ctx)
	switch {
	case onBehalfOf == nil:
		return caller, nil
	case !caller.ClusterAdmin:
		return caller, &model.Refusal{Code: model.Denied, Field: "on_behalf_of",
			Message: "only a cluster admin may submit as someone else, and " + identityOf(ctx).String() + " is not one"}
	}
	return newCaller("on_behalf_of.user", onBehalfOf.GetUser(), "on_behalf_of.groups", onBehalfOf.GetGroups())
}

func newCaller(userField, user, groupsField string, groups []string) (model.Caller, error) {
	caller := model.Caller{User: config.User(user), Groups: wire.Strings[config.Group](groups)}
	if err := auth.CheckName(userField, user); err != nil {
		return caller, err
	}
	return caller, auth.CheckGroups(groupsField, caller.Groups)
}
