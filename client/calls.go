package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Submit admits an app, which then survives any crash of the manager. If ctx ends first, the app
// may have been admitted: submit again with the same [Job.IdempotencyKey] to be sure.
func (c *Client) Submit(ctx context.Context, job Job) (Admission, error) {
	request := &heddlev1.SubmitAppRequest{Job: job.message(), IdempotencyKey: cmp.Or(job.IdempotencyKey, rand.Text())}
	if err := protocol.CheckJobSize(request, request.GetJob()); err != nil {
		return Admission{}, invalid(err.Error())
	}
	if err := checkSendable(request); err != nil {
		return Admission{}, err
	}
	reply, err := call(ctx, c, c.apps.SubmitApp, request)
	return readAdmission(reply), err
}

// Get returns an app's state now.
func (c *Client) Get(ctx context.Context, id AppID) (App, error) {
	reply, err := call(ctx, c, c.apps.GetApp, &heddlev1.GetAppRequest{AppId: id.text()})
	if err != nil {
		return App{}, err
	}
	return readApp(reply.GetApp()), nil
}

// Watch yields an app's state now and as it changes. It ends after the app's last state, or after
// an error. States that follow each other quickly may be skipped, and one may be repeated.
func (c *Client) Watch(ctx context.Context, id AppID) iter.Seq2[App, error] {
	return func(yield func(App, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		wanted := true
		err := c.do(ctx, func(ctx context.Context, away *outage) error {
			return retry.Await(ctx, away.policy(), c.apps, id.text(), func(app *heddlev1.App) {
				away.end()
				wanted = wanted && yield(readApp(app), nil)
				if !wanted {
					stop()
				}
			})
		})
		if err != nil && wanted {
			yield(App{}, err)
		}
	}
}

// Wait returns an app's last state. That the app failed or was killed is no error: see [App.State].
func (c *Client) Wait(ctx context.Context, id AppID) (last App, err error) {
	for app, err := range c.Watch(ctx, id) {
		if err != nil {
			return App{}, err
		}
		last = app
	}
	return last, nil
}

// Kill ends an app and all its containers, with a message that says why. An app that has finished
// stays as it is.
func (c *Client) Kill(ctx context.Context, id AppID, message string) error {
	_, err := call(ctx, c, c.apps.KillApp, &heddlev1.KillAppRequest{AppId: id.text(), Message: protocol.Clip(message)})
	return err
}

// Why says why an app waits, and what would let it start.
func (c *Client) Why(ctx context.Context, id AppID) (Explanation, error) {
	reply, err := call(ctx, c, c.apps.ExplainApp, &heddlev1.ExplainAppRequest{AppId: id.text()})
	answer := reply.GetExplanation()
	explanation := Explanation{
		Reason: Reason(protocol.Word(answer.GetReason())), Message: answer.GetMessage(), EstimatedStart: readStartEstimate(answer.GetEstimatedStart()),
	}
	for _, remedy := range answer.GetRemedies() {
		explanation.Remedies = append(explanation.Remedies, remedy.GetText())
	}
	return explanation, err
}

// text can be sent whatever the id holds, so that the manager gets to say what is wrong with it.
func (id AppID) text() string { return protocol.Clip(string(id)) }
