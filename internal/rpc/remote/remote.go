// Package remote asks a manager for whatever takes more than one call: whole lists from their
// pages, and submissions and waits that outlast a restart or a failover.
package remote

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// pageSize is the most that a manager puts on a page.
const pageSize = 5000

// Manager has a manager's own calls, and the ones built on them.
type Manager struct {
	heddlev1.ApplicationServiceClient
	heddlev1.AdminServiceClient
	// Retry governs Submit and Await.
	Retry retry.Policy
}

// New returns the manager at the other end of a connection.
func New(conn grpc.ClientConnInterface) *Manager {
	return &Manager{heddlev1.NewApplicationServiceClient(conn), heddlev1.NewAdminServiceClient(conn), retry.Policy{Timeout: retry.DefaultTimeout}}
}

// Now reads the manager's clock, on which ages must be counted: the caller's may differ.
func (m *Manager) Now(ctx context.Context) (model.Time, error) {
	info, err := m.GetServerInfo(ctx, &heddlev1.GetServerInfoRequest{})
	return wire.ReadTime(info.GetCurrentTime()), err
}

// Queues returns the totals of a subtree, without its users; with no name, of the whole tree.
func (m *Manager) Queues(ctx context.Context, queue string) (*model.Totals, error) {
	var cluster *heddlev1.Cluster
	queues, err := collect(0, func(token string) ([]*heddlev1.Queue, string, error) {
		page, err := m.ListQueues(ctx, &heddlev1.ListQueuesRequest{PageSize: pageSize, PageToken: token, Queue: queue})
		cluster = page.GetCluster()
		return page.GetQueues(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	return wire.ReadTotals(cluster, queues, nil), nil
}

// Users returns only the users' totals. An empty queue or user matches all.
func (m *Manager) Users(ctx context.Context, queue string, user config.User) (*model.Totals, error) {
	var cluster *heddlev1.Cluster
	users, err := collect(0, func(token string) ([]*heddlev1.UserUsage, string, error) {
		page, err := m.ListUsers(ctx, &heddlev1.ListUsersRequest{PageSize: pageSize, PageToken: token, Queue: queue, User: string(user)})
		cluster = page.GetCluster()
		return page.GetUsers(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	return wire.ReadTotals(cluster, nil, users), nil
}

// AppFilter picks apps. Its zero value picks all.
type AppFilter struct {
	Queue  string
	User   config.User
	States []model.AppState
	// Newest, unless 0, keeps only so many of the latest.
	Newest int
}

// Apps returns the apps that pass a filter, oldest first.
func (m *Manager) Apps(ctx context.Context, filter AppFilter) ([]model.AppStatus, error) {
	request := &heddlev1.ListAppsRequest{
		PageSize: pageSize, Queue: filter.Queue, User: string(filter.User), States: each(filter.States, wire.AppStates.Value),
	}
	if filter.Newest > 0 {
		request.NewestFirst, request.PageSize = true, int32(min(filter.Newest, pageSize))
	}
	apps, err := collect(filter.Newest, func(token string) ([]model.AppStatus, string, error) {
		request.PageToken = token
		page, err := m.ListApps(ctx, request)
		return each(page.GetApps(), wire.ReadApp), page.GetNextPageToken(), err
	})
	if request.NewestFirst {
		slices.Reverse(apps)
	}
	return apps, err
}

// Nodes returns the nodes in any of the states; with none, all of them.
func (m *Manager) Nodes(ctx context.Context, states ...model.NodeState) ([]model.NodeStatus, error) {
	return collect(0, func(token string) ([]model.NodeStatus, string, error) {
		page, err := m.ListNodes(ctx, &heddlev1.ListNodesRequest{PageSize: pageSize, PageToken: token, States: each(states, wire.NodeStates.Value)})
		return each(page.GetNodes(), wire.ReadNode), page.GetNextPageToken(), err
	})
}

// Reservations returns reserved slices. An empty node or queue matches all.
func (m *Manager) Reservations(ctx context.Context, node model.NodeID, queue string) ([]model.SliceStatus, error) {
	return collect(0, func(token string) ([]model.SliceStatus, string, error) {
		page, err := m.ListReservations(ctx, &heddlev1.ListReservationsRequest{PageSize: pageSize, PageToken: token, Node: string(node), Queue: queue})
		return wire.ReadSlices(page.GetReservations()), page.GetNextPageToken(), err
	})
}

// collect follows pages to their end, or to a limit if that is not 0. It starts again if the
// manager has lost its place, as when a queue goes between two pages.
func collect[Item any](limit int, fetch func(token string) (items []Item, next string, err error)) ([]Item, error) {
	const maxRestarts = 5
	var all []Item
	for token, restarts := "", 0; ; {
		items, next, err := fetch(token)
		if status.Code(err) == codes.Aborted && restarts < maxRestarts {
			all, token, restarts = nil, "", restarts+1
			continue
		}
		if err != nil {
			return nil, err
		}
		all, token = append(all, items...), next
		if limit > 0 && len(all) >= limit {
			return all[:limit], nil
		}
		if token == "" {
			return all, nil
		}
	}
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
