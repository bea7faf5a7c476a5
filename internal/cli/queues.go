package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type queuesJSON struct {
	Queues   map[config.Path]report.Queue `json:"queues"`
	Warnings []string                     `json:"warnings"`
}

type queuesView struct {
	cmd      *cobra.Command
	out      *output
	queue    string
	resource resource.Name
	interval time.Duration
}

func newQueuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queues",
		Short: "Show the queue tree, and what each queue uses",
		Long: "Show the queue tree, and what each queue uses. The line in the middle of each bar is the queue's\n" +
			"share, and the right end is its max. A queue whose bar passes the line is borrowing.",
		Example: `  heddle queues --watch
  heddle queues --queue prod --resource gpu`,
		Args: operands(),
	}
	view := &queuesView{cmd: cmd, out: addOutputFlag(cmd), interval: time.Second}
	conn := addConnectionFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&view.queue, "queue", "", "only this `QUEUE` and those under it")
	kind := flags.String("resource", "", "measure the tree in this `RESOURCE` (default: the one most in demand)")
	watch := flags.BoolP("watch", "w", false, "keep showing the tree until interrupted")
	flags.Var((*durationValue)(&view.interval), "interval", "with --watch, the time between readings")

	cmd.RunE = func(*cobra.Command, []string) (err error) {
		if *kind != "" {
			view.resource, err = resource.ParseName(*kind)
			if err != nil {
				return usagef("--resource: %w", err)
			}
		}
		if view.interval == 0 {
			return usagef("--interval must be more than 0")
		}
		if *watch {
			return conn.with(view.watch)
		}
		return conn.with(view.show)
	}
	return cmd
}

func (v *queuesView) read(ctx context.Context, manager *remote.Manager) (*model.Totals, error) {
	totals, err := manager.Queues(ctx, v.queue)
	if err != nil {
		return nil, err
	}
	if v.resource != "" && !slices.Contains(totals.Kinds[:], v.resource) {
		return nil, fmt.Errorf("the cluster has no resource %q", v.resource)
	}
	file, err := manager.GetConfigStatus(ctx, &heddlev1.GetConfigStatusRequest{})
	if file.GetStatus().GetRefused() {
		totals.Warnings = append(totals.Warnings,
			file.GetStatus().GetPath()+" was refused, so these are the queues of an earlier version; 'heddle config reload' says why")
	}
	return totals, err
}

func newQueuesJSON(totals *model.Totals) queuesJSON {
	return queuesJSON{report.NewQueues(totals), report.List(totals.Warnings)}
}

func (v *queuesView) show(ctx context.Context, manager *remote.Manager) error {
	totals, err := v.read(ctx, manager)
	if err != nil {
		return err
	}
	return v.out.print(v.cmd, newQueuesJSON(totals), func(page *report.Page) { page.QueuesIn(totals, v.resource) })
}

// watch outlasts a manager that is away, and ends well when it is interrupted.
func (v *queuesView) watch(ctx context.Context, manager *remote.Manager) error {
	screen := report.NewScreen(v.cmd.OutOrStdout())
	defer screen.Close()
	ticker := time.NewTicker(v.interval)
	defer ticker.Stop()
	for {
		reading, cancel := context.WithTimeout(ctx, retry.DefaultTimeout)
		totals, err := v.read(reading, manager)
		cancel()
		page := report.NewPage(v.cmd.OutOrStdout())
		switch {
		case ctx.Err() != nil:
			return nil
		case retry.Unanswered(err) && (v.out.isJSON() || !page.Interactive()):
			warn(v.cmd, "the manager does not answer; trying again")
			err = nil
		case retry.Unanswered(err):
			page.Line(report.Bad.Text("The manager does not answer; trying again."))
			err = screen.Show(page)
		case err != nil:
		case v.out.isJSON():
			err = report.WriteJSON(v.cmd.OutOrStdout(), newQueuesJSON(totals))
		default:
			page.QueuesIn(totals, v.resource)
			err = screen.Show(page)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func newUsersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "users",
		Short:   "Show what each user has in each queue",
		Long:    "Show what each user holds and waits for in each leaf queue. With -o json, parent queues are included.",
		Example: "  heddle users --queue dev",
		Args:    operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	queue := cmd.Flags().String("queue", "", "only in this `QUEUE` and those under it")
	owner := cmd.Flags().String("owner", "", "only what this `USER` has")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			totals, err := manager.Users(ctx, *queue, config.User(*owner))
			if err != nil {
				return err
			}
			users := struct {
				Users map[string]report.Usage `json:"users"`
			}{report.NewUsers(totals)}
			return out.print(cmd, users, func(page *report.Page) { page.Users(totals) })
		})
	}
	return cmd
}
