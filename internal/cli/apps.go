package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type appsJSON struct {
	Apps []report.App `json:"apps"`
}

func newAppsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apps",
		Short: "List apps",
		Long:  "List apps, oldest first. Finished apps are included until the server forgets them, after 7 days by default.",
		Example: `  heddle apps --state pending,running
  heddle apps --queue prod --owner analyst --last 20`,
		Args: operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	var filter remote.AppFilter
	states := &statesValue[model.AppState]{allowed: []model.AppState{
		model.AppPending, model.AppRunning, model.AppSucceeded, model.AppFailed, model.AppKilled,
	}}
	flags := cmd.Flags()
	flags.StringVar(&filter.Queue, "queue", "", "only apps in or under this `QUEUE`")
	flags.StringVar((*string)(&filter.User), "owner", "", "only apps of this `USER`")
	flags.Var(states, "state", "only apps in these states: "+states.choices())
	flags.IntVar(&filter.Newest, "last", 0, "only the newest `N` of those that match")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("last") && filter.Newest < 1 {
			return usagef("--last must be at least 1")
		}
		filter.States = states.chosen
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			apps, err := manager.Apps(ctx, filter)
			if err != nil {
				return err
			}
			now, err := manager.Now(ctx)
			if err != nil {
				return err
			}
			return out.print(cmd, appsJSON{report.NewApps(apps)}, func(page *report.Page) { page.Apps(apps, now) })
		})
	}
	return cmd
}

// withApp runs work against the manager, if text is an app's id.
func (c *connection) withApp(text string, work func(ctx context.Context, manager *remote.Manager, id string) error) error {
	id, err := model.ParseAppID(text)
	if err != nil {
		return err
	}
	return c.with(func(ctx context.Context, manager *remote.Manager) error { return work(ctx, manager, id.String()) })
}

func newAppCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "app ID",
		Short:   "Show an app's tasks, nodes, restarts and preemptions",
		Example: "  heddle app app-12",
		Args:    operands("ID"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	receipts := cmd.Flags().Uint16("receipts", 3, "explain the latest `N` preemptions; -o json has all that are kept")
	spec := cmd.Flags().Bool("spec", false, "print the job as a job file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			if *spec {
				return printSpec(ctx, cmd, out, manager, id)
			}
			reply, err := manager.GetApp(ctx, &heddlev1.GetAppRequest{AppId: id})
			if err != nil {
				return err
			}
			now, err := manager.Now(ctx)
			if err != nil {
				return err
			}
			app := wire.ReadApp(reply.GetApp())
			return out.print(cmd, report.NewApp(&app), func(page *report.Page) { page.App(&app, now, int(*receipts)) })
		})
	}
	return cmd
}

func printSpec(ctx context.Context, cmd *cobra.Command, out *output, manager *remote.Manager, id string) error {
	reply, err := manager.GetJob(ctx, &heddlev1.GetJobRequest{AppId: id})
	if err != nil {
		return err
	}
	job, err := wire.ParseJob(reply.GetJob())
	if err != nil {
		return err
	}
	file := jobfile.NewFile(job)
	if out.isJSON() {
		return report.WriteJSON(cmd.OutOrStdout(), file)
	}
	text, err := file.YAML() // It escapes control characters.
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why ID",
		Short: "Say why an app is waiting, and what would let it start",
		Long: "Say why an app is waiting: which limit blocks it, why each node cannot take it, which apps are\n" +
			"ahead of it and when it should start. Suggest the smallest change that would let it start.",
		Example: "  heddle why app-12",
		Args:    operands("ID"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			reply, err := manager.ExplainApp(ctx, &heddlev1.ExplainAppRequest{AppId: id})
			if err != nil {
				return err
			}
			return printExplanation(ctx, cmd, out, manager, reply.GetExplanation())
		})
	}
	return cmd
}

func printExplanation(ctx context.Context, cmd *cobra.Command, out *output, manager *remote.Manager, message *heddlev1.Explanation) error {
	now, err := manager.Now(ctx)
	if err != nil {
		return err
	}
	explanation := wire.ReadExplanation(message)
	warn(cmd, explanation.Warnings...)
	return out.print(cmd, report.NewExplanation(&explanation), func(page *report.Page) { page.Explanation(&explanation, now) })
}

func newMoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "move ID QUEUE",
		Short:   "Move an app, with its running tasks, to another queue",
		Example: "  heddle move app-12 root.prod.etl",
		Args:    operands("ID", "QUEUE"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			reply, err := manager.MoveApp(ctx, &heddlev1.MoveAppRequest{AppId: id, Queue: args[1]})
			if err != nil {
				return err
			}
			moved := struct {
				ID    string `json:"id"`
				Queue string `json:"queue"`
			}{id, reply.GetQueue()}
			return out.print(cmd, moved, func(page *report.Page) { page.Linef("%s moved to %s", id, moved.Queue) })
		})
	}
	return cmd
}
