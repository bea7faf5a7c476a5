package client

import (
	"context"
	"crypto/rand"
	"iter"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Filter picks the apps that pass all of its fields that are set.
type Filter struct {
	// Queue stands for its whole subtree.
	Queue  string
	User   string
	States []State
	// NewestFirst reverses the order.
	NewestFirst bool
}

// List yields apps in order of admission, with the finished ones that the manager remembers. It
// ends after an error.
func (c *Client) List(ctx context.Context, filter Filter) iter.Seq2[App, error] {
	return pages(readApp, func(token string) ([]*heddlev1.App, string, error) {
		request := &heddlev1.ListAppsRequest{
			PageToken: token, Queue: protocol.Clip(filter.Queue), User: protocol.Clip(filter.User), NewestFirst: filter.NewestFirst,
		}
		for _, state := range filter.States {
			request.States = append(request.States, state.value())
		}
		page, err := call(ctx, c, c.apps.ListApps, request)
		return page.GetApps(), page.GetNextPageToken(), err
	})
}

// pages yields the items of a list, and fetches each page only when it is needed.
func pages[Message, Item any](read func(Message) Item, fetch func(token string) ([]Message, string, error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for token, more := "", true; more; {
			messages, next, err := fetch(token)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, message := range messages {
				if !yield(read(message), nil) {
					return
				}
			}
			token, more = next, next != ""
		}
	}
}

// Move takes an app, with its containers, to another leaf queue, and returns that one's full path.
func (c *Client) Move(ctx context.Context, id AppID, queue string) (string, error) {
	reply, err := call(ctx, c, c.apps.MoveApp, &heddlev1.MoveAppRequest{AppId: id.text(), Queue: protocol.Clip(queue)})
	return reply.GetQueue(), err
}

// RetryOptions say how a finished app is run again.
type RetryOptions struct {
	// FailedOnly leaves out the tasks that succeeded. A gang runs again whole.
	FailedOnly bool
}

// Retry submits one of the caller's finished apps again, as a new app whose tasks keep their indexes.
func (c *Client) Retry(ctx context.Context, id AppID, options RetryOptions) (Admission, error) {
	request := &heddlev1.RetryAppRequest{AppId: id.text(), FailedOnly: options.FailedOnly, IdempotencyKey: rand.Text()}
	reply, err := call(ctx, c, c.apps.RetryApp, request)
	return readAdmission(reply.GetSubmitted()), err
}

// Spec returns the job that an app was submitted as, to its owner and the admins of its queue.
func (c *Client) Spec(ctx context.Context, id AppID) (Job, error) {
	reply, err := call(ctx, c, c.apps.GetJob, &heddlev1.GetJobRequest{AppId: id.text()})
	if err != nil {
		return Job{}, err
	}
	return readJob(reply.GetJob()), nil
}
