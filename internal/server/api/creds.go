package api

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type creds struct {
	heddlev1.UnimplementedCredentialServiceServer
	servers func(context.Context) []string
	// authority is nil with --insecure.
	authority    *auth.Authority
	dashboardURL string
}

func registryOf(ctx context.Context) (*auth.Registry, error) {
	if registry := termOf(ctx).Credentials; registry != nil {
		return registry, nil
	}
	return nil, status.Error(codes.FailedPrecondition, "this server runs with --insecure, so it has no credentials")
}

// storeFailure tells a caller to try again if the term ended under its write.
func storeFailure(ctx context.Context, err error) error {
	if termOf(ctx).Store.Err() != nil {
		return status.Errorf(codes.Unavailable, "this server has ceased to lead: %v", err)
	}
	return err
}

func (c *creds) IssueCredential(ctx context.Context, request *heddlev1.IssueCredentialRequest) (*heddlev1.IssueCredentialResponse, error) {
	registry, err := registryOf(ctx)
	if err != nil {
		return nil, err
	}
	who := auth.Identity{
		Holder:       auth.ReadHolder(request.GetHolder()),
		Groups:       wire.Strings[config.Group](request.GetGroups()),
		ClusterAdmin: request.GetClusterAdmin(),
	}
	ttl, err := wire.ParseDuration("ttl", request.GetTtl())
	if err != nil {
		return nil, err
	}
	if ttl == nil {
		ttl = new(who.Kind.DefaultTTL())
	}
	var servers []string
	for _, server := range request.GetServers() {
		address, err := dial.Address(server)
		if err != nil {
			return nil, wire.Invalid("servers", "%v", err)
		}
		servers = append(servers, address)
	}
	if len(servers) == 0 {
		servers = c.servers(ctx)
	}
	issuer := callerOf(ctx).User
	signed, err := registry.Issue(ctx, issuer, who, *ttl, servers)
	if err != nil {
		return nil, storeFailure(ctx, err)
	}
	record := auth.Record{Credential: *signed.Credential, Issuer: issuer}
	return &heddlev1.IssueCredentialResponse{Credential: record.Message(), File: signed.Text()}, nil
}

func (c *creds) ListCredentials(ctx context.Context, request *heddlev1.ListCredentialsRequest) (*heddlev1.ListCredentialsResponse, error) {
	registry, err := registryOf(ctx)
	if err != nil {
		return nil, err
	}
	page, err := newPage[*heddlev1.Credential](request)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	for _, record := range registry.Records() {
		wanted := string(record.ID) > page.after && (request.GetAll() || record.Valid(now))
		if wanted && !page.add(string(record.ID), record.Message()) {
			break
		}
	}
	return &heddlev1.ListCredentialsResponse{Credentials: page.items, NextPageToken: page.next}, nil
}

func (c *creds) RevokeCredentials(ctx context.Context, request *heddlev1.RevokeCredentialsRequest) (*heddlev1.RevokeCredentialsResponse, error) {
	registry, err := registryOf(ctx)
	if err != nil {
		return nil, err
	}
	holder := auth.ReadHolder(request.GetHolder())
	var revoked []auth.Record
	switch request.GetTarget().(type) {
	case *heddlev1.RevokeCredentialsRequest_Id:
		revoked, err = registry.Revoke(ctx, auth.ID(request.GetId()))
	case *heddlev1.RevokeCredentialsRequest_Holder:
		revoked, err = registry.RevokeHolder(ctx, holder)
	default:
		return nil, wire.Invalid("target", "give an id or a holder")
	}
	if err != nil {
		return nil, storeFailure(ctx, err)
	}
	response := &heddlev1.RevokeCredentialsResponse{}
	for _, record := range revoked {
		response.Revoked = append(response.Revoked, record.Message())
	}
	if holder.Kind == auth.Node {
		for _, record := range registry.Records() {
			if record.Valid(time.Now()) && record.SpeaksFor(model.NodeID(holder.Name)) {
				response.Remaining = append(response.Remaining, record.Message())
			}
		}
	}
	return response, nil
}

func (c *creds) CreateSignInLink(ctx context.Context, _ *heddlev1.CreateSignInLinkRequest) (*heddlev1.CreateSignInLinkResponse, error) {
	response := &heddlev1.CreateSignInLinkResponse{DashboardUrl: c.dashboardURL}
	if c.authority != nil {
		path, expires := c.authority.SignInLink(ctx.Value(callerKey{}).(*auth.Credential)) // The gate puts it in every context.
		response.SignInPath, response.ExpireTime = path, timestamppb.New(expires)
	}
	return response, nil
}
