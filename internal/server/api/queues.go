package api

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (a *admin) ListQueues(ctx context.Context, request *heddlev1.ListQueuesRequest) (*heddlev1.ListQueuesResponse, error) {
	page, err := newPage[*heddlev1.Queue](request)
	if err != nil {
		return nil, err
	}
	listing, err := a.openListing(ctx, request.GetQueue(), config.Path(page.after))
	if err != nil {
		return nil, err
	}
	for i := listing.last + 1; i < len(listing.Queues); i++ {
		queue := &listing.Queues[i]
		if listing.subtree.Contains(queue.Path) && !page.add(string(queue.Path), wire.Queue(listing.Totals, queue)) {
			break
		}
	}
	return &heddlev1.ListQueuesResponse{Queues: page.items, NextPageToken: page.next, Cluster: wire.Cluster(listing.Totals)}, nil
}

func (a *admin) ListUsers(ctx context.Context, request *heddlev1.ListUsersRequest) (*heddlev1.ListUsersResponse, error) {
	page, err := newPage[*heddlev1.UserUsage](request)
	if err != nil {
		return nil, err
	}
	lastQueue, lastUser, _ := strings.Cut(page.after, "/")
	listing, err := a.openListing(ctx, request.GetQueue(), config.Path(lastQueue))
	if err != nil {
		return nil, err
	}
	place := 0
	for i := range listing.Users {
		user := &listing.Users[i]
		for listing.Queues[place].Path != user.Queue {
			place++
		}
		sent := place < listing.last || place == listing.last && string(user.User) <= lastUser
		wanted := listing.subtree.Contains(user.Queue) && (request.GetUser() == "" || request.GetUser() == string(user.User))
		if !sent && wanted && !page.add(string(user.Queue)+"/"+string(user.User), wire.User(listing.Totals, user)) {
			break
		}
	}
	return &heddlev1.ListUsersResponse{Users: page.items, NextPageToken: page.next, Cluster: wire.Cluster(listing.Totals)}, nil
}

// queueListing is where a page of queues, or of users, is read from.
type queueListing struct {
	*model.Totals
	subtree config.Path
	// last is the place of the queue at which the page before ended, or -1.
	last int
}

func (a *admin) openListing(ctx context.Context, subtree string, last config.Path) (listing queueListing, err error) {
	// Later pages ask for no newer totals, so those of one list are usually of one instant.
	read := managerOf(ctx).RecentView
	if last == "" {
		read = managerOf(ctx).View
	}
	view, err := read(ctx)
	if err != nil {
		return listing, err
	}
	listing = queueListing{Totals: view.Totals, last: placeOf(view.Totals, last)}
	if last != "" && listing.last < 0 {
		return listing, status.Errorf(codes.Aborted, "queue %.300q has gone since the page before; start the list again", last)
	}
	listing.subtree, err = resolveQueue(view.Totals, subtree)
	return listing, err
}

func placeOf(totals *model.Totals, path config.Path) int {
	for i := range totals.Queues {
		if totals.Queues[i].Path == path {
			return i
		}
	}
	return -1
}

// findQueue is resolveQueue for a list that has no other need of the totals.
func findQueue(ctx context.Context, m *manager.Manager, name string) (config.Path, error) {
	if name == "" {
		return config.Root, nil
	}
	view, err := m.RecentView(ctx)
	if err == nil && (!config.Root.Contains(config.Path(name)) || placeOf(view.Totals, config.Path(name)) < 0) {
		view, err = m.View(ctx)
	}
	if err != nil {
		return "", err
	}
	return resolveQueue(view.Totals, name)
}

// resolveQueue reads a filter: a queue's name as a submission would give it, or nothing for the whole tree.
func resolveQueue(totals *model.Totals, name string) (config.Path, error) {
	q, err := admission.FindQueue(queueDirectory{totals}, cmp.Or(name, string(config.Root)), "queue")
	return q.Path, err
}

// queueDirectory is an admission.Directory that does not wait for the manager's loop.
type queueDirectory struct{ *model.Totals }

func (d queueDirectory) Queue(path config.Path) (admission.Queue, bool) {
	return admission.Queue{Path: path}, placeOf(d.Totals, path) >= 0
}

func (d queueDirectory) Named(name string) (named []admission.Queue) {
	for i := range d.Queues {
		if q := &d.Queues[i]; q.Path.Name() == name {
			named = append(named, admission.Queue{Path: q.Path, Leaf: q.Leaf, Draining: q.State == model.QueueDraining, AutoCreated: q.AutoCreated})
		}
	}
	return named
}
