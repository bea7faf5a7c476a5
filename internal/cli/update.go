package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "update ID...",
		Short:   "Change an app's priority or timeout",
		Long:    "Change an app's priority, or its tasks' timeout, within the limits of its queue.",
		Example: "  heddle update app-12 --priority 5 --timeout 12h",
	}
	var timeout time.Duration
	flags := cmd.Flags()
	priority := flags.Int32("priority", 0, "the app's new `PRIORITY`")
	flags.Var((*durationValue)(&timeout), "timeout", "the new timeout of each task, counted from its start; 0s is none")
	return updating(cmd, "updated", func(request *heddlev1.UpdateAppRequest) error {
		if flags.Changed("priority") {
			request.Priority = priority
		}
		if flags.Changed("timeout") {
			request.Timeout = durationpb.New(timeout)
		}
		if request.Priority == nil && request.GetTimeout() == nil {
			return usagef("missing --priority or --timeout")
		}
		return nil
	})
}

func newPauseCommand() *cobra.Command {
	return pausing(true, "paused", &cobra.Command{
		Use:     "pause ID...",
		Short:   "Stop apps from starting new tasks",
		Long:    "Stop apps from starting new tasks until 'heddle resume'. Their running tasks go on.",
		Example: "  heddle pause app-12",
	})
}

func newResumeCommand() *cobra.Command {
	return pausing(false, "resumed", &cobra.Command{Use: "resume ID...", Short: "Let paused apps go on", Example: "  heddle resume app-12"})
}

func pausing(paused bool, done string, cmd *cobra.Command) *cobra.Command {
	return updating(cmd, done, func(request *heddlev1.UpdateAppRequest) error {
		request.Paused = &paused
		return nil
	})
}

// updating completes a command that makes one change to each app that it names.
func updating(cmd *cobra.Command, done string, describe func(*heddlev1.UpdateAppRequest) error) *cobra.Command {
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.Args = operands("ID...")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := &heddlev1.UpdateAppRequest{}
		if err := describe(request); err != nil {
			return err
		}
		ids, err := parseAppIDs(args)
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			apps, failure := forEachApp(ctx, cmd.Name(), ids, func(id string) (model.AppStatus, error) {
				request.AppId = id
				reply, err := manager.UpdateApp(ctx, request)
				return wire.ReadApp(reply.GetApp()), err
			})
			return errors.Join(failure, out.print(cmd, appsJSON{report.NewApps(apps)}, func(page *report.Page) {
				for i := range apps {
					page.Linef("%s %s", apps[i].ID, done)
				}
			}))
		})
	}
	return cmd
}
