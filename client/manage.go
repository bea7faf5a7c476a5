package client

import (
	"context"
	"crypto/rand"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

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

// Update is a change to an app's settings. What is nil stays as it is.
type Update struct {
	Priority *int32
	// Timeout is that of all its tasks, counted for a running one from its start. 0 is none.
	Timeout *time.Duration
}

// Update changes an app that has not finished, within the limits of its queue.
func (c *Client) Update(ctx context.Context, id AppID, update Update) error {
	request := &heddlev1.UpdateAppRequest{AppId: id.text(), Priority: update.Priority}
	if update.Timeout != nil {
		request.Timeout = durationpb.New(*update.Timeout)
	}
	_, err := call(ctx, c, c.apps.UpdateApp, request)
	return err
}

// Pause gives an app no new containers until Resume. Those that it has go on.
func (c *Client) Pause(ctx context.Context, id AppID) error {
	_, err := call(ctx, c, c.apps.UpdateApp, &heddlev1.UpdateAppRequest{AppId: id.text(), Paused: new(true)})
	return err
}

// Resume undoes Pause.
func (c *Client) Resume(ctx context.Context, id AppID) error {
	_, err := call(ctx, c, c.apps.UpdateApp, &heddlev1.UpdateAppRequest{AppId: id.text(), Paused: new(false)})
	return err
}

// KillTasks ends some tasks of one group for good, such as those with the indexes "17,100-120". They
// count as failed. The group may be empty if the job has only one.
func (c *Client) KillTasks(ctx context.Context, id AppID, group, indexes, message string) error {
	request := &heddlev1.KillTasksRequest{AppId: id.text(), Group: group, Indexes: indexes, Message: protocol.Clip(message)}
	if err := checkSendable(request); err != nil {
		return err
	}
	_, err := call(ctx, c, c.apps.KillTasks, request)
	return err
}

// RetryOptions say how a finished app is run again.
type RetryOptions struct {
	// FailedOnly leaves out the tasks that succeeded. A gang runs again whole.
	FailedOnly bool
	// After must all succeed first. Without it, an app that never started keeps its own dependencies.
	After []AppID
}

// Retry submits one of the caller's finished apps again, as a new app whose tasks keep their indexes.
func (c *Client) Retry(ctx context.Context, id AppID, options RetryOptions) (Admission, error) {
	request := &heddlev1.RetryAppRequest{AppId: id.text(), FailedOnly: options.FailedOnly, After: convertAll[string](options.After), IdempotencyKey: rand.Text()}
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
