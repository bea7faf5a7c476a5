package api

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/grpc/metadata"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/dial"
	"github.com/heddle-sched/heddle/internal/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

// The forms of dial.UserKey and dial.GroupsKey that are easy to type. Groups may share a value,
// with commas between them.
const (
	plainUserKey   = "heddle-user"
	plainGroupsKey = "heddle-groups"
)

const (
	anonymous = "anon"
	maxGroups = 1024
)

type callerKey struct{}

// identify puts the caller that the metadata names in the context.
func identify(ctx context.Context, admins []config.User) (context.Context, error) {
	users := slices.Concat(metadata.ValueFromIncomingContext(ctx, dial.UserKey), metadata.ValueFromIncomingContext(ctx, plainUserKey))
	if users = slices.Compact(users); len(users) > 1 {
		return nil, wire.Invalid(plainUserKey, "names more than one user")
	}
	user := anonymous
	if len(users) == 1 && users[0] != "" {
		user = users[0]
	}
	groups := metadata.ValueFromIncomingContext(ctx, dial.GroupsKey)
	for _, list := range metadata.ValueFromIncomingContext(ctx, plainGroupsKey) {
		for group := range strings.SplitSeq(list, ",") {
			if group = strings.TrimSpace(group); group != "" {
				groups = append(groups, group)
			}
		}
	}
	caller, err := newCaller(plainUserKey, user, plainGroupsKey, groups)
	if err != nil {
		return nil, err
	}
	caller.ClusterAdmin = slices.Contains(admins, caller.User)
	return context.WithValue(ctx, callerKey{}, caller), nil
}

func callerOf(ctx context.Context) scheduler.Caller {
	return ctx.Value(callerKey{}).(scheduler.Caller) // The interceptors put it in every context.
}

// ownerOf returns whose app a submission is: the caller's, unless a cluster admin names another.
func ownerOf(ctx context.Context, onBehalfOf *heddlev1.Principal) (scheduler.Caller, error) {
	caller := callerOf(ctx)
	switch {
	case onBehalfOf == nil:
		return caller, nil
	case !caller.ClusterAdmin:
		return caller, &scheduler.Refusal{Code: scheduler.Denied, Field: "on_behalf_of", Message: fmt.Sprintf(
			"only a cluster admin may submit as someone else, and %q is not among the server's --admin-users", caller.User)}
	}
	return newCaller("on_behalf_of.user", onBehalfOf.GetUser(), "on_behalf_of.groups", onBehalfOf.GetGroups())
}

func newCaller(userField, user, groupsField string, groups []string) (scheduler.Caller, error) {
	caller := scheduler.Caller{User: config.User(user), Groups: wire.Strings[config.Group](groups)}
	if err := checkName(userField, user); err != nil {
		return caller, err
	}
	if len(groups) > maxGroups {
		return caller, wire.Invalid(groupsField, "there are %d, and the limit is %d", len(groups), maxGroups)
	}
	for _, group := range groups {
		if err := checkName(groupsField, group); err != nil {
			return caller, err
		}
	}
	return caller, nil
}

// checkName keeps out, above all, bytes that are not text: a user's name goes into replies and
// metrics, and one such name would make every list and scrape fail.
func checkName(field, name string) error {
	switch {
	case name == "" || len(name) > scheduler.MaxTextLength:
		return wire.Invalid(field, "a name must have 1 to %d bytes", scheduler.MaxTextLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return wire.Invalid(field, "%q is not plain UTF-8 text", name)
	}
	return nil
}
