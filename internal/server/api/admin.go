package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type admin struct {
	heddlev1.UnimplementedAdminServiceServer
	Options
	// planning has an element for each plan that is being made.
	planning chan struct{}
}

func (a *admin) GetServerInfo(ctx context.Context, _ *heddlev1.GetServerInfoRequest) (*heddlev1.GetServerInfoResponse, error) {
	caller, options := callerOf(ctx), managerOf(ctx).Options()
	return &heddlev1.GetServerInfoResponse{
		Version:           a.Version,
		Epoch:             uint64(managerOf(ctx).Epoch()),
		StartTime:         wire.Time(managerOf(ctx).Started()),
		CurrentTime:       wire.Time(managerOf(ctx).Now()),
		HttpAddress:       a.HTTPAddress,
		HeartbeatInterval: protocol.Duration(options.HeartbeatInterval),
		NodeExpiry:        protocol.Duration(options.NodeExpiry),
		AppExpiry:         protocol.Duration(options.AppExpiry),
		GrantExpiry:       protocol.Duration(options.GrantExpiry),
		User:              string(caller.User),
		Groups:            wire.Strings[string](caller.Groups),
		ClusterAdmin:      caller.ClusterAdmin,
	}, nil
}

func (a *admin) ListNodes(ctx context.Context, request *heddlev1.ListNodesRequest) (*heddlev1.ListNodesResponse, error) {
	page, err := newPage[*heddlev1.Node](request)
	if err != nil {
		return nil, err
	}
	states, err := wire.NodeStates.ParseAll("states", request.GetStates())
	if err != nil {
		return nil, err
	}
	for node, err := range managerOf(ctx).Nodes(ctx, model.NodeID(page.after)) {
		if err != nil {
			return nil, err
		}
		if (len(states) == 0 || slices.Contains(states, node.State)) && !page.add(string(node.ID), wire.Node(&node)) {
			break
		}
	}
	return &heddlev1.ListNodesResponse{Nodes: page.items, NextPageToken: page.next}, nil
}

func (a *admin) GetNode(ctx context.Context, request *heddlev1.GetNodeRequest) (*heddlev1.GetNodeResponse, error) {
	node, err := managerOf(ctx).Node(ctx, model.NodeID(request.GetNode()))
	if err != nil {
		return nil, err
	}
	return &heddlev1.GetNodeResponse{Node: wire.Node(&node)}, nil
}

func (a *admin) DrainNode(ctx context.Context, request *heddlev1.DrainNodeRequest) (*heddlev1.DrainNodeResponse, error) {
	drain, err := wire.ParseDrain(request)
	if err != nil {
		return nil, err
	}
	node, err := managerOf(ctx).Drain(ctx, callerOf(ctx), model.NodeID(request.GetNode()), drain)
	if err != nil {
		return nil, err
	}
	attributes := []any{"node", request.GetNode(), "user", callerOf(ctx).User}
	if drain.Deadline != nil {
		attributes = append(attributes, "deadline", drain.Deadline.String())
	}
	if drain.At != 0 {
		attributes = append(attributes, "planned_for", request.GetDrainTime().AsTime())
	}
	if drain.Reason != "" {
		attributes = append(attributes, "reason", drain.Reason)
	}
	a.Logger.Info("node drained", attributes...)
	return &heddlev1.DrainNodeResponse{Node: wire.Node(&node)}, nil
}

func (a *admin) UndrainNode(ctx context.Context, request *heddlev1.UndrainNodeRequest) (*heddlev1.UndrainNodeResponse, error) {
	node, err := managerOf(ctx).Undrain(ctx, callerOf(ctx), model.NodeID(request.GetNode()))
	if err != nil {
		return nil, err
	}
	a.Logger.Info("node undrained", "node", request.GetNode(), "user", callerOf(ctx).User)
	return &heddlev1.UndrainNodeResponse{Node: wire.Node(&node)}, nil
}

func (a *admin) Reserve(ctx context.Context, request *heddlev1.ReserveRequest) (*heddlev1.ReserveResponse, error) {
	r, err := wire.ParseReservation(request)
	if err != nil {
		return nil, err
	}
	reserved, err := managerOf(ctx).Reserve(ctx, callerOf(ctx), r)
	if err != nil {
		return nil, err
	}
	a.Logger.Info("reservation changed", "node", r.Node, "resources", r.Resources.String(), "from", r.From, "to", r.To, "user", callerOf(ctx).User)
	return &heddlev1.ReserveResponse{Reservations: wire.Slices(reserved)}, nil
}

func (a *admin) ListReservations(ctx context.Context, request *heddlev1.ListReservationsRequest) (*heddlev1.ListReservationsResponse, error) {
	page, err := newPage[*heddlev1.Reservation](request)
	if err != nil {
		return nil, err
	}
	subtree, err := findQueue(ctx, managerOf(ctx), request.GetQueue())
	if err != nil {
		return nil, err
	}
	all, err := managerOf(ctx).Reservations(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[string]*model.SliceStatus{}
	for i, slice := range all {
		key := string(slice.Node) + "\x00" + strings.Join(wire.Strings[string](slice.Owners), "\x00")
		onNode := request.GetNode() == "" || request.GetNode() == string(slice.Node)
		if key > page.after && onNode && slices.ContainsFunc(slice.Owners, subtree.Contains) {
			wanted[key] = &all[i]
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if !page.add(key, wire.Slice(wanted[key])) {
			break
		}
	}
	return &heddlev1.ListReservationsResponse{Reservations: page.items, NextPageToken: page.next}, nil
}

func (a *admin) Audit(ctx context.Context, _ *heddlev1.AuditRequest) (*heddlev1.AuditResponse, error) {
	report, err := managerOf(ctx).Audit(ctx, callerOf(ctx))
	if err != nil {
		return nil, err
	}
	return wire.Audit(&report), nil
}
