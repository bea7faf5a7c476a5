package cli

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func newRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "retry ID",
		Short:   "Submit a finished app again, or only its failed tasks",
		Long:    "Submit a finished app again as a new one, and print that one's id. Tasks keep their indexes.",
		Example: "  heddle retry app-12 --failed",
		Args:    operands("ID"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	request := &heddlev1.RetryAppRequest{}
	cmd.Flags().BoolVar(&request.FailedOnly, "failed", false, "only the tasks that failed, were killed or never ran")
	var after appsValue
	cmd.Flags().Var(&after, "after", "start only once these apps have succeeded, in place of the job's own dependencies")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			request.AppId, request.After, request.IdempotencyKey = id, wire.AppIDs(after), rand.Text()
			reportDelays(cmd, manager)
			reply, err := retry.Call(ctx, manager.Retry, manager.RetryApp, request)
			if retry.Unanswered(err) {
				return withAdvice(err, "The job may have been admitted: look for it in 'heddle apps'.")
			} else if err != nil {
				return err
			}
			submitted := reply.GetSubmitted()
			warn(cmd, submitted.GetWarnings()...)
			form := struct {
				admissionJSON
				Tasks int64 `json:"tasks"`
			}{newAdmissionJSON(submitted), reply.GetTasks()}
			return out.print(cmd, form, func(page *report.Page) {
				announceID(page, form.ID, fmt.Sprintf("submitted to %s, to run %s of %s again", form.Queue, report.Count(max(int(form.Tasks), 1), "task"), id))
			})
		})
	}
	return cmd
}
